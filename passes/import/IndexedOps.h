// The `tensor` ops whose places may be known only at run time.
#pragma once

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace chert {

// Each has rock values as its operands, and gives a gather or a scatter. It is null after an error.

mlir::Value lowerIndexed(mlir::ImplicitLocOpBuilder &b, mlir::tensor::ExtractSliceOp op);
mlir::Value lowerIndexed(mlir::ImplicitLocOpBuilder &b, mlir::tensor::InsertSliceOp op);
mlir::Value lowerIndexed(mlir::ImplicitLocOpBuilder &b, mlir::tensor::InsertOp op);
mlir::Value lowerIndexed(mlir::ImplicitLocOpBuilder &b, mlir::tensor::GatherOp op);
mlir::Value lowerIndexed(mlir::ImplicitLocOpBuilder &b, mlir::tensor::ScatterOp op);

} // namespace chert
