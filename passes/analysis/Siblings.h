// The matmuls of one kernel: a leader, and the `rock.sibling_gemm`s that share an operand with it.
#pragma once

#include "dialect/rock/Rock.h"

namespace chert {

struct Siblings {
  explicit Siblings(mlir::Operation *leader);

  Size extentOf(mlir::Operation *op) const { return rock::shapeOf(op->getResult(0))[axis + 1]; }

  /// In the order of the program, and so with the leader first. It may be alone.
  llvm::SmallVector<mlir::Operation *, 3> ops;
  /// The axis of a tile along which they stand side by side: 1 if they share A, and 0 if B.
  unsigned axis = 1;
  /// A workgroup computes the same tile of each.
  bool shareTiles = false;
};

} // namespace chert
