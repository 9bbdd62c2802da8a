#include "passes/import/Import.h"

#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Rock.h"
#include "passes/import/Attributes.h"
#include "passes/import/Functions.h"
#include "passes/import/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_SOURCETOROCKPASS
#include "passes/import/Passes.h.inc"

namespace {

bool isDenseTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && rock::hasSizes(tensor) &&
         (!tensor.getEncoding() || isa<rock::SizesAttr>(tensor.getEncoding())) &&
         tensor.getElementType().isSignlessIntOrFloat();
}

bool isKernelOp(Operation &op) {
  if (!llvm::all_of(op.getOperandTypes(), isDenseTensor) ||
      !llvm::all_of(op.getResultTypes(), isDenseTensor))
    return false;
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isa<DenseElementsAttr>(constant.getValue());
  return isa<func::ReturnOp>(op) || isa_and_present<rock::RockDialect>(op.getDialect());
}

LogicalResult verifyKernel(func::FuncOp function) {
  for (BlockArgument argument : function.getArguments())
    if (!isDenseTensor(argument.getType()))
      return emitError(argument.getLoc(), "a kernel takes dense tensors of numbers, not ")
             << argument.getType();
  for (Operation &op : function.front())
    if (!isKernelOp(op))
      return op.emitOpError("is not supported in a kernel");
  return success();
}

/// The conversions that lead from what the module holds to rock.
OpPassManager conversionsFor(ModuleOp module) {
  bool tosa = false, graph = false, foreign = false;
  auto isStrided = llvm::IsaPred<migraphx::StridedType>;
  for (auto function : module.getOps<func::FuncOp>()) {
    graph |= llvm::any_of(function.getArgumentTypes(), isStrided);
    foreign |= !llvm::all_of(function.getArgumentTypes(), isDenseTensor);
    for (Operation &op : function.getOps()) {
      tosa |= op.getName().getDialectNamespace() == "tosa";
      graph |= llvm::any_of(op.getResultTypes(), isStrided);
      foreign |= !isKernelOp(op);
    }
  }
  OpPassManager conversions(ModuleOp::getOperationName());
  if (graph)
    conversions.addPass(createMIGraphXToLinalgPass());
  if (tosa)
    conversions.addPass(createTosaToLinalgOnTensorsPass());
  if (foreign)
    conversions.addPass(createLinalgToRockPass());
  return conversions;
}

void propagatePerfConfig(func::FuncOp function) {
  auto config = dyn_cast_if_present<StringAttr>(function->removeAttr(perfConfigAttrName));
  if (!config)
    return;
  for (Operation &op : function.front())
    if (isa<rock::GemmOp, rock::ConvOp, rock::AttentionOp>(op) && !op.getAttr(perfConfigAttrName))
      op.setAttr(perfConfigAttrName, config);
}

struct SourceToRock : impl::SourceToRockPassBase<SourceToRock> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    modernizeAttributes(module);
    warnOfUnknownAttributes(module);
    OpPassManager conversions = conversionsFor(module);
    if (!conversions.empty() && failed(runPipeline(conversions, module)))
      return signalPassFailure();
    if (failed(forEachKernel(module, [](func::FuncOp function) {
          if (failed(verifyFunction(function)))
            return failure();
          propagatePerfConfig(function);
          return verifyKernel(function);
        })))
      signalPassFailure();
  }
};

} // namespace

void registerSourceDialects(DialectRegistry &registry) {
  registry.insert<migraphx::MIGraphXDialect, rock::RockDialect, arith::ArithDialect,
                  func::FuncDialect, math::MathDialect>();
  registerLinalgSource(registry);
  registerTosaSource(registry);
}

} // namespace chert
