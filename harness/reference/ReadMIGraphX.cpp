// The ops of the migraphx dialect, with the meanings of MIGraphX's own reference.
#include "dialect/migraphx/MIGraphX.h"
#include "harness/reference/Reader.h"
#include "harness/reference/numeric/Convolution.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert::reference {
namespace {

namespace mx = migraphx;

Tensor isZero(Graph &graph, const Tensor &x) {
  return graph.apply(Op::Equal, {x, graph.number(0, x.type())});
}

Tensor isNegative(Graph &graph, const Tensor &x) {
  return graph.apply(Op::Less, {x, graph.number(0, x.type())});
}

/// `part` is the quotient or the remainder.
Tensor divide(Graph &graph, const Tensor &a, const Tensor &b, Op part = Op::Div) {
  Tensor quotient = graph.apply(part, {a, b});
  if (a.type().isFloat())
    return quotient;
  return graph.apply(Op::Select, {isZero(graph, b), graph.number(0, a.type()), quotient});
}

Tensor modulo(Graph &graph, const Tensor &a, const Tensor &b) {
  Tensor rest = divide(graph, a, b, Op::Rem);
  Tensor differ = graph.apply(Op::Xor, {isNegative(graph, rest), isNegative(graph, b)});
  Tensor moved = graph.apply(Op::Select, {differ, graph.apply(Op::Add, {rest, b}), rest});
  return graph.apply(Op::Select, {isZero(graph, rest), rest, moved});
}

Tensor exponentialUnit(Reader &reader, const Tensor &x, double alpha) {
  Graph &graph = reader.graph;
  Tensor wide = graph.convert(x, workingType(x.type()));
  Tensor curve =
      graph.apply(Op::Mul, {reader.function("expm1", wide), graph.number(alpha, wide.type())});
  Tensor isPositive = graph.apply(Op::Less, {graph.number(0, x.type()), x});
  return graph.apply(Op::Select, {isPositive, x, graph.convert(curve, x.type())});
}

Tensor power(Reader &reader, const Tensor &base, const Tensor &exponent) {
  Graph &graph = reader.graph;
  ElementType type = base.type(), real = ElementType::named("f32");
  Tensor own = graph.apply(Op::Pow, {base, exponent});
  if (type.isFloat())
    return own;
  // A whole power saturates, and its approximation must not be truncated to the number below.
  Tensor raised = graph.apply(Op::Pow, {graph.convert(base, real), graph.convert(exponent, real)});
  Tensor whole = graph.convert(reader.function("roundeven", raised), type, Op::Saturate);
  return graph.apply(Op::Select,
                     {graph.apply(Op::Less, {exponent, graph.number(0, type)}), own, whole});
}

Tensor sigmoid(Reader &reader, const Tensor &x) {
  Graph &graph = reader.graph;
  Tensor one = graph.number(1, workingType(x.type()));
  Tensor decay = reader.function("exp", graph.apply(Op::Neg, graph.convert(x, one.type())));
  return graph.convert(graph.apply(Op::Div, {one, graph.apply(Op::Add, {decay, one})}), x.type());
}

Tensor quantize(Reader &reader, ArrayRef<Tensor> x, ElementType type) {
  Graph &graph = reader.graph;
  reader.reference.hints.scales.push_back(x[1].node);
  Tensor scaled = graph.apply(Op::Div, {x[0], x[1]});
  if (!type.isFloat())
    scaled = reader.function("roundeven", scaled);
  if (x.size() == 3) {
    ElementType sum = type.isFloat() ? scaled.type() : workingType(scaled.type());
    scaled = graph.apply(Op::Add, {scaled, graph.convert(x[2], sum)});
  }
  return graph.convert(scaled, type, Op::Saturate);
}

Tensor dequantize(Reader &reader, ArrayRef<Tensor> x, ElementType type) {
  Graph &graph = reader.graph;
  reader.reference.hints.scales.push_back(x[1].node);
  Tensor value = graph.convert(x[0], type);
  if (x.size() == 3)
    value = graph.apply(Op::Sub, {value, graph.convert(x[2], type)});
  return graph.apply(Op::Mul, {value, x[1]});
}

Reading readPointwise(Reader &reader, Operation *op) {
  static const llvm::StringMap<Op> plain{
      {"add", Op::Add}, {"sub", Op::Sub}, {"mul", Op::Mul}, {"max", Op::Max},
      {"abs", Op::Abs}, {"neg", Op::Neg}, {"min", Op::Min}, {"bitwise_and", Op::And}};
  Graph &graph = reader.graph;
  SmallVector<Tensor> x = reader.all(op->getOperands());
  ElementType type = Reader::typeOf(op->getResult(0));
  StringRef name = op->getName().stripDialect();
  if (auto found = plain.find(name); found != plain.end())
    return graph.apply(found->second, x);
  name = name == "nearbyint" ? "roundeven" : name;
  if (Function::find(name))
    return type.isFloat()
               ? reader.function(name, name == "cosh" ? graph.apply(Op::Abs, x[0]) : x[0])
               : x[0]; // Only those that round take integers.
  auto compare = [&](Op comparison) {
    return graph.convert(graph.apply(comparison, {x[1], x[0]}), type);
  };
  auto logical = [&](Op connective) {
    Tensor first = reader.negation(isZero(graph, x[0]));
    return graph.convert(graph.apply(connective, {first, reader.negation(isZero(graph, x[1]))}),
                         type);
  };
  return llvm::TypeSwitch<Operation *, Reading>(op)
      .Case([&](mx::LessOp) { return graph.convert(graph.apply(Op::Less, x), type); })
      .Case([&](mx::NotOp) { return graph.convert(isZero(graph, x[0]), type); })
      .Case([&](mx::LogicalAndOp) { return logical(Op::And); })
      .Case([&](mx::LogicalOrOp) { return logical(Op::Or); })
      .Case([&](mx::LogicalXorOp) { return logical(Op::Xor); })
      .Case([&](mx::BitCastOp) { return graph.convert(x[0], type, Op::Bitcast); })
      .Case([&](mx::IsNanOp) {
        return x[0].type().isFloat()
                   ? graph.convert(reader.negation(graph.apply(Op::IsNumber, x[0])), type)
                   : graph.broadcast(graph.number(0, type), x[0].shape);
      })
      .Case([&](mx::IsInfOp) {
        Tensor size = graph.apply(Op::Abs, graph.convert(x[0], ElementType::named("f64")));
        return graph.convert(
            graph.apply(Op::LessOrEqual, {graph.number(INFINITY, size.type()), size}), type);
      })
      .Case([&](mx::SignOp) {
        Tensor isPositive = graph.apply(Op::Less, {graph.number(0, type), x[0]});
        return graph.apply(Op::Sub, {graph.convert(isPositive, type),
                                     graph.convert(isNegative(graph, x[0]), type)});
      })
      .Case([&](mx::SqDiffOp) {
        Tensor difference = graph.apply(Op::Sub, x);
        return graph.apply(Op::Mul, {difference, difference});
      })
      .Case([&](mx::PReluOp) {
        return graph.apply(Op::Select, {isNegative(graph, x[0]), graph.apply(Op::Mul, x), x[0]});
      })
      .Case([&](mx::EluOp elu) { return exponentialUnit(reader, x[0], elu.getFactor()); })
      .Case([&](mx::TanOp) { return reader.tangent(x[0]); })
      .Case([&](mx::FmodOp) { return divide(graph, x[0], x[1], Op::Rem); })
      .Case([&](mx::ModOp) { return modulo(graph, x[0], x[1]); })
      .Case([&](mx::DivOp) { return divide(graph, x[0], x[1]); })
      .Case([&](mx::RecipOp) { return divide(graph, graph.number(1, type), x[0]); })
      .Case([&](mx::PowOp) { return power(reader, x[0], x[1]); })
      .Case([&](mx::ReluOp) { return graph.apply(Op::Max, {x[0], graph.number(0, type)}); })
      .Case([&](mx::SigmoidOp) { return sigmoid(reader, x[0]); })
      .Case([&](mx::GreaterOp) { return compare(Op::Less); })
      .Case([&](mx::GreaterOrEqualOp) { return compare(Op::LessOrEqual); })
      .Case([&](mx::EqualOp) { return compare(Op::Equal); })
      .Case([&](mx::WhereOp) { return graph.apply(Op::Select, {isZero(graph, x[0]), x[2], x[1]}); })
      .Case([&](mx::ClipOp) {
        return graph.apply(Op::Min, {graph.apply(Op::Max, {x[0], x[1]}), x[2]});
      })
      .Case([&](mx::ConvertOp) { return graph.convert(x[0], type, Op::Saturate); })
      .Case([&](mx::QuantizeLinearOp) { return quantize(reader, x, type); })
      .Case([&](mx::DequantizeLinearOp) { return dequantize(reader, x, type); })
      .Default(std::nullopt);
}

/// Each half goes to the top of its byte, and comes down with the type's own extension.
Tensor unpack(Graph &graph, const Tensor &bytes, int64_t axis) {
  Shape parts = around(bytes.shape, axis);
  Tensor four = graph.number(4, bytes.type());
  Tensor half = graph.convert(graph.indices(2, 1, 3), bytes.type());
  Tensor shift = graph.apply(Op::Sub, {four, graph.apply(Op::Mul, {half, four})});
  Tensor top =
      graph.apply(Op::ShiftLeft, {bytes.reshaped({parts[0] * parts[1], 1, parts[2]}), shift});
  return graph.apply(Op::ShiftRight, {top, four});
}

Tensor slice(Graph &graph, const Tensor &x, mx::SliceOp op) {
  Shape strides = rowMajorStrides(x.shape);
  int64_t offset = 0;
  for (auto [start, stride] : llvm::zip(op.getOffsets(), strides))
    offset += start * stride;
  return graph.strided(x, Reader::shapeOf(op), strides, offset);
}

Tensor dot(Graph &graph, const Tensor &a, const Tensor &b, ElementType type) {
  auto matrices = [](const Tensor &x) {
    ArrayRef<int64_t> shape = x.shape;
    return x.reshaped({elementCount(shape.drop_back(2)), shape.end()[-2], shape.back()});
  };
  Tensor left = matrices(a), right = matrices(b);
  return graph.matmul(left, graph.broadcast(right, {left.shape[0], right.shape[1], right.shape[2]}),
                      type);
}

Tensor convolve(Reader &reader, Operation *op, const mx::Window &window, bool isBackward) {
  auto grouped = [&](Value value, size_t axis) {
    Shape shape(Reader::shapeOf(value));
    shape[axis] /= window.groups;
    shape.insert(shape.begin() + axis, window.groups);
    return shape;
  };
  Value input = op->getOperand(0), filter = op->getOperand(1), result = op->getResult(0);
  Convolution convolution{grouped(isBackward ? result : input, 1),
                          grouped(filter, 0),
                          grouped(isBackward ? input : result, 1),
                          Shape(window.strides),
                          Shape(window.dilations),
                          Shape(window.lowPadding)};
  auto direction = isBackward ? &Convolution::backwardData : &Convolution::forward;
  return (convolution.*direction)(reader.graph, reader[input], reader[filter],
                                  Reader::typeOf(result));
}

Tensor mean(Graph &graph, const Tensor &x, ArrayRef<int64_t> shape) {
  ElementType wide = x.type().isFloat() ? workingType(x.type()) : ElementType::named("i64");
  Tensor sum = graph.reduce(Op::Add, graph.convert(x, wide), shape);
  int64_t count = x.node->size / std::max<int64_t>(sum.node->size, 1);
  return graph.convert(graph.apply(Op::Div, {sum, graph.number(double(count), wide)}), x.type());
}

/// The elements, in whatever shape comes naturally.
Reading readStructured(Reader &reader, Operation *operation) {
  Graph &graph = reader.graph;
  SmallVector<Tensor> x = reader.all(operation->getOperands());
  ElementType type = Reader::typeOf(operation->getResult(0));
  ArrayRef<int64_t> shape = Reader::shapeOf(operation->getResult(0));
  return llvm::TypeSwitch<Operation *, Reading>(operation)
      .Case([&](mx::UnpackOp op) { return unpack(graph, x[0], op.getAxisAttr().getInt()); })
      .Case([&](mx::ReshapeOp) { return x[0]; })
      .Case([&](mx::TransposeOp op) {
        return graph.transpose(x[0], mx::integersOf(op.getPermutation()));
      })
      .Case([&](mx::SliceOp op) { return slice(graph, x[0], op); })
      .Case<mx::BroadcastOp, mx::MultiBroadcastOp>(
          [&](auto op) { return graph.broadcast(x[0].reshaped(op.getAlignedShape()), shape); })
      .Case<mx::DotOp, mx::QuantDotOp>([&](Operation *) {
        return x.size() == 2
                   ? dot(graph, x[0], x[1], type)
                   : dot(graph, reader.scaled(x[0], x[2]), reader.scaled(x[1], x[3]), type);
      })
      .Case<mx::ConvolutionOp, mx::QuantConvolutionOp>(
          [&](auto op) { return convolve(reader, op, op.getWindow(), /*isBackward=*/false); })
      .Case([&](mx::BackwardsDataConvolutionOp op) {
        return convolve(reader, op, op.getWindow(), /*isBackward=*/true);
      })
      .Case([&](mx::ReduceSumOp) { return graph.reduce(Op::Add, x[0], shape); })
      .Case([&](mx::ReduceMaxOp) { return graph.reduce(Op::Max, x[0], shape); })
      .Case([&](mx::ReduceMeanOp) { return mean(graph, x[0], shape); })
      .Case([&](mx::SoftmaxOp op) { return reader.softmax(x[0], op.getAxisAttr().getInt()); })
      .Default(std::nullopt);
}

} // namespace

Reading readMIGraphXOp(Reader &reader, Operation *op) {
  if (auto literal = dyn_cast<mx::LiteralOp>(op))
    return reader.constant(literal.getValue(), literal);
  if (op->hasTrait<mx::Pointwise>())
    return readPointwise(reader, op);
  Reading result = readStructured(reader, op);
  return result ? Reading(result->reshaped(Reader::shapeOf(op->getResult(0)))) : std::nullopt;
}

} // namespace chert::reference
