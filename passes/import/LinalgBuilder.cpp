#include "passes/import/LinalgBuilder.h"

#include "dialect/rock/Rock.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace chert {

Value LinalgBuilder::empty(RankedTensorType type) {
  return tensor::EmptyOp::create(builder, type.getShape(), type.getElementType());
}

Value LinalgBuilder::filled(ArrayRef<int64_t> shape, TypedAttr element) {
  Value value = arith::ConstantOp::create(builder, element);
  Value init = empty(RankedTensorType::get(shape, element.getType()));
  return linalg::FillOp::create(builder, value, init).getResult(0);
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
  return generic(inputs, empty(type), maps, body);
}

Value LinalgBuilder::pointwise(ValueRange inputs, RankedTensorType type, Body body) {
  SmallVector<AffineMap> maps;
  for (Value input : inputs) {
    SmallVector<AffineExpr> at;
    for (auto [axis, length] : llvm::enumerate(rock::shapeOf(input)))
      at.push_back(length == type.getDimSize(axis) ? builder.getAffineDimExpr(axis)
                                                   : builder.getAffineConstantExpr(0));
    maps.push_back(AffineMap::get(type.getRank(), 0, at, builder.getContext()));
  }
  return gather(inputs, maps, type, [&](ValueRange x) { return body(x.drop_back()); });
}

} // namespace chert
