// A comparison of two sweeps as one HTML page, with no script and no other file.
#pragma once

#include "harness/suites/Baseline.h"

namespace chert {

void writePage(const Difference &difference, llvm::raw_ostream &os);

} // namespace chert
