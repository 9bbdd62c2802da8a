// How the tiles of a batch of matrices lie in a flat buffer.
#pragma once

#include "dialect/rock/Views.h"
#include "dialect/tile/Layout.h"

namespace chert {

/// A batch, rows and columns.
using Triple = std::array<int64_t, 3>;

/// An offset in a buffer, which counts where all the bounds hold.
struct Address {
  Index offset;
  llvm::SmallVector<Bound> bounds;
};

struct Access {
  Triple shape;
  /// In terms of `Index::variables(shape)`.
  Address address;

  /// `position` is an element of a row-major tensor of shape `tensor`.
  static Access of(Triple shape, const Position &position, llvm::ArrayRef<int64_t> tensor);

  /// The access of another shape, whose elements lie at `coordinates` in this one.
  Access substitute(Triple other, llvm::ArrayRef<Index> coordinates) const;

  /// Variables 0 to 2 number a tile: its batch, its block of rows and its block of columns.
  /// A place in it is in terms of the variables from this one on.
  static constexpr unsigned firstPlaceVariable = 3;
  Triple blocks(Pair tile) const;
  /// The element at `place` in a tile, which may be known to lie inside the shape on one axis.
  Address at(Pair tile, const IndexPair &place, std::optional<unsigned> wholeAxis = {}) const;

  /// Variable 0 is the batch, 1 the row and 2 the column.
  bool dependsOnVariable(unsigned variable) const;
  bool dependsOn(unsigned tileAxis) const { return dependsOnVariable(tileAxis + 1); }
  bool dependsOnBatch() const { return dependsOnVariable(0); }
  /// The distance in the buffer between the first two rows or columns.
  double step(unsigned tileAxis) const;
  /// How many neighbours along the axis, a power of two up to `limit`, lie side by side and inside
  /// or outside together, but for the shape's edge. With `aligned`, also at a multiple of that.
  int64_t run(unsigned tileAxis, int64_t limit, bool aligned) const;
};

/// The same condition in lowest terms, so that neighbours that must agree have equal bounds.
Bound reduced(const Bound &bound);

/// The terms of `index` that use no variable outside `mask`, without the constant.
Index termsWithin(const Index &index, uint64_t mask);

} // namespace chert
