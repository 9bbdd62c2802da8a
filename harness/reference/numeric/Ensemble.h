// Bounds from the spread of several evaluations that round at random (Monte Carlo arithmetic).
//
// An interval assumes the worst of every error at once. If 256 values each err by 0.001, their sum
// has a bound of 0.256, though it really errs by about 0.016; six layers on, the bound says
// nothing. So in a deep graph each element also has 16 members: its value in 16 evaluations, each
// of which makes at every step an error that a right kernel may make there. The members' errors
// cancel and reinforce as a kernel's do. At each sum, the interval is cut down to 8 standard
// deviations around the members' mean. Between sums intervals work as ever, so that steps such as a
// ReLU or a quantisation admit both sides even where no member happens to cross them.
#pragma once

#include "harness/reference/numeric/Scalar.h"

#include <array>

namespace chert::reference {

constexpr size_t ensembleSize = 16;
using Members = std::array<double, ensembleSize>;

double meanOf(const Members &members);
double varianceOf(const Members &members);

/// Where a kernel's exact sum lies, given the members' exact sums. 16 values can lie close together
/// by chance, so the variance is taken to be at least `independent`: what the terms' variances add
/// up to.
Interval spreadOfSum(const Members &sums, double independent);

/// The random errors of one element. They depend on nothing but its node and its position.
class Perturbation {
public:
  Perturbation(size_t node, int64_t position, ElementType type);

  /// For an element whose operands are the same in every member.
  Members drawFrom(Interval bound) const;
  /// A member's value, given what a right kernel may compute from that member's operands.
  double pick(size_t member, Interval admitted) const;
  /// Gives exact sums the error of summing, for which `error` is the bound, and rounds them.
  void roundSums(Members &sums, double error) const;
  /// Keeps the members within the element's bound, and makes sure that they differ if it is wide.
  void confine(Members &members, Interval bound) const;

  /// Applies an op to each member, and may narrow `bound`, which is what the op makes of the
  /// operands' bounds.
  Members apply(const Scalar &scalar, const std::array<Interval, 3> &operands,
                const std::array<const Members *, 3> &members, Interval &bound) const;

private:
  /// 1 or -1.
  double direction(size_t member, double value, bool followsRounding) const;

  /// The one is drawn for the whole node, the other for this element.
  uint64_t nodeBits, elementBits;
  ElementType type;
};

} // namespace chert::reference
