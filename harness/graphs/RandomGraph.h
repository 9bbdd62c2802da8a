// Random legal migraphx graphs, small enough to emulate.
#pragma once

#include <cstdint>
#include <string>

namespace chert {

/// A module with one kernel function, as MLIR text. A seed gives the same text on every machine.
/// With `isFusible` it is of a kind that MIGraphX hands over as one kernel.
std::string randomGraph(uint64_t seed, bool isFusible = false);

} // namespace chert
