#include "passes/arithmetic/Bfloats.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace chert::arithmetic {
namespace {

/// A signalling NaN may have all of its payload in the lower half. Arithmetic gives none.
Term quieted(const Term &x) {
  Value value = x;
  // LLVM drops this after the instructions that it knows to be arithmetic.
  return {x.b(), LLVM::CallIntrinsicOp::create(x.b(), value.getType(),
                                               x.b().getStringAttr("llvm.canonicalize"), value)
                     .getResult(0)};
}

} // namespace

/// The upper half grows by one if the lower is over 0x8000, or is that and the upper is odd. That
/// overflows only for a NaN, which the saturation and the maximum keep.
std::optional<Term> roundInPairs(const Term &x, Type to) {
  Emitter &b = x.b();
  auto type = dyn_cast<VectorType>(Value(x).getType());
  if (!to.isBF16() || !x.element().isF32() || b.chip->has(Capability::Bf16Conversions) || !type ||
      type.getNumElements() % 2 != 0)
    return std::nullopt;
  std::vector<Term> lanes = quieted(x).asInteger().lanes(), halves;
  auto inHalves = [&](const Term &word) {
    return Term(b, LLVM::BitcastOp::create(b, VectorType::get(2, b.getI16Type()), word));
  };
  for (size_t first = 0; first < lanes.size(); first += 2) {
    auto pick = [&](std::array<int64_t, 4> bytes) {
      Term selector = b.integer(32, b.target().byteSelector(bytes));
      return Term(b, b.target().permuteBytes(b, lanes[first], lanes[first + 1], selector));
    };
    Term lower = pick({0, 1, 4, 5}), both = pick({2, 3, 6, 7}), upper = inHalves(both);
    Term carry = inHalves(lower | (both & 0x10001)).apply<LLVM::USubSat>(upper.like(1));
    carry = carry.apply<arith::ShRUIOp>(upper.like(15));
    llvm::append_range(halves,
                       upper.apply<LLVM::UAddSat>(carry).apply<arith::MaxSIOp>(upper).lanes());
  }
  return b.join(halves, x).as(to);
}

Term roundTiesAway(const Term &x) {
  Term upper = (x.asInteger() + 0x8000) >> 16;
  return upper.to<arith::TruncIOp>(x.b().getI16Type()).as(x.b().getBF16Type());
}

} // namespace chert::arithmetic
