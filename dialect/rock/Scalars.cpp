#include "dialect/rock/Scalars.h"

#include "dialect/rock/Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert::rock {

Value convertScalar(OpBuilder &b, Location loc, Value value, Type type) {
  if (auto widened = value.getDefiningOp<arith::ExtFOp>();
      widened && widened.getIn().getType() == type)
    return widened.getIn();
  Type from = value.getType();
  if (from == type)
    return value;
  bool widens = type.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth();
  if (from.isInteger(1))
    return convertScalar(b, loc, arith::ExtUIOp::create(b, loc, b.getI32Type(), value), type);
  if (from.isInteger() && type.isInteger())
    return widens ? Value(arith::ExtSIOp::create(b, loc, type, value))
                  : arith::TruncIOp::create(b, loc, type, value);
  if (from.isInteger())
    return convertScalar(b, loc, arith::SIToFPOp::create(b, loc, accumulatorTypeOf(type), value),
                         type);
  // Small floats go by way of f32, where the chips have their instructions.
  if (accumulatorTypeOf(from) != from && !type.isF32())
    return convertScalar(b, loc, convertScalar(b, loc, value, b.getF32Type()), type);
  return widens ? Value(arith::ExtFOp::create(b, loc, type, value))
                : arith::TruncFOp::create(b, loc, type, value);
}

Value createConvert(OpBuilder &b, Location loc, Value tensor, Type element) {
  if (getElementTypeOrSelf(tensor) == element)
    return tensor;
  return createMap(b, loc, tensor,
                   [&](ValueRange x) { return convertScalar(b, loc, x[0], element); });
}

Value floatConstant(OpBuilder &b, Location loc, Type type, double value) {
  return arith::ConstantOp::create(b, loc, b.getFloatAttr(type, value));
}

Value createAdd(OpBuilder &b, Location loc, Value x, Value y) {
  return x.getType().isInteger() ? Value(arith::AddIOp::create(b, loc, x, y))
                                 : arith::AddFOp::create(b, loc, x, y);
}

Value createMultiply(OpBuilder &b, Location loc, Value x, Value y) {
  return x.getType().isInteger() ? Value(arith::MulIOp::create(b, loc, x, y))
                                 : arith::MulFOp::create(b, loc, x, y);
}

Type accumulatorTypeOf(Type a, Type b) {
  a = accumulatorTypeOf(a);
  b = accumulatorTypeOf(b);
  return a.getIntOrFloatBitWidth() > b.getIntOrFloatBitWidth() ? a : b;
}

Value weighAgainstSink(OpBuilder &b, Location loc, Value x, Value lse, Value sink) {
  auto wide = [&](Value y) { return convertScalar(b, loc, y, b.getF32Type()); };
  Value excess = wide(sink);
  excess = arith::SubFOp::create(b, loc, excess, wide(lse));
  Value ratio = math::ExpOp::create(b, loc, excess);
  Value whole = createAdd(b, loc, ratio, floatConstant(b, loc, ratio.getType(), 1));
  return convertScalar(b, loc, arith::DivFOp::create(b, loc, wide(x), whole), x.getType());
}

std::optional<Saturation> Saturation::match(Value clamped) {
  Value source, again, raised;
  APFloat infinity(0.0), low(0.0), high(0.0);
  using matchers::m_Any;
  auto isInfinite =
      m_Op<arith::CmpFOp>(m_Op<math::AbsFOp>(m_Any(&again)), m_ConstantFloat(&infinity));
  auto clamp = m_Op<arith::MinimumFOp>(
      m_Op<arith::MaximumFOp>(m_Any(&raised), m_ConstantFloat(&low)), m_ConstantFloat(&high));
  if (!matchPattern(clamped, m_Op<arith::SelectOp>(isInfinite, m_Any(&source), clamp)))
    return std::nullopt;
  auto test = clamped.getDefiningOp()->getOperand(0).getDefiningOp<arith::CmpFOp>();
  if (test.getPredicate() != arith::CmpFPredicate::OEQ || !infinity.isPosInfinity() ||
      again != source || raised != source || low != -high)
    return std::nullopt;
  return Saturation{source, high.convertToDouble()};
}

Type accumulatorTypeOf(Type type) {
  type = getElementTypeOrSelf(type);
  if (type.getIntOrFloatBitWidth() >= 32)
    return type;
  Builder b(type.getContext());
  return type.isInteger() ? Type(b.getI32Type()) : b.getF32Type();
}

} // namespace chert::rock
