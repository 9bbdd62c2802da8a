// Structured linalg ops, by their indexing maps and their bodies, and the tensor ops around them.
#include "dialect/rock/Rock.h"
#include "harness/reference/Reader.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert::reference {
namespace {

/// Inside a body each value is a tensor over the loops, with length 1 in those that it ignores.
class StructuredReader {
public:
  StructuredReader(Reader &reader, linalg::LinalgOp op)
      : reader(reader), graph(reader.graph), op(op), loops(op.getStaticLoopRanges()), kept(loops) {
    for (auto [length, iterator] : llvm::zip(kept, op.getIteratorTypesArray()))
      length = iterator == utils::IteratorType::parallel ? length : 1;
  }

  Reading read() {
    for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
      reader.define(op.getMatchingBlockArgument(operand), overLoops(*operand));
    for (Operation &inner : op.getBlock()->without_terminator()) {
      if (auto index = dyn_cast<linalg::IndexOp>(inner))
        reader.define(index, graph.indices(loops[index.getDim()], index.getDim(), loops.size()));
      else if (!reader.read(&inner))
        return std::nullopt;
    }
    for (OpOperand &init : op.getDpsInitsMutable()) {
      Value yielded = op.getMatchingYieldValue(&init)->get();
      Reading result =
          kept == loops ? reader[yielded] : reduced(yielded, op.getMatchingBlockArgument(&init));
      result =
          result ? result : readArgMax(reader, op, op.getTiedOpResult(&init).getResultNumber());
      result = result ? stored(graph.broadcast(*result, kept), init) : std::nullopt;
      if (!result)
        return std::nullopt;
      reader.define(op.getTiedOpResult(&init), *result);
    }
    return reader[op->getResult(0)];
  }

private:
  Tensor overLoops(OpOperand &operand) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    Shape shape = loops;
    for (auto [loop, length] : llvm::enumerate(shape))
      length = map.isFunctionOfDim(loop) ? length : 1;
    return reader.view(reader[operand.get()], shape, map);
  }

  /// From the loops' order into the result's.
  Reading stored(const Tensor &value, OpOperand &init) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    ArrayRef<int64_t> shape = Reader::shapeOf(init.get());
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true) ||
        elementCount(shape) != elementCount(kept))
      return std::nullopt;
    Shape byLoop = rowMajorStrides(kept), strides;
    for (AffineExpr expr : map.getResults())
      strides.push_back(isa<AffineDimExpr>(expr) ? byLoop[cast<AffineDimExpr>(expr).getPosition()]
                                                 : 0);
    return graph.strided(value, shape, strides);
  }

  Reading reduced(Value yielded, Value accumulator) {
    Operation *combiner = yielded.getDefiningOp();
    std::optional<Meaning> meaning = combiner ? meaningOf(combiner) : std::nullopt;
    if (!meaning || !combiner->hasTrait<OpTrait::IsCommutative>() || !accumulator.hasOneUse() ||
        !llvm::is_contained(combiner->getOperands(), accumulator))
      return std::nullopt;
    Value term = combiner->getOperand(unsigned(combiner->getOperand(0) == accumulator));
    Reading total = meaning->op == Op::Add ? sumOfProducts(term) : std::nullopt;
    if (!total)
      total = graph.reduce(
          meaning->op, graph.broadcast(reader.withSign(reader[term], meaning->sign), loops), kept);
    Tensor initial = reader.withSign(reader[accumulator], meaning->sign);
    if (!isNeutral(initial, meaning->op))
      total = graph.apply(meaning->op, {*total, initial});
    return graph.convert(*total, Reader::typeOf(yielded));
  }

  static bool isNeutral(const Tensor &initial, Op combiner) {
    const auto *splat = initial.node->as<Interval>();
    return splat && splat->isExact() &&
           ((combiner == Op::Add && splat->low == 0) ||
            (combiner == Op::Max && splat->low == -infinity));
  }

  Tensor factor(Value value) {
    while (isa_and_present<arith::ExtFOp, arith::ExtSIOp>(value.getDefiningOp()) &&
           Reader::typeOf(value.getDefiningOp()->getOperand(0))->bits > 1)
      value = value.getDefiningOp()->getOperand(0);
    Tensor x = reader[value];
    return x.shape.size() == loops.size() ? x : x.reshaped(Shape(loops.size(), 1));
  }

  Reading sumOfProducts(Value term) {
    Operation *mul = term.getDefiningOp();
    if (!isa_and_present<arith::MulFOp, arith::MulIOp>(mul))
      return std::nullopt;
    Tensor a = factor(mul->getOperand(0)), b = factor(mul->getOperand(1));
    Shape batch, rows, depth, columns;
    for (size_t loop = 0; loop < loops.size(); ++loop) {
      bool inA = a.shape[loop] > 1, inB = b.shape[loop] > 1;
      (kept[loop] != loops[loop] ? depth
       : inA == inB              ? batch
       : inA                     ? rows
                                 : columns)
          .push_back(int64_t(loop));
    }
    if (rows.empty() && columns.empty())
      return std::nullopt;
    Tensor sums = graph.matmul(asMatrices(a, {batch, rows, depth}, columns),
                               asMatrices(b, {batch, depth, columns}, rows), Reader::typeOf(term));
    Shape strides(loops.size(), 0);
    int64_t stride = 1;
    for (const Shape *group : {&columns, &rows, &batch})
      for (int64_t loop : llvm::reverse(*group))
        strides[loop] = std::exchange(stride, stride * loops[loop]);
    return graph.strided(sums, kept, strides);
  }

  /// One axis for each group of loops.
  Tensor asMatrices(const Tensor &x, ArrayRef<Shape> groups, const Shape &ignored) {
    Shape whole = loops, order, lengths;
    for (int64_t loop : ignored)
      whole[loop] = 1;
    for (const Shape &group : groups) {
      llvm::append_range(order, group);
      lengths.push_back(
          elementCount(llvm::map_to_vector(group, [&](int64_t loop) { return loops[loop]; })));
    }
    return graph.transpose(graph.broadcast(x, whole), order).reshaped(lengths);
  }

  Reader &reader;
  Graph &graph;
  linalg::LinalgOp op;
  /// The loops' lengths, and the same with 1 for the reductions.
  Shape loops, kept;
};

bool isStatic(OffsetSizeAndStrideOpInterface op) {
  return op.getOffsets().empty() && op.getSizes().empty() && op.getStrides().empty();
}

Reading extractSlice(Reader &reader, tensor::ExtractSliceOp op) {
  if (!isStatic(op))
    return readIndexedOp(reader, op);
  SmallVector<AffineExpr> indices;
  for (auto [axis, offset, step] : llvm::enumerate(op.getStaticOffsets(), op.getStaticStrides()))
    indices.push_back(getAffineDimExpr(axis, op.getContext()) * step + offset);
  AffineMap map = AffineMap::get(indices.size(), 0, indices, op.getContext());
  return reader.view(reader[op.getSource()], op.getStaticSizes(), map)
      .reshaped(Reader::shapeOf(op));
}

Reading insertSlice(Reader &reader, tensor::InsertSliceOp op) {
  if (!isStatic(op) || llvm::is_contained(op.getStaticStrides(), 0) ||
      rock::isUpdatedInPlace(op.getDest()))
    return readIndexedOp(reader, op);
  return reader.graph.inserted(reader[op.getSource()].reshaped(op.getStaticSizes()),
                               reader[op.getDest()], op.getStaticOffsets(), op.getStaticStrides());
}

Reading pad(Reader &reader, tensor::PadOp op) {
  ArrayRef<int64_t> shape = Reader::shapeOf(op);
  SmallVector<Tensor> indices;
  for (auto [axis, length] : llvm::enumerate(shape))
    indices.push_back(reader.graph.indices(length, axis, shape.size()));
  Reading border = reader.readBlock(op.getRegion().front(), indices);
  auto low = getConstantIntValues(op.getMixedLowPad());
  if (!border || !low)
    return std::nullopt;
  return reader.graph.inserted(reader[op.getSource()], reader.graph.broadcast(*border, shape), *low,
                               Shape(shape.size(), 1));
}

Tensor concat(Reader &reader, tensor::ConcatOp op) {
  ArrayRef<int64_t> shape = Reader::shapeOf(op);
  Tensor whole = reader.graph.broadcast(reader.graph.number(0, Reader::typeOf(op)), shape);
  Shape offsets(shape.size(), 0);
  for (const Tensor &part : reader.all(op.getInputs())) {
    whole = reader.graph.inserted(part, whole, offsets, Shape(shape.size(), 1));
    offsets[op.getDim()] += part.shape[op.getDim()];
  }
  return whole;
}

/// An index as an expression of the loops, where it is one.
AffineExpr affineIndex(Value index, int depth = 0) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return getAffineConstantExpr(*constant, index.getContext());
  if (auto loop = index.getDefiningOp<linalg::IndexOp>())
    return getAffineDimExpr(loop.getDim(), index.getContext());
  Operation *op = index.getDefiningOp();
  if (depth > 8 || !isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return nullptr;
  AffineExpr a = affineIndex(op->getOperand(0), depth + 1),
             b = affineIndex(op->getOperand(1), depth + 1);
  if (!a || !b)
    return nullptr;
  return isa<arith::AddIOp>(op) ? a + b : isa<arith::SubIOp>(op) ? a - b : a * b;
}

Reading extract(Reader &reader, tensor::ExtractOp op) {
  auto parent = dyn_cast<linalg::LinalgOp>(op->getParentOp());
  Shape loops(parent ? parent.getStaticLoopRanges() : SmallVector<int64_t>());
  auto indices = llvm::map_to_vector(op.getIndices(), [](Value i) { return affineIndex(i); });
  if (llvm::is_contained(indices, AffineExpr()))
    return readIndexedOp(reader, op);
  return reader.view(reader[op.getTensor()], loops,
                     AffineMap::get(loops.size(), 0, indices, op.getContext()));
}

} // namespace

Reading readLinalgOp(Reader &reader, Operation *operation) {
  ElementType type = Reader::typeOf(operation->getResult(0));
  ArrayRef<int64_t> shape = Reader::shapeOf(operation->getResult(0));
  auto first = [&] { return reader[operation->getOperand(0)]; };
  return llvm::TypeSwitch<Operation *, Reading>(operation)
      .Case([&](linalg::LinalgOp op) { return StructuredReader(reader, op).read(); })
      .Case(
          [&](linalg::SoftmaxOp op) { return reader.softmax(first(), int64_t(op.getDimension())); })
      .Case([&](tensor::EmptyOp op) {
        return reader.graph.add(Uninitialised{describe(op)}, type, shape);
      })
      .Case([&](tensor::SplatOp) { return first(); })
      .Case<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp, tensor::CastOp>(
          [&](Operation *) { return first().reshaped(shape); })
      .Case([&](UnrealizedConversionCastOp op) {
        bool changesSign = op.getNumOperands() == 1 && op.getNumResults() == 1 && !type.isFloat() &&
                           first().type()->bits == type->bits &&
                           Reader::shapeOf(op.getOperand(0)) == shape;
        return changesSign ? Reading(reader.graph.convert(first(), type)) : std::nullopt;
      })
      .Case([&](tensor::ExtractSliceOp op) { return extractSlice(reader, op); })
      .Case([&](tensor::InsertSliceOp op) { return insertSlice(reader, op); })
      .Case([&](tensor::PadOp op) { return pad(reader, op); })
      .Case([&](tensor::ConcatOp op) { return concat(reader, op); })
      .Case([&](tensor::ExtractOp op) { return extract(reader, op); })
      .Default([&](Operation *) { return readIndexedOp(reader, operation); });
}

} // namespace chert::reference
