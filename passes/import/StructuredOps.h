// Turns linalg's structured ops, and the scalars that tensor ops use, into rock ops.
#pragma once

#include "passes/analysis/ElementGraph.h"

namespace chert {

/// A tensor that holds `source` at `offsets + index * steps`, and zeros elsewhere.
struct Spread {
  mlir::Value source;
  llvm::ArrayRef<int64_t> offsets, steps;
};

/// Result `index` of a structured op whose operands are rock values. `lhs` tells how its first
/// input was made, if it was spread. Null, after an error, if rock cannot express it.
mlir::Value lowerStructuredOp(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op, unsigned index,
                              const Spread &lhs);

/// What an `arith` or `math` op gives for these nodes.
mlir::Value applyScalarOp(ElementGraph &graph, mlir::Operation &op, mlir::ValueRange operands);
/// The node of a scalar outside any structured op; null after an error.
mlir::Value readScalar(mlir::ImplicitLocOpBuilder &b, ElementGraph &graph, mlir::Value scalar);
/// A tensor of `shape` that holds `scalar` throughout; null after an error.
mlir::Value lowerScalar(mlir::ImplicitLocOpBuilder &b, mlir::Value scalar, const Sizes &shape);

} // namespace chert
