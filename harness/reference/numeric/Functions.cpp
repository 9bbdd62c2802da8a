#include "harness/reference/numeric/Functions.h"

#include "llvm/ADT/STLExtras.h"

namespace chert::reference {
namespace {

using enum Function::Domain;

double reciprocalRoot(double x) { return 1 / std::sqrt(x); }

constexpr Interval nonNegative{0, infinity}, withinOne{-1, 1};

// docs/numerics.md lists the same figures.
const Function functions[] = {
    {"floor", std::floor, Any},
    {"ceil", std::ceil, Any},
    {"trunc", std::trunc, Any},
    {"round", std::round, Any},
    {"roundeven", std::nearbyint, Any},
    {"exp", std::exp, Moderate, 1, 0, 0.5, nonNegative},
    {"exp2", std::exp2, Moderate, 1, 0, 0, nonNegative},
    {"expm1", std::expm1, Moderate, 4, 0, 0.125},
    {"log", std::log, Positive, 1, 1},
    {"log2", std::log2, Positive, 1, 1},
    {"log10", std::log10, Positive, 1, 1},
    {"log1p", std::log1p, Positive, 4},
    {"sqrt", std::sqrt, Positive, 1},
    {"rsqrt", reciprocalRoot, Positive, 1},
    {"cbrt", std::cbrt, Any, 2},
    {"tanh", std::tanh, Moderate, 0, 1, 0, withinOne},
    {"erf", std::erf, Moderate, 0, 1, 0, withinOne},
    {"erfc", std::erfc, Moderate, 0, 1, 0, {0, 2}},
    {"sin", std::sin, Moderate, 0, 1, 0.125, Interval::anything(), true},
    {"cos", std::cos, Moderate, 0, 1, 0.125, Interval::anything(), true},
    {"asin", std::asin, WithinOne, 4},
    {"acos", std::acos, WithinOne, 4},
    {"atan", std::atan, Any, 4},
    {"sinh", std::sinh, Moderate, 4, 0, 0.125},
    {"cosh", std::cosh, Moderate, 4, 0, 0.125}, // Monotonic once given a magnitude.
    {"asinh", std::asinh, Any, 8},
    {"acosh", std::acosh, AboveOne, 8},
    {"atanh", std::atanh, WithinOne, 8},
};

} // namespace

Interval flushedOrKept(Interval x) {
  constexpr double smallest = 0x1.1p-126;
  return {x.low > 0 && x.low < smallest ? 0 : x.low, x.high < 0 && x.high > -smallest ? 0 : x.high};
}

const Function *Function::find(llvm::StringRef name) {
  const auto *found = llvm::find_if(functions, [&](const Function &f) { return f.name == name; });
  return found == std::end(functions) ? nullptr : found;
}

Interval Function::apply(Interval x, ElementType type) const {
  if (x.isAnything())
    return x;
  double unit = approximationUnit(type);
  auto at = [&](double argument) {
    Interval y = Interval::exactly(exact(argument));
    double scale = unit * (std::isinf(argument) ? 1 : 1 + growth * std::abs(argument));
    return widened(y, relative * scale, absolute * scale);
  };
  Interval y = at(x.low);
  if (!x.isExact() && isPeriodic)
    y = x.isFinite() ? widened(hull(y, at(x.high)), 0, x.radius()) : Interval::anything();
  else if (!x.isExact())
    y = hull(y, at(x.high));
  // Both ends may lie outside the domain while the middle does not.
  if (y.isNaN())
    return x.low < 0 && x.high > 0 ? Interval::anything() : y;
  if (y.isAnything() || (relative == 0 && absolute == 0))
    return y;
  y = {std::max(y.low, range.low), std::min(y.high, range.high)};
  return roundedOrKept(flushedOrKept(y), type);
}

} // namespace chert::reference
