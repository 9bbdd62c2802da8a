// Small floats by bit operations, which any chip can do.
#include "passes/arithmetic/SmallFloats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cmath>

using namespace mlir;

namespace chert::arithmetic {

FloatFormat::FloatFormat(Type type) {
  const llvm::fltSemantics &semantics = cast<FloatType>(type).getFloatSemantics();
  bits = type.getIntOrFloatBitWidth();
  mantissaBits = int(APFloat::semanticsPrecision(semantics)) - 1;
  bias = 1 - APFloat::semanticsMinExponent(semantics);
  largest = APFloat::getLargest(semantics).convertToDouble();
  hasInfinity = APFloat::semanticsHasInf(semantics);
  hasNaN = APFloat::semanticsHasNaN(semantics);
  lacksNegativeZero = APFloat(semantics, APInt::getSignMask(bits)).isNaN();
}

Term resizeExactly(const Term &x, Type to) {
  if (x.element() == to)
    return x;
  Term single = x.to<arith::ExtFOp>(x.b().getF32Type());
  if (to.isBF16())
    return (single.asInteger() >> 16).to<arith::TruncIOp>(x.b().getI16Type()).as(to);
  return single.to<arith::TruncFOp>(to);
}

Term widenByBits(const Term &x, Type to) {
  Emitter &b = x.b();
  FloatFormat small(x.element());
  // Shift the exponent and mantissa into those of a wider float, then multiply by a power of two to
  // make up for the different bias. f16 is faster, with two elements to an instruction, but serves
  // only if the small type's top exponent is infinity exactly when f16's is.
  bool fitsHalf = small.hasInfinity || (to.isF16() && small.bias < 15);
  Type carrier = fitsHalf ? Type(b.getF16Type()) : b.getF32Type();
  FloatFormat wide(carrier);
  Term code = x.asInteger().to<arith::ExtSIOp>(b.getIntegerType(wide.bits));
  int shift = wide.mantissaBits - small.mantissaBits;
  Term value = (code << shift).as(carrier);
  if (!small.hasInfinity) {
    // The sign is applied last, since a back end may fuse a multiplication with the narrowing after
    // it, and lose a -0.
    Term fields = (code & ((1 << (small.bits - 1)) - 1)) << shift;
    value =
        withSignOf(fields.as(carrier) * std::ldexp(1.0, wide.bias - small.bias), code.as(carrier));
  }
  if (small.hasNaN && !small.hasInfinity) {
    Term marksNaN = small.lacksNegativeZero ? equals(code, -128) : equals(code & 0x7F, 0x7F);
    value = select(marksNaN, value.like(std::nan("")), value);
  }
  return resizeExactly(value, to);
}

Term narrowByBits(const Term &x, Type to) {
  FloatFormat small(to), single(x.element());
  Term size = abs(x).apply<arith::MinNumFOp>(x.like(small.largest)), bits = size.asInteger();
  // Adding just under half a step, and one more to an odd code, rounds to nearest even.
  int shift = single.mantissaBits - small.mantissaBits;
  int rebias = (single.bias - small.bias) << single.mantissaBits;
  Term normal = (bits + ((bits >> shift) & 1) + ((1 << (shift - 1)) - 1 - rebias)) >> shift;
  // For subnormals, add a number whose last place is the subnormals' spacing: the addition rounds,
  // and leaves the code in the low bits.
  Term shifter = x.like(std::ldexp(1.0, 1 - small.bias + shift));
  Term subnormal = (size + shifter).asInteger() - shifter.asInteger();
  Term code = select(size < std::ldexp(1.0, 1 - small.bias), subnormal, normal);

  int signBit = 1 << (small.bits - 1);
  if (small.hasInfinity)
    code = select(abs(x) < INFINITY, code, code + 1);
  Term withSign = code | ((x.asInteger() >> (single.bits - small.bits)) & signBit);
  code = small.lacksNegativeZero ? select(equals(code, 0), code, withSign) : withSign;
  if (small.hasNaN)
    code = select(isNaN(x), code.like(small.lacksNegativeZero ? signBit : signBit - 1), code);
  return code.to<arith::TruncIOp>(x.b().getIntegerType(small.bits)).as(to);
}

} // namespace chert::arithmetic
