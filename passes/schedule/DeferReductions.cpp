// A softmax's `sum = sum * rescale + reduce(weights)` needs no shuffle in its loop. With 4 lanes to
// a row, the loop carries a 64x4 tile in place of the 64x1 one, and each lane adds its own weights.
#include "passes/schedule/Builders.h"
#include "passes/schedule/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_DEFERREDUCTIONSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// The one op that the region consists of, if that takes each of its arguments once.
Operation *soleOp(Region &region) {
  Block &body = region.front();
  Operation *op = body.getTerminator()->getOperand(0).getDefiningOp();
  bool isSole = op && llvm::hasNItems(body, 2) &&
                llvm::all_of(body.getArguments(), [](Value v) { return v.hasOneUse(); });
  return isSole ? op : nullptr;
}

bool isZeroFill(Value tile) {
  auto map = tile.getDefiningOp<tile::MapOp>();
  if (!map || !map.getInputs().empty())
    return false;
  Value element = map.getRegion().front().getTerminator()->getOperand(0);
  return matchPattern(element, m_AnyZeroFloat()) || matchPattern(element, m_Zero());
}

/// The tile that `update` adds to `carried`, or to a multiple of it. Otherwise null.
Value addendOf(tile::MapOp update, Value carried) {
  Operation *op = soleOp(update.getRegion());
  if (!isa_and_present<arith::AddFOp, arith::AddIOp, math::FmaOp>(op))
    return nullptr;
  auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value element) -> Value {
    return update.getInputs()[cast<BlockArgument>(element).getArgNumber()];
  });
  if (inputs.size() == 2 && inputs.back() == carried)
    std::swap(inputs.front(), inputs.back());
  return inputs.back().getType() == carried.getType() ? inputs.back() : nullptr;
}

/// Where an addend comes from: add-reductions and zeros, perhaps through branches.
struct Terms {
  /// False if it may be anything else, or has another use.
  bool collect(Value tile) {
    if (!tile.hasOneUse())
      return false;
    if (auto reduce = tile.getDefiningOp<tile::ReduceOp>()) {
      sums.push_back(reduce);
      return tile::tileShape(tile)[reduce.getAxis()] == 1 &&
             isa_and_present<arith::AddFOp, arith::AddIOp>(soleOp(reduce.getRegion())) &&
             sharesOf(reduce) == sharesOf(sums.front());
    }
    others.push_back(tile);
    auto branch = tile.getDefiningOp<scf::IfOp>();
    if (!branch)
      return isZeroFill(tile);
    unsigned number = cast<OpResult>(tile).getResultNumber();
    return collect(branch.thenYield().getOperand(number)) &&
           collect(branch.elseYield().getOperand(number));
  }

  static Layout sharesOf(tile::ReduceOp reduce) {
    return tile::layoutOf(reduce.getSource())
        .partial(unsigned(reduce.getAxis()), /*keepsLanes=*/true);
  }

  SmallVector<tile::ReduceOp> sums;
  SmallVector<Value> others;
};

void defer(scf::ForOp loop, BlockArgument carried) {
  OpOperand *first = loop.getTiedLoopInit(carried);
  auto update = loop.getTiedLoopYieldedValue(carried)->get().getDefiningOp<tile::MapOp>();
  if (!update || !update->hasOneUse() || !carried.hasOneUse() || *carried.user_begin() != update ||
      !isZeroFill(first->get()))
    return;
  Value addend = addendOf(update, carried);
  Terms terms;
  if (!addend || !terms.collect(addend) || terms.sums.empty())
    return;
  Layout whole = tile::layoutOf(carried), partial = Terms::sharesOf(terms.sums.front());
  if (partial == whole)
    return;

  Emitter b(terms.sums.front().getLoc(), loop);
  first->set(b.clone(*first->get().getDefiningOp())->getResult(0));
  Value shares;
  for (tile::ReduceOp reduce : terms.sums) {
    b.setInsertionPoint(reduce);
    shares = cloneReduction(b, reduce, reduce.getSource(), partial);
    reduce.replaceAllUsesWith(shares);
  }
  Value result = loop.getTiedLoopResult(carried);
  terms.others.append({first->get(), carried, update, result});
  for (Value value : terms.others)
    value.setType(shares.getType());
  b.setInsertionPointAfter(loop);
  Value total = cloneReduction(b, terms.sums.front(), result, whole);
  result.replaceAllUsesExcept(total, total.getDefiningOp());
}

LogicalResult deferReductions(TileKernel &kernel) {
  for (auto loop : tile::collect<scf::ForOp>(kernel.op))
    for (BlockArgument carried : loop.getRegionIterArgs())
      defer(loop, carried);
  eraseDeadOps(kernel.op);
  return success();
}

struct DeferReductions
    : TileKernelPass<impl::DeferReductionsPassBase<DeferReductions>, withLayouts<deferReductions>> {
};

} // namespace
} // namespace chert
