// Operations on single elements, over intervals.
#pragma once

#include "harness/reference/numeric/Functions.h"

namespace chert::reference {

/// Each works on floats and on integers where that has a meaning. The types say what is unsigned.
enum class Op : uint8_t {
  Add,
  Sub,
  Mul,
  Div, ///< Integers truncate.
  FloorDiv,
  CeilDiv,
  Rem,
  Pow,
  Neg,
  Abs,
  Max, ///< IEEE 754 `maximum`.
  Min,
  MaxNumber, ///< Prefers a number to a NaN.
  MinNumber,
  CopySign,
  Atan2,
  Function,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  LeadingZeros,
  TrailingZeros,
  CountOnes,
  Less, ///< Comparisons are false for a NaN.
  LessOrEqual,
  Equal,
  IsNumber,
  Select,
  Convert, ///< Integers wrap; a float that an integer cannot hold gives any value.
  Saturate,
  Bitcast,
};

struct Scalar {
  Op op;
  /// Of the first operand, and of the result.
  ElementType from, to;
  const Function *function = nullptr;
  /// It adds a bias or a mask to the scores of a softmax, and it is known to round the sum to f32.
  bool addsToScores = false, roundsToF32 = false;
  /// Of a Mul or Div that a kernel may apply to a product's sums instead: the operand that it
  /// scales. The matrix unit may take that for 0 below `flushedBelow`.
  std::optional<unsigned> scaledOperand;
  double flushedBelow = 0;

  /// Keeps `mayBeNaN`.
  Interval apply(Interval a, Interval b = {}, Interval c = {}) const;
};

/// The part of `Scalar::apply` whose result is an integer computed from integers.
Interval applyToIntegers(const Scalar &scalar, Interval a, Interval b);

/// Add, Sub, Mul, Neg, Abs, Max or Min, with no rounding and no wrapping.
Interval applyToReals(Op op, Interval a, Interval b);

/// The hull of `f` at the corners, for an `f` that is monotonic in each argument.
template <typename F>
Interval atCorners(Interval a, Interval b, F f) {
  Interval y = Interval::exactly(f(a.low, b.low));
  if (!a.isExact())
    y = hull(y, Interval::exactly(f(a.high, b.low)));
  if (!b.isExact())
    y = hull(y, hull(Interval::exactly(f(a.low, b.high)), Interval::exactly(f(a.high, b.high))));
  return y;
}

} // namespace chert::reference
