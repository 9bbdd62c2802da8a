// Which elements of a result to check, when checking them all would take too long.
#pragma once

#include "harness/reference/numeric/Evaluation.h"

namespace chert {

/// A result is better checked slowly than not at all, up to some minutes of one core.
constexpr double mostWork = 0x1p41;

/// The whole result, or as large a grid as the work limit allows: on each axis its two ends and a
/// seeded index from each of some equal parts. The limit gives way where one element needs most of
/// a deep graph, since further elements then cost little. Absent if one takes more than `mostWork`.
std::optional<reference::Evaluation> planSample(const reference::Graph &graph,
                                                const reference::Tensor &result, uint64_t seed,
                                                double workLimit, reference::Method method);

/// If the result is an update of a tensor: where some of the updates belong, and some places at
/// which it differs from an input that it updates. A grid over a large cache would miss them.
std::vector<int64_t> updatedPlaces(const reference::Graph &graph, const reference::Tensor &result,
                                   llvm::ArrayRef<HostTensor> inputs, const HostTensor &got);

/// The positions of a few of the largest floats in a result, with NaN the largest of all.
std::vector<int64_t> suspects(const HostTensor &result);

} // namespace chert
