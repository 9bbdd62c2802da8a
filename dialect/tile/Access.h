// How the tiles of a batch of matrices lie in a flat buffer.
#pragma once

#include "dialect/rock/Views.h"
#include "dialect/tile/Layout.h"

namespace chert {

/// A batch, rows and columns.
using Triple = std::array<int64_t, 3>;
using Extents = std::array<Size, 3>;

inline Extents extentsOf(const Sizes &shape) { return {shape[0], shape[1], shape[2]}; }
inline Triple typicalOf(const Extents &extents) {
  return {extents[0].typical(), extents[1].typical(), extents[2].typical()};
}

/// An offset in a buffer, in elements. It is valid only where all the bounds hold.
struct Address {
  Index offset;
  llvm::SmallVector<Bound> bounds;

  bool hasLookups() const;
};

struct Access {
  Extents shape;
  /// In terms of `Index::variables(shape)`.
  Address address;

  /// `position` is an element of a row-major tensor of shape `tensor`.
  static Access of(const Extents &shape, const Position &position, const Sizes &tensor);

  /// The access of shape `other` whose element `i` is element `coordinates(i)` of this one.
  Access substitute(const Extents &other, llvm::ArrayRef<Index> coordinates) const;

  /// In the result of `at`, variables 0 to 2 pick the tile: its batch, its block of rows and its
  /// block of columns. The caller's variables for a place within the tile start at this number.
  static constexpr unsigned firstPlaceVariable = 3;
  /// How many tiles of this shape cover each axis.
  Extents tiles(Pair tile) const;
  /// The same, but at least one: a loop runs once even over an empty axis.
  Extents blocks(Pair tile) const;
  /// The address of the element at `place` in a tile, with bounds for the shape's edges. The caller
  /// may promise that the tile lies wholly inside the shape along `wholeAxis`.
  Address at(Pair tile, const IndexPair &place, std::optional<unsigned> wholeAxis = {}) const;

  /// Variable 0 is the batch, 1 the row and 2 the column.
  bool dependsOnVariable(unsigned variable) const;
  bool dependsOn(unsigned tileAxis) const { return dependsOnVariable(tileAxis + 1); }
  bool dependsOnBatch() const { return dependsOnVariable(0); }
  /// The distance in the buffer between neighbouring rows or columns, at the origin. It is 0.5
  /// where two 4-bit elements share a byte.
  double step(unsigned tileAxis) const;
  /// The vector length along the axis, a power of two up to `limit`: so many neighbours are
  /// contiguous and pass or fail each bound together, except at the shape's edge. With `aligned`,
  /// they also start at a multiple of that length.
  int64_t run(unsigned tileAxis, int64_t limit, bool aligned) const;
};

/// The same condition in lowest terms: `8x + 3 < 32` becomes `x < 4`. Elements that can share a
/// vector then have equal bounds.
Bound reduced(const Bound &bound);

/// The terms of `index` that use no variable outside `mask`, without the constant.
Index termsWithin(const Index &index, uint64_t mask);

} // namespace chert
