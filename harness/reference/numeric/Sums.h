// The error of long float sums, and the reductions and the softmax that rest on it.
#pragma once

#include "harness/reference/numeric/MatrixUnit.h"
#include "harness/reference/numeric/Scalar.h"

#include "llvm/ADT/ArrayRef.h"

#include <vector>

namespace chert::reference {

/// Past this many terms, a bound for any order at all would hide real faults. So there the order is
/// taken not to depend on the values, and how large the partial sums can get is measured: the terms
/// are cut into 8 runs, and each run is dealt into 8 parts, as it would be to lanes. Random signs
/// cancel within each part. A block of one sign, or signs that alternate, do not.
constexpr int64_t longSum = 16384, partRuns = 8, partStride = 8;
inline int64_t partRunLength(int64_t terms) { return (terms + partRuns - 1) / partRuns; }

/// What a sum's rounding error depends on.
struct SumShape {
  /// How many terms are not zero, the sum of their magnitudes, and the magnitude of their sum.
  double terms = 0, magnitudes = 0, total = 0;
  /// A power of two that divides every term, or 0 if they are not known exactly.
  double quantum = infinity;
  /// For a long sum, the sum of the magnitudes of its parts.
  double parts = infinity;
};

/// The largest power of two that divides the value: infinite for zero, and 0 if it is not exact.
double quantumOf(Interval x);

/// For adds in any order and grouping, on `unit` or not. docs/numerics.md has the formulas.
double summationError(const SumShape &sum, ElementType type, const MatrixUnit &unit = {});

/// What a kernel may do to a sum that it adds atomically to a result.
struct AtomicAdds {
  /// The result is the sum over this. Each term is divided first, and so is rounded.
  double divisor = 1;
  /// The result is an f16, and is rounded by each addition.
  bool areHalf = false;
};

/// Combines elements by Add, Mul, Max, Min or a bitwise operation, as a kernel may in any order.
class Accumulator {
public:
  Accumulator(Op combiner, ElementType type, int64_t length, AtomicAdds atomic = {});

  void add(llvm::ArrayRef<Interval> elements);
  Interval result() const;
  /// What adding floats has contributed to the result's bound.
  double summingError() const;

private:
  ElementType type;
  Scalar step;
  std::optional<Interval> total;
  SumShape shape;
  int64_t length, added = 0;
  std::vector<double> parts;
  AtomicAdds atomic;
  bool mayBeNaN = false;
};

struct Softmax {
  int64_t length;
  /// The narrowest type that the steps from the subtraction to the division may round to.
  ElementType steps;
  /// If a product follows, the type that an online softmax rounds its unnormalised weights to.
  std::optional<ElementType> weights;
  /// That product may take unnormalised weights below this for zero.
  double flushedBelow = 0;
  /// Scores may be rounded when they are scaled to powers of 2, before the maximum is subtracted.
  bool mayScaleFirst = true;

  /// Turns a row of scores into probabilities, and gives its log-sum-exp.
  Interval apply(llvm::MutableArrayRef<Interval> row) const;
};

} // namespace chert::reference
