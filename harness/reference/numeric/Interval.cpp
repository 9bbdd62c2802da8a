#include "harness/reference/numeric/Interval.h"

#include "llvm/ADT/APFloat.h"

namespace chert::reference {
namespace {

double clampedTo(ElementType type, double value) {
  if (std::isinf(value) && llvm::APFloat::semanticsHasInf(*type->semantics))
    return value;
  return std::clamp(value, -type->largest, type->largest);
}

Interval roundedToSmallFloat(Interval x, ElementType type) {
  if (x.isAnything())
    return x;
  if (x.isNaN())
    return llvm::APFloat::semanticsHasNaN(*type->semantics) ? x : Interval::anything();
  if (type->precision > 1)
    return {type.round(clampedTo(type, x.low)), type.round(clampedTo(type, x.high))};
  // Nothing agrees on how to round to a bare exponent, so both neighbours pass.
  if (x.low < 0 || !x.isFinite())
    return Interval::anything();
  auto power = [&](double exponent) {
    return std::clamp(std::exp2(exponent), 0x1p-127, type->largest);
  };
  return {power(std::floor(std::log2(x.low))), power(std::ceil(std::log2(x.high)))};
}

} // namespace

Interval roundedOrKept(Interval x, ElementType type) {
  if (type->bits == 64)
    return widened(x, 0x1p-52);
  x = {std::min<double>(x.low, float(x.low)), std::max<double>(x.high, float(x.high))};
  if (type->bits == 32)
    return x;
  if (type->bits <= 8)
    return hull(x, roundedToSmallFloat(x, type));
  return {std::min(x.low, type.round(x.low)), std::max(x.high, type.round(x.high))};
}

Interval wholeRange(ElementType type) {
  if (type.isFloat())
    return Interval::anything();
  double half = double(uint64_t(1) << (type->bits - 1));
  return type.isUnsigned() ? Interval{0, 2 * half - 1} : Interval{-half, half - 1};
}

Interval wrapped(Interval x, ElementType type) {
  Interval range = wholeRange(type);
  if (x.low >= range.low && x.high <= range.high)
    return {x.low + 0.0, x.high + 0.0}; // Integers have no negative zero.
  double count = std::ldexp(1.0, int(type->bits));
  double shift = std::floor((x.low - range.low) / count) * count;
  x = {stored(type, x.low - shift).low, stored(type, x.high - shift).high};
  return x.high <= range.high ? x : range;
}

Interval saturated(Interval x, ElementType type) {
  if (type.isFloat()) {
    if (type->bits <= 8)
      return roundedToSmallFloat(x, type);
    return roundedOrKept({clampedTo(type, x.low), clampedTo(type, x.high)}, type);
  }
  if (x.isNaN())
    return Interval::exactly(0);
  Interval range = wholeRange(type);
  auto convert = [&](double end) {
    return std::clamp(std::trunc(end), range.low, range.high) + 0.0;
  };
  return {convert(x.low), convert(x.high)};
}

} // namespace chert::reference
