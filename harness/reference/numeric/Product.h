// Matrix products over intervals, on Eigen.
#pragma once

#include "harness/reference/numeric/Interval.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <array>
#include <functional>

namespace chert::reference {

/// Element `[batch, row, column]` is the dot product of a line of each operand. A convolution is
/// one too: only where its lines lie differs.
struct Product {
  /// Gives the `depth` positions of a line in its operand, with -1 for a zero of padding.
  using Locate = std::function<void(int64_t batch, int64_t line, int64_t *positions)>;

  int64_t rows, columns, depth;
  /// For the rows, then the columns.
  std::array<Locate, 2> locate;
  /// The matrix unit may keep fewer bits than f32 has: see `shortSummationError`.
  bool hasShortSums = false;
  /// The rows are probabilities, and a masked one hides even a NaN.
  bool skipsZeroWeights = false;

  /// Reads whole lines, one after another: rows from side 0, columns from side 1.
  using Read = llvm::function_ref<void(unsigned side, llvm::ArrayRef<int64_t> lines, Interval *to)>;

  /// Each of `someRows` times each of `someColumns`, in row-major order, as a result of `type`.
  void multiply(llvm::ArrayRef<int64_t> someRows, llvm::ArrayRef<int64_t> someColumns,
                ElementType type, Read read, Interval *results) const;
};

} // namespace chert::reference
