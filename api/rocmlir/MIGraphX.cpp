// Types and pipelines. The back end's pipeline runs all of chert's stages.
#include "mlir-c/Dialect/MIGraphX.h"

#include "api/rocmlir/Modules.h"
#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Rock.h"
#include "mlir-c/RegisterRocMLIR.h"
#include "passes/import/Import.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace chert;

namespace {

/// The pass manager verifies the module after any pass.
struct VerifyPass : PassWrapper<VerifyPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(VerifyPass)

  void runOnOperation() override {}
};

struct CompilePass : PassWrapper<CompilePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CompilePass)

  CompilePass(const char *arch, const char *perfConfig)
      : arch(arch ? arch : ""), perfConfig(perfConfig ? perfConfig : "") {}

  void runOnOperation() override {
    ModuleOp module = getOperation();
    Builder b(module);
    if (!arch.empty())
      module->setAttr(rock::archAttrName, b.getStringAttr(arch));
    Program program;
    auto compileCopy = [&](ModuleOp copy) {
      // With none, that which the host has set before holds.
      llvm::Error error =
          perfConfig.empty() ? llvm::Error::success() : rocmlir::applyPerfConfig(copy, perfConfig);
      return error ? std::move(error) : compile(copy).moveInto(program);
    };
    if (!rocmlir::onCopy(module, compileCopy))
      return signalPassFailure();
    if (program.functions.empty() || program.functions[0].launches.empty()) {
      emitError(module.getLoc(), "the function has nothing to launch");
      return signalPassFailure();
    }
    const ProgramFunction &function = program.functions[0];
    const Launch &launch = function.launches[0];
    int64_t arguments = (*module.getOps<func::FuncOp>().begin()).getNumArguments();
    auto zeroed = llvm::map_to_vector(function.zeroedResults,
                                      [&](unsigned result) { return arguments + result; });
    module->setAttr(rocmlir::objectAttrName, b.getStringAttr(program.object));
    module->setAttr(rocmlir::launchAttrName,
                    b.getDenseI64ArrayAttr({launch.block, launch.grid.value()}));
    module->setAttr(rocmlir::zeroedAttrName, b.getDenseI64ArrayAttr(zeroed));
  }

  std::string arch, perfConfig;
};

} // namespace

void mlirRegisterRocMLIRDialects(MlirDialectRegistry registry) {
  unwrap(registry)->insert<func::FuncDialect, migraphx::MIGraphXDialect>();
}

/// No pipeline is built by name.
void mlirRegisterRocMLIRPasses() {}

MlirType rocmlirMIXRShapedTypeGet(intptr_t rank, const int64_t *shape, const int64_t *strides,
                                  MlirType element) {
  Type type = unwrap(element);
  type.getContext()->loadDialect<migraphx::MIGraphXDialect>();
  return wrap(migraphx::StridedType::get(ArrayRef(shape, rank), ArrayRef(strides, rank), type));
}

MlirType rocmlirMIXRShapedTypeAsTensor(MlirType type) {
  auto shaped = dyn_cast_if_present<ShapedType>(unwrap(type));
  return wrap(shaped ? RankedTensorType::get(shaped.getShape(), shaped.getElementType()) : Type());
}

void mlirMIGraphXAddHighLevelPipeline(MlirPassManager manager) {
  unwrap(manager)->addPass(std::make_unique<VerifyPass>());
}

#if MLIR_MIGRAPHX_DIALECT_API_VERSION == 4
bool mlirMIGraphXAddBackendPipeline(MlirPassManager manager, const char *arch) {
  unwrap(manager)->addPass(std::make_unique<CompilePass>(arch, nullptr));
  return true;
}
#else
bool mlirMIGraphXAddBackendPipeline(MlirPassManager manager,
                                    const MlirMIGraphXBackendOptions *options) {
  MlirMIGraphXBackendOptions given = options ? *options : MlirMIGraphXBackendOptions{};
  unwrap(manager)->addPass(std::make_unique<CompilePass>(given.arch, given.perfConfig));
  return true;
}
#endif

void mlirGetKernelAttrs(MlirModule module, uint32_t *attributes) {
  auto launch = unwrap(module)->getAttrOfType<DenseI64ArrayAttr>(rocmlir::launchAttrName);
  for (unsigned i : {0, 1})
    attributes[i] = launch ? launch[i] : 0;
#if MLIR_MIGRAPHX_DIALECT_API_VERSION > 4
  attributes[2] = 1;
#endif
}

bool mlirGetBinary(MlirModule module, size_t *size, char *binary) {
  auto object = unwrap(module)->getAttrOfType<StringAttr>(rocmlir::objectAttrName);
  if (object && binary)
    llvm::copy(object.getValue(), binary);
  if (object && size)
    *size = object.size();
  return object && (binary || size);
}

#if MLIR_MIGRAPHX_DIALECT_API_VERSION >= 6
bool mlirMIGraphXLDSUsageFitsArch(int64_t columns, const char *, MlirType, MlirModule module) {
  return mlirModuleIsNull(module) ? columns <= widestChain
                                  : rocmlir::isOneKernel(unwrap(module), "", /*explains=*/false);
}
#endif
