// Checks a scheduled kernel before it is distributed: it may have been edited, or scheduled for
// another chip.
#pragma once

#include "passes/common/TileKernel.h"

namespace chert {

/// Reports an op that scheduling should have replaced, or that the chip cannot do as it stands.
mlir::LogicalResult checkScheduled(const TileKernel &kernel);

} // namespace chert
