#include "passes/arithmetic/BitFields.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;

namespace chert::arithmetic {
namespace {

int64_t lengthOf(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getNumElements() : 1;
}

std::optional<uint64_t> constantOf(const Lane &lane) {
  std::optional<APInt> value = lane.range().getConstantValue();
  return value ? std::optional(value->getLimitedValue()) : std::nullopt;
}

/// The number of low bits that are known to be zero.
unsigned trailingZeros(const Lane &lane) {
  if (std::optional<uint64_t> value = constantOf(lane))
    return llvm::countr_zero(*value);
  auto of = [&](unsigned number) { return trailingZeros(lane.operand(number)); };
  Operation *op = lane.depth > 0 ? lane.op() : nullptr;
  if (isa_and_present<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op))
    return of(0);
  if (isa_and_present<arith::AddIOp, arith::SubIOp, arith::RemUIOp>(op))
    return std::min(of(0), of(1));
  if (isa_and_present<arith::ShLIOp>(op))
    return of(0) + unsigned(lane.operand(1).range().umin().getLimitedValue(64));
  return isa_and_present<arith::MulIOp>(op) ? of(0) + of(1) : 0;
}

/// The field that the top ops of an integer cut out of `holder`.
BitField cutOut(const Lane &integer, bool isSigned) {
  Operation *op = integer.op();
  unsigned bits = integer.bits();
  if (isa_and_present<arith::ExtUIOp>(op) || (isSigned && isa_and_present<arith::ExtSIOp>(op)))
    return cutOut(integer.operand(0), isa<arith::ExtSIOp>(op));
  bool isShift =
      isa_and_present<arith::ShRUIOp>(op) || (isSigned && isa_and_present<arith::ShRSIOp>(op));
  std::optional<uint64_t> second =
      isShift || isa_and_present<arith::AndIOp>(op) ? constantOf(integer.operand(1)) : std::nullopt;
  if (second && !isShift && llvm::isMask_64(*second) && unsigned(llvm::popcount(*second)) < bits)
    return BitField{integer.operand(0), 0, {}, unsigned(llvm::popcount(*second)), false};
  if (second && isShift && *second > 0 && *second < bits)
    return BitField{integer.operand(0),
                    int64_t(*second),
                    {},
                    unsigned(bits - *second),
                    isa<arith::ShRSIOp>(op)};
  return BitField{integer, 0, {}, bits, isSigned};
}

/// Moves the field one op back, if that op passes all its bits on.
bool traceBack(BitField &field) {
  Operation *op = field.holder.op();
  if (!isa_and_present<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::ShRUIOp,
                       arith::ShRSIOp, arith::ShLIOp>(op))
    return false;
  BitField earlier = field;
  earlier.holder = field.holder.operand(0);
  if (op->getNumOperands() == 2) {
    Lane shift(op->getOperand(1), field.holder.index);
    std::optional<uint64_t> amount = constantOf(shift);
    if (amount && *amount < 64)
      earlier.firstBit += isa<arith::ShLIOp>(op) ? -int64_t(*amount) : int64_t(*amount);
    else if (isa<arith::ShLIOp>(op))
      return false;
    else
      earlier.shifts.push_back(shift);
  }
  int64_t end = earlier.firstBit + earlier.width;
  for (const Lane &shift : earlier.shifts)
    end += int64_t(llvm::alignDown(shift.range().umax().getLimitedValue(64),
                                   1U << std::min(trailingZeros(shift), 6U)));
  if (earlier.firstBit < 0 || end > std::min(earlier.holder.bits(), 32U))
    return false;
  field = earlier;
  return true;
}

} // namespace

Lane::Lane(Value vector, int64_t lane, int depth) : value(vector), index(lane), depth(depth) {
  // A select's condition may be a scalar.
  index = isa<VectorType>(value.getType()) ? index : 0;
  while (Operation *op = value.getDefiningOp()) {
    if (auto shuffle = dyn_cast<vector::ShuffleOp>(op)) {
      int64_t picked = shuffle.getMask()[index], first = lengthOf(shuffle.getV1());
      value = op->getOperand(picked < first ? 0 : 1);
      index = picked < first ? picked : picked - first;
    } else if (isa<vector::FromElementsOp>(op)) {
      value = op->getOperand(std::exchange(index, 0));
    } else if (isa<vector::BroadcastOp>(op) && lengthOf(op->getOperand(0)) == 1) {
      value = op->getOperand(0);
      index = 0;
    } else if (auto extract = dyn_cast<vector::ExtractOp>(op);
               extract && !extract.hasDynamicPosition() && extract.getNumIndices() == 1 &&
               extract.getSourceVectorType().getRank() == 1) {
      value = extract.getSource();
      index = extract.getStaticPosition()[0];
    } else if (auto taken =
                   depth > 0 && isa<arith::SelectOp>(op) ? constantOf(operand(0)) : std::nullopt) {
      value = op->getOperand(*taken ? 1 : 2);
    } else {
      return;
    }
  }
}

unsigned Lane::bits() const {
  Type element = getElementTypeOrSelf(value);
  return element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
}

ConstantIntRanges Lane::range() const {
  ConstantIntRanges found = ConstantIntRanges::maxRange(bits());
  auto inferring = dyn_cast_if_present<InferIntRangeInterface>(op());
  if (depth <= 0 || !inferring || !isa<arith::ArithDialect>(op()->getDialect()) ||
      !llvm::all_of(op()->getOperands(),
                    [](Value x) { return getElementTypeOrSelf(x).isInteger(); }))
    return found;
  auto ranges = llvm::map_to_vector(llvm::seq(op()->getNumOperands()),
                                    [&](unsigned number) { return operand(number).range(); });
  inferring.inferResultRanges(ranges, [&](Value result, const ConstantIntRanges &inferred) {
    if (result == value)
      found = inferred;
  });
  return found;
}

Term Lane::emit(Emitter &b) const {
  return {b, isa<VectorType>(value.getType()) ? b.createOrFold<vector::ExtractOp>(value, index)
                                              : value};
}

std::optional<BitField> BitField::of(Lane integer, bool isSigned) {
  BitField field = cutOut(integer, isSigned);
  if (field.width > 8 || field.firstBit + field.width > 32)
    return std::nullopt;
  while (traceBack(field)) {
  }
  return field;
}

bool BitField::isAligned() const {
  return 8 % width == 0 && firstBit % width == 0 && llvm::all_of(shifts, [&](const Lane &shift) {
           return trailingZeros(shift) >= llvm::Log2_32(width);
         });
}

std::pair<Term, Term> BitField::emit(Emitter &b) const {
  auto asWord = [&](const Term &x) {
    return x.bits() > 32 ? x.to<arith::TruncIOp>(b.getI32Type())
                         : x.to<arith::ExtUIOp>(b.getI32Type());
  };
  // Narrow lanes that fill whole registers are read where they are.
  int64_t bits = holder.bits(), total = lengthOf(holder.value) * bits;
  int64_t wordBits = bits == 8 || bits == 16 ? std::gcd(total, 32) : bits;
  Lane word = holder;
  if (wordBits != bits)
    word = {vector::BitCastOp::create(
                b, VectorType::get(total / wordBits, b.getIntegerType(wordBits)), holder.value),
            holder.index * bits / wordBits};
  Term start = b.integer(32, firstBit + holder.index * bits % wordBits);
  for (const Lane &shift : shifts)
    start = asWord(shift.emit(b)) + start;
  return {asWord(word.emit(b)), start};
}

} // namespace chert::arithmetic
