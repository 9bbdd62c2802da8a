// The arithmetic of migraphx ops on single elements. Values are signless, so the functions that
// need to know a sign take the source's type beside them.
#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace chert {

/// The type, or the tensor type, without a sign on its integers. An `index` is an i64.
mlir::Type signless(mlir::Type type);

/// One element of the result of `op`, which is pointwise.
mlir::Value computePointwise(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op,
                             mlir::ValueRange elements);

/// What the migraphx op of that name gives if its operands and its result all have this type.
mlir::Value computeLike(mlir::ImplicitLocOpBuilder &b, llvm::StringRef name, mlir::Type type,
                        mlir::ValueRange elements);

// `x` is the input, the scale and maybe a zero point, and `types` are theirs.
mlir::Value quantize(mlir::ImplicitLocOpBuilder &b, mlir::ValueRange x,
                     llvm::ArrayRef<mlir::Type> types, mlir::Type to);
mlir::Value dequantize(mlir::ImplicitLocOpBuilder &b, mlir::ValueRange x,
                       llvm::ArrayRef<mlir::Type> types, mlir::Type to);

/// As `migraphx.convert` does.
mlir::Value convertElement(mlir::ImplicitLocOpBuilder &b, mlir::Value x, mlir::Type from,
                           mlir::Type to);
/// A float as f32, unless it is wider.
mlir::Value widen(mlir::ImplicitLocOpBuilder &b, mlir::Value x);
/// The end of a widened computation: plain rounding, but saturating for floats of 8 bits or fewer.
mlir::Value narrow(mlir::ImplicitLocOpBuilder &b, mlir::Value x, mlir::Type to);

/// `x` before any conversions between floats of 16 bits or more, saturating or not. One
/// with a rounding mode is part of what is computed, and is not looked through.
mlir::Value beforeRounding(mlir::Value x);

mlir::Value createNumber(mlir::ImplicitLocOpBuilder &b, mlir::Type type, double value);
/// The identity element of a reduction. Where the type lacks the infinity or the NaN that this
/// would be, it is the extreme finite value.
mlir::TypedAttr identityOf(mlir::ImplicitLocOpBuilder &b, mlir::arith::AtomicRMWKind kind,
                           mlir::Type type);
/// The value of a float constant.
std::optional<double> numberOf(mlir::Value x);

} // namespace chert
