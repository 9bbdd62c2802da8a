// What the passes of the import stage all do to kernel functions.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// On a matmul or convolution of any source dialect, or on a function for all of those in it.
constexpr llvm::StringLiteral perfConfigAttrName = "perf_config";

/// Visits each function that has a body, until one fails.
mlir::LogicalResult
forEachKernel(mlir::ModuleOp module,
              llvm::function_ref<mlir::LogicalResult(mlir::func::FuncOp)> visit);

/// The function is one block, all of its tensors have a rank and no length of 0, and it
/// has no attribute that chert would have to ignore at the cost of wrong values.
mlir::LogicalResult verifyFunction(mlir::func::FuncOp function);

/// Gives the function the types of its block's arguments and of what it returns.
void updateSignature(mlir::func::FuncOp function);

void eraseDeadOps(mlir::func::FuncOp function);

} // namespace chert
