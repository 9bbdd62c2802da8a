// Quantised weights: integers of 4 or 8 bits, several to a register, on their way to floats.
#pragma once

#include "passes/arithmetic/Term.h"

namespace chert::arithmetic {

/// The integers as f32, if they are such codes, with or without a zero point taken off. Each costs
/// one move of a byte and one subtraction, and no conversion.
std::optional<Term> codesToSingle(const Term &integers, bool isSigned);

} // namespace chert::arithmetic
