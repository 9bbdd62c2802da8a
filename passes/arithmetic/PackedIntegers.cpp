#include "passes/arithmetic/PackedIntegers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert::arithmetic {
namespace {

/// Where the lanes of a vector come from: lane `i` is the `width` bits at `firstBits[i]` of the
/// concatenated `bytes`.
struct Fields {
  SmallVector<Value, 2> bytes;
  SmallVector<int64_t> firstBits;
  unsigned width = 8;
  bool isSigned = false;

  int64_t least() const { return isSigned ? llvm::minIntN(width) : 0; }
};

bool isByte(Value value) { return getElementTypeOrSelf(value).isInteger(8); }

int64_t lengthOf(Value vector) { return cast<VectorType>(vector.getType()).getNumElements(); }

bool isEverywhere(Value value, uint64_t number) {
  APInt constant;
  return matchPattern(value, m_ConstantInt(&constant)) && constant == number;
}

/// The byte that an integer was widened from, or null.
Value byteUnder(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(op) && isByte(op->getOperand(0))
             ? op->getOperand(0)
             : Value();
}

/// The `x` if `byte` is `x & 15` or `(x << 4) >> 4`. Otherwise null.
Value lowNibbleOf(Value byte) {
  if (auto mask = byte.getDefiningOp<arith::AndIOp>(); mask && isEverywhere(mask.getRhs(), 15))
    return mask.getLhs();
  auto down = byte.getDefiningOp<arith::ShRSIOp>();
  auto up = down ? down.getLhs().getDefiningOp<arith::ShLIOp>() : nullptr;
  return up && isEverywhere(up.getRhs(), 4) && isEverywhere(down.getRhs(), 4) ? up.getLhs()
                                                                              : Value();
}

/// Adds each lane's right shift to its bit position. Fails unless all shifts are 0 or 4.
bool addShifts(Value amounts, MutableArrayRef<int64_t> firstBits) {
  if (auto narrowing = amounts.getDefiningOp<arith::TruncIOp>())
    amounts = narrowing.getIn();
  auto lanes = amounts.getDefiningOp<vector::FromElementsOp>();
  for (auto [lane, first] : llvm::enumerate(firstBits)) {
    Value amount = lanes ? lanes.getElements()[lane] : amounts;
    if (isEverywhere(amount, 4))
      first += 4;
    else if (!isEverywhere(amount, 0))
      return false;
  }
  return true;
}

std::optional<Fields> fieldsOf(Value byte, bool isSigned) {
  auto type = dyn_cast<VectorType>(byte.getType());
  if (!type)
    return std::nullopt;
  Fields fields{{byte}, SmallVector<int64_t>(type.getNumElements(), 0), 8, isSigned};
  // A nibble that is sign-extended to 8 bits and then zero-extended is neither signed nor unsigned,
  // so it is treated as a whole byte.
  bool hasSign = byte.getDefiningOp<arith::ShRSIOp>();
  if (Value shifted = lowNibbleOf(byte); shifted && (isSigned || !hasSign)) {
    auto shift = shifted.getDefiningOp<arith::ShRUIOp>();
    if (!shift || !addShifts(shift.getRhs(), fields.firstBits))
      return std::nullopt;
    fields = {{shift.getLhs()}, fields.firstBits, 4, hasSign};
  }
  auto shuffle = fields.bytes[0].getDefiningOp<vector::ShuffleOp>();
  for (auto [lane, first] : llvm::enumerate(fields.firstBits))
    first += 8 * (shuffle ? shuffle.getMask()[lane] : int64_t(lane));
  if (shuffle)
    fields.bytes = shuffle.getOperands();
  if (llvm::any_of(fields.bytes, [](Value bytes) { return lengthOf(bytes) % 4 != 0; }))
    return std::nullopt;
  return fields;
}

/// The bits of the magic number, the float 2^23.
constexpr int64_t magicBits = 0x4B000000;

/// The float 2^23 + b, where b is that byte of the word.
Term bytePlusMagic(const Term &word, int64_t byte) {
  Emitter &b = word.b();
  Term magic = b.integer(32, magicBits);
  Term selector = b.integer(32, b.target().byteSelector({byte, 5, 6, 7}));
  return Term(b, b.target().permuteBytes(b, word, magic, selector)).as(b.getF32Type());
}

/// For each field, the float 2^23 + (field - least), which is never below 2^23. Flipping the sign
/// bit does the subtraction.
SmallVector<Term> fieldsPlusMagic(Emitter &b, const Fields &fields) {
  constexpr uint64_t eachByte = 0x01010101;
  // Each word's low nibbles or whole bytes, and its high nibbles.
  std::array<std::vector<Term>, 2> halves;
  for (Value bytes : fields.bytes) {
    Type type = VectorType::get(lengthOf(bytes) / 4, b.getI32Type());
    Term words(b, vector::BitCastOp::create(b, type, bytes));
    Term mask = words.likeBits(eachByte * llvm::maxUIntN(fields.width));
    Term signs = words.likeBits(eachByte * -fields.least());
    llvm::append_range(halves[0], ((words & mask) ^ signs).lanes());
    llvm::append_range(halves[1], (((words >> 4) & mask) ^ signs).lanes());
  }
  return llvm::map_to_vector(fields.firstBits, [&](int64_t first) {
    return bytePlusMagic(halves[first / 4 % 2][first / 32], first / 8 % 4);
  });
}

} // namespace

std::optional<Term> packedIntegersToF32(const Term &integers, bool isSigned) {
  Emitter &b = integers.b();
  Value codes = integers, zeroPoint;
  if (auto difference = codes.getDefiningOp<arith::SubIOp>();
      difference && isSigned && byteUnder(difference.getRhs())) {
    codes = difference.getLhs();
    zeroPoint = difference.getRhs();
  }
  if (Value byte = byteUnder(codes); byte && isSigned) {
    isSigned = codes.getDefiningOp<arith::ExtSIOp>();
    codes = byte;
  }
  std::optional<Fields> fields = isByte(codes) ? fieldsOf(codes, isSigned) : std::nullopt;
  if (!fields)
    return std::nullopt;
  Term numbers = b.join(fieldsPlusMagic(b, *fields), integers);
  Term zero = numbers.like(0x1p23 - double(fields->least()));
  return numbers -
         (zeroPoint ? zero + Term(b, zeroPoint).to<arith::SIToFPOp>(zero.element()) : zero);
}

} // namespace chert::arithmetic
