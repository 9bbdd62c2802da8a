// What an input's seeded values are drawn from.
#pragma once

#include "harness/reference/numeric/Interval.h"
#include "harness/tensors/HostTensor.h"

#include <variant>

namespace chert::reference {

/// Uniform between its ends, which integers include.
struct Distribution {
  enum class Grid : uint8_t {
    Fine,
    Coarse,      ///< Few bits, so that even a very long sum is exact.
    PowersOfTwo, ///< Uniform in the exponent.
    Shuffled,    ///< Integers that do not repeat, within as many axes as that is possible in.
    Ascending,   ///< Integers that rise by one at random places of each row.
  };

  ElementType type;
  double low, high;
  Grid grid = Grid::Fine;
  /// Its ends have a meaning, or were asked for, and are not to be scaled.
  bool isFixed = false;
  /// About how many values a coarse grid has on each side of zero.
  int levels = 4;

  /// For an input whose uses ask for nothing special.
  static Distribution usual(ElementType type);

  /// For a fraction from 0 up to 1.
  double quantile(double fraction) const;
  /// The same on every machine.
  void fill(const HostTensor &tensor, uint64_t seed) const;
};

/// An input that is yet to be drawn, or its contents.
using Source = std::variant<Distribution, HostTensor>;

} // namespace chert::reference
