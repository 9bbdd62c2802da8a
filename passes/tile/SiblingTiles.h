// The tiles of a matmul and of its siblings, as one grid. Two siblings that share A, with 2 and 3
// columns of tiles:
//
//   each with its own tiles    q q k k k    a branch on the column picks a K loop and an epilogue
//   with the same tiles        gu gu gu     one K loop and one epilogue, on two half-wide tiles
//
// A matmul without siblings is the simplest case of either.
#pragma once

#include "passes/analysis/Siblings.h"
#include "passes/tile/Algorithms.h"

namespace chert {

class SiblingTiles {
public:
  SiblingTiles(KernelBuilder &kernel, rock::GemmOp leader, const DotPlan &plan);

  /// What the grid covers, and the tile of each accumulator.
  Window window() const;
  llvm::SmallVector<mlir::Value> accumulate(std::array<mlir::Value, 3> block,
                                            std::optional<Steps> part);
  /// Emits the epilogue. The window may be only some rows of a tile.
  void finish(const Window &window, mlir::ValueRange sums);

private:
  using Ops = llvm::ArrayRef<mlir::Operation *>;
  /// Gets the matmuls of one K loop, and the window in their result.
  using Arm = llvm::function_ref<llvm::SmallVector<mlir::Value>(Ops, const Window &)>;

  /// The columns, or the rows, that the op takes in the grid.
  Size spanOf(mlir::Operation *op) const;
  llvm::SmallVector<mlir::Value> dispatch(Ops ops, Window window, mlir::TypeRange results, Arm arm);

  KernelBuilder &kernel;
  Siblings siblings;
  /// With the tile of one dot.
  DotPlan plan;
};

} // namespace chert
