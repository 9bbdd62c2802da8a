#include "passes/import/Scalars.h"

#include "dialect/migraphx/MIGraphX.h"
#include "dialect/rock/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;
using llvm::APSInt;

namespace chert {
namespace {

using Builder = ImplicitLocOpBuilder;

constexpr double infinity = std::numeric_limits<double>::infinity();

unsigned bitsOf(Type type) { return type.getIntOrFloatBitWidth(); }

const llvm::fltSemantics &semanticsOf(Type type) {
  return cast<FloatType>(type).getFloatSemantics();
}

double toDouble(APFloat value) {
  bool inexact = false;
  value.convert(APFloat::IEEEdouble(), APFloat::rmTowardZero, &inexact);
  return value.convertToDouble();
}

double largestOf(Type type) { return toDouble(APFloat::getLargest(semanticsOf(type))); }
APSInt leastOf(Type type) { return APSInt::getMinValue(bitsOf(type), type.isUnsignedInteger()); }
APSInt mostOf(Type type) { return APSInt::getMaxValue(bitsOf(type), type.isUnsignedInteger()); }

Value createInteger(Builder &b, Type type, const APSInt &value) {
  return arith::ConstantOp::create(b, b.getIntegerAttr(type, value.extOrTrunc(bitsOf(type))));
}

Value select(Builder &b, Value condition, Value onTrue, Value onFalse) {
  return arith::SelectOp::create(b, condition, onTrue, onFalse);
}

Value equals(Builder &b, Value integer, int value) {
  return arith::CmpIOp::create(b, CmpIPredicate::eq, integer,
                               createNumber(b, integer.getType(), value));
}

template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
Value byKind(Builder &b, Type type, Value x, Value y) {
  if (isa<FloatType>(type))
    return FloatOp::create(b, x, y);
  return type.isUnsignedInteger() ? Value(UnsignedOp::create(b, x, y)) : SignedOp::create(b, x, y);
}

constexpr auto maximum = byKind<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>;
constexpr auto minimum = byKind<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>;

Value isLess(Builder &b, Type type, Value x, Value y) {
  if (isa<FloatType>(type))
    return arith::CmpFOp::create(b, CmpFPredicate::OLT, x, y);
  return arith::CmpIOp::create(
      b, type.isUnsignedInteger() ? CmpIPredicate::ult : CmpIPredicate::slt, x, y);
}

Value clampFloat(Builder &b, Value x, double low, double high) {
  Type type = x.getType();
  Value raised = maximum(b, type, x, createNumber(b, type, low));
  return minimum(b, type, raised, createNumber(b, type, high));
}

Value resizeFloat(Builder &b, Value x, Type to) {
  if (x.getType() == to)
    return x;
  if (bitsOf(x.getType()) < bitsOf(to))
    return arith::ExtFOp::create(b, to, x);
  return arith::TruncFOp::create(b, to, x);
}

Value floatToFloat(Builder &b, Value x, Type to) {
  if (x.getType() == to)
    return x;
  double limit = largestOf(to);
  bool keepsInfinity = APFloat::semanticsHasInf(semanticsOf(to));
  bool fits = largestOf(x.getType()) <= limit &&
              (keepsInfinity || !APFloat::semanticsHasInf(semanticsOf(x.getType())));
  x = widen(b, x);
  if (fits)
    return resizeFloat(b, x, to);
  Value clamped = clampFloat(b, x, -limit, limit);
  if (keepsInfinity) {
    Value magnitude = math::AbsFOp::create(b, x);
    Value isInfinite = arith::CmpFOp::create(b, CmpFPredicate::OEQ, magnitude,
                                             createNumber(b, x.getType(), infinity));
    clamped = select(b, isInfinite, x, clamped);
  }
  return resizeFloat(b, clamped, to);
}

/// If `x` is the saturating clamp that `floatToFloat` emits for a type with infinities, its input.
/// Otherwise `x`.
Value beforeClamp(Value x) {
  std::optional<rock::Saturation> clamp = rock::Saturation::match(x);
  return clamp && clamp->limit >= largestOf(Float16Type::get(x.getContext())) ? clamp->source : x;
}

Value floatToInteger(Builder &b, Value x, Type to) {
  x = widen(b, x);
  Type wide = x.getType(), result = signless(to);
  auto towardZero = [&](const APSInt &bound) {
    APFloat value(semanticsOf(wide));
    value.convertFromAPInt(bound, bound.isSigned(), APFloat::rmTowardZero);
    return toDouble(value);
  };
  double high = towardZero(mostOf(to));
  Value clamped = clampFloat(b, x, towardZero(leastOf(to)), high);
  Value integer = to.isUnsignedInteger() ? Value(arith::FPToUIOp::create(b, result, clamped))
                                         : arith::FPToSIOp::create(b, result, clamped);
  if (bitsOf(to) > APFloat::semanticsPrecision(semanticsOf(wide))) {
    Value above = arith::CmpFOp::create(b, CmpFPredicate::OGT, x, createNumber(b, wide, high));
    integer = select(b, above, createInteger(b, result, mostOf(to)), integer);
  }
  Value isNan = arith::CmpFOp::create(b, CmpFPredicate::UNO, x, x);
  return select(b, isNan, createNumber(b, result, 0), integer);
}

Value integerToFloat(Builder &b, Value x, Type from, Type to) {
  bool fits = APFloat::semanticsHasInf(semanticsOf(to)) &&
              std::ldexp(1.0, static_cast<int>(bitsOf(from))) <= largestOf(to);
  Type first = fits ? to : b.getF32Type();
  x = from.isUnsignedInteger() ? Value(arith::UIToFPOp::create(b, first, x))
                               : arith::SIToFPOp::create(b, first, x);
  return floatToFloat(b, x, to);
}

Value integerToInteger(Builder &b, Value x, Type from, Type to) {
  if (APSInt::compareValues(leastOf(from), leastOf(to)) < 0)
    x = maximum(b, from, x, createInteger(b, x.getType(), leastOf(to)));
  if (APSInt::compareValues(mostOf(from), mostOf(to)) > 0)
    x = minimum(b, from, x, createInteger(b, x.getType(), mostOf(to)));
  if (bitsOf(from) == bitsOf(to))
    return x;
  if (bitsOf(from) > bitsOf(to))
    return arith::TruncIOp::create(b, signless(to), x);
  return from.isUnsignedInteger() ? Value(arith::ExtUIOp::create(b, signless(to), x))
                                  : arith::ExtSIOp::create(b, signless(to), x);
}

/// `arith` leaves x / 0 and MIN / -1 undefined, so neither divisor reaches it: x / 0 gives 0, and x
/// / -1 is a wrapping negation.
Value divideIntegers(Builder &b, Type type, Value x, Value y) {
  Value zero = createNumber(b, x.getType(), 0), one = createNumber(b, x.getType(), 1);
  Value byZero = equals(b, y, 0);
  y = select(b, byZero, one, y);
  if (type.isUnsignedInteger())
    return select(b, byZero, zero, arith::DivUIOp::create(b, x, y));
  Value negates = equals(b, y, -1);
  Value quotient = arith::DivSIOp::create(b, x, select(b, negates, one, y));
  quotient = select(b, negates, arith::SubIOp::create(b, zero, x), quotient);
  return select(b, byZero, zero, quotient);
}

/// With the sign of `x`, or with `followsDivisor` that of `y`.
Value remainder(Builder &b, Type type, Value x, Value y, bool followsDivisor) {
  Value zero = createNumber(b, x.getType(), 0);
  if (type.isInteger()) {
    // Both are undefined, and 1 leaves no remainder either.
    Value isSpecial = equals(b, y, 0);
    if (!type.isUnsignedInteger())
      isSpecial = arith::OrIOp::create(b, isSpecial, equals(b, y, -1));
    y = select(b, isSpecial, createNumber(b, y.getType(), 1), y);
  }
  Value rest = byKind<arith::RemFOp, arith::RemSIOp, arith::RemUIOp>(b, type, x, y);
  if (!followsDivisor)
    return rest;
  Value isOpposite =
      select(b, isLess(b, type, y, zero), isLess(b, type, zero, rest), isLess(b, type, rest, zero));
  return select(b, isOpposite, byKind<arith::AddFOp, arith::AddIOp>(b, type, rest, y), rest);
}

/// The ops that test their operands, and give 1 or 0. Null for any other.
Value computeTest(Builder &b, Operation *op, Type type, ValueRange x) {
  using namespace migraphx;
  auto compare = [&](CmpFPredicate floats, CmpIPredicate integers, Value lhs, Value rhs) -> Value {
    return type.isInteger() ? Value(arith::CmpIOp::create(b, integers, lhs, rhs))
                            : arith::CmpFOp::create(b, floats, lhs, rhs);
  };
  auto isTrue = [&](Value value) {
    return compare(CmpFPredicate::UNE, CmpIPredicate::ne, value,
                   createNumber(b, value.getType(), 0));
  };
  auto both = [&](auto combine) -> Value {
    Value first = isTrue(x[0]);
    return decltype(combine)::create(b, first, isTrue(x[1]));
  };
  bool isUnsigned = type.isUnsignedInteger();
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](GreaterOp) {
        return compare(CmpFPredicate::OGT, isUnsigned ? CmpIPredicate::ugt : CmpIPredicate::sgt,
                       x[0], x[1]);
      })
      .Case([&](GreaterOrEqualOp) {
        return compare(CmpFPredicate::OGE, isUnsigned ? CmpIPredicate::uge : CmpIPredicate::sge,
                       x[0], x[1]);
      })
      .Case([&](LessOp) { return isLess(b, type, x[0], x[1]); })
      .Case([&](EqualOp) { return compare(CmpFPredicate::OEQ, CmpIPredicate::eq, x[0], x[1]); })
      .Case([&](NotOp) {
        return compare(CmpFPredicate::OEQ, CmpIPredicate::eq, x[0],
                       createNumber(b, x[0].getType(), 0));
      })
      .Case([&](LogicalAndOp) { return both(arith::AndIOp()); })
      .Case([&](LogicalOrOp) { return both(arith::OrIOp()); })
      .Case([&](LogicalXorOp) { return both(arith::XOrIOp()); })
      .Default(Value());
}

/// An op whose operands and result all have `type`; floats may have been widened since.
Value computeUniform(Builder &b, Operation *op, Type type, ValueRange x) {
  using namespace migraphx;
  bool isFloat = isa<FloatType>(type), isUnsigned = type.isUnsignedInteger();
  auto number = [&](double value) { return createNumber(b, x[0].getType(), value); };
  if (Value holds = computeTest(b, op, type, x)) {
    Value one = number(1);
    return select(b, holds, one, number(0));
  }
  auto multiply = std::bind_front(byKind<arith::MulFOp, arith::MulIOp>, std::ref(b), type);
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](AbsOp) -> Value {
        if (isFloat)
          return math::AbsFOp::create(b, x[0]);
        return isUnsigned ? x[0] : math::AbsIOp::create(b, x[0]);
      })
      .Case([&](CeilOp) { return isFloat ? math::CeilOp::create(b, x[0]) : x[0]; })
      .Case([&](FloorOp) { return isFloat ? math::FloorOp::create(b, x[0]) : x[0]; })
      .Case([&](ErfOp) { return math::ErfOp::create(b, x[0]); })
      .Case([&](ExpOp) { return math::ExpOp::create(b, x[0]); })
      .Case([&](LogOp) { return math::LogOp::create(b, x[0]); })
      .Case([&](RsqrtOp) { return math::RsqrtOp::create(b, x[0]); })
      .Case([&](SqrtOp) { return math::SqrtOp::create(b, x[0]); })
      .Case([&](TanhOp) { return math::TanhOp::create(b, x[0]); })
      .Case([&](AcosOp) { return math::AcosOp::create(b, x[0]); })
      .Case([&](AcoshOp) { return math::AcoshOp::create(b, x[0]); })
      .Case([&](AsinOp) { return math::AsinOp::create(b, x[0]); })
      .Case([&](AsinhOp) { return math::AsinhOp::create(b, x[0]); })
      .Case([&](AtanOp) { return math::AtanOp::create(b, x[0]); })
      .Case([&](AtanhOp) { return math::AtanhOp::create(b, x[0]); })
      .Case([&](CosOp) { return math::CosOp::create(b, x[0]); })
      .Case([&](CoshOp) { return math::CoshOp::create(b, x[0]); })
      .Case([&](Log2Op) { return math::Log2Op::create(b, x[0]); })
      .Case([&](SinOp) { return math::SinOp::create(b, x[0]); })
      .Case([&](SinhOp) { return math::SinhOp::create(b, x[0]); })
      .Case([&](TanOp) { return math::TanOp::create(b, x[0]); })
      .Case([&](RecipOp) { return arith::DivFOp::create(b, number(1), x[0]); })
      .Case([&](ReluOp) { return maximum(b, type, x[0], number(0)); })
      .Case([&](NegOp) -> Value {
        if (isFloat)
          return arith::NegFOp::create(b, x[0]);
        return arith::SubIOp::create(b, number(0), x[0]);
      })
      .Case([&](SigmoidOp) {
        Value power = math::ExpOp::create(b, arith::NegFOp::create(b, widen(b, x[0])));
        Value one = createNumber(b, power.getType(), 1);
        return arith::DivFOp::create(b, one, arith::AddFOp::create(b, power, one));
      })
      .Case([&](AddOp) { return byKind<arith::AddFOp, arith::AddIOp>(b, type, x[0], x[1]); })
      .Case([&](SubOp) { return byKind<arith::SubFOp, arith::SubIOp>(b, type, x[0], x[1]); })
      .Case([&](MulOp) { return byKind<arith::MulFOp, arith::MulIOp>(b, type, x[0], x[1]); })
      .Case([&](DivOp) {
        return isFloat ? arith::DivFOp::create(b, x[0], x[1]) : divideIntegers(b, type, x[0], x[1]);
      })
      .Case([&](PowOp) -> Value {
        if (isFloat)
          return math::PowFOp::create(b, x[0], x[1]);
        Value base = integerToFloat(b, x[0], type, b.getF32Type());
        Value exponent = integerToFloat(b, x[1], type, b.getF32Type());
        return floatToInteger(b, math::PowFOp::create(b, base, exponent), type);
      })
      .Case([&](MaxOp) { return maximum(b, type, x[0], x[1]); })
      .Case([&](ClipOp) { return minimum(b, type, maximum(b, type, x[0], x[1]), x[2]); })
      .Case([&](MinOp) { return minimum(b, type, x[0], x[1]); })
      .Case([&](BitwiseAndOp) { return arith::AndIOp::create(b, x[0], x[1]); })
      .Case<FmodOp, ModOp>(
          [&](Operation *) { return remainder(b, type, x[0], x[1], isa<ModOp>(op)); })
      .Case([&](NearbyIntOp) { return isFloat ? math::RoundEvenOp::create(b, x[0]) : x[0]; })
      .Case([&](SqDiffOp) {
        Value difference = byKind<arith::SubFOp, arith::SubIOp>(b, type, x[0], x[1]);
        return multiply(difference, difference);
      })
      .Case([&](PReluOp) {
        Value isNegative = isLess(b, type, x[0], number(0));
        return select(b, isNegative, multiply(x[0], x[1]), x[0]);
      })
      .Case([&](SignOp) {
        Value zero = number(0), one = number(1), minusOne = number(-1);
        Value otherwise = select(b, isLess(b, type, x[0], zero), minusOne, zero);
        return select(b, isLess(b, type, zero, x[0]), one, otherwise);
      })
      .Case([&](EluOp elu) {
        Value wide = widen(b, x[0]), curve = math::ExpM1Op::create(b, wide);
        curve = multiply(curve, createNumber(b, wide.getType(), elu.getFactor()));
        return select(b, isLess(b, type, number(0), x[0]), wide, curve);
      })
      .DefaultUnreachable("every pointwise op has a case");
}

} // namespace

Type signless(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor.clone(signless(tensor.getElementType()));
  if (type.isIndex())
    return IntegerType::get(type.getContext(), 64);
  return type.isInteger() ? IntegerType::get(type.getContext(), bitsOf(type)) : type;
}

Value computePointwise(Builder &b, Operation *op, ValueRange elements) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (isa<migraphx::ConvertOp>(op))
    return convertElement(b, elements[0], getElementTypeOrSelf(op->getOperand(0)), type);
  if (isa<migraphx::WhereOp>(op))
    return select(b, equals(b, elements[0], 0), elements[2], elements[1]);
  if (isa<migraphx::BitCastOp>(op))
    return b.createOrFold<arith::BitcastOp>(signless(type), elements[0]);
  if (isa<migraphx::IsInfOp, migraphx::IsNanOp>(op)) {
    if (elements[0].getType().isInteger())
      return createNumber(b, signless(type), 0);
    Value x = widen(b, elements[0]);
    Value holds = isa<migraphx::IsInfOp>(op) ? Value(math::IsInfOp::create(b, x))
                                             : math::IsNaNOp::create(b, x);
    return arith::ExtUIOp::create(b, signless(type), holds);
  }
  if (isa<migraphx::QuantizeLinearOp, migraphx::DequantizeLinearOp>(op)) {
    auto types =
        llvm::map_to_vector(op->getOperands(), [](Value x) { return getElementTypeOrSelf(x); });
    return (isa<migraphx::QuantizeLinearOp>(op) ? quantize : dequantize)(b, elements, types, type);
  }
  if (type.isInteger())
    return computeUniform(b, op, type, elements);
  auto operands =
      llvm::map_to_vector(elements, [&](Value x) { return bitsOf(type) < 16 ? widen(b, x) : x; });
  return narrow(b, computeUniform(b, op, type, operands), type);
}

Value computeLike(Builder &b, StringRef name, Type type, ValueRange elements) {
  b.getContext()->loadDialect<migraphx::MIGraphXDialect>();
  OperationState state(b.getLoc(), ("migraphx." + name).str());
  state.addTypes(type);
  OwningOpRef<Operation *> model = Operation::create(state);
  return computePointwise(b, *model, elements);
}

Value quantize(Builder &b, ValueRange x, ArrayRef<Type> types, Type to) {
  Value input = widen(b, x[0]);
  Value result = arith::DivFOp::create(b, input, widen(b, x[1]));
  if (to.isInteger())
    result = math::RoundEvenOp::create(b, result);
  if (x.size() > 2) {
    // f32 cannot hold the sum of wider integers exactly.
    if (to.isInteger() && bitsOf(to) > 16)
      result = resizeFloat(b, result, b.getF64Type());
    Value zero = convertElement(b, x[2], types[2], result.getType());
    result = arith::AddFOp::create(b, result, zero);
  }
  return convertElement(b, result, result.getType(), to);
}

Value dequantize(Builder &b, ValueRange x, ArrayRef<Type> types, Type to) {
  Value scale = widen(b, x[1]);
  Value input = x[0];
  Type type = types[0];
  if (x.size() > 2) {
    Type zeroType = types[2];
    unsigned bits = std::max(bitsOf(type), bitsOf(zeroType));
    bool exact = type.isInteger() && zeroType.isInteger() && bits <= 32;
    Type wide = exact ? b.getIntegerType(bits < 32 ? 32 : 64) : scale.getType();
    input = convertElement(b, input, type, wide);
    input = byKind<arith::SubFOp, arith::SubIOp>(b, wide, input,
                                                 convertElement(b, x[2], zeroType, wide));
    type = wide;
  }
  Value product = arith::MulFOp::create(b, convertElement(b, input, type, scale.getType()), scale);
  return narrow(b, product, to);
}

Value convertElement(Builder &b, Value x, Type from, Type to) {
  if (from.isInteger())
    return to.isInteger() ? integerToInteger(b, x, from, to) : integerToFloat(b, x, from, to);
  return to.isInteger() ? floatToInteger(b, x, to) : floatToFloat(b, x, to);
}

Value widen(Builder &b, Value x) {
  return bitsOf(x.getType()) < 32 ? arith::ExtFOp::create(b, b.getF32Type(), x) : x;
}

Value narrow(Builder &b, Value x, Type to) {
  return bitsOf(to) < 16 ? floatToFloat(b, x, to) : resizeFloat(b, x, to);
}

Value beforeRounding(Value x) {
  while (true) {
    Operation *op = x.getDefiningOp();
    auto narrowing = dyn_cast_if_present<arith::TruncFOp>(op);
    bool rounds = (narrowing ? !narrowing.getRoundingmode() : isa_and_present<arith::ExtFOp>(op)) &&
                  bitsOf(x.getType()) >= 16 && bitsOf(op->getOperand(0).getType()) >= 16;
    Value source = rounds ? op->getOperand(0) : beforeClamp(x);
    if (source == x)
      return x;
    x = source;
  }
}

TypedAttr identityOf(Builder &b, arith::AtomicRMWKind kind, Type type) {
  using enum arith::AtomicRMWKind;
  if (!llvm::is_contained({maximumf, minimumf, maxnumf, minnumf}, kind))
    return arith::getIdentityValueAttr(kind, type, b, b.getLoc());
  const llvm::fltSemantics &format = cast<FloatType>(type).getFloatSemantics();
  bool isMax = kind == maximumf || kind == maxnumf;
  if ((kind == maxnumf || kind == minnumf) && APFloat::semanticsHasNaN(format))
    return b.getFloatAttr(type, APFloat::getNaN(format));
  if (APFloat::semanticsHasInf(format))
    return b.getFloatAttr(type, APFloat::getInf(format, /*Negative=*/isMax));
  if (isMax && !APFloat::semanticsHasSignedRepr(format))
    return b.getFloatAttr(type, APFloat::getSmallest(format));
  return b.getFloatAttr(type, APFloat::getLargest(format, /*Negative=*/isMax));
}

Value createNumber(Builder &b, Type type, double value) {
  if (type.isInteger())
    return createInteger(b, type, APSInt::get(static_cast<int64_t>(value)));
  return arith::ConstantOp::create(b, b.getFloatAttr(type, value));
}

std::optional<double> numberOf(Value x) {
  FloatAttr value;
  return matchPattern(x, m_Constant(&value)) ? std::optional(toDouble(value.getValue()))
                                             : std::nullopt;
}

} // namespace chert
