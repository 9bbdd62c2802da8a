#include "passes/tile/SiblingTiles.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using chert::rock::shapeOf;

namespace chert {

SiblingTiles::SiblingTiles(KernelBuilder &kernel, rock::GemmOp leader, const DotPlan &plan)
    : kernel(kernel), siblings(leader), plan(plan) {
  if (siblings.shareTiles)
    this->plan.tile[siblings.axis] /= std::ssize(siblings.ops);
}

Size SiblingTiles::spanOf(Operation *op) const {
  Size extent = siblings.extentOf(op);
  return op == siblings.ops.back() ? extent : roundUp(extent, plan.tile[siblings.axis]);
}

Window SiblingTiles::window() const {
  Sizes shape = shapeOf(siblings.ops[0]->getResult(0));
  Window whole{{shape[0], shape[1], shape[2]}, {plan.tile[0], plan.tile[1]}};
  if (!siblings.shareTiles)
    whole.shape[siblings.axis + 1] =
        llvm::sum_of(llvm::map_range(siblings.ops, [&](Operation *op) { return spanOf(op); }));
  return whole;
}

SmallVector<Value> SiblingTiles::dispatch(Ops ops, Window window, TypeRange results, Arm arm) {
  Emitter &b = kernel.b;
  unsigned axis = siblings.axis;
  window.shape[axis + 1] = siblings.extentOf(ops[0]);
  if (ops.size() == 1 || siblings.shareTiles)
    return arm(ops, window);

  Value &index = window.block[axis + 1];
  auto isUnder = [&](const Size &extent) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, index,
                                 emitSize(b, ceilDiv(extent, window.tile[axis])));
  };
  Size span = spanOf(ops[0]);
  auto branch = scf::IfOp::create(b, results, isUnder(span), /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  SmallVector<Value> values;
  // Where the window is a part of a tile, it can lie wholly in the tile's overhang.
  bool mayOverhang = !(window.shape[axis + 1] + window.tile[axis] - 1).isAtLeast(span);
  emitIf(b, mayOverhang ? isUnder(window.shape[axis + 1]) : Value(),
         [&] { values = arm(ops.take_front(), window); });
  scf::YieldOp::create(b, values);

  b.setInsertionPointToStart(branch.elseBlock());
  index = arith::SubIOp::create(b, index, emitSize(b, span / window.tile[axis]));
  scf::YieldOp::create(b, dispatch(ops.drop_front(), window, results, arm));
  return branch.getResults();
}

SmallVector<Value> SiblingTiles::accumulate(std::array<Value, 3> block, std::optional<Steps> part) {
  Window at = window();
  at.block = block;
  Type sums = RankedTensorType::get(at.tile, sumTypeOf(siblings.ops[0], *plan.instructions[0]));
  return dispatch(siblings.ops, at, sums, [&](Ops ops, const Window &own) {
    return emitKLoop(kernel, ops, plan, own.block, part);
  });
}

void SiblingTiles::finish(const Window &window, ValueRange sums) {
  dispatch(siblings.ops, window, {}, [&](Ops ops, const Window &own) {
    llvm::SaveAndRestore onlyForThisTile(kernel.computed);
    for (auto [op, sum] : llvm::drop_begin(llvm::zip(ops, sums)))
      kernel.computed[op->getResult(0)] = sum;
    kernel.storeResults(ops[0]->getResult(0), sums[0], own, own.everything().coordinates);
    return SmallVector<Value>();
  });
}

} // namespace chert
