// Rounding from f32 to bf16, for chips that have no instruction for it.
#pragma once

#include "passes/arithmetic/Term.h"

namespace chert::arithmetic {

/// To nearest even, two elements at a time. Nothing where LLVM does as well.
std::optional<Term> roundInPairs(const Term &x, mlir::Type to);

/// In one addition. A NaN whose payload is all ones is lost.
Term roundTiesAway(const Term &x);

} // namespace chert::arithmetic
