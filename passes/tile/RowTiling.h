// How the threads of a workgroup share the rows of a reduction.
#pragma once

#include "passes/common/Module.h"
#include "passes/tile/Matrix.h"

namespace chert {

/// A vector runs along a row, or across as many rows as it has elements. Rows of 768 f16 that stay
/// in registers take 32 threads of 3 vectors each, and rows of 5,120 take 128 of 5.
class RowTiling {
public:
  /// The tile covers whole rows.
  static RowTiling toHold(const RowOrder &order, const Machine &machine);
  /// The tile has one vector of each row for each thread, and moves along the rows.
  static RowTiling toWalk(const RowOrder &order, const Machine &machine);

  /// Gives the kernel its size and its grid.
  Window enter(KernelBuilder &kernel) const;

  Matrix matrix;
  Pair tile;
  int64_t threads;

private:
  RowTiling(const RowOrder &order, const Machine &machine);
  /// Settles the tile. `inThread` limits the vectors of a thread that takes several short rows.
  void stack(int64_t repeats, int64_t inThread);

  const Machine &machine;
  /// The rows and the columns of one vector.
  Pair span;
  /// The vectors of a row.
  int64_t vectors;
  /// The threads that lie side by side across the rows, and along each.
  int64_t across = 1, along = 1;
};

} // namespace chert
