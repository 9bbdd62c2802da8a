#include "passes/import/IndexedOps.h"

#include "dialect/rock/Views.h"
#include "passes/analysis/LinearForm.h"
#include "passes/import/Indexing.h"
#include "passes/import/SizeInference.h"
#include "passes/import/StructuredOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using chert::rock::shapeOf;

namespace chert {
namespace {

std::optional<Indexing> ofSlice(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> offsets,
                                const Sizes &sizes, ArrayRef<int64_t> steps) {
  ElementGraph graph(b.getLoc());
  SmallVector<Value> coordinates;
  for (auto [offset, variable, step] : llvm::zip(offsets, Index::variables(sizes), steps)) {
    Value start = isa<Value>(offset) ? readScalar(b, graph, cast<Value>(offset))
                                     : graph.index(*getConstantIntValue(offset), b.getI64Type());
    if (!start)
      return std::nullopt;
    coordinates.push_back((LinearForm::of(graph, start) + LinearForm{variable * step}).node(graph));
  }
  return Indexing(b, graph, coordinates, sizes);
}

std::optional<Indexing> ofSlice(ImplicitLocOpBuilder &b, OffsetSizeAndStrideOpInterface op) {
  if (llvm::all_of(op.getStaticStrides(), [](int64_t step) { return step > 0; }))
    return ofSlice(b, op.getMixedOffsets(), sizesOf(op.getMixedSizes()), op.getStaticStrides());
  op.emitOpError("needs constant positive strides");
  return std::nullopt;
}

/// The last axis of `indices` has a coordinate for each of `axes`. The small tensor has its other
/// axes, and then the rest of the large one's.
Indexing ofCoordinates(ImplicitLocOpBuilder &b, Value indices, ArrayRef<int64_t> axes,
                       Value large) {
  Sizes shape(shapeOf(indices).drop_back());
  SmallVector<Index> entry = Index::variables(shape);
  entry.push_back(0);
  ElementGraph graph(b.getLoc());
  SmallVector<Value> coordinates;
  for (auto [axis, extent] : llvm::enumerate(shapeOf(large))) {
    entry.back() = llvm::find(axes, axis) - axes.begin();
    if (llvm::is_contained(axes, axis)) {
      coordinates.push_back(graph.trace(indices, entry));
    } else {
      coordinates.push_back(graph.index(Index::variable(shape.size(), extent), b.getI64Type()));
      shape.push_back(extent);
    }
  }
  return {b, graph, coordinates, shape};
}

Value scatter(const std::optional<Indexing> &places, Value updates, Value dest, Operation *op) {
  if (getElementTypeOrSelf(dest).getIntOrFloatBitWidth() == 4) {
    op->emitOpError("cannot update elements of 4 bits at places that are not constant");
    return nullptr;
  }
  return places && updates ? places->scatter(updates, dest) : nullptr;
}

} // namespace

Value lowerIndexed(ImplicitLocOpBuilder &b, tensor::ExtractSliceOp op) {
  std::optional<Indexing> places = ofSlice(b, op);
  return places ? rock::createReshape(b, b.getLoc(), places->gather(op.getSource()), shapeOf(op))
                : nullptr;
}

Value lowerIndexed(ImplicitLocOpBuilder &b, tensor::InsertSliceOp op) {
  return scatter(ofSlice(b, op), op.getSource(), op.getDest(), op);
}

Value lowerIndexed(ImplicitLocOpBuilder &b, tensor::InsertOp op) {
  SmallVector<int64_t> ones(op.getIndices().size(), 1);
  Value element = lowerScalar(b, op.getScalar(), ones);
  return scatter(ofSlice(b, getAsOpFoldResult(op.getIndices()), ones, ones), element, op.getDest(),
                 op);
}

Value lowerIndexed(ImplicitLocOpBuilder &b, tensor::GatherOp op) {
  Value gathered =
      ofCoordinates(b, op.getIndices(), op.getGatherDims(), op.getSource()).gather(op.getSource());
  return rock::createReshape(b, b.getLoc(), gathered, shapeOf(op));
}

Value lowerIndexed(ImplicitLocOpBuilder &b, tensor::ScatterOp op) {
  return scatter(ofCoordinates(b, op.getIndices(), op.getScatterDims(), op.getDest()),
                 op.getSource(), op.getDest(), op);
}

} // namespace chert
