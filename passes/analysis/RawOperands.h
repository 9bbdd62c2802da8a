// The loads behind a computed operand of a dot, as they lie in memory.
//
// An operand's access names one stored element for each of its own. Where weights are packed, many
// name the same one. Without those repeats, the access is a plain matrix that TMA can copy:
//
//   the operand's access    [4096 x 4096]   (m, k) -> m * 512 + k / 8
//   the raw access          [4096 x 512]    (m, k) -> m * 512 + k           repeats [1, 8]
#pragma once

#include "dialect/tile/Tile.h"

namespace chert {

struct RawAccess {
  /// Nothing if the load has under one bit for each element of the operand, as a group's scale has.
  /// A tile of it would be too small to copy.
  static std::optional<RawAccess> of(const Access &access, int64_t elementBytes);

  /// The raw tile behind one of the operand. Nothing if that would cut a stored element, or have
  /// rows that are too short to swizzle.
  std::optional<Pair> tileBehind(Pair tile) const;
  /// For each element of the operand.
  double bytesEach() const { return double(elementBytes) / double(repeats[0] * repeats[1]); }

  Access access;
  int64_t elementBytes;
  Pair repeats;
  /// The axis along which memory runs.
  unsigned inner;
};

/// Like `rock::sourcePosition`. But where the view pads a computed axis of length 1, the padding
/// reads that one element too, and must be cleared afterwards. So the two parts of
/// `stack([w & 15, w >> 4])` read the same `w`, without bounds.
Position positionToCompute(rock::ViewOp view, const Position &position);

/// Those of the stored tensors that a batch of matrices is computed from.
llvm::SmallVector<RawAccess, 1> rawAccessesOf(mlir::Value matrices);

} // namespace chert
