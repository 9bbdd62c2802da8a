// Places a kernel's buffers in shared memory. Two may overlap if they are never live together.
//
// A buffer lives from its tile.shared_alloc to its last use, and through the whole of any loop that
// it is used in but not made in. In attention, queries that are kept in registers are dead before
// the loop begins, so the keys take their place:
//
//   queries   |=====|                    at 0
//   keys             |============|      at 0
//   values           |============|      after the keys
//
// Reuse needs a barrier in between, which the hazard analysis then finds.
#pragma once

#include "dialect/tile/Tile.h"

namespace chert {

struct Allocation {
  explicit Allocation(tile::KernelOp kernel);

  /// The byte offset of each `tile.shared_alloc` and `tile.pipeline`.
  llvm::DenseMap<mlir::Operation *, int64_t> offsets;
  int64_t bytes = 0;
};

/// The shared memory that a `tile.shared_alloc` or a `tile.pipeline` takes.
int64_t allocatedBytes(mlir::Operation *op);

} // namespace chert
