// Which elements of a result to check, when checking them all would take too long.
#pragma once

#include "harness/reference/numeric/Evaluation.h"

namespace chert {

/// As large a grid as the work limit allows: on each axis its two ends and a seeded index from each
/// of some equal parts. Absent if even one element is far past the limit.
std::optional<reference::Evaluation> sampleGrid(const reference::Graph &graph,
                                                const reference::Tensor &result, uint64_t seed,
                                                double workLimit);

/// The positions of a few of the largest floats in a result, with NaN the largest of all.
std::vector<int64_t> suspects(const HostTensor &result);

} // namespace chert
