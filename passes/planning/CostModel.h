// An analytic model of a kernel's time, over the chip's table of costs.
#pragma once

#include "passes/planning/Candidate.h"

namespace chert {

/// Cycles for the whole matmul, any merge of a split included. Only the order matters.
double estimateCycles(const Candidate &candidate, const Workload &work);

} // namespace chert
