// Places buffers in one block of memory. Two may overlap if they are never live together.
#pragma once

#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace chert {

/// The half-open interval [begin, end).
struct Interval {
  int64_t begin, end;

  bool overlaps(const Interval &other) const { return begin < other.end && other.begin < end; }
};

class FirstFit {
public:
  /// The lowest offset that is free throughout `time`. Buffers must come in the order in which
  /// their lives begin.
  int64_t place(Interval time, int64_t size, int64_t alignment);

  /// The size of the block so far.
  int64_t bytes() const { return end; }

private:
  struct Placed {
    Interval time, place;
  };
  /// Sorted by offset, so that one pass finds a gap.
  llvm::SmallVector<Placed> live;
  int64_t end = 0;
};

} // namespace chert
