// No one tile suits all the sizes that a matmul may have at run time. So it gets a few plans, and
// the host launches the one that the cost model expects to be the fastest:
//
//   M       256   512   768   1024   1280   1536   ...   4096
//   plan     b     c     a     a      c      a           a
#pragma once

#include "passes/planning/Candidate.h"

namespace chert {

struct Version {
  Candidate candidate;
  /// 1 for the sizes that it serves, and otherwise 0.
  Size when;
};

/// Those beside the plan for the typical size, which serves the rest. They are chosen for sizes
/// from a quarter of that to four times it.
std::vector<Version> otherVersions(const Workload &work, const Candidate &typical);

} // namespace chert
