#include "passes/arithmetic/Conversions.h"

#include "passes/arithmetic/Bfloats.h"
#include "passes/arithmetic/SmallFloats.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using arith::RoundingMode;

namespace chert::arithmetic {
namespace {

bool isExponent(Type type) { return isa<Float8E8M0FNUType>(type); }

Term toSingle(const Term &x) { return convertFloat(x, x.b().getF32Type()); }

/// The biased exponent, as an i32.
Term exponentOf(const Term &x) {
  if (isExponent(x.element()))
    return x.asInteger().to<arith::ExtUIOp>(x.b().getI32Type());
  return (convertFloat(x, x.b().getF32Type(), RoundingMode::toward_zero).asInteger() >> 23) & 0xFF;
}

/// What an E8M0 with these bits stands for.
Term powerOfTwo(const Term &exponent) {
  Term bits = (exponent << 23).apply<arith::MaxSIOp>(exponent.like(1 << 22));
  Term power = bits.as(exponent.b().getF32Type());
  return select(equals(exponent, 0xFF), power.like(std::nan("")), power);
}

/// The scale as the f32 that a scaling instruction takes: its exponent alone. A broadcast stays a
/// broadcast, so that each pair of lanes is seen to share one scale.
Term instructionScale(const Term &scale) {
  Emitter &b = scale.b();
  auto broadcast = Value(scale).getDefiningOp<vector::BroadcastOp>();
  if (!broadcast || isa<VectorType>(broadcast.getSourceType()))
    return (exponentOf(scale) << 23).as(b.getF32Type());
  return Term(b, vector::BroadcastOp::create(b, scale.shaped(b.getF32Type()),
                                             instructionScale({b, broadcast.getSource()})));
}

/// Narrows to f32 by rounding to odd: truncate, and set the last bit if anything was lost. Rounding
/// to nearest twice could turn a value just above a tie into the tie, and then round it down; the
/// set bit prevents that.
Term toOddSingle(const Term &x) {
  if (x.bits() <= 32)
    return toSingle(x);
  Term down = convertFloat(x, x.b().getF32Type(), RoundingMode::toward_zero);
  Term isInexact = abs(down.to<arith::ExtFOp>(x.element())) < abs(x);
  return select(isInexact, (down.asInteger() | 1).as(down.element()), down);
}

Term widenSmall(const Term &x, Type to) {
  if (isExponent(x.element()))
    return convertFloat(powerOfTwo(exponentOf(x)), to);
  if (to.getIntOrFloatBitWidth() > 32 || isSmallFloat(to))
    return convertFloat(toSingle(x), to);
  std::optional<Term> wide = widenByInstruction(x, to);
  return wide ? *wide : widenByBits(x, to);
}

} // namespace

bool isSmallFloat(Type element) {
  return isa<FloatType>(element) && element.getIntOrFloatBitWidth() <= 8;
}

Term convertFloat(const Term &x, Type to) {
  if (x.element() == to)
    return x;
  if (isSmallFloat(x.element()))
    return widenSmall(x, to);
  if (isExponent(to))
    return exponentOf(x).to<arith::TruncIOp>(x.b().getI8Type()).as(to);
  if (isSmallFloat(to)) {
    Term single = toOddSingle(x);
    std::optional<Term> narrow = narrowByInstruction(single, to);
    return narrow ? *narrow : narrowByBits(single, to);
  }
  if (x.bits() == to.getIntOrFloatBitWidth())
    return convertFloat(toSingle(x), to);
  if (std::optional<Term> pairs = roundInPairs(x, to))
    return *pairs;
  return x.bits() < to.getIntOrFloatBitWidth() ? x.to<arith::ExtFOp>(to)
                                               : x.to<arith::TruncFOp>(to);
}

Term convertFloat(const Term &x, Type to, RoundingMode mode) {
  if (mode == RoundingMode::to_nearest_even || isExponent(to) ||
      x.bits() <= to.getIntOrFloatBitWidth())
    return convertFloat(x, to);
  // The result is one of the two neighbours of `x`: `inner`, nearer to zero, or `outer`, whose bits
  // are one greater. Rounding to nearest finds one of them.
  auto sizeOf = [&](const Term &code) { return abs(convertFloat(code.as(to), x.element())); };
  Term size = abs(x), nearest = convertFloat(x, to).asInteger();
  Term inner = select(sizeOf(nearest) > size, nearest - 1, nearest), outer = inner + 1;
  Term code = inner;
  if (mode != RoundingMode::toward_zero) {
    Term goesOut = mode == RoundingMode::upward     ? x > 0
                   : mode == RoundingMode::downward ? x < 0
                                                    : size - sizeOf(inner) >= sizeOf(outer) - size;
    Term isInexact = sizeOf(inner) < size;
    if (isSmallFloat(to))
      isInexact = isInexact & (size < FloatFormat(to).largest);
    code =
        select(goesOut & isInexact, outer, mode == RoundingMode::to_nearest_away ? nearest : inner);
  }
  return code.as(to);
}

Term extendScaled(const Term &x, const Term &scale, Type to) {
  if (x.b().chip->has(Capability::ScalingConversions) && !isSmallFloat(to) &&
      to.getIntOrFloatBitWidth() <= 32)
    if (std::optional<Term> wide = widenByInstruction(x, to, instructionScale(scale)))
      return *wide;
  Type wide = to.isF64() ? to : x.b().getF32Type();
  return convertFloat(convertFloat(x, wide) * convertFloat(powerOfTwo(exponentOf(scale)), wide),
                      to);
}

Term truncateScaled(const Term &x, const Term &scale, Type to, RoundingMode mode) {
  Term single = toOddSingle(x);
  if (x.b().chip->has(Capability::ScalingConversions) && mode == RoundingMode::to_nearest_even)
    if (std::optional<Term> narrow = narrowByInstruction(single, to, instructionScale(scale)))
      return *narrow;
  Term exponent = exponentOf(scale);
  Term scaled = single * powerOfTwo((exponent.like(254) - exponent) & 0xFF);
  // A finite value saturates, even if the quotient is too large for f32.
  if (isSmallFloat(to) && FloatFormat(to).hasInfinity)
    scaled = select((abs(single) < INFINITY) & equals(abs(scaled), INFINITY),
                    withSignOf(scaled.like(0x1p127), scaled), scaled);
  return convertFloat(scaled, to, mode);
}

} // namespace chert::arithmetic
