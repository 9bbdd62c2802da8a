#include "passes/tile/Softmax.h"

#include "passes/tile/Branches.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include <numbers>

using namespace mlir;
using arith::CmpFPredicate;

namespace chert {

namespace {

/// Below this, rounding a scaled maximum leaves a residue of at most 8, and f16 can hold 2^8.
constexpr double hugeMaximum = 0x1p28;

/// The largest power of two in f16.
constexpr double largestWeight = 0x1p15;

Value exp2(Emitter &b, Value x) { return math::Exp2Op::create(b, x, arith::FastMathFlags::afn); }

Value larger(Emitter &b, ValueRange x) { return arith::MaxNumFOp::create(b, x[0], x[1]); }
Value add(Emitter &b, ValueRange x) { return arith::AddFOp::create(b, x[0], x[1]); }
/// x[0] x[1] + x[2]
Value multiplyAdd(Emitter &b, ValueRange x) { return math::FmaOp::create(b, x[0], x[1], x[2]); }

/// How a tie is rounded does not matter, and a NaN also reaches the result through the sum.
Value narrowWeights(Emitter &b, Value weights, Type element) {
  if (!element.isBF16() || !getElementTypeOrSelf(weights).isF32())
    return convertTile(b, weights, element);
  return mapTiles(b, weights, [&](Emitter &e, ValueRange x) -> Value {
    auto narrow = arith::TruncFOp::create(e, element, x[0]);
    narrow.setFastmath(arith::FastMathFlags::afn);
    return narrow;
  });
}

/// Whether it lies within 1 of zero, as a soft cap's does.
bool isBounded(Value score) {
  while (isa_and_present<arith::ExtFOp, arith::TruncFOp>(score.getDefiningOp()))
    score = score.getDefiningOp()->getOperand(0);
  return isa_and_present<math::TanhOp, math::ErfOp>(score.getDefiningOp());
}

} // namespace

OnlineSoftmax::OnlineSoftmax(Emitter &b, double scale)
    : b(b), scale(scale), factor(scale * std::numbers::log2e) {}

/// The maximum starts finite, so that a row of minus infinities gets weights of 0 and not NaN.
OnlineSoftmax::State OnlineSoftmax::start(int64_t rows, Type element) {
  APFloat lowest =
      APFloat::getLargest(cast<FloatType>(element).getFloatSemantics(), /*Negative=*/true);
  return {.maximum = fillTile(b, {rows, 1}, b.getFloatAttr(element, lowest)),
          .sum = fillTile(b, {rows, 1}, b.getZeroAttr(element))};
}

OnlineSoftmax::Step OnlineSoftmax::step(Value scores, const State &state, Value isFirst,
                                        Type weightType) {
  Pair column = tile::tileShape(state.sum);
  Type element = getElementTypeOrSelf(scores);
  Value always = constantLike(b, b.getI1Type(), 1);
  // The first step has no maximum to try.
  ValueRange tried = emitIfElse(
      b, isFirst,
      [&] {
        return SmallVector{fillTile(b, tile::tileShape(scores), b.getZeroAttr(weightType)),
                           fillTile(b, column, b.getZeroAttr(element)), always};
      },
      [&] { return tryOldMaximum(scores, state.maximum, weightType); });
  Value hasFailed = tried[2];
  ValueRange final = emitIfElse(
      b, hasFailed, [&] { return raiseMaximum(scores, state.maximum, weightType); },
      [&] {
        return SmallVector{tried[0], tried[1], state.maximum,
                           fillTile(b, column, b.getFloatAttr(element, 1))};
      });
  Value added = final[1], rescale = final[3];
  return {.next = {final[2], mapTiles(b, {state.sum, rescale, added}, multiplyAdd)},
          .weights = final[0],
          .rescale = rescale,
          .needsRescale = arith::XOrIOp::create(b, hasFailed, isFirst)};
}

SmallVector<Value> OnlineSoftmax::tryOldMaximum(Value scores, Value maximum, Type weightType) {
  // Here f is a constant, which saves the FMA a register operand. A row with a huge maximum needs
  // another f, so its weights are made to overflow.
  Value minusBase = mapTiles(b, maximum, [&](Emitter &e, ValueRange x) -> Value {
    return arith::SelectOp::create(e, isModerate(e, x[0]),
                                   arith::MulFOp::create(e, x[0], numberLike(e, x[0], -factor)),
                                   numberLike(e, x[0], INFINITY));
  });
  Value weights = mapTiles(b, {scores, minusBase}, [&](Emitter &e, ValueRange x) {
    return exp2(e, multiplyAdd(e, {x[0], numberLike(e, x[0], factor), x[1]}));
  });
  return {narrowWeights(b, weights, weightType), reduceTile(b, weights, 1, add),
          tile::MayExceedOp::create(b, weights, APFloat(largestWeight))};
}

SmallVector<Value> OnlineSoftmax::raiseMaximum(Value scores, Value maximum, Type weightType) {
  Value raised = mapTiles(b, {maximum, reduceTile(b, scores, 1, larger)}, larger);
  auto [ownFactor, minusBase] = baseOf(raised);
  // The old base must be rounded again just as it was, so this is no FMA.
  Value rescale = mapTiles(b, {maximum, ownFactor, minusBase}, [](Emitter &e, ValueRange x) {
    return exp2(e, arith::AddFOp::create(e, arith::MulFOp::create(e, x[0], x[1]), x[2]));
  });
  Value weights = mapTiles(b, {scores, ownFactor, minusBase},
                           [](Emitter &e, ValueRange x) { return exp2(e, multiplyAdd(e, x)); });
  return {narrowWeights(b, weights, weightType), reduceTile(b, weights, 1, add), raised, rescale};
}

std::array<Value, 2> OnlineSoftmax::logSumExp(const State &state) {
  Value largest = mapTiles(b, state.maximum, [&](Emitter &e, ValueRange x) -> Value {
    return arith::MulFOp::create(e, x[0], numberLike(e, x[0], scale));
  });
  auto [ownFactor, minusBase] = baseOf(state.maximum);
  Value residue = mapTiles(b, {state.maximum, ownFactor, minusBase}, multiplyAdd);
  Value rest = mapTiles(b, {state.sum, residue}, [](Emitter &e, ValueRange x) -> Value {
    Value inBaseTwo = arith::SubFOp::create(e, math::Log2Op::create(e, x[0]), x[1]);
    return arith::MulFOp::create(e, inBaseTwo, numberLike(e, x[0], std::numbers::ln2));
  });
  return {largest, rest};
}

std::array<Value, 2> OnlineSoftmax::baseOf(Value maximum) {
  Value own = mapTiles(b, maximum, [&](Emitter &e, ValueRange x) { return factorFor(e, x[0]); });
  return {own, mapTiles(b, {maximum, own}, [](Emitter &e, ValueRange x) -> Value {
            return arith::NegFOp::create(e, arith::MulFOp::create(e, x[0], x[1]));
          })};
}

Value OnlineSoftmax::isModerate(Emitter &e, Value maximum) const {
  // The weights of f64 scores are f64 too, and its residues as much smaller as it has more bits.
  double limit = maximum.getType().isF64() ? hugeMaximum * 0x1p31 : hugeMaximum;
  return arith::CmpFOp::create(e, CmpFPredicate::OLT, math::AbsFOp::create(e, maximum),
                               numberLike(e, maximum, limit / factor));
}

/// The power of two is at most 1, so that no finite score overflows.
Value OnlineSoftmax::factorFor(Emitter &e, Value maximum) const {
  double powerOfTwo = std::min(std::exp2(std::ceil(std::log2(factor))), 1.0);
  Value isUsual = isModerate(e, maximum);
  return arith::SelectOp::create(e, isUsual, numberLike(e, maximum, factor),
                                 numberLike(e, maximum, powerOfTwo));
}

double takeFinalScale(Region &region) {
  OpOperand *yielded = &region.front().getTerminator()->getOpOperand(0);
  double scale = 1;
  while (Operation *op = yielded->get().getDefiningOp()) {
    FloatAttr factor;
    Type type = op->getResult(0).getType();
    auto narrowing = dyn_cast<arith::TruncFOp>(op);
    if ((isa<arith::ExtFOp>(op) || (narrowing && !narrowing.getRoundingmode())) &&
        op->hasOneUse() && type.getIntOrFloatBitWidth() >= 16) {
      yielded = &op->getOpOperand(0);
      continue;
    }
    if (!isa<arith::MulFOp>(op))
      break;
    unsigned side = matchPattern(op->getOperand(0), m_Constant(&factor)) ? 0 : 1;
    if (!matchPattern(op->getOperand(side), m_Constant(&factor)))
      break;
    double next = scale * factor.getValueAsDouble();
    if (!(next > 1e-20 && next <= (isBounded(op->getOperand(1 - side)) ? 1e6 : 1)))
      break;
    scale = next;
    yielded->set(op->getOperand(1 - side));
    // The multiplication is now dead, and must not count as a use of its operand.
    if (op->use_empty())
      op->erase();
  }
  return scale;
}

} // namespace chert
