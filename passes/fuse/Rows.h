// What the passes on reductions share.
#pragma once

#include "passes/analysis/MemoryOrder.h"

namespace chert {

/// The tensor that a kernel should load for a reduction: the earliest that unary maps lead from, as
/// long as none is wider. For the sum of `square(extf(x))` that is `x`.
mlir::Value rowsBehind(rock::ReduceOp reduce);

/// The reductions of the same rows, this one among them, in the order of the program.
llvm::SmallVector<rock::ReduceOp> siblingsOf(rock::ReduceOp reduce);

/// A copy of a map on inputs of another shape.
mlir::Value cloneMap(mlir::OpBuilder &b, mlir::Operation *map, mlir::ValueRange inputs);

} // namespace chert
