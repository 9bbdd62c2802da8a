// In which order the elements of a tensor lie in the memory that it is computed from.
#pragma once

#include "dialect/rock/Views.h"

namespace chert {

struct Costs;

using Axes = llvm::SmallVector<unsigned>;

/// One tensor in memory that another is computed from.
struct Read {
  mlir::Value buffer;
  /// In terms of the variables of the computed tensor's shape.
  Index offset;
  llvm::SmallVector<Bound> bounds;

  int64_t size() const { return rock::numElements(buffer).typical(); }
  int64_t elementBytes() const;
};

/// What is read for each element of a tensor, through views, maps and row ops. One path to each
/// value is followed, which is enough for an estimate.
struct Reads {
  explicit Reads(mlir::Value tensor);

  llvm::SmallVector<Read, 2> all;
  /// That of the largest buffer. If nothing is read, the tensor stands for its own buffer.
  Read largest;
  /// The bytes of registers that the loads for one element fill.
  int64_t bytes = 0;
};

/// A shape with its axes cut where some indices take them apart, and without those of length 1. The
/// pixels `m` of a convolution's matmul, which are read at `m / 56` and `m % 56`, become two axes.
struct Digitized {
  Digitized(const Sizes &tensor, llvm::ArrayRef<Index> indices);

  /// The axes in the order of an offset into memory, the one that moves it least last. Broadcast
  /// axes come first.
  Axes inOrderOf(const Index &offset) const;
  /// The tensor's coordinates for those of this shape.
  llvm::SmallVector<Index> inTensor(llvm::ArrayRef<Index> at) const {
    return Position{coordinates}.substitute(at).coordinates;
  }

  Sizes shape;
  /// The tensor's axis that each belongs to.
  Axes parents;
  /// The tensor's, in terms of `Index::variables(shape)`.
  llvm::SmallVector<Index> coordinates;
};

/// The distance in memory between the first two elements along an axis.
int64_t stepAlong(const Index &offset, unsigned axis, size_t rank);

/// The axes along which the result has length 1, and the source has not.
llvm::SmallVector<int64_t> reducedAxes(rock::ReduceOp reduce);

/// How the rows of a reduction lie in memory. A row is all the elements that differ only along the
/// reduced axes. For an image [N, H x W, G, C / G] in NHWC:
///
///   reduced axes    rows lie      contiguous
///   2, 3            along         C
///   1               across        C
///   1, 3            along         C / G, and then comes the next row: they are interleaved
struct RowOrder {
  RowOrder(mlir::Value source, llvm::ArrayRef<int64_t> axes);

  /// Whether a row's pieces are so short that reading one row alone would waste cache lines.
  bool isInterleaved(const Costs &costs) const;
  /// Whether a workgroup can keep whole rows in registers, and load them at a good speed.
  bool canHold(const Costs &costs) const;

  Reads reads;
  Digitized space;
  /// The axes of `space`, both in memory order.
  Axes kept, reduced;
  Size exactRows = 1, exactLength = 1;
  /// Their typical values, but the greatest length if a workgroup could hold that.
  int64_t rows, length;
  /// Whether neighbours in memory belong to one row.
  bool isAlong = true;
  /// So many neighbours do, or else belong to different rows. They span so many axes.
  int64_t contiguous = 1;
  size_t contiguousAxes = 0;
};

} // namespace chert
