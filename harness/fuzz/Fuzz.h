// Seeded random cases for a sweep.
#pragma once

#include "harness/suites/Cases.h"

namespace chert {

struct FuzzOptions {
  size_t count = 0;
  uint64_t seed = 0;
  /// To draw from; with none, one AMD chip of each design.
  std::vector<std::string> archs;
  /// Operations as `--operation` spells them, or "graph"; with none, all.
  Words kinds;
  /// Only what can be one launch: static sizes, and the graphs that MIGraphX hands over.
  bool oneLaunch = false;
};

/// Case `i` depends on the seed and on `i`, not on the count.
llvm::Expected<std::vector<Case>> drawCases(const FuzzOptions &options);

} // namespace chert
