// Where the largest or the smallest of some values lies.
#pragma once

#include "harness/reference/numeric/Interval.h"

#include "llvm/ADT/ArrayRef.h"

#include <array>

namespace chert::reference {

/// A scan of each run of `length` elements, which gives the position of the one that it ends with.
struct ArgMax {
  /// How a new element compares with the one that is kept.
  enum Relation : uint8_t { Less, Equal, Greater, NewIsNaN, KeptIsNaN, BothAreNaN };

  int64_t length;
  /// Whether the new one then takes its place.
  std::array<bool, 6> takes;
  /// The source keeps a NaN as its value but not as its position, so that has no meaning.
  bool losesNaN = false;

  Interval apply(llvm::ArrayRef<Interval> values) const;
};

} // namespace chert::reference
