// The floats of 8 and 4 bits, and the two ways to convert them.
#pragma once

#include "passes/arithmetic/Term.h"

namespace chert::arithmetic {

/// The fields of a float with a sign.
struct FloatFormat {
  explicit FloatFormat(mlir::Type type);

  unsigned bits;
  int mantissaBits, bias;
  double largest;
  bool hasInfinity, hasNaN;
  /// The FNUZ family, whose one NaN takes the place of -0.
  bool lacksNegativeZero;
};

// Each widens to f32, f16 or bf16, or narrows from f32.

Term widenByBits(const Term &x, mlir::Type to);
Term narrowByBits(const Term &x, mlir::Type to);

/// Absent if the chip has no instruction for the type. With a scale, an f32 whose exponent alone
/// counts, it takes the chip's scaling instructions.
std::optional<Term> widenByInstruction(const Term &x, mlir::Type to,
                                       const std::optional<Term> &scale = {});
std::optional<Term> narrowByInstruction(const Term &x, mlir::Type to,
                                        const std::optional<Term> &scale = {});

/// From f32 or f16 to f32, f16 or bf16, for values that the result holds exactly.
Term resizeExactly(const Term &x, mlir::Type to);

} // namespace chert::arithmetic
