#include "harness/reference/Reader.h"

#include "support/Check.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace chert::reference {
namespace {

/// An index for each of many positions, so that an expression is walked once for them all.
using Column = std::vector<int64_t>;

Column evaluate(AffineExpr expr, ArrayRef<Column> dims, size_t count) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return Column(count, constant.getValue());
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Column left = evaluate(binary.getLHS(), dims, count);
  Column right = evaluate(binary.getRHS(), dims, count);
  auto combine = [&](auto op) {
    std::transform(left.begin(), left.end(), right.begin(), left.begin(), op);
    return std::move(left);
  };
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return combine([](uint64_t a, uint64_t b) { return int64_t(a + b); });
  case AffineExprKind::Mul:
    return combine([](uint64_t a, uint64_t b) { return int64_t(a * b); });
  case AffineExprKind::Mod:
    return combine([](int64_t a, int64_t b) { return b > 0 ? llvm::mod(a, b) : -1; });
  case AffineExprKind::FloorDiv:
    return combine([](int64_t a, int64_t b) { return b > 0 ? llvm::divideFloorSigned(a, b) : -1; });
  default:
    return combine([](int64_t a, int64_t b) { return b > 0 ? llvm::divideCeilSigned(a, b) : -1; });
  }
}

void remapThrough(AffineMap map, ArrayRef<int64_t> from, ArrayRef<int64_t> to,
                  MutableArrayRef<int64_t> positions) {
  SmallVector<Column> dims(from.size());
  Column rest(positions.begin(), positions.end());
  for (size_t axis = from.size(); axis-- > 1;) {
    dims[axis].resize(rest.size());
    for (size_t i = 0; from[axis] > 1 && i < rest.size(); ++i) {
      dims[axis][i] = rest[i] % from[axis];
      rest[i] /= from[axis];
    }
  }
  if (!dims.empty())
    dims[0] = std::move(rest);
  for (int64_t &position : positions)
    position = position < 0 ? -1 : 0;
  for (auto [expr, length] : llvm::zip(map.getResults(), to)) {
    Column indices = evaluate(expr, dims, positions.size());
    for (size_t i = 0; i < indices.size(); ++i) {
      bool inside = positions[i] >= 0 && indices[i] >= 0 && indices[i] < length;
      positions[i] = inside ? positions[i] * length + indices[i] : -1;
    }
  }
}

bool isKnownType(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return ElementType::of(getElementTypeOrSelf(type)) && (!shaped || shaped.hasStaticShape());
}

Reading dispatch(Reader &reader, Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  if (dialect == "arith" || dialect == "math")
    return readScalarOp(reader, op);
  if (dialect == "rock")
    return readRockOp(reader, op);
  if (dialect == "migraphx")
    return readMIGraphXOp(reader, op);
  return readLinalgOp(reader, op);
}

} // namespace

std::string describe(Operation *op) {
  std::string text = op->getName().getStringRef().str();
  if (auto where = op->getLoc()->findInstanceOf<FileLineColLoc>())
    text += llvm::formatv(" at {0}:{1}:{2}", where.getFilename().getValue(), where.getLine(),
                          where.getColumn());
  return text;
}

Shape around(ArrayRef<int64_t> shape, int64_t axis) {
  axis += axis < 0 ? std::ssize(shape) : 0;
  return {elementCount(shape.take_front(axis)), shape[axis],
          elementCount(shape.drop_front(axis + 1))};
}

ElementType Reader::typeOf(Value value) { return *ElementType::of(getElementTypeOrSelf(value)); }

ArrayRef<int64_t> Reader::shapeOf(Value value) {
  auto shaped = dyn_cast<ShapedType>(value.getType());
  return shaped ? shaped.getShape() : ArrayRef<int64_t>();
}

SmallVector<Tensor> Reader::all(ValueRange range) const {
  return llvm::map_to_vector(range, [&](Value value) { return (*this)[value]; });
}

bool Reader::read(Operation *op) {
  bool isKnown = op->getNumResults() > 0 && llvm::all_of(op->getResultTypes(), isKnownType) &&
                 llvm::all_of(op->getRegions(), [](Region &region) {
                   return llvm::all_of(region.getArgumentTypes(), isKnownType);
                 });
  Reading result = isKnown ? dispatch(*this, op) : std::nullopt;
  if (!result) {
    unreadable = unreadable ? unreadable : op;
    return false;
  }
  // Inside a region, a scalar stands for a whole tensor of whatever shape its operands have.
  bool isTensor = isa<ShapedType>(op->getResultTypes()[0]);
  define(op->getResult(0),
         isTensor ? graph.broadcast(*result, shapeOf(op->getResult(0))) : *result);
  return true;
}

Reading Reader::readBlock(Block &block, ArrayRef<Tensor> arguments) {
  for (auto [argument, tensor] : llvm::zip(block.getArguments(), arguments))
    define(argument, tensor);
  for (Operation &op : block.without_terminator())
    if (!read(&op))
      return std::nullopt;
  return (*this)[block.getTerminator()->getOperand(0)];
}

Reading Reader::constant(Attribute attribute, Value result) {
  auto elements = dyn_cast<ElementsAttr>(attribute);
  Shape shape(elements && !elements.isSplat() ? shapeOf(result) : ArrayRef<int64_t>());
  std::optional<HostTensor> tensor = tensorOf(attribute, typeOf(result), shape);
  if (!tensor)
    return std::nullopt;
  return shape.empty() ? graph.number(tensor->at(0), tensor->type)
                       : graph.add(*tensor, tensor->type, shape);
}

Tensor Reader::view(const Tensor &source, ArrayRef<int64_t> shape, AffineMap map) {
  // Most maps only pick axes, which is quicker by strides.
  auto picksWholeAxis = [&](auto pair) {
    auto dim = dyn_cast<AffineDimExpr>(std::get<0>(pair));
    return dim ? shape[dim.getPosition()] <= std::get<1>(pair) : std::get<0>(pair) == 0;
  };
  if (llvm::all_of(llvm::zip(map.getResults(), source.shape), picksWholeAxis)) {
    Shape strides(shape.size(), 0);
    for (auto [expr, stride] : llvm::zip(map.getResults(), rowMajorStrides(source.shape)))
      if (auto dim = dyn_cast<AffineDimExpr>(expr))
        strides[dim.getPosition()] += stride;
    return graph.strided(source, shape, strides);
  }
  auto remap = [map, from = Shape(shape), to = source.shape](MutableArrayRef<int64_t> positions) {
    remapThrough(map, from, to, positions);
  };
  return graph.add(View{remap}, source.type(), shape, source);
}

Tensor Reader::valuesOf(AffineExpr expr, ArrayRef<int64_t> shape) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return graph.indices(shape[dim.getPosition()], dim.getPosition(), shape.size());
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return graph.number(double(constant.getValue()), ElementType::named("i64"));
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Tensor a = valuesOf(binary.getLHS(), shape), b = valuesOf(binary.getRHS(), shape);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return graph.apply(Op::Add, {a, b});
  case AffineExprKind::Mul:
    return graph.apply(Op::Mul, {a, b});
  case AffineExprKind::Mod:
    return graph.apply(Op::Sub, {a, graph.apply(Op::Mul, {graph.apply(Op::FloorDiv, {a, b}), b})});
  default:
    return graph.apply(expr.getKind() == AffineExprKind::FloorDiv ? Op::FloorDiv : Op::CeilDiv,
                       {a, b});
  }
}

Tensor Reader::function(StringRef name, const Tensor &x) {
  const Function *found = Function::find(name);
  check(found != nullptr, "the function is in the table");
  return graph.apply(*found, x);
}

Tensor Reader::tangent(const Tensor &x) {
  Tensor angle = graph.convert(x, workingType(x.type()));
  Tensor sine = function("sin", angle), cosine = function("cos", angle);
  return graph.convert(graph.apply(Op::Div, {sine, cosine}), x.type());
}

Tensor Reader::withSign(const Tensor &x, Sign sign) {
  if (sign == Sign::Signed && x.type()->bits == 1)
    return graph.apply(Op::Neg, graph.convert(x, ElementType::named("i8")));
  if (sign == Sign::Unsigned && !x.type().isUnsigned())
    return graph.convert(x, ElementType::named("ui" + std::to_string(x.type()->bits)));
  return x;
}

Tensor Reader::negation(const Tensor &condition) {
  return graph.apply(Op::Xor, {condition, graph.number(1, condition.type())});
}

Tensor Reader::softmax(const Tensor &x, int64_t axis) {
  Shape parts = around(x.shape, axis);
  Tensor probabilities = graph.softmax({parts[1], workingType(x.type())}, x.reshaped(parts));
  return graph.convert(probabilities, x.type()).reshaped(x.shape);
}

Tensor Reader::scaled(const Tensor &x, const Tensor &scales) {
  reference.hints.blockScales.push_back(scales.node);
  // A chip with no scaled product multiplies first, into bf16 if that holds the operand.
  ElementType type = x.type()->bits <= 8 ? ElementType::named("bf16") : workingType(x.type());
  return graph.add(Scalar{Op::Mul, x.type(), type}, type, x.shape, {x, scales});
}

} // namespace chert::reference
