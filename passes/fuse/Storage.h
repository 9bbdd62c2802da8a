// Rewrites that leave a function storing only whole bytes, each written by one thread.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace chert {

/// Reports what no kernel can hold: other ops than rock's, and other values than static tensors.
mlir::LogicalResult checkKernelLevel(mlir::func::FuncOp function);

/// Packs results of 4 bits in pairs, passes such values between kernels as bytes, spells out a
/// `rock.expand_strides` into a tensor that has values, and erases what is unused.
void legalizeStorage(mlir::func::FuncOp function);

} // namespace chert
