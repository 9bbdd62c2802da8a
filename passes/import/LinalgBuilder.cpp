#include "passes/import/LinalgBuilder.h"
#include "passes/import/ConvMaps.h"
#include "passes/import/Scalars.h"

#include "dialect/rock/Rock.h"
#include "dialect/rock/Scalars.h"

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

Value LinalgBuilder::reshapeStatic(Value x, RankedTensorType type) {
  auto from = cast<RankedTensorType>(x.getType());
  if (from == type)
    return x;
  auto groups = from.getRank() == type.getRank() ? std::nullopt
                                                 : getReassociationIndicesForReshape(from, type);
  if (!groups)
    return reshapeStatic(reshapeStatic(x, type.clone(type.getNumElements())), type);
  if (type.getRank() < from.getRank())
    return tensor::CollapseShapeOp::create(builder, type, x, *groups);
  return tensor::ExpandShapeOp::create(builder, type, x, *groups);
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
  // The body may throw, which MLIR's own builders do not clean up after.
  Region region;
  {
    OpBuilder::InsertionGuard guard(builder);
    Block *block = builder.createBlock(&region);
    for (Value operand : llvm::concat<Value>(inputs, ValueRange(init)))
      block->addArgument(getElementTypeOrSelf(operand), operand.getLoc());
    linalg::YieldOp::create(builder, body(block->getArguments()));
  }
  auto op = linalg::GenericOp::create(builder, init.getType(), inputs, init, maps, iterators);
  op.getRegion().takeBody(region);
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

Value LinalgBuilder::zeroAccumulator(ArrayRef<int64_t> shape, ValueRange factors,
                                     ArrayRef<AffineMap> maps) {
  Type type = rock::accumulatorTypeOf(getElementTypeOrSelf(factors[0]));
  return filled(shape, builder.getZeroAttr(type), factors, maps);
}

Value LinalgBuilder::contract(ValueRange factors, ArrayRef<int64_t> shape,
                              ArrayRef<AffineMap> maps) {
  return generic(factors, zeroAccumulator(shape, factors, maps), maps, [&](ValueRange e) {
    Location loc = builder.getLoc();
    auto x = llvm::map_to_vector(e.drop_back(), [&](Value factor) {
      return convertElement(builder, factor, factor.getType(), e.back().getType());
    });
    for (size_t scale = 2; scale < x.size(); ++scale)
      x[scale - 2] = rock::createMultiply(builder, loc, x[scale - 2], x[scale]);
    return rock::createAdd(builder, loc, e.back(), rock::createMultiply(builder, loc, x[0], x[1]));
  });
}

Value LinalgBuilder::convolve(Value image, Value filter, const migraphx::Window &window,
                              ArrayRef<int64_t> shape) {
  SmallVector<int64_t> low(3, 0), high(3, 0), starts(window.strides.size(), 0);
  low.append(window.lowPadding);
  high.append(window.highPadding);
  image = padded(image, low, high, builder.getZeroAttr(getElementTypeOrSelf(image)));
  return contract({image, filter}, shape,
                  convolutionMaps(builder.getContext(), window.strides, window.dilations, starts,
                                  /*isGradient=*/false));
}

/// The input is spread out among zeros, and the filter runs over it backwards.
Value LinalgBuilder::convolveTransposed(Value input, Value filter, const migraphx::Window &window,
                                        ArrayRef<int64_t> shape) {
  SmallVector<int64_t> spreadShape(rock::dimsOf(input)), offsets(3, 0), steps(3, 1), starts,
      dilations;
  for (auto [d, stride] : llvm::enumerate(window.strides)) {
    int64_t margin = (rock::dimsOf(filter)[d + 3] - 1) * window.dilations[d];
    spreadShape[d + 3] = std::max((spreadShape[d + 3] - 1) * stride + 1 + 2 * margin,
                                  shape[d + 3] + margin + window.lowPadding[d]);
    offsets.push_back(margin);
    steps.push_back(stride);
    starts.push_back(margin + window.lowPadding[d]);
    dilations.push_back(-window.dilations[d]);
  }
  MLIRContext *context = builder.getContext();
  AffineMap same = builder.getMultiDimIdentityMap(shape.size());
  Value zeros =
      filled(spreadShape, builder.getZeroAttr(getElementTypeOrSelf(input)), input, {same, same});
  Value spread =
      tensor::InsertSliceOp::create(builder, input, zeros, getAsIndexOpFoldResult(context, offsets),
                                    tensor::getMixedSizes(builder, builder.getLoc(), input),
                                    getAsIndexOpFoldResult(context, steps));
  return contract({spread, filter}, shape,
                  convolutionMaps(context, SmallVector<int64_t>(starts.size(), 1), dilations,
                                  starts,
                                  /*isGradient=*/true));
}

} // namespace chert
