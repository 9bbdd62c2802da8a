// A division takes a dozen instructions and a branch, but a softmax or a quantisation divides a
// whole row by one number. With r = 1 / d, rounded correctly, so is Markstein's
//
//   q = x r,   x / d = q + (x - q d) r
//
// as long as nothing underflows. All that depends on d alone is the same for each element, so the
// back end computes it once.
#include "passes/schedule/Builders.h"
#include "passes/schedule/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_SHAREDIVISORSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// The quotients that pay for one reciprocal.
constexpr int64_t leastReuse = 4;

int64_t elementsInLane(Value value) {
  if (!tile::inRegisters(value))
    return 1;
  const Layout &layout = tile::layoutOf(value);
  return layout.fragmentSize() * layout.fragmentCount();
}

/// Whether the quotient is rounded to 16 bits, or is the argument of an approximate function.
bool losesLastBits(Value quotient) {
  return llvm::all_of(quotient.getUsers(), [](Operation *user) {
    if (auto rounding = dyn_cast<arith::TruncFOp>(user))
      return !rounding.getRoundingmode() && rounding.getType().getIntOrFloatBitWidth() == 16;
    return isa<math::ErfOp, math::TanhOp, math::ExpOp>(user);
  });
}

Value byReciprocal(arith::DivFOp division) {
  Emitter b(division.getLoc(), division);
  auto number = [&](double value) { return numberLike(b, division, value); };
  auto times = [&](Value x, Value y) { return b.createOrFold<arith::MulFOp>(x, y); };
  auto fma = [&](Value x, Value y, Value z) -> Value { return math::FmaOp::create(b, x, y, z); };
  auto negated = [&](Value x) { return b.createOrFold<arith::NegFOp>(x); };
  Value size = b.createOrFold<math::AbsFOp>(division.getRhs());
  auto where = [&](arith::CmpFPredicate predicate, double limit, double then, Value otherwise) {
    Value holds = b.createOrFold<arith::CmpFOp>(predicate, size, number(limit));
    return b.createOrFold<arith::SelectOp>(holds, number(then), otherwise);
  };

  // Both are scaled so that the divisor is positive, which keeps the sign of a zero, and has a
  // normal reciprocal.
  Value scale = where(arith::CmpFPredicate::OLT, 0x1p-100, 0x1p64,
                      where(arith::CmpFPredicate::OGT, 0x1p100, 0x1p-64, number(1)));
  Value d = times(size, scale);
  Value x = times(division.getLhs(), b.createOrFold<math::CopySignOp>(scale, division.getRhs()));
  Value r = b.createOrFold<arith::DivFOp>(number(1), d);
  Value q = times(x, r);
  if (losesLastBits(division))
    return q;
  Value corrected = fma(negated(fma(q, d, negated(x))), r, q);
  // An infinity makes NaN of the correction, and needs none.
  Value isNumber = arith::CmpFOp::create(b, arith::CmpFPredicate::ORD, corrected, corrected);
  return arith::SelectOp::create(b, isNumber, corrected, q);
}

void shareDivisors(tile::MapOp map) {
  // How many different values a lane has of each scalar, at least.
  DenseMap<Value, int64_t> distinct;
  for (auto [argument, input] : llvm::zip(map.getRegion().getArguments(), map.getInputs()))
    distinct[argument] = elementsInLane(input);
  SmallVector<arith::DivFOp> divisions;
  for (Operation &op : map.getRegion().front()) {
    int64_t count = 1;
    for (Value operand : op.getOperands())
      count = std::max(count, distinct[operand]);
    for (Value result : op.getResults())
      distinct[result] = count;
    if (auto division = dyn_cast<arith::DivFOp>(op);
        division && division.getType().isF32() &&
        division.getFastmath() == arith::FastMathFlags::none &&
        count >= leastReuse * distinct[division.getRhs()])
      divisions.push_back(division);
  }
  for (arith::DivFOp division : divisions) {
    division.replaceAllUsesWith(byReciprocal(division));
    division.erase();
  }
  if (!divisions.empty())
    eraseDeadOps(map);
}

LogicalResult shareAllDivisors(TileKernel &kernel) {
  llvm::for_each(tile::collect<tile::MapOp>(kernel.op), shareDivisors);
  return success();
}

struct ShareDivisors
    : TileKernelPass<impl::ShareDivisorsPassBase<ShareDivisors>, withLayouts<shareAllDivisors>> {};

} // namespace
} // namespace chert
