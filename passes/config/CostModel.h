// Choosing settings by an analytic model over the chip's table.
#pragma once

#include "passes/config/Plan.h"

namespace chert {

/// Cycles for the whole product, any merge of a split included. Only the order matters.
double estimateCycles(const Plan &plan, const Product &product);

/// The plans that agree with all that `wanted` sets, best first, and at most `count` of them.
/// There is at least one, or the error says what stands in the way.
llvm::Expected<std::vector<Plan>> rankPlans(const Product &product, const Config &wanted,
                                            size_t count);

/// Whether the copy engine can bring this operand, 0 to 2, in tiles of this shape.
bool isCopyable(const Access &access, unsigned operand, Pair tile, int64_t elementBytes);

} // namespace chert
