// The elementary functions of f32 and f64, from the hardware's approximations and short series.
#pragma once

#include "passes/arithmetic/Term.h"

namespace chert::arithmetic {

/// For f32 the hardware's, which flushes subnormal arguments and results.
Term reciprocal(const Term &x);
Term exp2(const Term &x);

Term exp(const Term &x);
Term expm1(const Term &x);
Term log(const Term &x);
Term log2(const Term &x);
Term log10(const Term &x);
Term log1p(const Term &x);
Term rsqrt(const Term &x);
Term cbrt(const Term &x);
Term pow(const Term &x, const Term &y);

/// Which error must be small for arguments near zero. A relative bound takes twice the
/// instructions.
enum class NearZero : uint8_t { Absolute, Relative };
Term tanh(const Term &x, NearZero accuracy);
Term erf(const Term &x, NearZero accuracy);
Term erfc(const Term &x);

Term sinh(const Term &x);
Term cosh(const Term &x);
Term asinh(const Term &x);
Term acosh(const Term &x);
Term atanh(const Term &x);

Term sin(const Term &x);
Term cos(const Term &x);
Term tan(const Term &x);
Term asin(const Term &x);
Term acos(const Term &x);
Term atan(const Term &x);
Term atan2(const Term &y, const Term &x);

/// The exact remainder of f32, with the sign of `x`.
Term remainder(const Term &x, const Term &y);

} // namespace chert::arithmetic
