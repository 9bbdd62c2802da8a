// How wide the loads and stores of a tile can be, and along which axis.
#pragma once

#include "dialect/tile/Tile.h"
#include "targets/Chip.h"

namespace chert {

/// The widest access of one lane.
constexpr int64_t vectorBytes = 16;

struct Contiguity {
  /// Of the loads and stores among `ops` that move whole tiles of this shape.
  Contiguity(llvm::ArrayRef<mlir::Operation *> ops, Pair shape, const Chip &chip);
  Contiguity(tile::StageOp stage, const Chip &chip);

  /// Neighbours that one lane can move together. For a row-major f16 matrix it is {1, 8}.
  Pair run{1, 1};
  /// The axis along which most of the bytes are contiguous, if any is.
  std::optional<unsigned> axis;
};

} // namespace chert
