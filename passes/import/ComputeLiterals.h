// Literals that are cheaper to compute than to store.
#pragma once

#include "mlir/IR/Builders.h"

namespace chert {

/// A ramp or a triangle as rock ops on indices. Null if the literal is neither.
mlir::Value computeLiteral(mlir::OpBuilder &b, mlir::Location loc, mlir::DenseElementsAttr literal);

} // namespace chert
