// An analytic model of a kernel's time, over the chip's table of costs.
//
// One step of the K loop keeps the matrix units, the vector lanes, shared memory and the cache busy
// side by side, so it takes about as long as the busiest. Roughly:
//
//   cycles = rounds * (steps * step + epilogue)
//
// For example, 1024 tiles on 132 compute units are 8 rounds, and K = 4096 in tiles of 64 is 64
// steps.
#pragma once

#include "passes/planning/Candidate.h"

namespace chert {

/// Cycles for the whole matmul, any merge of a split included. Only the order matters.
double estimateCycles(const Candidate &candidate, const Workload &work);
/// With another table than the chip's, for fitting one.
double estimateCycles(const Candidate &candidate, const Workload &work, const Costs &costs);

} // namespace chert
