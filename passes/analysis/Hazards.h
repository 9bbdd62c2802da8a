// Finds where waves need a barrier between their accesses to shared memory.
//
// The analysis walks the kernel with the set of accesses since the last barrier. A hazard is an
// access that overlaps one of those, where either is a write. It tells apart the buffers of an
// allocation by their index, so that double buffering needs one barrier a step and not two:
//
//   scf.for %k {
//     tile.shared_store ... buffer[%k % 2]    meets only the reads of step k - 1, in the other one
//     tile.shared_load      buffer[%k % 2]    meets the store: a barrier goes before it
//   }
//
// Buffers that TMA fills are guarded by mbarriers, and are ignored here. Compare Triton's Membar.
#pragma once

#include "dialect/tile/Tile.h"

namespace chert {

/// The ops that need a barrier before them; none of these can be left out. All allocations must
/// have their offsets. Fails, with an error, at a hazard that no barrier can remove.
mlir::FailureOr<llvm::SmallVector<mlir::Operation *>> findBarrierPlaces(tile::KernelOp kernel);

} // namespace chert
