// Fast conversion of packed 4-bit and 8-bit integers to f32, for quantised weights.
//
// The float 2^23 has the bits 0x4B000000, and its last place is worth 1. So putting a byte, say 5,
// into its low bits gives the float 2^23 + 5, and subtracting 2^23 leaves 5.0. That is one byte
// permutation and one subtraction, which can take off a zero point too, in place of an extraction
// and a conversion.
#pragma once

#include "passes/arithmetic/Term.h"

namespace chert::arithmetic {

/// The integers as f32, if they were unpacked from vectors of bytes, with or without a zero point
/// subtracted. Otherwise nothing.
std::optional<Term> packedIntegersToF32(const Term &integers, bool isSigned);

} // namespace chert::arithmetic
