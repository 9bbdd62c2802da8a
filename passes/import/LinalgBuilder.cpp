#include "passes/import/LinalgBuilder.h"

#include "dialect/rock/Rock.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace chert {

/// The length of an axis that the loop runs along, or else the places of a window on one.
Value LinalgBuilder::extentOf(unsigned loop, ValueRange inputs, ArrayRef<AffineMap> maps) {
  SmallVector<int64_t> last(maps[0].getNumDims(), 0);
  for (auto [input, map] : llvm::zip(inputs, maps))
    for (auto [axis, expr] : llvm::enumerate(map.getResults()))
      if (auto own = dyn_cast<AffineDimExpr>(expr); own && own.getPosition() == loop)
        return builder.createOrFold<tensor::DimOp>(input, axis);
      else if (own)
        last[own.getPosition()] = std::max<int64_t>(rock::dimsOf(input)[axis], 1) - 1;
  auto number = [&](int64_t value) { return arith::ConstantIndexOp::create(builder, value); };
  for (auto [input, map] : llvm::zip(inputs, maps))
    for (auto [axis, expr] : llvm::enumerate(map.getResults()))
      if (expr.isFunctionOfDim(loop)) {
        int64_t reach = map.compose(last)[axis];
        last[loop] = 1;
        int64_t stride = map.compose(last)[axis] - reach;
        Value length = builder.createOrFold<tensor::DimOp>(input, axis);
        Value room = arith::AddIOp::create(builder, length, number(stride - 1 - reach));
        return arith::DivUIOp::create(builder, room, number(stride));
      }
  return number(1);
}

Value LinalgBuilder::empty(RankedTensorType type, ValueRange inputs, ArrayRef<AffineMap> maps) {
  SmallVector<Value> lengths;
  for (unsigned axis = 0; axis < type.getRank(); ++axis)
    if (type.isDynamicDim(axis))
      lengths.push_back(extentOf(maps.back().getDimPosition(axis), inputs, maps));
  return tensor::EmptyOp::create(builder, type, lengths);
}

Value LinalgBuilder::filled(ArrayRef<int64_t> shape, TypedAttr element, ValueRange inputs,
                            ArrayRef<AffineMap> maps) {
  Value value = arith::ConstantOp::create(builder, element);
  Value init = empty(RankedTensorType::get(shape, element.getType()), inputs, maps);
  return linalg::FillOp::create(builder, value, init).getResult(0);
}

Value LinalgBuilder::regroup(Value x, RankedTensorType type, ValueRange lengths) {
  SmallVector<Value> own(lengths);
  for (auto [axis, length] : llvm::enumerate(rock::dimsOf(x)))
    if (lengths.empty() && length == ShapedType::kDynamic)
      own.push_back(tensor::DimOp::create(builder, x, int64_t(axis)));
  auto whole = [](int64_t rank) {
    return SmallVector<ReassociationIndices>{llvm::to_vector<2>(llvm::seq(rank))};
  };
  if (rock::dimsOf(x).size() > 1)
    x = tensor::CollapseShapeOp::create(builder, x, whole(std::ssize(rock::dimsOf(x))));
  if (type.hasStaticShape() || rock::dimsOf(x)[0] != ShapedType::kDynamic)
    x = tensor::CastOp::create(
        builder, type.clone(type.hasStaticShape() ? type.getNumElements() : ShapedType::kDynamic),
        x);
  if (type.getRank() == 1)
    return x;
  if (type.getRank() == 0)
    return tensor::CollapseShapeOp::create(builder, type, x, ArrayRef<ReassociationIndices>());
  own.resize(type.getNumDynamicDims());
  return tensor::ExpandShapeOp::create(builder, type, x, whole(type.getRank()),
                                       getMixedValues(type.getShape(), own, builder));
}

Value LinalgBuilder::padded(Value x, ArrayRef<int64_t> low, ArrayRef<int64_t> high,
                            TypedAttr border) {
  if (llvm::sum_of(low) + llvm::sum_of(high) == 0)
    return x;
  return tensor::PadOp::create(builder, Type(), x, getAsIndexOpFoldResult(x.getContext(), low),
                               getAsIndexOpFoldResult(x.getContext(), high),
                               Value(arith::ConstantOp::create(builder, border)));
}

Value LinalgBuilder::generic(ValueRange inputs, Value init, ArrayRef<AffineMap> maps, Body body) {
  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop = 0; loop < maps.back().getNumDims(); ++loop)
    iterators.push_back(maps.back().isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                                          : utils::IteratorType::reduction);
  auto op = linalg::GenericOp::create(builder, init.getType(), inputs, init, maps, iterators,
                                      [&](OpBuilder &, Location, ValueRange elements) {
                                        linalg::YieldOp::create(builder, body(elements));
                                      });
  return op.getResult(0);
}

Value LinalgBuilder::gather(ValueRange inputs, SmallVector<AffineMap> maps, RankedTensorType type,
                            Body body) {
  maps.push_back(builder.getMultiDimIdentityMap(type.getRank()));
  return generic(inputs, empty(type, inputs, maps), maps, body);
}

Value LinalgBuilder::pointwise(ValueRange inputs, RankedTensorType type, Body body) {
  SmallVector<AffineMap> maps;
  for (Value input : inputs) {
    SmallVector<AffineExpr> at;
    for (auto [axis, length] : llvm::enumerate(rock::dimsOf(input)))
      at.push_back(length != 1 || type.getDimSize(axis) == 1 ? builder.getAffineDimExpr(axis)
                                                             : builder.getAffineConstantExpr(0));
    maps.push_back(AffineMap::get(type.getRank(), 0, at, builder.getContext()));
  }
  return gather(inputs, maps, type, [&](ValueRange x) { return body(x.drop_back()); });
}

} // namespace chert
