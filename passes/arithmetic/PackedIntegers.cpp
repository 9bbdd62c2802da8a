#include "passes/arithmetic/PackedIntegers.h"

#include "passes/arithmetic/BitFields.h"
#include "passes/arithmetic/Conversions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert::arithmetic {
namespace {

/// The least and the greatest of some integers.
struct Range {
  int64_t least = 0, greatest = 0;

  Range operator+(const Range &other) const {
    return {least + other.least, greatest + other.greatest};
  }
  Range operator-(const Range &other) const {
    return {least - other.greatest, greatest - other.least};
  }
  bool isWithin(int64_t limit) const { return -limit <= least && greatest <= limit; }
};

int64_t lengthOf(Value vector) { return cast<VectorType>(vector.getType()).getNumElements(); }

/// Nothing if they may be far larger than any zero point.
std::optional<Range> rangeOf(Value integers, bool isSigned) {
  ConstantIntRanges all = Lane(integers, 0).range();
  for (int64_t lane = 1; lane < lengthOf(integers); ++lane)
    all = all.rangeUnion(Lane(integers, lane).range());
  if (!all.smin().isSignedIntN(17) || !all.smax().isSignedIntN(17) ||
      (!isSigned && !all.umax().isIntN(16)))
    return std::nullopt;
  return isSigned ? Range{all.smin().getSExtValue(), all.smax().getSExtValue()}
                  : Range{int64_t(all.umin().getZExtValue()), int64_t(all.umax().getZExtValue())};
}

/// The range of floats that are known to be whole numbers.
std::optional<Range> rangeOfWhole(Value floats) {
  if (APFloat number(0.0); matchPattern(floats, m_ConstantFloat(&number))) {
    double value = number.convertToDouble();
    if (number.isInteger() && std::abs(value) < 0x1p16)
      return Range{int64_t(value), int64_t(value)};
  }
  Operation *op = floats.getDefiningOp();
  if (isa_and_present<arith::SIToFPOp, arith::UIToFPOp>(op))
    return rangeOf(op->getOperand(0), isa<arith::SIToFPOp>(op));
  return std::nullopt;
}

/// A vector of bit fields of one kind, minus a zero point.
struct Codes {
  static std::optional<Codes> ofFields(Value integers, bool isSigned) {
    if (!isa<VectorType>(integers.getType()))
      return std::nullopt;
    Codes codes;
    for (int64_t lane = 0; lane < lengthOf(integers); ++lane) {
      std::optional<BitField> field = BitField::of({integers, lane}, isSigned);
      if (!field || (lane > 0 && (field->width != codes.fields[0].width ||
                                  field->isSigned != codes.fields[0].isSigned)))
        return std::nullopt;
      codes.fields.push_back(*field);
    }
    return codes;
  }

  static std::optional<Codes> ofIntegers(Value integers, bool isSigned) {
    Operation *op = integers.getDefiningOp();
    if (isSigned && isa_and_present<arith::ExtSIOp>(op))
      return ofIntegers(op->getOperand(0), isSigned);
    if (isSigned && isa_and_present<arith::SubIOp>(op))
      if (std::optional<Codes> codes = ofFields(op->getOperand(0), isSigned))
        if (std::optional<Range> zeros = rangeOf(op->getOperand(1), isSigned)) {
          codes->zeroPoint = op->getOperand(1);
          codes->zeros = *zeros;
          unsigned bits = std::min(Lane(integers, 0).bits(), 32U);
          if (codes->values().isWithin(llvm::maxIntN(bits)))
            return codes;
        }
    return ofFields(integers, isSigned);
  }

  static std::optional<Codes> ofFloats(Value floats) {
    Operation *op = floats.getDefiningOp();
    if (isa_and_present<arith::SIToFPOp, arith::UIToFPOp>(op))
      return ofIntegers(op->getOperand(0), isa<arith::SIToFPOp>(op));
    auto codes = isa_and_present<arith::SubFOp>(op) ? ofFloats(op->getOperand(0)) : std::nullopt;
    auto zeros = codes && !codes->zeroPoint ? rangeOfWhole(op->getOperand(1)) : std::nullopt;
    if (!zeros)
      return std::nullopt;
    codes->zeroPoint = op->getOperand(1);
    codes->zeros = *zeros;
    return codes;
  }

  Range values() const { return Range{fields[0].least(), fields[0].greatest()} - zeros; }

  /// `base` plus the zero point.
  Term plusZeroPoint(const Term &base) const {
    if (!zeroPoint)
      return base;
    Term zero(base.b(), zeroPoint);
    zero = zero.isFloat() ? zero : zero.to<arith::SIToFPOp>(base.b().getF32Type());
    return base + zero.to<arith::TruncFOp>(base.element());
  }

  SmallVector<BitField> fields;
  /// Integers or whole f32, or null.
  Value zeroPoint;
  Range zeros;
};

/// A field within one byte of a word.
struct InByte {
  /// With `atBitZero`, the word is shifted so that the field starts its byte.
  static InByte of(Emitter &b, const BitField &field, bool atBitZero) {
    auto [word, start] = field.emit(b);
    Term zero = start.like(0);
    if (!field.isAligned())
      return {word.apply<arith::ShRUIOp>(start), zero, zero};
    if (atBitZero)
      return {word.apply<arith::ShRUIOp>(start & 7), start >> 3, zero};
    return {word, start >> 3, start & 7};
  }

  Term word, byte, bit;
};

/// The selector for `Target::permuteBytes`, with `byte` added to that at `place`.
Term addToSelector(const Term &selector, unsigned place, const Term &byte) {
  std::array<int64_t, 4> one{};
  one[place] = 1;
  return selector + byte * double(selector.b().target().byteSelector(one));
}

Term permuteBytes(const Term &low, const Term &high, const Term &selector) {
  Emitter &b = low.b();
  return {b, b.target().permuteBytes(b, low, high, selector)};
}

/// The float 2^23 + (field - least). Flipping the sign bit does the subtraction.
Term fieldPlusMagic(Emitter &b, const BitField &field) {
  constexpr int64_t magicBits = 0x4B000000, eachByte = 0x01010101;
  InByte place = InByte::of(b, field, /*atBitZero=*/true);
  Term bytes = (place.word & place.word.likeBits(eachByte * llvm::maxUIntN(field.width))) ^
               place.word.likeBits(eachByte * -field.least());
  Term selector = b.integer(32, b.target().byteSelector({0, 5, 6, 7}));
  return permuteBytes(bytes, b.integer(32, magicBits), addToSelector(selector, 0, place.byte))
      .as(b.getF32Type());
}

/// Computes expressions of f32 in pairs of a 16-bit type, where every step but the last is exact.
class InPairs {
public:
  InPairs(Emitter &b, Type half)
      : b(b), half(half), mantissaBits(int64_t(cast<FloatType>(half).getFPMantissaWidth()) - 1),
        bias(APFloat::semanticsMaxExponent(cast<FloatType>(half).getFloatSemantics())) {}

  std::optional<Term> rounded(Value wide) {
    Operation *op = wide.getDefiningOp();
    if (auto choice = dyn_cast_if_present<arith::SelectOp>(op)) {
      auto kept = rounded(choice.getTrueValue()), other = factor(choice.getFalseValue());
      return kept && other ? std::optional(select({b, choice.getCondition()}, *kept, *other))
                           : std::nullopt;
    }
    if (!isa_and_present<arith::AddFOp>(op)) {
      auto factors = product(wide);
      return factors ? factors->first * factors->second : weights(wide);
    }
    for (unsigned side : {0, 1})
      if (auto factors = product(op->getOperand(side)))
        if (std::optional<Term> offset = factor(op->getOperand(side ^ 1)))
          return fma(factors->first, factors->second, *offset);
    return std::nullopt;
  }

private:
  std::optional<std::pair<Term, Term>> product(Value wide) {
    auto multiply = wide.getDefiningOp<arith::MulFOp>();
    for (unsigned side = 0; multiply && side < 2; ++side)
      if (std::optional<Term> scale = factor(multiply.getOperand(side ^ 1)))
        if (std::optional<Term> values = weights(multiply.getOperand(side)))
          return std::pair(*values, *scale);
    return std::nullopt;
  }

  /// What was widened from a type that the 16-bit one holds, or such a constant.
  std::optional<Term> factor(Value wide) {
    if (auto widening = wide.getDefiningOp<arith::ExtFOp>();
        widening && canHold(half, getElementTypeOrSelf(widening.getIn())))
      return convertFloat({b, widening.getIn()}, half);
    APFloat number(0.0);
    bool isInexact = true;
    if (matchPattern(wide, m_ConstantFloat(&number)))
      number.convert(cast<FloatType>(half).getFloatSemantics(), APFloat::rmTowardZero, &isInexact);
    return isInexact ? std::nullopt : std::optional(Term(b, wide).to<arith::TruncFOp>(half));
  }

  std::optional<Term> weights(Value wide) {
    if (auto widening = wide.getDefiningOp<arith::ExtFOp>()) {
      Type narrow = getElementTypeOrSelf(widening.getIn());
      auto bits = widening.getIn().getDefiningOp<arith::BitcastOp>();
      if (bits && isa<Float4E2M1FNType>(narrow) && !b.target().conversionOf(narrow, *b.chip))
        if (std::optional<Codes> codes = Codes::ofFields(bits.getIn(), /*isSigned=*/false))
          return floatsOfFourBits(*codes);
      return isSmallFloat(narrow) && !isa<Float8E8M0FNUType>(narrow) ? factor(wide) : std::nullopt;
    }
    std::optional<Codes> codes = Codes::ofFloats(wide);
    int64_t magic = 1 << mantissaBits, exact = 2 * magic;
    if (!codes || codes->fields[0].width > mantissaBits || !codes->values().isWithin(exact) ||
        !codes->zeros.isWithin(exact))
      return std::nullopt;
    // The magic number plus the zero point must be exact too. In bf16, 128 + 255 is not; but with
    // the sign and the field's bits flipped, a field of 4 bits gives `field - 143`, and 255 - 143
    // is.
    const BitField &field = codes->fields[0];
    if ((codes->zeros + Range{-field.least(), magic - field.least()}).isWithin(exact))
      return integers(*codes, /*isNegative=*/false);
    if ((codes->zeros - Range{field.greatest(), magic + field.greatest()}).isWithin(exact))
      return integers(*codes, /*isNegative=*/true);
    return std::nullopt;
  }

  /// A word with the byte of one field in its low half and that of the next in its high half, and
  /// the bit at which each starts in its half.
  std::pair<Term, std::array<Term, 2>> pairUp(ArrayRef<BitField> fields, bool atBitZero) {
    InByte low = InByte::of(b, fields[0], atBitZero), high = InByte::of(b, fields[1], atBitZero);
    Term selector = b.integer(32, b.target().byteSelector({0, 0, 4, 4}));
    selector = addToSelector(addToSelector(selector, 0, low.byte), 2, high.byte);
    return {permuteBytes(low.word, high.word, selector), {low.bit, high.bit}};
  }

  Term integers(const Codes &codes, bool isNegative) {
    auto ones = double(llvm::maxUIntN(codes.fields[0].width));
    Term flipped = b.integer(32, -codes.fields[0].least()) ^ (isNegative ? ones : 0);
    SmallVector<Value> numbers, zeros;
    for (ArrayRef<BitField> rest = codes.fields; !rest.empty(); rest = rest.drop_front(2)) {
      // In f16, a field at bit 4 stays there, under a magic number that is 16 times smaller.
      auto [pair, starts] = pairUp(rest, /*atBitZero=*/mantissaBits < 8);
      Term mask = pair.like(0), zero = mask;
      for (auto [side, start] : llvm::enumerate(starts)) {
        Term exponent = zero.like(double(bias + mantissaBits)) - start;
        Term bits = exponent << double(mantissaBits) | flipped << start | (isNegative << 15);
        mask = mask | mask.like(ones) << start << 16 * double(side);
        zero = zero | bits << 16 * double(side);
      }
      numbers.push_back(b.target().maskAndFlip(b, pair, mask, zero));
      zeros.push_back(zero);
    }
    return fromPairs(numbers) - codes.plusZeroPoint(fromPairs(zeros));
  }

  /// The sign, the exponent and the mantissa go to their places, and a power of two makes up for
  /// the different bias.
  Term floatsOfFourBits(const Codes &codes) {
    SmallVector<Value> numbers;
    for (ArrayRef<BitField> rest = codes.fields; !rest.empty(); rest = rest.drop_front(2)) {
      Term pair = pairUp(rest, /*atBitZero=*/true).first;
      Term sizes = (pair & pair.likeBits(0x00070007)) << double(mantissaBits - 1);
      numbers.push_back(b.target().maskAndFlip(b, pair << 12, pair.likeBits(0x80008000), sizes));
    }
    return fromPairs(numbers) * std::ldexp(1.0, int(bias) - 1);
  }

  Term fromPairs(ArrayRef<Value> words) {
    Value all = vector::FromElementsOp::create(
        b, VectorType::get(std::ssize(words), b.getI32Type()), words);
    return {b, vector::BitCastOp::create(b, VectorType::get(2 * std::ssize(words), half), all)};
  }

  Emitter &b;
  Type half;
  int64_t mantissaBits, bias;
};

} // namespace

std::optional<Term> packedIntegersToF32(const Term &integers, bool isSigned) {
  Emitter &b = integers.b();
  std::optional<Codes> codes = Codes::ofIntegers(integers, isSigned);
  if (!codes)
    return std::nullopt;
  Term numbers = b.join(
      llvm::map_to_vector(codes->fields, [&](const BitField &f) { return fieldPlusMagic(b, f); }),
      integers);
  return numbers - codes->plusZeroPoint(numbers.like(0x1p23 - double(codes->fields[0].least())));
}

std::optional<Term> dequantizeInPairs(const Term &wide, Type half) {
  auto type = dyn_cast<VectorType>(Value(wide).getType());
  if (!type || type.getNumElements() % 2 != 0 || !wide.element().isF32() ||
      !wide.b().target().computesInPairs(half))
    return std::nullopt;
  return InPairs(wide.b(), half).rounded(wide);
}

} // namespace chert::arithmetic
