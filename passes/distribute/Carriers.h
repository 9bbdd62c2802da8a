// How a lane's elements of a tile become the iter_args and results of loops and branches.
//
// For example, two fragments of 4 x f16 travel as two vector<2xi32>. Whole words keep LLVM from
// giving each 16-bit element a register of its own.
#pragma once

#include "dialect/tile/Tile.h"
#include "targets/Emitter.h"

namespace chert {

/// The values in which a tile crosses the edge of a region: fragments, in whole words if possible.
llvm::SmallVector<mlir::Type> carrierTypes(Emitter &b, mlir::Type tile);
llvm::SmallVector<mlir::Value> toCarriers(Emitter &b, llvm::ArrayRef<Cell> cells, mlir::Type tile);
Cells fromCarriers(Emitter &b, mlir::ValueRange carriers, mlir::Type tile);

/// The distinct values that hold the cells, in whole words if possible. Unlike `toCarriers`, this
/// moves no element.
llvm::SmallVector<mlir::Value> holdersOf(Emitter &b, llvm::ArrayRef<Cell> cells);
/// The inverse: the same cells, in new holders that are taken off the front of the list.
Cells inOtherHolders(Emitter &b, llvm::ArrayRef<Cell> cells, mlir::ValueRange &holders);

} // namespace chert
