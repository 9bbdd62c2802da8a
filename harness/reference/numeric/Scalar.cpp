#include "harness/reference/numeric/Scalar.h"

#include "llvm/Support/ErrorHandling.h"

#include <functional>
#include <numbers>
#include <tuple>

namespace chert::reference {
namespace {

double maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b))
    return a + b;
  return a > b || (a == b && std::signbit(b)) ? a : b;
}

double minimum(double a, double b) { return -maximum(-a, -b); }

bool isPowerOfTwo(Interval x) {
  int exponent = 0;
  return x.isExact() && std::abs(std::frexp(x.low, &exponent)) == 0.5;
}

/// A kernel may multiply by an approximate reciprocal.
Interval quotient(Interval a, Interval b, ElementType type) {
  if (b.low < 0 && b.high > 0)
    return Interval::anything();
  if (!b.isExact() && b.admits(0))
    b = b.low == 0 ? Interval{0.0, b.high} : Interval{b.low, -0.0};
  Interval y = atCorners(a, b, std::divides());
  if (isPowerOfTwo(b) || y.isNaN())
    return y;
  if (b.magnitude() > 0x1p125 && b.isFinite())
    y = hull(y, Interval::exactly(0));
  return widened(y, approximationUnit(type));
}

Interval remainder(Interval a, Interval b) {
  Interval y = atCorners(a, b, [](double x, double by) { return std::fmod(x, by); });
  if (a.isExact() && b.isExact())
    return y;
  if (b.admits(0) || !a.isFinite())
    return Interval::anything();
  bool crossesStep =
      !atCorners(a, b, [](double x, double by) { return std::trunc(x / by); }).isExact();
  return crossesStep ? Interval{-b.magnitude(), b.magnitude()} : y;
}

Interval power(Interval a, Interval b, ElementType type) {
  Interval y = atCorners(a, b, [](double x, double n) { return std::pow(x, n); });
  if (a.low < 0 && !b.isExact())
    return Interval::anything();
  if (a.low < 0 && !a.isExact() && a.high >= 0 && b.low != 0)
    y = b.low > 0 ? hull(y, Interval::exactly(0)) : Interval::anything();
  if (y.isNaN() || y.isAnything() || !b.isFinite() || (y.isExact() && y.low == 0))
    return y;
  // exp2(b * log2(a)) magnifies the logarithm's error by b, and the product's by its own size.
  double exponent = std::min(std::abs(std::log2(y.magnitude())), 1100.0);
  return flushedOrKept(widened(y, approximationUnit(type) * (1 + b.magnitude() + exponent)));
}

Interval angle(Interval y, Interval x, ElementType type) {
  bool crossesCut = !y.isExact() && y.admits(0) && x.low <= 0;
  Interval result = crossesCut
                        ? Interval{-std::numbers::pi, std::numbers::pi}
                        : atCorners(y, x, [](double v, double u) { return std::atan2(v, u); });
  return widened(result, 4 * approximationUnit(type));
}

Interval withSignOf(Interval a, Interval b) {
  Interval positive = applyToReals(Op::Abs, a, {}), negative = applyToReals(Op::Neg, positive, {});
  if (b.isNaN() || (!b.isExact() && b.admits(0)))
    return hull(positive, negative);
  return std::signbit(b.low) ? negative : positive;
}

/// The sum of a mask and a score, if the score cannot change it.
std::optional<Interval> maskedScore(Interval mask, Interval score) {
  if (!mask.isExact() || mask.isNaN())
    return std::nullopt;
  // A kernel that knows the key to be hidden never looks at its score. Any other adds it.
  if (mask.low == -infinity)
    return Interval{-infinity, -infinity, !(score.high < infinity)};
  // No kernel has more than f32 to keep the sum in.
  if (float(mask.low + score.low) == mask.low && float(mask.low + score.high) == mask.low)
    return mask;
  return std::nullopt;
}

Interval applyToFloats(const Scalar &scalar, Interval a, Interval b) {
  if (scalar.addsToScores)
    for (auto [mask, score] : {std::pair(a, b), std::pair(b, a)})
      if (std::optional<Interval> sum = maskedScore(mask, score))
        return *sum;
  if (a.isAnything() || b.isAnything())
    return Interval::anything();
  if (scalar.roundsToF32) {
    Interval sum = applyToReals(Op::Add, a, b);
    return {float(sum.low), float(sum.high)};
  }
  switch (scalar.op) {
  case Op::Add:
  case Op::Sub:
  case Op::Mul:
    return roundedOrKept(applyToReals(scalar.op, a, b), scalar.to);
  case Op::Div:
    return roundedOrKept(quotient(a, b, scalar.to), scalar.to);
  case Op::Rem:
    return roundedOrKept(remainder(a, b), scalar.to);
  case Op::Pow:
    return roundedOrKept(power(a, b, scalar.to), scalar.to);
  case Op::Atan2:
    return roundedOrKept(angle(a, b, scalar.to), scalar.to);
  case Op::CopySign:
    return withSignOf(a, b);
  case Op::MaxNumber:
  case Op::MinNumber:
    if (a.isNaN() || b.isNaN())
      return a.isNaN() ? b : a;
    return applyToReals(scalar.op == Op::MaxNumber ? Op::Max : Op::Min, a, b);
  case Op::Function:
    return scalar.function->apply(a, scalar.to);
  default:
    return applyToReals(scalar.op, a, b);
  }
}

/// A factor that a kernel may apply to a product's sums, leaving the matrix unit `x` alone.
Interval applyMovableFactor(const Scalar &scalar, Interval a, Interval b) {
  auto [x, factor] = scalar.scaledOperand == 0U ? std::tie(a, b) : std::tie(b, a);
  if (x.leastMagnitude() < scalar.flushedBelow && !x.isNaN())
    x = hull(x, Interval());
  Interval y = applyToFloats(scalar, a, b);
  // From the sum alone, a kernel cannot tell whether infinite terms would all have had one sign.
  y.mayBeNaN = scalar.op == Op::Div ? factor.admits(0) : !factor.isFinite();
  return y;
}

Interval truth(bool certain, bool possible) { return {double(certain), double(possible)}; }

Interval converted(Interval x, ElementType from, ElementType to) {
  if (to.isFloat())
    return to->bits <= 8 ? saturated(x, to) : to->bits == 64 ? x : roundedOrKept(x, to);
  if (!from.isFloat())
    return wrapped(x, to);
  Interval range = wholeRange(to);
  return x.low > range.low - 1 && x.high < range.high + 1 ? saturated(x, to) : range;
}

Interval reinterpreted(Interval x, ElementType from, ElementType to) {
  if (from.isFloat() && !x.isNaN())
    x = {from.round(x.low), from.round(x.high)};
  if (!x.isExact() || x.isNaN())
    return wholeRange(to);
  return stored(to, to.decode(from.encode(x.low)));
}

} // namespace

Interval applyToReals(Op op, Interval a, Interval b) {
  switch (op) {
  case Op::Add:
    return atCorners(a, b, std::plus());
  case Op::Sub:
    return atCorners(a, b, std::minus());
  case Op::Mul:
    return atCorners(a, b, std::multiplies());
  case Op::Neg:
    return {-a.high, -a.low};
  case Op::Abs:
    return {a.isNaN() ? a.low : a.leastMagnitude(), a.magnitude()};
  case Op::Max:
    return {maximum(a.low, b.low), maximum(a.high, b.high)};
  case Op::Min:
    return {minimum(a.low, b.low), minimum(a.high, b.high)};
  default:
    llvm::report_fatal_error("the reference applied an integer operation to floats");
  }
}

Interval Scalar::apply(Interval a, Interval b, Interval c) const {
  if (op != Op::Select && (a.mayBeNaN || b.mayBeNaN)) {
    Interval nan = Interval::exactly(std::nan("")), x{a.low, a.high}, y{b.low, b.high};
    return either(apply(x, y),
                  either(apply(a.mayBeNaN ? nan : x, y), apply(x, b.mayBeNaN ? nan : y)));
  }
  bool mayBeNaN = a.isAnything() || b.isAnything();
  switch (op) {
  case Op::Less:
    return truth(a.high < b.low, a.low < b.high);
  case Op::LessOrEqual:
    return truth(a.high <= b.low && !mayBeNaN, a.low <= b.high);
  case Op::Equal:
    return truth(a.low == b.high && a.high == b.low, a.low <= b.high && b.low <= a.high);
  case Op::IsNumber:
    return truth(!a.isNaN() && !mayBeNaN, !a.isNaN());
  case Op::Select:
    return !a.isExact() ? either(b, c) : a.low != 0 ? b : c;
  case Op::Convert:
    return converted(a, from, to);
  case Op::Saturate:
    return saturated(a, to);
  case Op::Bitcast:
    return reinterpreted(a, from, to);
  default:
    if (scaledOperand)
      return applyMovableFactor(*this, a, b);
    return to.isFloat() ? applyToFloats(*this, a, b) : applyToIntegers(*this, a, b);
  }
}

} // namespace chert::reference
