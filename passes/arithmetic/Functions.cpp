#include "passes/arithmetic/Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace chert::arithmetic {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;
using std::numbers::pi;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

bool isDouble(const Term &x) { return x.bits() == 64; }
Term sqrt(const Term &x) { return x.apply<math::SqrtOp>(); }
Term floor(const Term &x) { return x.apply<math::FloorOp>(); }
Term nearest(const Term &x) { return x.apply<math::RoundEvenOp>(); }
Term isWhole(const Term &x) { return equals(x, floor(x)); }
/// The minimum, except that a NaN `x` stays NaN.
Term atMost(const Term &x, double limit) { return select(x > limit, x.like(limit), x); }

Term approximate(const Term &x, Approximation function) {
  Emitter &b = x.b();
  auto lanes = llvm::map_to_vector(x.lanes(), [&](const Term &lane) {
    return Term(b, b.target().approximate(b, function, lane));
  });
  return b.join(lanes, x);
}

/// By Horner's rule. The coefficients start with the constant term.
Term polynomial(const Term &x, ArrayRef<double> coefficients) {
  Term sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

/// A power series, with as many terms as f32 or f64 needs.
Term series(const Term &x, int singleTerms, int doubleTerms,
            function_ref<double(int)> coefficient) {
  return polynomial(
      x, llvm::map_to_vector(llvm::seq(isDouble(x) ? doubleTerms : singleTerms), coefficient));
}

double inverseFactorial(int n) { return n == 0 ? 1 : inverseFactorial(n - 1) / n; }

/// 1 + q/3 + q^2/5... for q = `square`. That is atanh(s) / s for q = s^2 up to 1/9, and atan(s) / s
/// for q = -s^2 down to -0.18.
Term oddSeries(const Term &square) {
  return series(square, 9, 20, [](int n) { return 1.0 / (2 * n + 1); });
}

/// 2^n in f64, for a whole `n` in the exponent's range. Adding 2^52 + 1023 leaves the biased
/// exponent in the lowest bits, from where it is shifted into place.
Term powerOfTwo(const Term &n) { return ((n + (0x1p52 + 1023)).asInteger() << 52).as(n.element()); }

Term log2OfNormalDouble(const Term &x) {
  Term bits = x.asInteger();
  Term exponent = (bits - x.like(std::sqrt(0.5)).asInteger()) >> 52;
  Term mantissa = (bits - (exponent << 52)).as(x.element());
  Term s = (mantissa - 1) / (mantissa + 1);
  Term whole = exponent.to<arith::TruncIOp>(x.b().getI32Type()).to<arith::SIToFPOp>(x.element());
  Term special = select(equals(x, 0), x.like(-infinity), select(x > 0, x, notANumber));
  return select((x > 0) & (x < infinity), fma(s * (2 * log2e), oddSeries(s * s), whole), special);
}

/// exp(a) / 2, without overflowing early.
Term halfExp(const Term &a) {
  Term root = exp(a * 0.5);
  return root * 0.5 * root;
}

/// erfc of an f32 that is not negative. The exponent is a minimax fit of log2(erfc a) / a, weighted
/// for the absolute error, and keeps falling past the range of the fit.
Term singleErfc(const Term &a) {
  return exp2(a * polynomial(a, {-1.62790861, -0.918416195, -0.148482428, 0.0282553076,
                                 -0.000776374374, -0.00148842305, 0.000445204361, -4.5322725e-05}));
}

/// 2 / sqrt(pi) * exp(-a^2) * (a + 2 a^3 / 3 + 4 a^5 / 15...), whose terms are all positive.
Term doubleErf(const Term &x) {
  Term a = atMost(abs(x), 6), square = a * a, sum = a.like(1);
  for (int n = 110; n > 0; --n)
    sum = fma(square * (2.0 / (2 * n + 1)), sum, 1);
  return withSignOf(atMost(a * (2 * std::numbers::inv_sqrtpi) * exp(-square) * sum, 1), x);
}

/// sin(x - n pi) for the nearest whole or half `n`, negated if `parity` is odd.
Term sineAfter(const Term &x, const Term &n, const Term &parity) {
  double high = isDouble(x) ? pi : double(float(pi));
  double low = isDouble(x) ? 1.2246467991473532e-16 : pi - high;
  Term r = fma(n, -low, fma(n, -high, x));
  // For a huge `x` the range reduction is inexact, and the series would diverge on its result.
  r = withSignOf(atMost(abs(r), 1.6), r);
  Term sine = r * series(-(r * r), 7, 12, [](int k) { return inverseFactorial(2 * k + 1); });
  return select(isWhole(parity * 0.5), sine, -sine);
}

/// By repeated squaring, for a whole `y` below 32. It folds to a few products if `y` is constant.
Term smallPower(const Term &x, const Term &y) {
  Term n = abs(y).to<arith::FPToSIOp>(x.b().getI32Type()), product = x.like(1), square = x;
  for (int bit = 1; bit < 32; bit *= 2, square = square * square)
    product = select(equals(n & bit, 0), product, product * square);
  return select(y < 0, x.like(1) / product, product);
}

} // namespace

Term reciprocal(const Term &x) {
  return isDouble(x) ? x.like(1) / x : approximate(x, Approximation::Reciprocal);
}

Term exp2(const Term &x) {
  if (!isDouble(x))
    return approximate(x, Approximation::Exp2);
  Term y = withSignOf(atMost(abs(x), 1100), x), n = nearest(y), half = floor(n * 0.5);
  return series((y - n) * ln2, 0, 14, inverseFactorial) * powerOfTwo(half) * powerOfTwo(n - half);
}

Term exp(const Term &x) { return exp2(x * log2e); }

Term expm1(const Term &x) {
  Term small = x * series(x, 8, 15, [](int n) { return inverseFactorial(n + 1); });
  return select(abs(x) < 0.5, small, exp(x) - 1);
}

Term log2(const Term &x) {
  Term isTiny = x < (isDouble(x) ? 0x1p-1022 : 0x1p-126), normal = select(isTiny, x * 0x1p64, x);
  Term y = isDouble(x) ? log2OfNormalDouble(normal) : approximate(normal, Approximation::Log2);
  return y - select(isTiny, x.like(64), 0);
}

Term log(const Term &x) { return log2(x) * ln2; }
Term log10(const Term &x) { return log2(x) * (ln2 / std::numbers::ln10); }

Term log1p(const Term &x) {
  Term ratio = x.like(2) / (x + 2), s = x * ratio * 0.5;
  return select(abs(x) < 0.5, x * ratio * oddSeries(s * s), log(x + 1));
}

Term rsqrt(const Term &x) {
  if (isDouble(x))
    return reciprocal(sqrt(x));
  Term isTiny = x < 0x1p-126;
  Term y = approximate(select(isTiny, x * 0x1p64, x), Approximation::Rsqrt);
  return select(isTiny, y * 0x1p32, y);
}

Term cbrt(const Term &x) {
  Term a = abs(x), guess = exp2(log2(a) * (1.0 / 3));
  Term refined = fma(a / (guess * guess) - guess, 1.0 / 3, guess);
  return withSignOf(select((a > 0) & (a < infinity), refined, a), x);
}

Term pow(const Term &x, const Term &y) {
  Term size = select(equals(abs(x), 1), x.like(1), exp2(y * log2(abs(x))));
  Term ofWhole = select(isWhole(y * 0.5), size, withSignOf(size, x));
  Term ofFraction = select((x < 0) & (x > -infinity), x.like(notANumber), size);
  return select(isWhole(y), select(abs(y) < 32, smallPower(x, y), ofWhole), ofFraction);
}

Term tanh(const Term &x, NearZero accuracy) {
  if (isDouble(x)) {
    Term rise = expm1(atMost(abs(x), 20) * 2);
    return withSignOf(rise / (rise + 2), x);
  }
  Term large = fma(reciprocal(exp2(x * (2 * log2e)) + 1), -2, 1);
  if (accuracy == NearZero::Absolute)
    return large;
  return select(abs(x) < 0.25, x * polynomial(x * x, {1, -0.333245958, 0.128768068}), large);
}

Term erf(const Term &x, NearZero accuracy) {
  if (isDouble(x))
    return doubleErf(x);
  Term large = withSignOf(x.like(1) - singleErfc(abs(x)), x);
  if (accuracy == NearZero::Absolute)
    return large;
  return select(abs(x) < 0.25, x * polynomial(x * x, {1.12837897, -0.376068422, 0.110353665}),
                large);
}

Term erfc(const Term &x) {
  if (isDouble(x))
    return x.like(1) - doubleErf(x);
  Term tail = singleErfc(abs(x));
  return select(x < 0, x.like(2) - tail, tail);
}

Term sinh(const Term &x) {
  Term a = abs(x), rise = expm1(a), half = halfExp(a);
  return withSignOf(select(a < 1, (rise + rise / (rise + 1)) * 0.5, half - a.like(0.25) / half), x);
}

Term cosh(const Term &x) {
  Term half = halfExp(abs(x));
  return half + x.like(0.25) / half;
}

Term asinh(const Term &x) {
  Term a = abs(x), usual = log1p(a + a * a / (sqrt(fma(a, a, 1)) + 1));
  return withSignOf(select(a > 0x1p28, log(a) + ln2, usual), x);
}

Term acosh(const Term &x) {
  Term t = x - 1, usual = select(x >= 1, log1p(t + sqrt(t * (x + 1))), notANumber);
  return select(x > 0x1p28, log(x) + ln2, usual);
}

Term atanh(const Term &x) {
  Term a = abs(x);
  return withSignOf(log1p(a * 2 / (a.like(1) - a)) * 0.5, x);
}

Term sin(const Term &x) {
  Term n = nearest(x * (1 / pi));
  return select(equals(x, 0), x, sineAfter(x, n, n));
}

Term cos(const Term &x) {
  Term below = floor(x * (1 / pi));
  return -sineAfter(x, below + 0.5, below);
}

Term tan(const Term &x) { return sin(x) / cos(x); }

Term atan2(const Term &y, const Term &x) {
  Term rise = abs(y), run = abs(x), isSteep = rise > run;
  Term slope = select(isSteep, run, rise) / select(isSteep, rise, run);
  slope = select(equals(rise, run), select(equals(run, 0), run, 1), slope);
  // The series is for the tangent of half the angle.
  Term twice = slope * 2 / (sqrt(fma(slope, slope, 1)) + 1);
  Term angle = twice * oddSeries(twice * twice * -0.25);
  angle = select(isSteep, x.like(pi / 2) - angle, angle);
  return withSignOf(select(x.asInteger() < 0, x.like(pi) - angle, angle), y);
}

Term atan(const Term &x) { return atan2(x, x.like(1)); }
Term asin(const Term &x) { return atan2(x, sqrt((x.like(1) - x) * (x + 1))); }
Term acos(const Term &x) { return atan2(sqrt((x.like(1) - x) * (x + 1)), x); }

Term remainder(const Term &x, const Term &y) {
  // Long division in f64, 24 bits of the quotient at a time, over all that an f32's exponents span.
  Type wide = x.b().getF64Type();
  Term rest = abs(x).to<arith::ExtFOp>(wide), divisor = abs(y).to<arith::ExtFOp>(wide);
  for (int shift = 264; shift >= 0; shift -= 24) {
    Term step = divisor * std::ldexp(1.0, shift);
    rest = fma(-floor(rest / step), step, rest);
  }
  return select(abs(x) < abs(y), x, withSignOf(rest.to<arith::TruncFOp>(x.element()), x));
}

} // namespace chert::arithmetic
