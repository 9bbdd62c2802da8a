#include "passes/analysis/Epilogues.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/analysis/StoredTensors.h"

using namespace mlir;

namespace chert {

std::optional<Position> forwardPosition(Operation *op, const Position &position) {
  if (auto view = dyn_cast<rock::ViewOp>(op))
    return rock::resultPosition(view, position);
  if (auto scatter = dyn_cast<rock::ScatterOp>(op))
    return rock::indexedPosition(scatter, position);
  if (auto sum = dyn_cast<rock::ReduceOp>(op); sum && sum.getAtomic()) {
    Position total = position;
    for (auto [coordinate, extent] : llvm::zip(total.coordinates, rock::shapeOf(sum)))
      coordinate = extent == 1 ? 0 : coordinate;
    return total;
  }
  return isa<rock::ExpandStridesOp>(op) ? std::optional(position) : std::nullopt;
}

bool isOnlyReturned(Value value) {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    if (auto view = dyn_cast<rock::ViewOp>(use.getOwner()))
      return rock::numElements(view) == rock::numElements(value) &&
             rock::resultPosition(view, {Index::variables(rock::shapeOf(value))}) &&
             isOnlyReturned(view);
    auto function = dyn_cast<func::FuncOp>(use.getOwner()->getParentOp());
    return isa<func::ReturnOp>(use.getOwner()) &&
           !function.getResultAttr(use.getOperandNumber(), rock::accumulateAttrName);
  });
}

bool isAddedAtomically(Value result) {
  auto sum = beforeViews(result).getDefiningOp<rock::ReduceOp>();
  return sum && sum.getAtomic();
}

Operation *Origin::anchor() const {
  if (auto sibling = root.getDefiningOp<rock::SiblingGemmOp>())
    return sibling.getLeader().getDefiningOp();
  if (auto partial = root.getDefiningOp<rock::ReduceTilesOp>())
    return partial.getGemm().getDefiningOp();
  return root.getDefiningOp();
}

EpilogueAnalysis::EpilogueAnalysis(Block &block) {
  for (Operation &op : block.without_terminator())
    visit(&op);
}

bool EpilogueAnalysis::isAnchor(Operation *op) const {
  const Origin *origin = op->getNumResults() ? originOf(op->getResult(0)) : nullptr;
  return origin && origin->anchor() == op;
}

/// Whether the kernel that computes the op's source already holds the same rows.
static bool sharesRows(rock::RowOpInterface op, const Origin &source) {
  auto holder = source.root.getDefiningOp<rock::RowOpInterface>();
  Sizes shape = rock::shapeOf(source.root);
  return holder && holder.getAxes() == op.getAxes() && rock::shapeOf(op->getResult(0)) == shape &&
         source.position == Position{Index::variables(shape)};
}

const Origin *EpilogueAnalysis::originOf(Value value) const {
  auto found = origins.find(value);
  return found == origins.end() ? nullptr : &found->second;
}

/// Marks the value as stored. The cut goes before any views, which are cheaper to apply when
/// reading than when writing.
void EpilogueAnalysis::cut(Value value) {
  if (!originOf(value))
    return;
  while (isa<rock::ViewOp, rock::ExpandStridesOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  stored.insert(value);
}

/// A map goes into the epilogue of the latest anchor among its inputs, if each other input is the
/// same element of that anchor or has been stored by an earlier kernel.
std::optional<Origin> EpilogueAnalysis::originOfMap(rock::MapOp map) const {
  const Origin *last = nullptr;
  for (Value input : map.getInputs())
    if (const Origin *origin = originOf(input))
      if (!last || ready.lookup(origin->root) > ready.lookup(last->root))
        last = origin;
  auto joins = [&](Value input) {
    const Origin *origin = originOf(input);
    return ready.lookup(input) < ready.lookup(last->root) ||
           (origin && origin->root == last->root && origin->position == last->position);
  };
  return last && llvm::all_of(map.getInputs(), joins) ? std::optional(*last) : std::nullopt;
}

/// A scatter goes into an epilogue if its indices and its buffer are there by then. If anything
/// else reads that buffer, the scatter keeps its place in the order.
void EpilogueAnalysis::visitScatter(rock::ScatterOp scatter) {
  const Origin *source = originOf(scatter.getUpdates());
  auto isEarlier = [&](Value x) { return ready.lookup(x) < ready.lookup(source->root); };
  bool joins = source && llvm::all_of(scatter->getOperands().drop_front(), isEarlier) &&
               (!isBuffer(scatter) || (scatter.getDest().hasOneUse() &&
                                       rock::beforeReshapes(scatter.getDest()).hasOneUse()));
  for (Value operand : scatter->getOperands().drop_front(joins ? 1 : 0))
    cut(operand);
  ready[scatter] = joins ? ready.lookup(scatter.getUpdates()) : visited;
  if (joins && isBuffer(scatter))
    writers[scatter] = source->anchor();
  else if (joins)
    origins[scatter] = Origin{source->root, *forwardPosition(scatter, source->position)};
}

Operation *EpilogueAnalysis::anchorOf(Value value) const {
  const Origin *origin = originOf(value);
  return origin ? origin->anchor() : writers.lookup(value);
}

void EpilogueAnalysis::visit(Operation *op) {
  ++visited;
  int64_t latest = 0;
  for (Value operand : op->getOperands())
    latest = std::max(latest, ready.lookup(operand));
  const Origin *source = op->getNumOperands() ? originOf(op->getOperand(0)) : nullptr;
  if (isa<rock::MaterializeOp>(op)) {
    ready[op->getResult(0)] = source ? latest : visited;
    return;
  }
  if (auto scatter = dyn_cast<rock::ScatterOp>(op))
    return visitScatter(scatter);
  if (isa<rock::BroadcastLseOp>(op)) {
    ready[op->getResult(0)] = latest;
    origins[op->getResult(0)] = Origin(*source);
    return;
  }
  if (auto sibling = dyn_cast<rock::SiblingGemmOp>(op)) {
    cut(sibling.getA());
    cut(sibling.getB());
    Value result = sibling.getResult();
    ready[result] = ready.lookup(sibling.getLeader());
    origins[result] = {sibling.getSameTile() ? sibling.getLeader() : result,
                       {Index::variables(rock::shapeOf(result))}};
    return;
  }
  if (auto partial = dyn_cast<rock::ReduceTilesOp>(op)) {
    ready[partial] = latest;
    origins[partial] = {partial, {Index::variables(rock::shapeOf(partial))}};
    return;
  }

  std::optional<Origin> origin;
  if (auto map = dyn_cast<rock::MapOp>(op))
    origin = originOfMap(map);
  else if (auto rows = dyn_cast<rock::RowOpInterface>(op);
           rows && source && sharesRows(rows, *source))
    origin = *source;
  else if (source)
    if (std::optional<Position> position = forwardPosition(op, source->position))
      origin = {source->root, *position};
  for (Value operand : op->getOperands())
    if (const Origin *own = originOf(operand); own && (!origin || own->root != origin->root))
      cut(operand);
  bool startsKernel =
      !origin && isa<rock::GemmOp, rock::AttentionOp, rock::ReduceOp, rock::RowOpInterface>(op);
  for (Value result : op->getResults()) {
    ready[result] = startsKernel ? visited : latest;
    if (startsKernel)
      origins[result] = {result, {Index::variables(rock::shapeOf(result))}};
    else if (origin)
      origins[result] = *origin;
  }
}

} // namespace chert
