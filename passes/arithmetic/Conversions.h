// Conversions between float types, by the chip's instructions or by bit operations.
#pragma once

#include "passes/arithmetic/Term.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace chert::arithmetic {

/// Of 8 bits or fewer, for which LLVM has no type.
bool isSmallFloat(mlir::Type element);

/// Rounds once, to nearest even. A small float saturates, but keeps an infinity if it has them.
/// E8M0 takes the exponent alone.
Term convertFloat(const Term &x, mlir::Type to);
Term convertFloat(const Term &x, mlir::Type to, mlir::arith::RoundingMode mode);

/// `x` times, or divided by, 2 to the exponent of `scale`.
Term extendScaled(const Term &x, const Term &scale, mlir::Type to);
Term truncateScaled(const Term &x, const Term &scale, mlir::Type to,
                    mlir::arith::RoundingMode mode);

} // namespace chert::arithmetic
