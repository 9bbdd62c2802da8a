// How wide the loads and stores of a tile can be, and along which axis.
//
// This is what Triton's AxisInfo calls contiguity, read off each op's access. For a tile of f16 in
// a matrix of 64 rows and 64 columns:
//
//   offset = 64 row + column      run = {1, 8}, axis = 1
//   offset = row + 64 column      run = {8, 1}, axis = 0
//   offset = 128 row + 2 column   run = {1, 1}, no axis
#pragma once

#include "dialect/tile/Tile.h"
#include "targets/Chip.h"

namespace chert {

/// The widest access of one lane.
constexpr int64_t vectorBytes = 16;

struct Contiguity {
  /// Looks at the loads and stores among `ops` whose tiles have this shape.
  Contiguity(llvm::ArrayRef<mlir::Operation *> ops, Pair shape, const Chip &chip);
  Contiguity(tile::StageOp stage, const Chip &chip);

  /// Along each axis, how many neighbours one lane can move as a vector.
  Pair run{1, 1};
  /// The axis along which most of the bytes are contiguous, if any is.
  std::optional<unsigned> axis;
};

} // namespace chert
