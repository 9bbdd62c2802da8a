#include "passes/arithmetic/Arithmetic.h"

#include "dialect/rock/Rock.h"
#include "dialect/rock/Scalars.h"
#include "passes/arithmetic/Bfloats.h"
#include "passes/arithmetic/Conversions.h"
#include "passes/arithmetic/Functions.h"
#include "passes/arithmetic/PackedIntegers.h"
#include "passes/arithmetic/SmallFloats.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace chert {

#define GEN_PASS_DECL
#define GEN_PASS_DEF_EXPANDARITHMETICPASS
#include "passes/arithmetic/Passes.h.inc"

namespace arithmetic {
namespace {

/// An op's new results, or none to leave it as it is.
using Results = SmallVector<Term, 2>;

bool isConstantFrom(Value value, double least) {
  APFloat number(0.0);
  return matchPattern(value, m_ConstantFloat(&number)) &&
         std::abs(number.convertToDouble()) >= least;
}

/// If the result is only added to a constant of at least 1, as in GELU's `1 + erf(x)`, a small
/// absolute error is enough: the addition rounds the low bits away.
NearZero accuracyNeededOf(Operation *op) {
  auto isOffset = [](Operation *user) {
    return isa<arith::AddFOp>(user) &&
           (isConstantFrom(user->getOperand(0), 1) || isConstantFrom(user->getOperand(1), 1));
  };
  return llvm::all_of(op->getUsers(), isOffset) ? NearZero::Absolute : NearZero::Relative;
}

/// A sigmoid's divisor, 1 + exp(x), is never subnormal, so the hardware's reciprocal serves.
bool mayUseReciprocal(arith::DivFOp op) {
  if (bitEnumContainsAny(op.getFastmath(), arith::FastMathFlags::afn))
    return true;
  auto sum = op.getRhs().getDefiningOp<arith::AddFOp>();
  auto isOnePlusExp = [](Value one, Value other) {
    return matchPattern(one, m_OneFloat()) && other.getDefiningOp<math::ExpOp>();
  };
  return sum &&
         (isOnePlusExp(sum.getLhs(), sum.getRhs()) || isOnePlusExp(sum.getRhs(), sum.getLhs()));
}

/// Whether this is `x / constant` feeding only erf, tanh or exp. Those are approximate anyway, so
/// it may become a multiplication by the reciprocal.
bool scalesArgument(arith::DivFOp op) {
  return getElementTypeOrSelf(op).isF32() && isConstantFrom(op.getRhs(), 0x1p-100) &&
         !isConstantFrom(op.getRhs(), 0x1p100) &&
         llvm::all_of(op->getUsers(), llvm::IsaPred<math::ErfOp, math::TanhOp, math::ExpOp>);
}

/// `x` holds the operands, with floats widened to f32 or f64.
Results expandFunction(Operation *operation, ArrayRef<Term> x) {
  static const llvm::StringMap<Term (*)(const Term &)> unary{
      {"exp", exp},     {"exp2", exp2},   {"expm1", expm1}, {"log", log},     {"log2", log2},
      {"log10", log10}, {"log1p", log1p}, {"rsqrt", rsqrt}, {"cbrt", cbrt},   {"erfc", erfc},
      {"sin", sin},     {"cos", cos},     {"tan", tan},     {"asin", asin},   {"acos", acos},
      {"atan", atan},   {"sinh", sinh},   {"cosh", cosh},   {"asinh", asinh}, {"acosh", acosh},
      {"atanh", atanh}, {"isnan", isNaN}};
  if (auto found = unary.find(operation->getName().stripDialect()); found != unary.end())
    return {found->second(x[0])};
  return llvm::TypeSwitch<Operation *, Results>(operation)
      .Case([&](math::TanhOp op) { return Results{tanh(x[0], accuracyNeededOf(op))}; })
      .Case([&](math::ErfOp op) { return Results{erf(x[0], accuracyNeededOf(op))}; })
      .Case([&](math::SincosOp) { return Results{sin(x[0]), cos(x[0])}; })
      .Case([&](math::Atan2Op) { return Results{atan2(x[0], x[1])}; })
      .Case([&](math::PowFOp) { return Results{pow(x[0], x[1])}; })
      .Case([&](math::FPowIOp) {
        return Results{pow(x[0], x[1].to<arith::SIToFPOp>(x[0].element()))};
      })
      .Case([&](math::ClampFOp) {
        return Results{x[0].apply<arith::MaximumFOp>(x[1]).apply<arith::MinimumFOp>(x[2])};
      })
      .Case([&](math::IsInfOp) { return Results{equals(abs(x[0]), INFINITY)}; })
      .Case([&](math::IsFiniteOp) { return Results{abs(x[0]) < INFINITY}; })
      .Case([&](math::IsNormalOp op) {
        auto type = cast<FloatType>(getElementTypeOrSelf(op.getOperand()));
        double least = APFloat::getSmallestNormalized(type.getFloatSemantics()).convertToDouble();
        return Results{(abs(x[0]) >= least) & (abs(x[0]) < INFINITY)};
      })
      .Case([&](arith::DivFOp op) {
        if (x[0].bits() != 32 || !mayUseReciprocal(op))
          return Results();
        return Results{x[0] * (isConstantFrom(x[1], 0) ? x[1].like(1) / x[1] : reciprocal(x[1]))};
      })
      .Case([&](arith::RemFOp) {
        // LLVM's back ends would round the quotient first, or have no remainder of bf16.
        return x[0].bits() > 32 ? Results() : Results{remainder(x[0], x[1])};
      })
      .Default(Results());
}

/// Floats of fewer than 32 bits are computed in f32, where LLVM lacks the type or the operation.
Results expandFloatOp(Emitter &b, Operation *op, ArrayRef<Term> operands) {
  auto widened = [&](Type type) {
    return isa<FloatType>(type) && !type.isF64() ? b.getF32Type() : type;
  };
  auto hasElements = [&](auto predicate) {
    return llvm::any_of(operands, [&](const Term &x) { return predicate(x.element()); }) ||
           predicate(getElementTypeOrSelf(op->getResult(0)));
  };
  // For some comparisons of bf16, one of LLVM's back ends prints code that does not assemble.
  bool mustWiden = hasElements(isSmallFloat) ||
                   (hasElements(llvm::IsaPred<BFloat16Type>) && isa<arith::CmpFOp>(op));
  if (!mustWiden && !isa<math::MathDialect>(op->getDialect()) &&
      !isa<arith::DivFOp, arith::RemFOp>(op))
    return {};

  SmallVector<Term> wide = llvm::map_to_vector(operands, [&](const Term &x) {
    return x.isFloat() ? convertFloat(x, widened(x.element())) : x;
  });
  Results results = expandFunction(op, wide);
  if (results.empty() && mustWiden) {
    Operation *copy = b.clone(*op);
    copy->setOperands(SmallVector<Value>(wide.begin(), wide.end()));
    Term result = results.emplace_back(b, copy->getResult(0));
    copy->getResult(0).setType(result.shaped(widened(result.element())));
  }
  for (auto [result, type] : llvm::zip(results, op->getResultTypes()))
    if (result.isFloat())
      result = convertFloat(result, getElementTypeOrSelf(type));
  return results;
}

Term roundedQuotient(const Term &x, const Term &y, bool roundsUp) {
  Term quotient = x / y, isInexact = equals(quotient * y, x) ^ 1, isNegative = (x ^ y) < 0;
  return roundsUp ? select(isInexact & (isNegative ^ 1), quotient + 1, quotient)
                  : select(isInexact & isNegative, quotient - 1, quotient);
}

Term integerPower(const Term &x, const Term &n) {
  Term product = x.like(1), square = x;
  for (unsigned bit = 0; bit < n.bits(); ++bit, square = square * square)
    product = select(equals((n >> bit) & 1, 0), product, product * square);
  // A negative power of anything but 1 and -1 is a fraction.
  return select((n < 0) & ((x > 1) | (x < -1)), x.like(0), product);
}

/// A saturating clamp in two instructions, of which the second brings infinities and NaN back. To a
/// finite value it adds too little to survive the rounding to 16 bits.
std::optional<Term> saturateForHalves(const Term &clamped, Type to) {
  std::optional<rock::Saturation> clamp = rock::Saturation::match(clamped);
  if (!clamp || clamped.bits() != 32 || to.getIntOrFloatBitWidth() != 16 ||
      clamp->limit != FloatFormat(to).largest)
    return std::nullopt;
  Term x(clamped.b(), clamp->source);
  return fma(x, 0x1p-126, clampNumber(x, x.like(clamp->limit)));
}

Term smallConstant(Emitter &b, arith::ConstantOp op) {
  Type type = getElementTypeOrSelf(op), bits = b.getIntegerType(type.getIntOrFloatBitWidth());
  TypedAttr codes;
  if (auto elements = dyn_cast<DenseFPElementsAttr>(op.getValue()))
    codes = cast<TypedAttr>(
        elements.mapValues(bits, [](const APFloat &x) { return x.bitcastToAPInt(); }));
  else
    codes = b.getIntegerAttr(bits, cast<FloatAttr>(op.getValue()).getValue().bitcastToAPInt());
  return Term(b, arith::ConstantOp::create(b, codes)).as(type);
}

Results expand(Emitter &b, Operation *operation) {
  auto x =
      llvm::map_to_vector(operation->getOperands(), [&](Value value) { return Term(b, value); });
  Type type = getElementTypeOrSelf(operation->getResult(0));
  bool isSmall = isSmallFloat(type);
  return llvm::TypeSwitch<Operation *, Results>(operation)
      .Case([&](arith::BitcastOp) { return Results(); })
      .Case(
          [&](arith::ConstantOp op) { return isSmall ? Results{smallConstant(b, op)} : Results(); })
      .Case([&](arith::SelectOp) {
        return isSmall ? Results{select(x[0], x[1].asInteger(), x[2].asInteger()).as(type)}
                       : Results();
      })
      .Case([&](arith::ExtFOp) {
        return isSmallFloat(x[0].element()) ? Results{convertFloat(x[0], type)} : Results();
      })
      .Case([&](arith::TruncFOp op) {
        auto mode = op.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even);
        if (isSmall || op.getRoundingmode())
          return Results{convertFloat(x[0], type, mode)};
        if (type.isBF16() && x[0].bits() == 32 && !b.chip->has(Capability::Bf16Conversions) &&
            op.getFastmath() == arith::FastMathFlags::afn)
          return Results{roundTiesAway(x[0])};
        if (std::optional<Term> clamped = saturateForHalves(x[0], type))
          return Results{convertFloat(*clamped, type)};
        std::optional<Term> pairs = dequantizeInPairs(x[0], type);
        if (!pairs)
          pairs = roundInPairs(x[0], type);
        return pairs ? Results{*pairs} : Results();
      })
      .Case([&](arith::ScalingExtFOp) {
        auto wide = [&](const Term &narrow) { return narrow.to<arith::ExtFOp>(b.getF32Type()); };
        if (type.isBF16() && isa<Float8E8M0FNUType>(x[1].element()) &&
            !b.chip->has(Capability::ScalingConversions))
          if (std::optional<Term> weights = dequantizeInPairs(wide(x[0]) * wide(x[1]), type))
            return Results{*weights};
        return Results{extendScaled(x[0], x[1], type)};
      })
      .Case([&](arith::ScalingTruncFOp op) {
        auto mode = op.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even);
        return Results{truncateScaled(x[0], x[1], type, mode)};
      })
      .Case<arith::SIToFPOp, arith::UIToFPOp>([&](Operation *op) {
        bool isSigned = isa<arith::SIToFPOp>(op);
        if (std::optional<Term> codes =
                type.isF32() ? packedIntegersToF32(x[0], isSigned) : std::nullopt)
          return Results{*codes};
        if (x[0].bits() > 1 || !isSigned)
          return expandFloatOp(b, op, x);
        // One of LLVM's back ends converts a signed true to +1 in bf16.
        Term number = x[0].to<arith::ExtSIOp>(b.getI32Type()).to<arith::SIToFPOp>(b.getF32Type());
        return Results{convertFloat(number, type)};
      })
      .Case<arith::CeilDivSIOp, arith::FloorDivSIOp>([&](Operation *op) {
        return Results{roundedQuotient(x[0], x[1], isa<arith::CeilDivSIOp>(op))};
      })
      .Case([&](arith::CeilDivUIOp) {
        return Results{select(equals(x[0], 0), x[0], (x[0] - 1).apply<arith::DivUIOp>(x[1]) + 1)};
      })
      .Case([&](math::IPowIOp) { return Results{integerPower(x[0], x[1])}; })
      .Default([&](Operation *op) { return expandFloatOp(b, op, x); });
}

bool isScalarOrVector(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getRank() == 1 : type.isIntOrIndexOrFloat();
}

/// An expansion may have made ops that it then did not need.
void eraseUnusedBetween(Operation *previous, Operation *op) {
  for (Operation *made = op->getPrevNode(); made != previous;)
    if (Operation *candidate = std::exchange(made, made->getPrevNode()); candidate->use_empty())
      candidate->erase();
}

} // namespace
} // namespace arithmetic

namespace {

struct ExpandArithmetic : impl::ExpandArithmeticPassBase<ExpandArithmetic> {
  using Base::Base;

  void runOnOperation() override {
    auto named = getOperation()->getAttrOfType<StringAttr>(rock::archAttrName);
    llvm::Expected<TargetId> target =
        TargetId::parse(arch.empty() && named ? named.getValue() : StringRef(arch));
    if (!target) {
      emitError(getOperation().getLoc(), llvm::toString(target.takeError()));
      return signalPassFailure();
    }
    expandArithmetic(getOperation(), *target->chip);
  }
};

} // namespace

void expandArithmetic(Operation *root, const Chip &chip) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (auto division = dyn_cast<arith::DivFOp>(op);
        division && arithmetic::scalesArgument(division))
      division.setFastmath(division.getFastmath() | arith::FastMathFlags::afn);
    if (isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
        llvm::all_of(op->getResultTypes(), arithmetic::isScalarOrVector))
      ops.push_back(op);
  });
  // Users come first, so that each still sees its operands as they were written.
  for (Operation *op : llvm::reverse(ops)) {
    if (op->use_empty()) {
      op->erase();
      continue;
    }
    Operation *previous = op->getPrevNode();
    arithmetic::Emitter emitter(op, chip);
    arithmetic::Results results = arithmetic::expand(emitter, op);
    for (auto [old, result] : llvm::zip(op->getResults(), results))
      old.replaceAllUsesWith(result);
    arithmetic::eraseUnusedBetween(previous, op);
    if (!results.empty())
      op->erase();
  }
}

void registerArithmeticPasses() { PassRegistration<ExpandArithmetic>(); }

} // namespace chert
