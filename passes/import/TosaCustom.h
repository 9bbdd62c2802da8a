// How chert's own ops travel through TOSA as `tosa.custom`.
//
// In the domain `migraphx`, the operator is that dialect's op on logical tensors. Its
// implementation attributes are a dictionary in MLIR's syntax: the op's attributes, and which of
// its operands and its result are unsigned. In the domain `rock`, `expand_strides` writes its
// operand into the corner of a result with gaps. rocMLIR's own, of the domain `rocmlir`, are read
// too.
#pragma once

#include "mlir/IR/Operation.h"

namespace chert {

constexpr llvm::StringLiteral graphDomain = "migraphx";
constexpr llvm::StringLiteral unsignedAttrName = "unsigned";
constexpr llvm::StringLiteral rockDomain = "rock";
constexpr llvm::StringLiteral expandStridesOperator = "expand_strides";

/// Replaces a `tosa.custom` by ops of `migraphx`, `arith` or `rock`.
mlir::LogicalResult replaceCustomOp(mlir::Operation *custom);

} // namespace chert
