#include "passes/analysis/Siblings.h"
#include "passes/tile/Algorithms.h"
#include "passes/tile/Passes.h"
#include "targets/Target.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_TILEKERNELSPASS
#include "passes/tile/Passes.h.inc"

namespace {

Type bufferType(Type type) {
  Type element = storageType(getElementTypeOrSelf(type));
  return rock::memRefType(rock::bufferSize(type) / tile::elementBytes(element), element);
}

/// Checks that the function is one kernel as --rock-partition makes them, since it may be
/// hand-written.
LogicalResult checkShape(KernelBuilder &kernel, ArrayRef<Operation *> anchors) {
  ValueRange results = kernel.source.front().getTerminator()->getOperands();
  bool follow =
      llvm::all_of(results, [&](Value result) { return kernel.epilogues.originOf(result); });
  for (auto partial : kernel.source.getOps<rock::ReduceTilesOp>()) {
    const Origin *origin = kernel.epilogues.originOf(partial.getSource());
    rock::PlanAttr plan = partial.getGemm().getDefiningOp<rock::GemmOp>().getPlanAttr();
    if (!origin || origin->root != partial.getGemm() || Siblings(origin->anchor()).ops.size() > 1 ||
        (plan && plan.getTile()[partial.getAxis() - 1] != int64_t(partial.getLength())))
      return partial.emitOpError("needs a source in the epilogue of its matmul, which has tiles of "
                                 "that length and no siblings");
  }
  for (auto op : kernel.source.getOps<rock::IndexedOpInterface>()) {
    auto isTable = [](Value indices) {
      Position position{Index::variables(rock::shapeOf(indices))};
      return isa<BlockArgument>(rock::lookThroughViews(indices, position)) &&
             position.bounds.empty();
    };
    if (!llvm::all_of(op.getIndices(), isTable) ||
        (isa<rock::ScatterOp>(op) &&
         (!op.getLarge().getDefiningOp<rock::UnwrittenOp>() ||
          !llvm::all_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>))))
      return op.emitOpError("needs what --rock-store-indices and --rock-partition give");
  }
  for (auto attention : kernel.source.getOps<rock::AttentionOp>())
    if (attention.getDiagonal() || (attention.getMask() && attention.getBounds().empty()))
      return attention.emitOpError("needs the mask and the bounds that --rock-recognize-attention "
                                   "and --rock-bound-keys give");
  bool packs = !kernel.source.getOps<rock::PackOp>().empty();
  if (kernel.epilogues.cuts().empty() && kernel.source.getOps<rock::MaterializeOp>().empty() &&
      (anchors.empty() ? results.size() == 1 || (!results.empty() && !packs)
                       : anchors.size() == 1 && follow))
    return success();
  return kernel.source.emitError("does not fit one kernel: run --rock-partition first");
}

/// Reports a plan that is missing, or that was not made for this op and this chip.
std::optional<DotPlan> readPlan(rock::MatmulOpInterface op, const Chip &chip) {
  rock::PlanAttr attr = op.getPlanAttr();
  if (!attr || attr.getSplit() != 1 ||
      attr.getInstructions().size() + 1 != op.getMatrices().size()) {
    op.emitOpError("needs the plan that --rock-plan and --rock-split-k give");
    return std::nullopt;
  }
  ArrayRef<int64_t> tile = attr.getTile();
  DotPlan plan{{tile[0], tile[1], tile[2]}, tile.back(),           {},
               attr.getSchedule(),          attr.getClusterAxis(), attr.getStreamK()};
  for (auto [number, name] :
       llvm::enumerate(attr.getInstructions().getAsValueRange<StringAttr>())) {
    const MatrixInstruction *row = InstructionSet::of(chip).find(name);
    auto holds = [&](Element taken, size_t operand) {
      return canHold(typeOf(taken, op.getContext()),
                     getElementTypeOrSelf(op.getMatrices()[operand].get()));
    };
    if (!row || !holds(row->typeB, number + 1) || (number == 0 && !holds(row->typeA, 0)) ||
        tile[2 - number] % row->k != 0) {
      op.emitOpError("has a plan with an instruction that ")
          << chip.name << " lacks, or that does not fit its types and its tile: " << name;
      return std::nullopt;
    }
    plan.instructions.push_back(row);
  }
  if ((plan.streamK && !rock::numElements(op->getResult(0)).isStatic()) ||
      ((plan.streamK || plan.clusterAxis == rock::ClusterAxis::K) &&
       !rock::shapeOf(op->getOperand(0))[2].isStatic())) {
    op.emitOpError("has a plan that cuts K in a way that needs static sizes");
    return std::nullopt;
  }
  if (Siblings siblings(op);
      siblings.shareTiles && tile[siblings.axis] % std::ssize(siblings.ops) != 0) {
    op.emitOpError("has a plan whose tile cannot be divided among its siblings");
    return std::nullopt;
  }
  return plan;
}

LogicalResult emitBody(KernelBuilder &kernel, const Machine &machine) {
  auto anchors =
      llvm::filter_to_vector(llvm::make_pointer_range(kernel.source.front()),
                             [&](Operation *op) { return kernel.epilogues.isAnchor(op); });
  if (failed(checkShape(kernel, anchors)))
    return failure();
  if (anchors.empty()) {
    if (auto pack = kernel.source.front().back().getOperand(0).getDefiningOp<rock::PackOp>())
      emitPacking(kernel, pack);
    else
      emitElementwise(kernel, machine);
    return success();
  }
  if (auto reduce = dyn_cast<rock::ReduceOp>(anchors[0])) {
    (isStencil(reduce) ? emitStencil : emitReduction)(kernel, reduce, machine);
    return success();
  }
  if (auto rows = dyn_cast<rock::RowOpInterface>(anchors[0])) {
    emitRows(kernel, rows, machine);
    return success();
  }
  std::optional<DotPlan> plan = readPlan(cast<rock::MatmulOpInterface>(anchors[0]), machine.chip);
  if (!plan)
    return failure();
  if (plan->streamK && !scratchOf(kernel.source))
    return anchors[0]->emitOpError(
        "has stream-K and no buffer for it: run --rock-add-scratch first");
  kernel.target.setScheduleAttr(plan->schedule);
  if (auto gemm = dyn_cast<rock::GemmOp>(anchors[0]))
    emitGemm(kernel, gemm, *plan, machine);
  else
    emitAttention(kernel, cast<rock::AttentionOp>(anchors[0]), *plan, machine);
  return success();
}

LogicalResult tileKernel(func::FuncOp source) {
  std::optional<Machine> machine = machineOf(source);
  if (!machine || failed(checkKernelLevel(source)))
    return failure();
  Emitter b(source.getLoc(), source);
  auto types = llvm::map_to_vector(
      llvm::concat<const Type>(source.getArgumentTypes(), source.getResultTypes()), bufferType);
  auto target = tile::KernelOp::create(b, source.getName(), b.getFunctionType(types, {}),
                                       ArrayAttr(), ArrayAttr(), rock::ScheduleAttr(), Attribute());
  target->setDiscardableAttrs(source->getDiscardableAttrDictionary());
  target.addEntryBlock();
  if (auto scratch = cast_if_present<BlockArgument>(scratchOf(source)))
    target.setArgAttr(scratch.getArgNumber(), rock::scratchAttrName, b.getUnitAttr());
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
        if (failed(tileKernel(kernel)))
          return signalPassFailure();
  }
};

} // namespace
} // namespace chert
