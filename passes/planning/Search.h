// The space of tuning configurations that the cost model ranks.
#pragma once

#include "passes/planning/Candidate.h"

namespace chert {

/// The candidates that agree with all that `wanted` sets, best first, and at most `count` of them.
/// There is at least one, or the error says what stands in the way.
llvm::Expected<std::vector<Candidate>> rankCandidates(const Workload &work,
                                                      const TuningConfig &wanted, size_t count);

/// What the op's `perf_config` asks for.
llvm::Expected<TuningConfig> requestedConfig(rock::MatmulOpInterface op, const Chip &chip);

} // namespace chert
