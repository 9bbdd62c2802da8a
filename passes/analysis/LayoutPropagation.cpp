#include "passes/analysis/LayoutPropagation.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using chert::tile::tileShape;

namespace chert {
namespace {

/// The tile whose layout decides that of the operand, or null if any will do.
Value tiedResult(OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getTiedLoopResult(&use);
  if (isa<scf::YieldOp>(op))
    return op->getParentOp()->getResult(use.getOperandNumber());
  if (auto dot = dyn_cast<tile::DotOp>(op))
    return llvm::is_contained(llvm::make_pointer_range(dot.getAccMutable()), &use) ? dot : Value();
  return isa<tile::MapOp, tile::TransposeOp>(op) ? op->getResult(0) : Value();
}

/// A loop's iter_arg and its result share one layout, which is kept under the result.
Value representative(Value tile) {
  if (auto argument = dyn_cast<BlockArgument>(tile))
    return cast<scf::ForOp>(argument.getOwner()->getParentOp()).getTiedLoopResult(argument);
  return tile;
}

SmallVector<OpOperand *> usesOf(Value tile) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(tile.getUses()));
  if (auto loop = tile.getDefiningOp<scf::ForOp>())
    llvm::append_range(
        uses, llvm::make_pointer_range(
                  loop.getRegionIterArg(cast<OpResult>(tile).getResultNumber()).getUses()));
  return uses;
}

/// The operands whose layouts must agree with this tile's.
SmallVector<OpOperand *> tiedOperands(Value tile) {
  Operation *op = tile.getDefiningOp();
  SmallVector<OpOperand *> sources(llvm::make_pointer_range(op->getOpOperands()));
  if (isa<scf::ForOp, scf::IfOp>(op))
    for (Region &region : op->getRegions())
      llvm::append_range(sources, llvm::make_pointer_range(region.front().back().getOpOperands()));
  llvm::erase_if(sources, [&](OpOperand *use) {
    return !tile::inRegisters(use->get()) || tiedResult(*use) != tile;
  });
  return sources;
}

/// The layout in which a tile can be reduced. Places that overhang the tile hold garbage, so a
/// layout that has any along the reduced axis is replaced.
Layout reducible(const Layout &layout, tile::ReduceOp reduce) {
  Pair shape = tileShape(reduce.getSource());
  auto axis = unsigned(reduce.getAxis());
  if (layout.extent()[axis] == shape[axis])
    return layout;
  int64_t lanes = countOf(layout.lanes);
  return blockedLayout(shape, {1, 1}, axis, lanes, lanes, countOf(layout.waves)).fitted(shape);
}

} // namespace

void LayoutPropagation::anchor(Value tile, const Layout &layout) {
  tile = representative(tile);
  if (!layouts.try_emplace(tile, layout).second)
    return;
  toForward.push_back(tile);
  toBackward.push_back(tile);
}

void LayoutPropagation::propagate() {
  while (!toBackward.empty()) {
    for (; !toForward.empty(); toForward.pop_front())
      forward(toForward.front());
    backward(toBackward.front());
    toBackward.pop_front();
  }
}

void LayoutPropagation::forward(Value tile) {
  Layout layout = layouts.at(tile);
  for (OpOperand *use : usesOf(tile)) {
    Operation *op = use->getOwner();
    Value result = tiedResult(*use);
    if (auto reduce = dyn_cast<tile::ReduceOp>(op))
      anchor(reduce, reducible(layout, reduce).collapsed(unsigned(reduce.getAxis())));
    else if (isa<tile::TransposeOp>(op))
      anchor(result, layout.transposed());
    else if (result && tileShape(result) == tileShape(tile))
      anchor(result, layout);
  }
}

/// Skips the results of reductions, whose layouts come only from their sources.
void LayoutPropagation::backward(Value tile) {
  for (OpOperand *use : tiedOperands(tile))
    if (!use->get().getDefiningOp<tile::ReduceOp>())
      anchor(use->get(), wantedBy(*use));
}

const Layout *LayoutPropagation::find(Value tile) const {
  auto found = layouts.find(representative(tile));
  return found == layouts.end() ? nullptr : &found->second;
}

Layout LayoutPropagation::wantedBy(OpOperand &use) const {
  if (auto reduce = dyn_cast<tile::ReduceOp>(use.getOwner()))
    return reducible(*find(use.get()), reduce);
  Value result = tiedResult(use);
  if (!result)
    return *find(use.get());
  if (isa<tile::TransposeOp>(use.getOwner()))
    return find(result)->transposed();
  return find(result)->fitted(tileShape(use.get()));
}

SmallVector<Value> LayoutPropagation::reachableFrom(Value tile) const {
  llvm::SetVector<Value> reached;
  auto visit = [&](OpOperand *use, Value other) {
    if (other && !isa<tile::TransposeOp>(use->getOwner()) && !find(other) &&
        tileShape(other) == tileShape(tile))
      reached.insert(representative(other));
  };
  reached.insert(representative(tile));
  SmallVector<Value> tiles;
  for (size_t next = 0; next < reached.size(); ++next) {
    for (OpOperand *use : usesOf(reached[next])) {
      visit(use, tiedResult(*use));
      if (!llvm::is_contained(tiles, use->get()))
        tiles.push_back(use->get());
    }
    for (OpOperand *use : tiedOperands(reached[next]))
      visit(use, use->get());
  }
  return tiles;
}

} // namespace chert
