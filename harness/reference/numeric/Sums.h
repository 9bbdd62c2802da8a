// The error of long float sums, and the reductions and the softmax that rest on it.
#pragma once

#include "harness/reference/numeric/Scalar.h"

#include "llvm/ADT/ArrayRef.h"

namespace chert::reference {

/// What a sum's rounding error depends on.
struct SumShape {
  /// How many terms are not zero, the sum of their magnitudes, and the magnitude of their sum.
  double terms = 0, magnitudes = 0, total = 0;
  /// A power of two that divides every term, or 0 if they are not known exactly.
  double quantum = infinity;
};

/// The largest power of two that divides the value: infinite for zero, and 0 if it is not exact.
double quantumOf(Interval x);

/// For adds in any order and grouping, each of which may truncate.
double summationError(const SumShape &sum, ElementType type);

/// What a matrix unit adds to that if it keeps 13 bits within each run of 128 terms.
double shortSummationError(const SumShape &sum);

/// Combines elements by Add, Mul, Max, Min or a bitwise operation, as a kernel may in any order.
class Accumulator {
public:
  Accumulator(Op combiner, ElementType type);

  void add(llvm::ArrayRef<Interval> elements);
  Interval result() const;

private:
  ElementType type;
  Scalar step;
  std::optional<Interval> total;
  SumShape shape;
};

struct Softmax {
  int64_t length;
  /// The narrowest type that the steps from the subtraction to the division may round to.
  ElementType steps;
  /// If a product follows, the type that an online softmax rounds its unnormalised weights to.
  std::optional<ElementType> weights;

  /// Turns a row of scores into probabilities, and gives its log-sum-exp.
  Interval apply(llvm::MutableArrayRef<Interval> row) const;
};

} // namespace chert::reference
