// One lane's share of a tile.
#pragma once

#include "dialect/tile/Tile.h"
#include "targets/Target.h"

namespace chert {

/// An element of a vector, or a scalar. Vectors are cut and joined only where they are used, so
/// moving elements about costs nothing.
struct Cell {
  mlir::Value source;
  int64_t index = 0;

  bool operator==(const Cell &) const = default;
};
/// In the order of `Layout::lanePlaces`.
using Cells = llvm::SmallVector<Cell, 0>;

/// A vector, or the scalar if `count` is 1.
mlir::Type groupType(mlir::Type element, int64_t count);
/// The cells as one value of that type.
mlir::Value gather(Emitter &b, llvm::ArrayRef<Cell> cells);
/// In groups of `size`.
llvm::SmallVector<mlir::Value> gatherAll(Emitter &b, llvm::ArrayRef<Cell> cells, int64_t size);
Cells cellsOf(mlir::ValueRange groups);

/// The values in which a tile crosses the edge of a region: fragments, in whole words if possible.
llvm::SmallVector<mlir::Type> carrierTypes(Emitter &b, mlir::Type tile);
llvm::SmallVector<mlir::Value> toCarriers(Emitter &b, llvm::ArrayRef<Cell> cells, mlir::Type tile);
Cells fromCarriers(Emitter &b, mlir::ValueRange carriers, mlir::Type tile);

/// The values that the cells lie in, each once, and likewise in whole words.
llvm::SmallVector<mlir::Value> holdersOf(Emitter &b, llvm::ArrayRef<Cell> cells);
/// The same cells of other holders, which are taken off the front of the list.
Cells inOtherHolders(Emitter &b, llvm::ArrayRef<Cell> cells, mlir::ValueRange &holders);

} // namespace chert
