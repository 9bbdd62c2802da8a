// Where 4 waves share each row, 64x128 -> 64x1 becomes 64x128 -> 64x4 by shuffles, a conversion
// that gives every wave all 4 columns, and 64x4 -> 64x1 within each lane.
#include "passes/schedule/Builders.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_SPLITWAVEREDUCTIONSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

void split(tile::ReduceOp reduce) {
  auto axis = unsigned(reduce.getAxis());
  const Layout &whole = tile::layoutOf(reduce.getType());
  Layout ofWaves = tile::layoutOf(reduce.getSource()).partial(axis, /*keepsLanes=*/false);
  if (tile::tileShape(reduce.getType())[axis] > 1 || ofWaves == whole)
    return;
  Emitter b(reduce.getLoc(), reduce);
  Value partial = cloneReduction(b, reduce, reduce.getSource(), ofWaves);
  Layout gathered = whole;
  gathered.registers.push_back({tile::tileShape(partial)[axis], axis, 1});
  reduce.getSourceMutable().assign(tile::ConvertLayoutOp::create(
      b, tile::withLayout(partial.getType(), gathered.simplified()), partial));
}

LogicalResult splitWaveReductions(TileKernel &kernel) {
  llvm::for_each(tile::collect<tile::ReduceOp>(kernel.op), split);
  return success();
}

struct SplitWaveReductions : TileKernelPass<impl::SplitWaveReductionsPassBase<SplitWaveReductions>,
                                            withLayouts<splitWaveReductions>> {};

} // namespace
} // namespace chert
