// Float functions of one argument, each with the error that a kernel may make in it.
#pragma once

#include "harness/reference/numeric/Interval.h"

namespace chert::reference {

/// The unit of every approximation's error: four units in the last place of an f32.
inline double approximationUnit(ElementType type) { return type->bits == 64 ? 0x1p-44 : 0x1p-21; }

/// Approximate instructions may flush what is below the smallest normal f32.
Interval flushedOrKept(Interval x);

/// Its error at x is `(relative * |f(x)| + absolute) * (1 + growth * |x|)` units.
struct Function {
  /// What the function asks of its argument to give meaningful results.
  enum class Domain : uint8_t { Any, Moderate, Positive, WithinOne, AboveOne };

  /// As in the `math` dialect.
  llvm::StringRef name;
  double (*exact)(double);
  Domain domain;
  double relative = 0, absolute = 0, growth = 0;
  /// No approximation leaves this.
  Interval range = Interval::anything();
  /// Then its slope is at most 1. The others are monotonic.
  bool isPeriodic = false;

  static const Function *find(llvm::StringRef name);
  Interval apply(Interval x, ElementType type) const;
};

} // namespace chert::reference
