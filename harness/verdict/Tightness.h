// Whether a result's bounds are tight enough that a wrong result would fall outside them.
#pragma once

#include "harness/reference/numeric/Interval.h"

#include "llvm/ADT/ArrayRef.h"

namespace chert {

struct Tightness {
  static Tightness of(llvm::ArrayRef<reference::Interval> bounds, ElementType type);

  /// Nearly all elements must have bounds that say something, and some must be so tight that
  /// zero, the other sign and a quarter more all fail.
  bool tellsWrongResults() const { return vague * 8 <= counted && sharp * 32 >= counted; }

  /// All elements but the certain zeros, infinities and NaNs, whose number proves nothing.
  int64_t counted = 0;
  /// Those whose bound is narrower than a quarter of their value, or holds only two neighbours.
  int64_t sharp = 0;
  /// Those whose bound is as wide as their value, and as a typical one of the result.
  int64_t vague = 0;
  /// Those of the vague ones that admit every value of the type.
  int64_t unbounded = 0;
};

} // namespace chert
