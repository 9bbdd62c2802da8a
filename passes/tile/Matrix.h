// What the kernels without a dot share: each walks a tensor as one matrix, in the order of memory.
#pragma once

#include "passes/analysis/MemoryOrder.h"
#include "passes/tile/Algorithms.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace chert {

/// A tensor as one matrix, whose rows and columns each count through some of its axes.
struct Matrix {
  Matrix(const Digitized &space, const Axes &rows, const Axes &columns);
  /// The rows count through a block of these extents, and the columns through the blocks. Along the
  /// last of the axes, a block's elements are neighbouring columns instead.
  static Matrix ofBlocks(const Digitized &space, const Axes &axes, llvm::ArrayRef<int64_t> block);

  Access accessOf(const Read &read) const;

  Extents shape{1, 1, 1};
  /// In the tensor, and in its digitized shape. They are 0 along an axis that is not counted.
  llvm::SmallVector<Index> coordinates, digits;
};

/// The least power of two that is at least `extent`, or else `limit`.
inline int64_t covering(int64_t extent, int64_t limit) {
  return std::min(int64_t(llvm::bit_ceil(uint64_t(extent))), limit);
}

/// How a reduction combines elements of one type.
struct Combination {
  Combination(rock::Combiner combiner, mlir::Type element);

  mlir::Value operator()(Emitter &b, mlir::ValueRange x) const;
  /// Combines a tile, which may be null, with the scalar that `fusion` has computed.
  mlir::Value accumulate(Fusion &fusion, mlir::Value scalar, mlir::Value tile, Pair shape) const;
  /// Runs `step` so many times. It gets the total so far, or nothing if it is the only step.
  mlir::Value over(Emitter &b, const Size &steps, Pair shape, LoopBody step) const;

  mlir::Type type;
  mlir::arith::AtomicRMWKind kind;
  mlir::TypedAttr identity;
};

} // namespace chert
