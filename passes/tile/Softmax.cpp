#include "passes/tile/Softmax.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include <numbers>

using namespace mlir;
using arith::CmpFPredicate;

namespace chert {

static Value exp2(Emitter &b, Value x) {
  return math::Exp2Op::create(b, x, arith::FastMathFlags::afn);
}

OnlineSoftmax::OnlineSoftmax(Emitter &b, double scale, bool mayBeHuge)
    : b(b), factor(scale * std::numbers::log2e), subtractsFirst(mayBeHuge) {}

OnlineSoftmax::Step OnlineSoftmax::step(Value scores, Value greatest, Value sum) {
  Step next;
  next.greatest = mapTiles(
      b, {greatest, reduce<arith::MaxNumFOp>(scores, tile::Scope::All)},
      [](Emitter &e, ValueRange x) -> Value { return arith::MaxNumFOp::create(e, x[0], x[1]); });
  Value base =
      mapTiles(b, next.greatest, [&](Emitter &e, ValueRange x) { return baseOf(e, x[0]); });
  next.rescale = mapTiles(b, {greatest, base}, [&](Emitter &e, ValueRange x) {
    if (subtractsFirst)
      return weight(e, x[0], x[1]);
    return exp2(e, arith::SubFOp::create(e, scaled(e, x[0]), x[1]));
  });
  next.weights =
      mapTiles(b, {scores, base}, [&](Emitter &e, ValueRange x) { return weight(e, x[0], x[1]); });
  Value share = reduce<arith::AddFOp>(next.weights, tile::Scope::Registers);
  next.sum = mapTiles(b, {sum, next.rescale, share}, [](Emitter &e, ValueRange x) -> Value {
    return math::FmaOp::create(e, x[0], x[1], x[2]);
  });
  return next;
}

Value OnlineSoftmax::total(Value sum, Type scores) {
  return tile::ReduceOp::create(b, sum.getType(), arith::AddFOp::getOperationName(),
                                tile::Scope::Lanes, sum, TypeAttr::get(scores));
}

Value OnlineSoftmax::logSumExp(Value greatest, Value total) {
  return mapTiles(b, {greatest, total}, [&](Emitter &e, ValueRange x) -> Value {
    Value inBaseTwo = arith::AddFOp::create(e, scaled(e, x[0]), math::Log2Op::create(e, x[1]));
    if (!subtractsFirst)
      return arith::MulFOp::create(e, inBaseTwo, numberLike(e, x[0], std::numbers::ln2));
    return math::FmaOp::create(e, x[0], numberLike(e, x[0], factor * std::numbers::ln2),
                               math::LogOp::create(e, x[1]));
  });
}

template <typename Op>
Value OnlineSoftmax::reduce(Value source, tile::Scope scope) {
  auto type = RankedTensorType::get({tile::tileShape(source)[0], 1}, getElementTypeOrSelf(source));
  return tile::ReduceOp::create(b, type, Op::getOperationName(), scope, source, TypeAttr());
}

Value OnlineSoftmax::scaled(Emitter &e, Value x) const {
  return arith::MulFOp::create(e, x, numberLike(e, x, factor));
}

Value OnlineSoftmax::baseOf(Emitter &e, Value greatest) const {
  Value isEmpty = arith::CmpFOp::create(e, CmpFPredicate::OEQ, greatest,
                                        numberLike(e, greatest, minusInfinity));
  return arith::SelectOp::create(e, isEmpty, numberLike(e, greatest, 0),
                                 subtractsFirst ? greatest : scaled(e, greatest));
}

Value OnlineSoftmax::weight(Emitter &e, Value score, Value base) const {
  if (subtractsFirst)
    return exp2(e, scaled(e, arith::SubFOp::create(e, score, base)));
  return exp2(e, math::FmaOp::create(e, score, numberLike(e, score, factor),
                                     arith::NegFOp::create(e, base)));
}

double takeFinalScale(Region &region) {
  OpOperand *yielded = &region.front().getTerminator()->getOpOperand(0);
  double scale = 1;
  while (Operation *op = yielded->get().getDefiningOp()) {
    FloatAttr factor;
    Type type = op->getResult(0).getType();
    if (isa<arith::ExtFOp, arith::TruncFOp>(op) && op->hasOneUse() &&
        type.getIntOrFloatBitWidth() >= 16) {
      yielded = &op->getOpOperand(0);
      continue;
    }
    if (!isa<arith::MulFOp>(op))
      break;
    unsigned side = matchPattern(op->getOperand(0), m_Constant(&factor)) ? 0 : 1;
    if (!matchPattern(op->getOperand(side), m_Constant(&factor)))
      break;
    double next = scale * factor.getValueAsDouble();
    if (!(next > 1e-20 && next < 1e20))
      break;
    scale = next;
    yielded->set(op->getOperand(1 - side));
    // The product is now unused, and must not count as a use of its factor.
    if (op->use_empty())
      op->erase();
  }
  return scale;
}

} // namespace chert
