// Which accesses Hopper's copy engine can do, and how to tell it.
//
// Nothing here knows about convolutions. An access is a box of a strided tensor, or a walk over
// pixels, if its offset and bounds have that form.
#pragma once

#include "dialect/tile/Access.h"
#include "targets/Program.h"

namespace chert::nvptx {

struct TensorCopy {
  /// Whole but for its buffer, its box and its swizzle.
  TensorMap map;
  /// The axis of the tile that is contiguous.
  unsigned inner;
  /// Of a box's corner, innermost first, in terms of the tile's number and the corner's place in
  /// it.
  llvm::SmallVector<Index> coordinates;
  /// For im2col alone: what is added to each pixel's coordinates.
  llvm::SmallVector<Index> taps;

  /// The map for boxes of this shape, whose rows are swizzled over their whole length.
  TensorMap withBox(Pair box) const;
};

constexpr int64_t longestBoxSide = 256;

std::optional<TensorCopy> matchTensorLoad(const Access &access, Pair tile, int64_t elementBytes);
std::optional<TensorCopy> matchTensorStore(const Access &access, Pair tile, int64_t elementBytes);

} // namespace chert::nvptx
