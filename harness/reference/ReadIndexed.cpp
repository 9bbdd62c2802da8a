// The ops of `tensor` that read or write at places which may come from data.
#include "harness/reference/Reader.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert::reference {
namespace {

using Coordinates = SmallVector<Tensor>;

Coordinates ofSlice(Reader &reader, OffsetSizeAndStrideOpInterface op) {
  Graph &graph = reader.graph;
  ArrayRef<int64_t> sizes = op.getStaticSizes();
  Coordinates coordinates;
  for (auto [axis, offset, stride] : llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides())) {
    Tensor places = graph.indices(sizes[axis], axis, sizes.size());
    auto read = [&](OpFoldResult x) {
      return isa<Value>(x) ? reader[cast<Value>(x)]
                           : graph.number(double(*getConstantIntValue(x)), places.type());
    };
    coordinates.push_back(
        graph.apply(Op::Add, {read(offset), graph.apply(Op::Mul, {places, read(stride)})}));
  }
  return coordinates;
}

/// They have the leading axes of `indices`, and then one for each of the large tensor's.
Coordinates ofList(Reader &reader, Value indices, ArrayRef<int64_t> axes, Value large) {
  Tensor list = reader[indices];
  Shape shape(ArrayRef(list.shape).drop_back()), strides = rowMajorStrides(list.shape);
  size_t leading = shape.size();
  shape.append(Reader::shapeOf(large).size(), 1);
  strides.resize(shape.size());
  Coordinates coordinates;
  for (auto [axis, length] : llvm::enumerate(Reader::shapeOf(large))) {
    const int64_t *found = llvm::find(axes, axis);
    coordinates.push_back(found == axes.end()
                              ? reader.graph.indices(length, leading + axis, shape.size())
                              : reader.graph.strided(list, shape, strides, found - axes.begin()));
  }
  return coordinates;
}

} // namespace

Reading readIndexedOp(Reader &reader, Operation *operation) {
  Graph &graph = reader.graph;
  ArrayRef<int64_t> shape = Reader::shapeOf(operation->getResult(0));
  if (auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(operation);
      slice && !slice.getSizes().empty())
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, Reading>(operation)
      .Case([&](tensor::ExtractOp op) {
        return graph.gather(reader[op.getTensor()], reader.all(op.getIndices()));
      })
      .Case([&](tensor::InsertOp op) {
        return graph.scatter(reader[op.getScalar()], reader[op.getDest()],
                             reader.all(op.getIndices()));
      })
      .Case([&](tensor::ExtractSliceOp op) {
        return graph.gather(reader[op.getSource()], ofSlice(reader, op)).reshaped(shape);
      })
      .Case([&](tensor::InsertSliceOp op) {
        return graph.scatter(reader[op.getSource()].reshaped(op.getStaticSizes()),
                             reader[op.getDest()], ofSlice(reader, op));
      })
      .Case([&](tensor::GatherOp op) {
        return graph
            .gather(reader[op.getSource()],
                    ofList(reader, op.getIndices(), op.getGatherDims(), op.getSource()))
            .reshaped(shape);
      })
      .Case([&](tensor::ScatterOp op) {
        Shape updates(Reader::shapeOf(op.getIndices()).drop_back());
        for (auto [axis, length] : llvm::enumerate(shape))
          updates.push_back(llvm::is_contained(op.getScatterDims(), axis) ? 1 : length);
        return graph.scatter(reader[op.getSource()].reshaped(updates), reader[op.getDest()],
                             ofList(reader, op.getIndices(), op.getScatterDims(), op.getDest()));
      })
      .Default(std::nullopt);
}

} // namespace chert::reference
