// How a lane's share of a tile, its cells in the order of `Layout::lanePlaces`, passes through
// loops and branches.
#pragma once

#include "dialect/tile/Tile.h"
#include "targets/Emitter.h"

namespace chert {

/// The values in which a tile crosses the edge of a region: fragments, in whole words if possible.
llvm::SmallVector<mlir::Type> carrierTypes(Emitter &b, mlir::Type tile);
llvm::SmallVector<mlir::Value> toCarriers(Emitter &b, llvm::ArrayRef<Cell> cells, mlir::Type tile);
Cells fromCarriers(Emitter &b, mlir::ValueRange carriers, mlir::Type tile);

/// The values that the cells lie in, each once, and likewise in whole words.
llvm::SmallVector<mlir::Value> holdersOf(Emitter &b, llvm::ArrayRef<Cell> cells);
/// The same cells of other holders, which are taken off the front of the list.
Cells inOtherHolders(Emitter &b, llvm::ArrayRef<Cell> cells, mlir::ValueRange &holders);

} // namespace chert
