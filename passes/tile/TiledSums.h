// Who computes which steps of which tile's K loop, and how the parts meet again.
//
// Three tiles of four steps on two workgroups, `a` and `b`:
//
//   data-parallel    aaaa bbbb aaaa     the second round leaves `b` idle
//   cluster split    aabb aabb aabb     the two exchange halves, and each finishes one
//   stream-K         aaaa aabb bbbb     whoever is the last to reach tile 1 finishes it
//
// The parts of a tile are always added in one order, so results repeat bit for bit.
#pragma once

#include "passes/tile/Algorithms.h"

namespace chert {

struct TiledSums {
  /// The result and its tile, with no block yet.
  Window window;
  /// Of a whole K loop. Only a plan that cuts it needs this, and then it is static.
  int64_t steps;
  /// Emits the K loop of the tile at a block, or a part of it, and gives the accumulators.
  llvm::function_ref<llvm::SmallVector<mlir::Value>(std::array<mlir::Value, 3>,
                                                    std::optional<Steps>)>
      accumulate;
  /// Emits the epilogue for whole sums. Their window may be only some rows of a tile.
  llvm::function_ref<void(const Window &, mlir::ValueRange)> finish;
  /// Null, or a tensor with the number of batches that need be computed.
  mlir::Value used;
};

/// Emits the grid, as the plan says.
void emitTiledSums(KernelBuilder &kernel, const DotPlan &plan, const Machine &machine,
                   const TiledSums &sums);

} // namespace chert
