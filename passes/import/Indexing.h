// Coordinates that a source computes from data, as the operands of a gather or a scatter.
#pragma once

#include "passes/analysis/ElementGraph.h"

namespace chert {

/// What is affine in a coordinate goes into the op's map, and the rest into an index tensor. So
/// `16 * table[i / 16] + i % 16` reads the table as it is, with a step of 16.
class Indexing {
public:
  /// `coordinates` are integer nodes, in the variables of `shape`.
  Indexing(mlir::ImplicitLocOpBuilder &b, ElementGraph &graph, mlir::ValueRange coordinates,
           const Sizes &shape);

  mlir::Value gather(mlir::Value source) const;
  mlir::Value scatter(mlir::Value updates, mlir::Value dest) const;

private:
  mlir::ImplicitLocOpBuilder &b;
  Sizes shape;
  llvm::SmallVector<int64_t> axes, steps;
  llvm::SmallVector<Index> affine;
  llvm::SmallVector<mlir::Value> indices;
};

} // namespace chert
