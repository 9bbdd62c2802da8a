#include "dialect/migraphx/MIGraphX.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "passes/import/Functions.h"
#include "passes/import/Passes.h"
#include "passes/import/TosaCustom.h"
#include "passes/import/TosaOverrides.h"

#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Tosa/Transforms/Passes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_TOSATOLINALGONTENSORSPASS
#include "passes/import/Passes.h.inc"

namespace {

/// In order. Each is a pipeline of its own, so that the IR can be verified between them.
SmallVector<OpPassManager> conversions() {
  SmallVector<OpPassManager> steps;
  auto next = [&]() -> OpPassManager & { return steps.emplace_back(ModuleOp::getOperationName()); };
  next().addPass(createMIGraphXToLinalgPass());
  next().addNestedPass<func::FuncOp>(tosa::createTosaToLinalgNamed());
  next().addNestedPass<func::FuncOp>(tosa::createTosaToLinalg());
  next().addNestedPass<func::FuncOp>(createTosaToArithPass({.includeApplyRescale = true}));
  next().addNestedPass<func::FuncOp>(createTosaToTensorPass());
  next().addNestedPass<func::FuncOp>(createCanonicalizerPass());
  return steps;
}

/// Upstream's pass for this also rewrites 1x1 depthwise convolutions, and gets their types wrong.
LogicalResult decomposeTransposedConvolutions(func::FuncOp function) {
  if (function.getOps<tosa::TransposeConv2DOp>().empty())
    return success();
  RewritePatternSet patterns(function.getContext());
  tosa::populateTosaDecomposeTransposeConv(function.getContext(), patterns);
  return applyPatternsGreedily(function, std::move(patterns));
}

/// Does what upstream's conversions would refuse, lose or get wrong.
LogicalResult prepare(func::FuncOp function) {
  if (failed(verifyFunction(function)))
    return failure();
  Builder b(function);
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    if (isa<scf::IfOp>(op))
      return op.emitOpError("is not supported in a kernel");
    // Only the location outlives a conversion, so it carries the perf_config.
    if (auto config = op.getAttrOfType<StringAttr>(perfConfigAttrName))
      op.setLoc(b.getFusedLoc(op.getLoc(), config));
    if (!isa<tosa::CustomOp>(op) && failed(overrideTosaOp(&op)))
      return failure();
  }
  for (auto custom : llvm::make_early_inc_range(function.getOps<tosa::CustomOp>()))
    if (failed(replaceCustomOp(custom)))
      return failure();
  return success(succeeded(verify(function)) &&
                 succeeded(decomposeTransposedConvolutions(function)));
}

/// Upstream tests at run time whether a `?` is 1, and then broadcasts it. chert needs the lengths
/// to be equal.
void dropBroadcastTest(scf::IfOp branch) {
  auto test = branch.getCondition().getDefiningOp<arith::CmpIOp>();
  if (test && test.getPredicate() == arith::CmpIPredicate::eq && isOneInteger(test.getRhs()) &&
      branch.getNumResults() == 1 && branch.elseBlock()->without_terminator().empty()) {
    branch.replaceAllUsesWith(branch.elseYield().getOperands());
    branch.erase();
  }
}

void restorePerfConfig(Operation *op) {
  auto fused = dyn_cast<FusedLocWith<StringAttr>>(op->getLoc());
  if (fused && op->getNumRegions() == 1 && op->getNumOperands() > 2)
    op->setAttr(perfConfigAttrName, fused.getMetadata());
}

struct TosaToLinalgOnTensors : impl::TosaToLinalgOnTensorsPassBase<TosaToLinalgOnTensors> {
  void runOnOperation() override {
    if (!getContext().getLoadedDialect<tosa::TosaDialect>())
      return;
    if (failed(forEachKernel(getOperation(), prepare)))
      return signalPassFailure();
    // TOSA's verifiers let some malformed ops through, whose linalg is then invalid.
    for (OpPassManager &step : conversions()) {
      if (failed(runPipeline(step, getOperation())) || failed(verify(getOperation())))
        return signalPassFailure();
      getOperation().walk(dropBroadcastTest);
    }
    getOperation().walk(restorePerfConfig);
  }
};

} // namespace

void registerTosaSource(DialectRegistry &registry) {
  registry.insert<tosa::TosaDialect>();
  registry.addExtension(+[](MLIRContext *context, tosa::TosaDialect *) {
    DialectRegistry needed;
    needed.insert<migraphx::MIGraphXDialect>();
    for (const OpPassManager &step : conversions())
      step.getDependentDialects(needed);
    for (StringRef name : needed.getDialectNames())
      needed.getDialectAllocator(name)(context);
  });
}

} // namespace chert
