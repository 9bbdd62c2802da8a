// The cases that failed in an earlier sweep.
#pragma once

#include "harness/suites/Sweep.h"

namespace chert {

/// Those of `cases`, which keep what their suites say of them.
std::vector<Case> keepFailed(std::vector<Case> cases, const Results &earlier);
/// From the results alone: each is made again from its command, with its seed and its inputs.
llvm::Expected<std::vector<Case>> rebuildFailed(const Results &earlier, const CaseOptions &options);

} // namespace chert
