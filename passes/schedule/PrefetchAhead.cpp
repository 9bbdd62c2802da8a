// A TMA pipeline holds few stages, and cannot hide the memory's latency behind so few steps. The
// cache has room for many more, so the producer also prefetches the tile of a later step:
//
//   for k { acquire; tma_load k; if (my turn) tma_prefetch k + stages }
//
// The workgroups that read one tile take turns. The tiles of A are the same for every column of the
// grid, so column 0 prefetches those of steps 0, 4, 8..., and column 1 those of steps 3, 7, 11...
#include "passes/analysis/Dependences.h"
#include "passes/common/GridOrder.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_PREFETCHAHEADPASS
#include "passes/schedule/Passes.h.inc"

namespace {

int64_t envOr(const char *n, int64_t d) { return getenv(n) ? atoi(getenv(n)) : d; } // TEMP

/// An i1, or null if no other workgroup reads the load's tiles.
Value isOwnTurn(Emitter &b, tile::TmaLoadOp load, Value step, tile::GridOp grid, int64_t cluster) {
  // So many neighbours along an axis of the grid can be expected to run at the same time.
  int64_t mostSharers = envOr("TURNS", 4);
  BackwardSlice slice(grid);
  slice.add(load);
  for (unsigned axis : {1, 2}) {
    // With multicast, each workgroup of a cluster loads and prefetches only its share.
    int64_t together = axis == 1 && load.getMulticast() ? cluster : 1;
    auto sharers = int64_t(
        llvm::bit_floor(uint64_t(std::min(grid.getExtents()[axis] / together, mostSharers))));
    Number place{b, grid.getBody()->getArgument(axis)};
    if (!slice.uses(place.value) && sharers > 1)
      return ((place / together + Number{b, step}) % sharers).isUnder(1);
  }
  return nullptr;
}

void addPrefetches(scf::ForOp loop, tile::GridOp grid, int64_t cluster) {
  auto acquires = loop.getOps<tile::ProducerAcquireOp>();
  if (!llvm::hasSingleElement(acquires) || !loop.getStaticTripCount() ||
      loop.getConstantStep() != 1)
    return;
  auto pipeline = (*acquires.begin()).getPipeline().getDefiningOp<tile::PipelineOp>();
  auto distance = int64_t(pipeline.getStages()) * envOr("AHEAD", 0);
  if (!distance || loop.getStaticTripCount()->getSExtValue() <= distance)
    return;
  auto loads = llvm::to_vector(loop.getOps<tile::TmaLoadOp>());
  Emitter b(loop.getLoc(), loads.back()->getNextNode());
  Number later = Number{b, loop.getInductionVar()} + distance;
  for (tile::TmaLoadOp load : loads) {
    Value wanted = later.isUnder({b, loop.getUpperBound()});
    if (Value turn = isOwnTurn(b, load, loop.getInductionVar(), grid, cluster))
      wanted = arith::AndIOp::create(b, wanted, turn);
    emitIf(b, wanted, [&] {
      IRMapping mapping;
      mapping.map(loop.getInductionVar(), later.value);
      auto at = llvm::map_to_vector(
          load.getBlock(), [&](Value index) { return recompute(b, index, loop, mapping); });
      tile::TmaPrefetchOp::create(b, load.getBuffer(), tile::allocationOf(load.getTarget()),
                                  load.getMulticast(), at[0], at[1], at[2], load.getAccess());
    });
  }
}

LogicalResult prefetchAhead(TileKernel &kernel) {
  tile::GridOp grid = tile::gridOf(kernel.op);
  if (grid && !tile::contains<tile::TmaPrefetchOp>(grid))
    for (auto loop : tile::collect<scf::ForOp>(grid))
      addPrefetches(loop, grid, kernel.cluster());
  return success();
}

struct PrefetchAhead : TileKernelPass<impl::PrefetchAheadPassBase<PrefetchAhead>, prefetchAhead> {};

} // namespace
} // namespace chert
