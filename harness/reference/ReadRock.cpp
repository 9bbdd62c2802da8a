// The ops of the rock dialect, as RockOps.td defines them.
#include "dialect/rock/Rock.h"
#include "harness/reference/Reader.h"
#include "harness/reference/numeric/Convolution.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert::reference {
namespace {

/// `axis` is the operand's K axis.
Tensor withBlockScales(Reader &reader, Value operand, Value scale, size_t axis) {
  Tensor x = reader[operand];
  if (!scale)
    return x;
  if (!x.type().isFloat())
    x = reader.graph.convert(x, ElementType::named("f32"));
  Shape blocks = reader[scale].shape, stretched = blocks;
  blocks.insert(blocks.begin() + axis + 1, 1);
  stretched.insert(stretched.begin() + axis + 1,
                   x.shape[axis] / std::max<int64_t>(blocks[axis], 1));
  Tensor scales = reader.graph.broadcast(reader[scale].reshaped(blocks), stretched);
  return reader.scaled(x, scales.reshaped(x.shape));
}

Tensor readConv(Reader &reader, rock::ConvOp op) {
  Convolution convolution{Shape(op.getImageShape().values()),
                          Shape(op.getFilterShape().values()),
                          Shape(op.getOutputShape().values()),
                          Shape(op.getStrides()),
                          Shape(op.getDilations()),
                          Shape(op.getPadding())};
  auto direction = op.getDirection() == rock::Direction::Forward ? &Convolution::forward
                   : op.getDirection() == rock::Direction::BackwardData
                       ? &Convolution::backwardData
                       : &Convolution::backwardWeight;
  return (convolution.*direction)(reader.graph, reader[op.getLhs()], reader[op.getRhs()],
                                  Reader::typeOf(op));
}

Tensor masked(Reader &reader, rock::AttentionOp op, Tensor scores) {
  Graph &graph = reader.graph;
  int64_t batch = scores.shape[0];
  Tensor key = graph.indices(scores.shape[2], 2, 3);
  auto perBatch = [&](Value value) {
    return graph.convert(reader[value], key.type()).reshaped({batch, 1, 1});
  };
  auto maskIfLess = [&](const Tensor &a, const Tensor &b) {
    Tensor hidden = graph.apply(Op::Less, {a, b});
    scores = graph.apply(Op::Select, {hidden, graph.number(-infinity, scores.type()), scores});
  };
  if (op.getFirst())
    maskIfLess(key, perBatch(op.getFirst()));
  if (op.getLast())
    maskIfLess(perBatch(op.getLast()), key);
  if (op.getDiagonal()) {
    Tensor row = graph.indices(scores.shape[1], 1, 3);
    Tensor query =
        graph.apply(Op::Div, {row, graph.number(double(op.getRowsPerQuery()), row.type())});
    maskIfLess(graph.apply(Op::Add, {query, perBatch(op.getDiagonal())}), key);
  }
  if (op.getMask())
    scores = graph.apply(Op::Select,
                         {reader[op.getMask()], scores, graph.number(-infinity, scores.type())});
  return scores;
}

Reading readAttention(Reader &reader, rock::AttentionOp op) {
  Graph &graph = reader.graph;
  Block &body = op.getRegion().front();
  SmallVector<Tensor> arguments{graph.matmul(reader[op.getQueries()], reader[op.getKeys()],
                                             Reader::typeOf(body.getArgument(0)))};
  llvm::append_range(arguments, reader.all(op.getExtras()));
  Reading yielded = reader.readBlock(body, arguments);
  if (!yielded)
    return std::nullopt;
  Shape shape = arguments[0].shape;
  Tensor scores = graph.broadcast(*yielded, shape), values = reader[op.getValues()];
  ElementType type = Reader::typeOf(op.getResult());
  if (op.getNoSoftmax())
    return graph.matmul(graph.convert(scores, values.type()), values, type);

  Tensor rows = masked(reader, op, scores).reshaped({shape[0] * shape[1], shape[2], 1});
  Softmax softmax{shape[2], workingType(scores.type()), values.type()};
  // Its two terms may be any that have the right sum.
  if (Value lse = op.getLse(); op.hasLseTerms())
    reader.define(
        lse, graph.add(Uninitialised{describe(op)}, Reader::typeOf(lse), Reader::shapeOf(lse)));
  else if (lse)
    reader.define(lse, graph.convert(graph.logSumExp(softmax, rows), Reader::typeOf(lse))
                           .reshaped(Reader::shapeOf(lse)));
  SmallVector<Tensor, 1> lastKeys;
  if (op.getLast())
    lastKeys.push_back(reader[op.getLast()]);
  return graph.matmul(graph.softmax(softmax, rows).reshaped(shape), values, type, lastKeys);
}

SmallVector<Tensor> coordinatesOf(Reader &reader, rock::IndexedOpInterface op) {
  Graph &graph = reader.graph;
  SmallVector<Tensor> coordinates;
  for (unsigned axis = 0; axis < op.getMap().affine.getNumResults(); ++axis)
    coordinates.push_back(
        reader.valuesOf(op.getMap().affine.getResult(axis), Reader::shapeOf(op.getSmall())));
  for (auto [indices, axis, step] : llvm::zip(op.getIndices(), op.getAxes(), op.getSteps())) {
    ElementType type = coordinates[axis].type();
    Tensor moved = graph.apply(
        Op::Mul, {graph.convert(reader[indices], type), graph.number(double(step), type)});
    coordinates[axis] = graph.apply(Op::Add, {moved, coordinates[axis]});
  }
  return coordinates;
}

template <typename Reduce>
Tensor readReduce(Reader &reader, Reduce op, ArrayRef<int64_t> shape) {
  static constexpr Meaning byCombiner[] = {{Op::Add},
                                           {Op::Mul},
                                           {Op::Max, Sign::Signed},
                                           {Op::Min, Sign::Signed},
                                           {Op::Max, Sign::Unsigned},
                                           {Op::Min, Sign::Unsigned}};
  Meaning meaning = byCombiner[llvm::to_underlying(op.getCombiner())];
  Tensor source = reader.withSign(reader[op.getSource()], meaning.sign);
  return reader.graph.convert(reader.graph.reduce(meaning.op, source, shape), Reader::typeOf(op));
}

} // namespace

Reading readRockOp(Reader &reader, Operation *operation) {
  Graph &graph = reader.graph;
  ElementType type = Reader::typeOf(operation->getResult(0));
  ArrayRef<int64_t> shape = Reader::shapeOf(operation->getResult(0));
  return llvm::TypeSwitch<Operation *, Reading>(operation)
      .Case([&](rock::ViewOp op) {
        return reader.view(reader[op.getSource()], shape, op.getMap().affine);
      })
      .Case([&](rock::GatherOp op) {
        return graph.gather(reader[op.getSource()], coordinatesOf(reader, op));
      })
      .Case([&](rock::ScatterOp op) {
        return graph.scatter(reader[op.getUpdates()], reader[op.getDest()],
                             coordinatesOf(reader, op));
      })
      .Case<rock::MaterializeOp, rock::HoldRowsOp>([&](auto op) { return reader[op.getSource()]; })
      .Case([&](rock::IotaOp) { return graph.add(Iota(), type, shape); })
      .Case([&](rock::MapOp op) {
        return reader.readBlock(op.getRegion().front(), reader.all(op.getInputs()));
      })
      .Case([&](rock::GemmOp op) -> Reading {
        if (op.getUsed())
          return std::nullopt;
        return graph.matmul(withBlockScales(reader, op.getA(), op.getScaleA(), 2),
                            withBlockScales(reader, op.getB(), op.getScaleB(), 1), type);
      })
      .Case([&](rock::SiblingGemmOp op) {
        return graph.matmul(reader[op.getA()], reader[op.getB()], type);
      })
      .Case([&](rock::ConvOp op) { return readConv(reader, op); })
      .Case([&](rock::AttentionOp op) { return readAttention(reader, op); })
      .Case([&](rock::ReduceOp op) { return readReduce(reader, op, shape); })
      .Case([&](rock::AllReduceOp op) {
        Shape rows(shape);
        for (int64_t axis : op.getAxes())
          rows[axis] = 1;
        return graph.broadcast(readReduce(reader, op, rows), shape);
      })
      .Case([&](rock::BroadcastLseOp op) {
        return graph.broadcast(reader[op.getLse()].reshaped({shape[0], shape[1], 1}), shape);
      })
      .Case([&](rock::ExpandStridesOp op) {
        return graph.inserted(reader[op.getInput()], reader[op.getOutput()], Shape(shape.size(), 0),
                              Shape(shape.size(), 1));
      })
      .Case(
          [&](rock::UnwrittenOp op) { return graph.add(Uninitialised{describe(op)}, type, shape); })
      .Default(std::nullopt);
}

} // namespace chert::reference
