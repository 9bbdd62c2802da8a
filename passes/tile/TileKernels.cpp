#include "passes/fuse/Storage.h"
#include "passes/tile/Algorithms.h"
#include "passes/tile/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_TILEKERNELSPASS
#include "passes/tile/Passes.h.inc"

namespace {

Type bufferType(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  int64_t count = tensor.getNumElements();
  return MemRefType::get(tensor.getElementTypeBitWidth() == 4 ? llvm::divideCeilSigned(count, 2)
                                                              : count,
                         storageType(tensor.getElementType()));
}

/// Hand-written input may hold what partitioning never makes.
LogicalResult checkShape(KernelBuilder &kernel, ArrayRef<Operation *> anchors) {
  ValueRange results = kernel.source.front().getTerminator()->getOperands();
  bool follow = llvm::all_of(results, [&](Value result) { return kernel.flow.originOf(result); });
  if (kernel.flow.cuts().empty() && kernel.source.getOps<rock::MaterializeOp>().empty() &&
      (anchors.empty() ? results.size() == 1 : anchors.size() == 1 && follow))
    return success();
  return kernel.source.emitError("does not fit one kernel: run --rock-partition first");
}

LogicalResult emitBody(KernelBuilder &kernel, const Machine &machine) {
  auto anchors = llvm::to_vector(
      llvm::make_filter_range(llvm::make_pointer_range(kernel.source.front()), isAnchor));
  if (failed(checkShape(kernel, anchors)))
    return failure();
  if (anchors.empty()) {
    if (auto pack = kernel.source.front().back().getOperand(0).getDefiningOp<rock::PackOp>())
      emitPacking(kernel, pack);
    else
      emitSweep(kernel, machine);
    return success();
  }
  if (auto reduce = dyn_cast<rock::ReduceOp>(anchors[0])) {
    emitReduction(kernel, reduce, machine);
    return success();
  }
  Product product(anchors[0], machine);
  std::optional<Plan> plan = planOf(anchors[0], product);
  if (!plan)
    return failure();
  kernel.target->setAttr(configAttrName, kernel.b.getStringAttr(plan->config.str()));
  kernel.target->setAttr(residentAttrName, kernel.b.getI64IntegerAttr(plan->resident));
  if (auto gemm = dyn_cast<rock::GemmOp>(anchors[0]))
    emitGemm(kernel, gemm, product, *plan);
  else
    emitAttention(kernel, cast<rock::AttentionOp>(anchors[0]), product, *plan);
  return success();
}

LogicalResult tileKernel(func::FuncOp source) {
  std::optional<Machine> machine = machineOf(source);
  if (!machine || failed(checkKernelLevel(source)))
    return failure();
  Emitter b(source.getLoc(), source);
  auto types = llvm::map_to_vector(
      llvm::concat<const Type>(source.getArgumentTypes(), source.getResultTypes()), bufferType);
  auto target = func::FuncOp::create(b, source.getName(), b.getFunctionType(types, {}));
  target->setDiscardableAttrs(source->getDiscardableAttrDictionary());
  b.setInsertionPointToStart(target.addEntryBlock());
  func::ReturnOp::create(b);
  KernelBuilder kernel(source, target);
  if (failed(emitBody(kernel, *machine)))
    return failure();
  source.erase();
  return success();
}

struct TileKernels : impl::TileKernelsPassBase<TileKernels> {
  void runOnOperation() override {
    if (ModuleOp kernels = kernelsOf(getOperation()))
      for (auto kernel : llvm::to_vector(kernels.getOps<func::FuncOp>()))
        if (kernel.getNumResults() > 0 && failed(tileKernel(kernel)))
          return signalPassFailure();
  }
};

} // namespace
} // namespace chert
