// Building scheduled ops that several passes need.
#pragma once

#include "passes/common/MapBuilder.h"
#include "passes/common/TileKernel.h"

namespace chert {

/// An allocation that is yet to be placed.
mlir::Value allocate(Emitter &b, mlir::Type shared, int64_t buffers = 1);

/// Gives a new buffer that holds the tile, in rows along `inner`.
mlir::Value storeToShared(Emitter &b, mlir::Value tile, unsigned inner, const Chip &chip);

/// As `mapTiles`, with a result in the layout of the first input.
mlir::Value mapInLayout(Emitter &b, mlir::ValueRange inputs, mlir::Type element,
                        ScalarFunction compute);

/// A copy of the reduction, with another source and another layout for its result.
mlir::Value cloneReduction(Emitter &b, tile::ReduceOp reduce, mlir::Value source,
                           const Layout &layout);

} // namespace chert
