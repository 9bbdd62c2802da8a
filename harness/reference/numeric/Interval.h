// The values that a right kernel may hold for one element.
#pragma once

#include "harness/tensors/ElementType.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace chert::reference {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A value with its error bound, kept as the two ends so that steps and infinities need no special
/// cases. Integers have whole ends. A NaN has NaN at both, and the whole line admits NaN too.
struct Interval {
  double low = 0, high = 0;
  /// NaN is right as well. Only the functions that say so keep this.
  bool mayBeNaN = false;

  static Interval exactly(double value) { return {value, value}; }
  static Interval anything() { return {-infinity, infinity}; }

  bool isNaN() const { return std::isnan(low); }
  bool isExact() const { return !(low < high); }
  bool isAnything() const { return low == -infinity && high == infinity; }
  bool isFinite() const { return low > -infinity && high < infinity; }
  bool admits(double value) const {
    return std::isnan(value) ? isNaN() || isAnything() || mayBeNaN : low <= value && value <= high;
  }

  double middle() const { return isExact() ? low : low / 2 + high / 2; }
  double radius() const { return isExact() ? 0 : high / 2 - low / 2; }
  double magnitude() const { return std::max(std::abs(low), std::abs(high)); }
  double leastMagnitude() const { return std::max({0.0, low, -high}); }
};

inline Interval hull(Interval a, Interval b) {
  if (a.isNaN() || b.isNaN())
    return a.isNaN() && b.isNaN() ? a : Interval::anything();
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

/// The values of both, and NaN if either admits it. `hull` cannot assume as much, since a function
/// that is NaN at one end of an interval may be anything between the ends.
inline Interval either(Interval a, Interval b) {
  Interval y = a.isNaN() ? b : b.isNaN() ? a : hull(a, b);
  y.mayBeNaN = a.mayBeNaN || b.mayBeNaN || a.isNaN() || b.isNaN();
  return y;
}

/// The part of `x` that lies in `by`, if there is one. It keeps `mayBeNaN`.
inline Interval narrowed(Interval x, Interval by) {
  Interval y{std::max(x.low, by.low), std::min(x.high, by.high), x.mayBeNaN};
  return y.low <= y.high ? y : x;
}

/// Moves each finite end outward.
inline Interval widened(Interval x, double relative, double absolute = 0) {
  auto error = [&](double end) {
    return std::isinf(end) ? 0 : std::abs(end) * relative + absolute;
  };
  return {x.low - error(x.low), -(-x.high - error(x.high))};
}

/// What an element of a tensor stands for. A double cannot hold every integer past 2^53.
inline Interval stored(ElementType type, double value) {
  Interval x = Interval::exactly(value);
  return std::abs(value) < 0x1p53 || type.isFloat() ? x : widened(x, 0x1p-52);
}

/// The type that a kernel computes a float of `type` in, and the largest error of one rounding
/// there.
inline ElementType workingType(ElementType type) {
  return type->bits == 64 ? type : ElementType::named("f32");
}
inline double workingRoundoff(ElementType type) { return type->bits == 64 ? 0x1p-53 : 0x1p-24; }

/// A float result, either rounded to its type or kept in more precision.
Interval roundedOrKept(Interval x, ElementType type);

/// An integer result, modulo the type's range.
Interval wrapped(Interval x, ElementType type);

/// Every value of the type.
Interval wholeRange(ElementType type);

/// To an integer toward zero, to a float of at most 8 bits to nearest even, and to a wider float by
/// `roundedOrKept`. Each stops at the type's largest value, but keeps an infinity that it has.
Interval saturated(Interval x, ElementType type);

} // namespace chert::reference
