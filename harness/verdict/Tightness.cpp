#include "harness/verdict/Tightness.h"

#include <vector>

namespace chert {
namespace {

using reference::Interval;

/// From a value of that magnitude to the next, at most.
double spacingAt(double magnitude, ElementType type) {
  return type.isFloat() ? std::max(magnitude, type->smallestNormal) * 2 * type->unitRoundoff : 1;
}

/// The upper quartile of what the elements are at least. Neither an outlier nor a wide bound can
/// raise that, and the small half that a GELU or a leaky ReLU leaves does not lower it much.
double typicalMagnitude(llvm::ArrayRef<Interval> bounds) {
  constexpr size_t mostLooked = 65521;
  std::vector<double> magnitudes;
  for (size_t i = 0, count = std::min(bounds.size(), mostLooked); i < count; ++i)
    if (Interval x = bounds[i * bounds.size() / count]; x.isFinite() && x.leastMagnitude() > 0)
      magnitudes.push_back(x.leastMagnitude());
  auto quartile = magnitudes.begin() + (std::ssize(magnitudes) - 1) * 3 / 4;
  std::ranges::nth_element(magnitudes, quartile);
  return magnitudes.empty() ? 0 : *quartile;
}

} // namespace

Tightness Tightness::of(llvm::ArrayRef<Interval> bounds, ElementType type) {
  // Below this the type has nothing but zero, or a kernel may flush.
  double negligible = std::max(spacingAt(0, type), type->bits < 64 ? 0x1p-120 : 0);
  double typical = typicalMagnitude(bounds);
  Interval everything = reference::wholeRange(type);
  Tightness tightness;
  for (Interval x : bounds) {
    // What the result can hold: a value past the type's range can only be its infinity.
    if (type.isFloat() && x.magnitude() > type->largest && !x.isAnything())
      x = type->bits <= 8 ? reference::saturated(x, type)
                          : Interval{type.round(x.low), type.round(x.high)};
    if (x.magnitude() < negligible || (x.isExact() && !x.isFinite()))
      continue;
    double least = x.leastMagnitude(), width = 2 * x.radius();
    bool isSharp = least > 0 && (width < least / 4 || width <= spacingAt(least, type));
    bool isUnbounded = x.low <= everything.low && x.high >= everything.high;
    ++tightness.counted;
    tightness.sharp += int64_t(isSharp);
    tightness.vague += int64_t(isUnbounded || (!isSharp && width >= std::max(least, typical)));
    tightness.unbounded += int64_t(isUnbounded);
  }
  return tightness;
}

} // namespace chert
