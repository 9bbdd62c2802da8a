// The elements of a result that were held against the reference, and what came of it.
#pragma once

#include "harness/reference/numeric/Interval.h"
#include "harness/reference/numeric/Positions.h"
#include "harness/tensors/HostTensor.h"

namespace chert {

struct Mismatch {
  int64_t position;
  double got;
  reference::Interval expected;

  /// How far outside its bound it lies; infinite for a NaN.
  double excess() const;
};

class Comparison {
public:
  explicit Comparison(HostTensor got);

  void add(const reference::Positions &positions, llvm::ArrayRef<reference::Interval> expected);

  /// The worst elements, and a map of where the errors lie.
  std::string details() const;

  int64_t compared = 0, wrong = 0;

private:
  struct Cell {
    int64_t compared = 0, wrong = 0;
  };

  void noteMismatch(const Mismatch &mismatch);
  std::string map() const;

  HostTensor got;
  std::vector<Mismatch> worst;
  /// The result as a matrix whose columns are its last axis, and the part of it that a cell covers.
  int64_t rows, columns, cellRows, cellColumns, cellsAcross;
  std::vector<Cell> cells;
};

} // namespace chert
