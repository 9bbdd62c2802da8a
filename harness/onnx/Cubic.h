// Keys's kernel for cubic interpolation, on numbers or on terms. `x` is a tap's distance.
#pragma once

namespace chert::onnx {

constexpr double usualCubicCoefficient = -0.75;

/// For a distance up to 1.
template <typename T>
T nearCubicWeight(const T &x, double a) {
  return (x * (a + 2) - (a + 3)) * x * x + 1;
}

/// For a distance from 1 to 2.
template <typename T>
T farCubicWeight(const T &x, double a) {
  return (((x - 5) * x + 8) * x - 4) * a;
}

} // namespace chert::onnx
