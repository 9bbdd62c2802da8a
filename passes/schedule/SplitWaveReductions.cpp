// Where 4 waves share each row, 64x128 -> 64x1 becomes 64x128 -> 64x4 by shuffles, a conversion
// that gives every wave all 4 columns, and 64x4 -> 64x1 within each lane. Where a lane has many
// rows, each lane finishes another one instead, and a second conversion hands out the totals.
#include "passes/schedule/Builders.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_SPLITWAVEREDUCTIONSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// With more loads than this in each lane, the lanes share out the rows first.
constexpr int64_t mostGathered = 32;

/// The tile with all of each row in the lanes that `totals` gives that row.
Value gatherRows(Emitter &b, Value partial, unsigned axis, Layout totals) {
  totals.registers.push_back({tile::tileShape(partial)[axis], axis, 1});
  return tile::ConvertLayoutOp::create(b, tile::withLayout(partial.getType(), totals.simplified()),
                                       partial);
}

void split(tile::ReduceOp reduce, const TileKernel &kernel) {
  auto axis = unsigned(reduce.getAxis());
  const Layout &whole = tile::layoutOf(reduce.getType());
  Layout ofWaves = tile::layoutOf(reduce.getSource()).partial(axis, /*keepsLanes=*/false);
  Pair shape = tile::tileShape(reduce.getType());
  if (shape[axis] > 1 || ofWaves == whole)
    return;
  Emitter b(reduce.getLoc(), reduce);
  Value partial = cloneReduction(b, reduce, reduce.getSource(), ofWaves);
  int64_t rows = whole.fragmentSize() * whole.fragmentCount();
  if (rows == 1 || rows * tile::tileShape(partial)[axis] <= mostGathered)
    return reduce.getSourceMutable().assign(gatherRows(b, partial, axis, whole));

  int64_t lanes = kernel.chip().waveSize;
  Layout spread =
      blockedLayout(shape, {1, 1}, axis ^ 1, lanes, lanes, kernel.waves()).collapsed(axis);
  Value totals = cloneReduction(b, reduce, gatherRows(b, partial, axis, spread), spread);
  reduce.replaceAllUsesWith(tile::ConvertLayoutOp::create(b, reduce.getType(), totals).getResult());
  reduce.erase();
}

LogicalResult splitWaveReductions(TileKernel &kernel) {
  for (auto reduce : tile::collect<tile::ReduceOp>(kernel.op))
    split(reduce, kernel);
  return success();
}

struct SplitWaveReductions : TileKernelPass<impl::SplitWaveReductionsPassBase<SplitWaveReductions>,
                                            withLayouts<splitWaveReductions>> {};

} // namespace
} // namespace chert
