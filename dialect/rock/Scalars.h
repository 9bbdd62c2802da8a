// Building the scalar ops of a region.
#pragma once

#include "dialect/rock/Rock.h"

#include "mlir/IR/Builders.h"

namespace chert {
constexpr double minusInfinity = -std::numeric_limits<double>::infinity();
} // namespace chert

namespace chert::rock {

/// Converts to another integer or float type, but not from float to integer. Only i1 is unsigned.
mlir::Value convertScalar(mlir::OpBuilder &b, mlir::Location loc, mlir::Value value,
                          mlir::Type type);
/// The same for each element of a tensor.
mlir::Value createConvert(mlir::OpBuilder &b, mlir::Location loc, mlir::Value tensor,
                          mlir::Type element);

mlir::Value floatConstant(mlir::OpBuilder &b, mlir::Location loc, mlir::Type type, double value);
mlir::Value createAdd(mlir::OpBuilder &b, mlir::Location loc, mlir::Value x, mlir::Value y);
mlir::Value createMultiply(mlir::OpBuilder &b, mlir::Location loc, mlir::Value x, mlir::Value y);
/// An element of attention's result, had its row one more score with no value: `x / (1 + exp(sink -
/// lse))`.
mlir::Value weighAgainstSink(mlir::OpBuilder &b, mlir::Location loc, mlir::Value x, mlir::Value lse,
                             mlir::Value sink);

/// A clamp to `[-limit, limit]` that lets infinities pass, as before a saturating conversion.
struct Saturation {
  static std::optional<Saturation> match(mlir::Value clamped);

  mlir::Value source;
  double limit;
};

/// The type in which such elements are accumulated: f32 or i32, or the type itself from 32 bits on.
mlir::Type accumulatorTypeOf(mlir::Type type);
/// The same for a matmul of two element types.
mlir::Type accumulatorTypeOf(mlir::Type a, mlir::Type b);

} // namespace chert::rock
