// Fast conversion of packed integers of up to 8 bits to floats, for quantised weights.
//
// The f16 1024 has the bits 0x6400, and its last place is worth 1. So putting a field, say 5, into
// its low bits gives 1029, and subtracting 1024 plus a zero point leaves the weight's integer. For
// a pair of weights that is a byte permutation, a mask and a subtraction, and one more instruction
// applies their scale. The same goes for f32 and 2^23, one weight at a time.
#pragma once

#include "passes/arithmetic/Term.h"

namespace chert::arithmetic {

/// The integers as f32, if they are bit fields, with or without a zero point subtracted.
std::optional<Term> packedIntegersToF32(const Term &integers, bool isSigned);

/// `wide` rounded to f16 or bf16 and computed in that type, if it is such integers or small floats,
/// with or without a scale and an offset of that type. Only the last step rounds, as it does in
/// f32.
std::optional<Term> dequantizeInPairs(const Term &wide, mlir::Type half);

} // namespace chert::arithmetic
