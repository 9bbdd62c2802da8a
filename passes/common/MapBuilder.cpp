#include "passes/common/MapBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {

static Type keptAs(Type type) {
  return type.isF16() || type.isBF16() ? Float32Type::get(type.getContext()) : type;
}

MapBuilder::MapBuilder(Emitter &outer) : body(outer.getLoc(), outer.getContext()), outer(outer) {
  body.setInsertionPointToEnd(&region.emplaceBlock());
}

Value MapBuilder::input(Value value) {
  size_t number = llvm::find(inputs, value) - inputs.begin();
  if (number == inputs.size()) {
    inputs.push_back(value);
    region.addArgument(getElementTypeOrSelf(value), value.getLoc());
  }
  return convert(region.getArgument(number), getElementTypeOrSelf(value));
}

Value MapBuilder::convert(Value scalar, Type type) {
  return rock::convertScalar(body, body.getLoc(), scalar, keptAs(type));
}

Value MapBuilder::zeroUnless(Value condition, Value scalar) {
  // Through the bits, since E8M0 has no zero and small floats have no arithmetic.
  Type type = scalar.getType();
  Type bits =
      type.getIntOrFloatBitWidth() < 16 ? body.getIntegerType(type.getIntOrFloatBitWidth()) : type;
  Value kept =
      arith::SelectOp::create(body, condition, body.createOrFold<arith::BitcastOp>(bits, scalar),
                              arith::ConstantOp::create(body, body.getZeroAttr(bits)));
  return body.createOrFold<arith::BitcastOp>(type, kept);
}

Value MapBuilder::copyOp(Operation &op, IRMapping &mapping) {
  auto narrowing = dyn_cast<arith::TruncFOp>(op);
  if (isa<arith::ExtFOp>(op) || (narrowing && !narrowing.getRoundingmode()))
    return convert(mapping.lookup(op.getOperand(0)), op.getResult(0).getType());

  Operation *copy = body.clone(op, mapping);
  if (!isa<arith::ConstantOp, arith::BitcastOp, arith::TruncFOp, arith::ScalingExtFOp,
           arith::ScalingTruncFOp>(op)) {
    for (Value result : copy->getResults())
      result.setType(keptAs(result.getType()));
    return copy->getResult(0);
  }
  // The results of these ops depend on their exact types, so their operands are narrowed again.
  body.setInsertionPoint(copy);
  for (auto [operand, type] : llvm::zip(copy->getOpOperands(), op.getOperandTypes()))
    operand.set(rock::convertScalar(body, op.getLoc(), operand.get(), type));
  body.setInsertionPointToEnd(&region.front());
  Type type = op.getResult(0).getType();
  if (FloatAttr value; matchPattern(copy, m_Constant(&value)) && keptAs(type) != type)
    return rock::floatConstant(body, op.getLoc(), keptAs(type), value.getValueAsDouble());
  return convert(copy->getResult(0), type);
}

Value MapBuilder::inlineRegion(Region &source, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(source.getArguments(), arguments);
  for (Operation &op : source.front().without_terminator()) {
    Value result = copyOp(op, mapping);
    mapping.map(op.getResult(0), result);
  }
  return mapping.lookup(source.front().getTerminator()->getOperand(0));
}

Value MapBuilder::finish(Value scalar, Pair shape, Type element) {
  scalar = rock::convertScalar(body, body.getLoc(), scalar, element);
  auto type = RankedTensorType::get(shape, element);
  if (auto argument = dyn_cast<BlockArgument>(scalar);
      argument && inputs[argument.getArgNumber()].getType() == type)
    return inputs[argument.getArgNumber()];
  tile::YieldOp::create(body, scalar);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(region.front())))
    if (isOpTriviallyDead(&op))
      op.erase();
  auto map = tile::MapOp::create(outer, type, inputs);
  map.getRegion().takeBody(region);
  return map;
}

Value numberLike(Emitter &b, Value like, double value) {
  return rock::floatConstant(b, b.getLoc(), like.getType(), value);
}

Pair broadcastShape(ValueRange inputs) {
  Pair shape{1, 1};
  for (Value input : inputs)
    if (isa<TensorType>(input.getType()))
      for (unsigned axis : {0, 1})
        shape[axis] = std::max(shape[axis], tile::tileShape(input)[axis]);
  return shape;
}

Value mapTiles(Emitter &b, ValueRange inputs, ScalarFunction compute) {
  MapBuilder map(b);
  Value result =
      compute(map.body, llvm::map_to_vector(inputs, [&](Value v) { return map.input(v); }));
  return map.finish(result, broadcastShape(inputs), result.getType());
}

Value reduceTile(Emitter &b, Value source, unsigned axis, ScalarFunction combine) {
  Pair shape = tile::tileShape(source);
  shape[axis] = 1;
  Type element = getElementTypeOrSelf(source);
  auto reduce = tile::ReduceOp::create(b, RankedTensorType::get(shape, element), source, axis);
  OpBuilder::InsertionGuard guard(b);
  Block *body =
      b.createBlock(&reduce.getRegion(), {}, {element, element}, {b.getLoc(), b.getLoc()});
  tile::YieldOp::create(b, combine(b, body->getArguments()));
  return reduce;
}

Value fillTile(Emitter &b, Pair shape, TypedAttr element) {
  MapBuilder map(b);
  return map.finish(arith::ConstantOp::create(map.body, element), shape, element.getType());
}

Value convertTile(Emitter &b, Value tile, Type element) {
  MapBuilder map(b);
  return map.finish(map.input(tile), tile::tileShape(tile), element);
}

} // namespace chert
