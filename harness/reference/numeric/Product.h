// Matrix products over intervals and ensembles.
#pragma once

#include "harness/reference/numeric/Ensemble.h"
#include "harness/reference/numeric/MatrixUnit.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <array>
#include <functional>

namespace chert::reference {

/// Element `[batch, row, column]` is the dot product of a line of each operand. A convolution is
/// one too: only where its lines lie differs.
struct Product {
  /// Gives the `depth` positions of a line in its operand, with -1 for padding.
  using Locate = std::function<void(int64_t batch, int64_t line, int64_t *positions)>;

  int64_t rows, columns, depth;
  /// For the rows, then the columns.
  std::array<Locate, 2> locate;
  /// The rows are attention's probabilities, and one of exactly 0 is that of a hidden key.
  bool hasSoftmaxWeights = false;
  /// What the kernel may multiply on.
  MatrixUnit unit;
  /// For each operand, the magnitude below which the unit may take it for 0, and the least that
  /// the unit aligns it as.
  std::array<double, 2> flushedBelow{}, alignedAs{};

  /// Some rows times some columns, of one matrix.
  struct Tile {
    int64_t batch;
    std::array<llvm::ArrayRef<int64_t>, 2> lines;
    /// Keys from this one on are never read.
    int64_t keyCount;
  };
  /// Reads elements of the operand on a side. `members` is null if they are not wanted.
  using Read = llvm::function_ref<void(unsigned side, llvm::MutableArrayRef<int64_t> positions,
                                       Interval *bounds, Members *members)>;
  /// Takes a result, by its place in the tile. In an ensemble, `sums` are its members before they
  /// are rounded, and `error` bounds the error of summing.
  using Write = llvm::function_ref<void(size_t row, size_t column, Interval bound, Members &sums,
                                        double error)>;

  /// `hasMembers` says which operands an ensemble may perturb, and is absent without one.
  void multiply(const Tile &tile, ElementType type, std::optional<std::array<bool, 2>> hasMembers,
                Read read, Write write) const;
};

} // namespace chert::reference
