#include "dialect/rock/Rock.h"
#include "passes/import/ConvMaps.h"
#include "passes/import/Functions.h"
#include "passes/import/GraphLowering.h"
#include "passes/import/LinalgBuilder.h"
#include "passes/import/Passes.h"
#include "passes/import/Scalars.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_MIGRAPHXTOLINALGPASS
#include "passes/import/Passes.h.inc"

namespace {

using migraphx::Window;
using rock::dimsOf;

class ToLinalg : public GraphLowering, LinalgBuilder {
public:
  explicit ToLinalg(MLIRContext *context) : GraphLowering(context), LinalgBuilder(b) {}

private:
  bool takesDynamicShapes() const override { return true; }

  /// The shape, with the length that `x` has on that axis for each `?`.
  SmallVector<OpFoldResult> mixed(Shape shape, Value x) {
    SmallVector<OpFoldResult> lengths = mixed(shape);
    for (auto [axis, length] : llvm::enumerate(shape))
      if (length == ShapedType::kDynamic)
        lengths[axis] = tensor::getMixedSize(b, b.getLoc(), x, int64_t(axis));
    return lengths;
  }

  Value lengthOf(Value x, int64_t axis) { return b.createOrFold<tensor::DimOp>(x, axis); }

  /// The product of the lengths of these axes.
  Value countOf(Value x, ArrayRef<int64_t> axes) {
    Value count = arith::ConstantIndexOp::create(b, 1);
    for (int64_t axis : axes)
      count = b.createOrFold<arith::MulIOp>(count, lengthOf(x, axis));
    return count;
  }

  /// A 0 in the dims keeps the length of that axis, and -1 takes what is left.
  Value reshapeDynamic(migraphx::ReshapeOp op, Value x) {
    SmallVector<int64_t> dims = migraphx::integersOf(op.getDims()), others;
    for (int64_t axis = 0; axis < std::ssize(dimsOf(x)); ++axis)
      if (axis >= std::ssize(dims) || dims[axis] != 0)
        others.push_back(axis);
    int64_t given = std::abs(llvm::product_of(
        llvm::make_filter_range(dims, [](int64_t dim) { return dim != 0; }), int64_t(1)));
    SmallVector<Value> lengths;
    for (auto [axis, dim] : llvm::enumerate(dims))
      if (op.getType().isDynamicDim(axis))
        lengths.push_back(dim == 0
                              ? lengthOf(x, int64_t(axis))
                              : arith::DivUIOp::create(b, countOf(x, others),
                                                       arith::ConstantIndexOp::create(b, given)));
    return regroup(x, tensorOf(op), lengths);
  }

  SmallVector<OpFoldResult> mixed(Shape values) {
    return getAsIndexOpFoldResult(b.getContext(), values);
  }

  /// `x`, which was computed in a wider type, as the result of `op`.
  Value finish(Value x, Operation *op) {
    RankedTensorType type = tensorOf(op->getResult(0));
    Type from = getElementTypeOrSelf(x), to = type.getElementType();
    x = reshape(x, type.getShape());
    if (from == to)
      return x;
    return pointwise(x, type, [&](ValueRange e) {
      return from.isInteger() ? convertElement(b, e[0], from, to) : narrow(b, e[0], to);
    });
  }

  Value constant(DenseElementsAttr value) override { return arith::ConstantOp::create(b, value); }

  Value createReshape(Value x, RankedTensorType type) override {
    auto from = cast<RankedTensorType>(x.getType());
    if (!from.hasStaticShape())
      return regroup(x, type);
    auto groups = from.getRank() == type.getRank() ? std::nullopt
                                                   : getReassociationIndicesForReshape(from, type);
    if (!groups)
      return reshape(reshape(x, type.getNumElements()), type.getShape());
    if (type.getRank() < from.getRank())
      return tensor::CollapseShapeOp::create(b, type, x, *groups);
    return tensor::ExpandShapeOp::create(b, type, x, *groups);
  }

  Value createTranspose(Value x, Shape permutation, RankedTensorType type) override {
    std::array maps{b.getMultiDimIdentityMap(type.getRank()),
                    AffineMap::getPermutationMap(permutation, b.getContext())};
    return linalg::TransposeOp::create(b, x, empty(type, x, maps), permutation)->getResult(0);
  }

  Value createSlice(Value x, Shape offsets, RankedTensorType type) override {
    return tensor::ExtractSliceOp::create(b, type, x, mixed(offsets), mixed(type.getShape(), x),
                                          mixed(SmallVector<int64_t>(offsets.size(), 1)));
  }

  Value createBroadcast(Value x, RankedTensorType type) override {
    return pointwise(x, type, [](ValueRange e) { return e[0]; });
  }

  Value readBuffer(Value buffer, migraphx::StridedType type) override {
    if (!type.isStatic()) {
      auto order = llvm::to_vector_of<unsigned>(type.getMemoryOrder());
      auto logical = RankedTensorType::get(type.getShape(), getElementTypeOrSelf(buffer));
      return gather(buffer,
                    {AffineMap::getMultiDimMapWithTargets(type.getRank(), order, b.getContext())},
                    logical, [](ValueRange e) { return e[0]; });
    }
    if (type.getSpan() == type.getNumElements() && llvm::is_sorted(type.getMemoryOrder()) &&
        llvm::product_of(MemoryShape(type).used) == type.getNumElements())
      return reshape(buffer, type.getShape());
    AffineExpr offset = b.getAffineConstantExpr(0);
    for (auto [axis, length, stride] : llvm::enumerate(type.getShape(), type.getStrides()))
      offset = offset + b.getAffineDimExpr(axis) * (length == 1 ? 0 : stride);
    return gather(buffer, {AffineMap::get(type.getRank(), 0, offset)},
                  RankedTensorType::get(type.getShape(), getElementTypeOrSelf(buffer)),
                  [](ValueRange e) { return e[0]; });
  }

  Value expandStrides(Value x, Shape shape) override {
    auto type = RankedTensorType::get(shape, getElementTypeOrSelf(x));
    return rock::ExpandStridesOp::create(b, type, x, rock::UnwrittenOp::create(b, type))
        .getResult();
  }

  Value unpack(migraphx::UnpackOp op, Value bytes) {
    RankedTensorType type = tensorOf(op);
    SmallVector<AffineExpr> at(b.getMultiDimIdentityMap(type.getRank()).getResults());
    at[op.getAxis()] = at[op.getAxis()].floorDiv(2);
    auto map = AffineMap::get(type.getRank(), 0, at, b.getContext());
    return gather(bytes, {map}, type, [&](ValueRange e) -> Value {
      Value index = linalg::IndexOp::create(b, op.getAxis());
      Value half = arith::RemUIOp::create(b, index, arith::ConstantIndexOp::create(b, 2));
      Value bit = arith::MulIOp::create(b, half, arith::ConstantIndexOp::create(b, 4));
      Value low =
          arith::ShRUIOp::create(b, e[0], arith::IndexCastOp::create(b, b.getI8Type(), bit));
      if (op.getType().getElementType().isUnsignedInteger())
        return arith::AndIOp::create(b, low, createNumber(b, b.getI8Type(), 15));
      Value four = createNumber(b, b.getI8Type(), 4);
      return arith::ShRSIOp::create(b, arith::ShLIOp::create(b, low, four), four);
    });
  }

  Value zeroAccumulator(Shape shape, ValueRange factors, ArrayRef<AffineMap> maps = {}) {
    bool isInteger = getElementTypeOrSelf(factors[0]).isInteger();
    return filled(shape, b.getZeroAttr(isInteger ? Type(b.getI32Type()) : b.getF32Type()), factors,
                  maps);
  }

  /// `e` holds two factors, maybe their two scales, and the accumulator.
  Value multiplyAdd(ValueRange e) {
    if (e.back().getType().isInteger()) {
      Value lhs = arith::ExtSIOp::create(b, b.getI32Type(), e[0]);
      Value rhs = arith::ExtSIOp::create(b, b.getI32Type(), e[1]);
      return arith::AddIOp::create(b, e.back(), arith::MulIOp::create(b, lhs, rhs));
    }
    auto x = llvm::map_to_vector(
        e.drop_back(), [&](Value v) { return convertElement(b, v, v.getType(), b.getF32Type()); });
    for (size_t scale = 2; scale < x.size(); ++scale)
      x[scale - 2] = arith::MulFOp::create(b, x[scale - 2], x[scale]);
    return arith::AddFOp::create(b, e.back(), arith::MulFOp::create(b, x[0], x[1]));
  }

  Value finishContraction(Value sums, Operation *op) {
    if (Attribute config = op->getAttr(perfConfigAttrName))
      sums.getDefiningOp()->setAttr(perfConfigAttrName, config);
    return finish(sums, op);
  }

  /// Axes of length `?` cannot be joined into one batch and taken apart again, so each is a loop.
  Value dotWithLoops(Operation *op, ValueRange operands) {
    Shape shape = dimsOf(op->getResult(0));
    unsigned rank = shape.size();
    auto loop = [&](unsigned number) { return b.getAffineDimExpr(number); };
    SmallVector<AffineMap> maps;
    for (auto [number, operand] : llvm::enumerate(operands)) {
      SmallVector<AffineExpr> at;
      for (auto [axis, length] : llvm::enumerate(dimsOf(operand).drop_back(2)))
        at.push_back(length == 1 ? b.getAffineConstantExpr(0) : loop(axis));
      at.append({loop(number % 2 ? rank : rank - 2), loop(number % 2 ? rank - 1 : rank)});
      maps.push_back(AffineMap::get(rank + 1, 0, at, b.getContext()));
    }
    maps.push_back(b.getMultiDimIdentityMap(rank + 1).getMajorSubMap(rank));
    return finishContraction(generic(operands, zeroAccumulator(shape, operands, maps), maps,
                                     [&](ValueRange e) { return multiplyAdd(e); }),
                             op);
  }

  Value dot(Operation *op, ValueRange operands) {
    if (!llvm::all_of(operands, [](Value x) { return ShapedType::isStaticShape(dimsOf(x)); }))
      return dotWithLoops(op, operands);
    int64_t batch = llvm::product_of(dimsOf(operands[0]).drop_back(2));
    auto inputs = llvm::map_to_vector(operands, [&](Value x) { return matrices(x, batch); });
    Value init = zeroAccumulator({batch, dimsOf(inputs[0])[1], dimsOf(inputs[1])[2]}, inputs);
    if (inputs.size() == 2)
      return finishContraction(linalg::BatchMatmulOp::create(b, inputs, init).getResult(0), op);
    auto maps = linalg::BatchMatmulOp::getDefaultIndexingMaps(b.getContext());
    return finishContraction(generic(inputs, init, {maps[0], maps[1], maps[0], maps[1], maps[2]},
                                     [&](ValueRange e) { return multiplyAdd(e); }),
                             op);
  }

  static SmallVector<int64_t> grouped(Shape shape, unsigned axis, int64_t groups) {
    SmallVector<int64_t> result(shape);
    result[axis] /= groups;
    result.insert(result.begin() + axis, groups);
    return result;
  }

  Value convolve(Operation *op, Value input, Value filter, ArrayRef<AffineMap> maps) {
    int64_t groups = dimsOf(input)[1];
    filter = reshape(filter, grouped(dimsOf(filter), 0, groups));
    Value init =
        zeroAccumulator(grouped(dimsOf(op->getResult(0)), 1, groups), {input, filter}, maps);
    return finishContraction(
        generic({input, filter}, init, maps, [&](ValueRange e) { return multiplyAdd(e); }), op);
  }

  Value forward(Operation *op, const Window &window, Value image, Value filter) {
    image = reshape(image, grouped(dimsOf(image), 1, window.groups));
    SmallVector<int64_t> low(3, 0), high(3, 0);
    low.append(window.lowPadding);
    high.append(window.highPadding);
    image = padded(image, low, high, b.getZeroAttr(getElementTypeOrSelf(image)));
    SmallVector<int64_t> starts(window.strides.size(), 0);
    return convolve(op, image, filter,
                    convolutionMaps(b.getContext(), window.strides, window.dilations, starts,
                                    /*isGradient=*/false));
  }

  /// The input is spread out among zeros, and the filter runs over it backwards.
  Value backward(Operation *op, const Window &window, Value input, Value filter) {
    input = reshape(input, grouped(dimsOf(input), 1, window.groups));
    SmallVector<int64_t> shape(dimsOf(input)), offsets(3, 0), steps(3, 1), starts, dilations;
    for (auto [d, stride] : llvm::enumerate(window.strides)) {
      int64_t margin = (dimsOf(filter)[d + 2] - 1) * window.dilations[d];
      shape[d + 3] = (shape[d + 3] - 1) * stride + 1 + 2 * margin;
      offsets.push_back(margin);
      steps.push_back(stride);
      starts.push_back(margin + window.lowPadding[d]);
      dilations.push_back(-window.dilations[d]);
    }
    AffineMap same = b.getMultiDimIdentityMap(shape.size());
    Value zeros = filled(shape, b.getZeroAttr(getElementTypeOrSelf(input)), input, {same, same});
    Value spread = tensor::InsertSliceOp::create(b, input, zeros, mixed(offsets),
                                                 mixed(dimsOf(input), input), mixed(steps));
    return convolve(op, spread, filter,
                    convolutionMaps(b.getContext(), SmallVector<int64_t>(starts.size(), 1),
                                    dilations, starts, /*isGradient=*/true));
  }

  /// Reduces `x`, converted to `wide`, to the shape of the result of `op`.
  Value reduce(Operation *op, Value x, Type wide, arith::AtomicRMWKind kind) {
    Shape shape = dimsOf(op->getResult(0));
    SmallVector<AffineExpr> at;
    SmallVector<int64_t> kept;
    for (auto [axis, length] : llvm::enumerate(shape)) {
      if (length != dimsOf(x)[axis])
        continue;
      at.push_back(b.getAffineDimExpr(axis));
      kept.push_back(length);
    }

    SmallVector<AffineMap> maps{b.getMultiDimIdentityMap(shape.size()),
                                AffineMap::get(shape.size(), 0, at, b.getContext())};
    Value init =
        filled(kept, arith::getIdentityValueAttr(kind, signless(wide), b, b.getLoc()), x, maps);
    Value result = generic(x, init, maps, [&](ValueRange e) {
      Value term = convertElement(b, e[0], getElementTypeOrSelf(op->getOperand(0)), wide);
      return arith::getReductionOp(kind, b, b.getLoc(), e[1], term);
    });
    return reshape(result, shape);
  }

  Value reduction(Operation *op, Value x) {
    using Kind = arith::AtomicRMWKind;
    RankedTensorType result = tensorOf(op->getResult(0));
    if (x.getType() == result)
      return x;
    Type type = getElementTypeOrSelf(op->getResult(0));
    bool isFloat = isa<FloatType>(type), isUnsigned = type.isUnsignedInteger();
    Type wide = isFloat && type.getIntOrFloatBitWidth() < 32 ? b.getF32Type() : type;
    if (isa<migraphx::ReduceMaxOp>(op)) {
      Kind integers = isUnsigned ? Kind::maxu : Kind::maxs;
      return finish(reduce(op, x, wide, isFloat ? Kind::maximumf : integers), op);
    }
    Kind add = isFloat ? Kind::addf : Kind::addi;
    if (isa<migraphx::ReduceSumOp>(op))
      return finish(reduce(op, x, wide, add), op);

    if (!isFloat)
      wide = b.getIntegerType(64, !isUnsigned);
    Value count = countOf(x, migraphx::integersOf(cast<migraphx::ReduceMeanOp>(op).getAxes()));
    return pointwise(reduce(op, x, wide, add), result, [&](ValueRange e) {
      std::optional<int64_t> known = getConstantIntValue(count);
      Value divisor = known ? createNumber(b, signless(wide), double(*known))
                            : arith::IndexCastOp::create(b, b.getI64Type(), count);
      if (!known)
        divisor = isFloat ? Value(arith::SIToFPOp::create(b, wide, divisor))
                          : arith::MaxSIOp::create(b, divisor, createNumber(b, b.getI64Type(), 1));
      if (isFloat)
        return narrow(b, arith::DivFOp::create(b, e[0], divisor), type);
      Value mean = isUnsigned ? Value(arith::DivUIOp::create(b, e[0], divisor))
                              : arith::DivSIOp::create(b, e[0], divisor);
      return convertElement(b, mean, wide, type);
    });
  }

  Value compute(Operation *op, ValueRange x) override {
    using namespace migraphx;
    RankedTensorType type = tensorOf(op->getResult(0));
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case([&](UnpackOp unpacker) { return unpack(unpacker, x[0]); })
        .Case([&](migraphx::ReshapeOp view) { return reshapeDynamic(view, x[0]); })
        .Case<DotOp, QuantDotOp>([&](Operation *) { return dot(op, x); })
        .Case<ConvolutionOp, QuantConvolutionOp>(
            [&](auto conv) { return forward(op, conv.getWindow(), x[0], x[1]); })
        .Case([&](BackwardsDataConvolutionOp conv) {
          return backward(op, conv.getWindow(), x[0], x[1]);
        })
        .Case<ReduceSumOp, ReduceMaxOp, ReduceMeanOp>(
            [&](Operation *) { return reduction(op, x[0]); })
        .Case([&](SoftmaxOp softmax) {
          AffineMap same = b.getMultiDimIdentityMap(type.getRank());
          return linalg::SoftmaxOp::create(b, type, x[0], empty(type, x[0], {same, same}),
                                           softmax.getAxis())
              ->getResult(0);
        })
        .Default([&](Operation *) {
          return pointwise(x, type, [&](ValueRange e) { return computePointwise(b, op, e); });
        });
  }
};

struct MIGraphXToLinalg : impl::MIGraphXToLinalgPassBase<MIGraphXToLinalg> {
  void runOnOperation() override {
    if (failed(ToLinalg(&getContext()).run(getOperation())))
      signalPassFailure();
  }
};

} // namespace

void registerLinalgSource(DialectRegistry &registry) {
  registry.insert<affine::AffineDialect, linalg::LinalgDialect, tensor::TensorDialect>();
  registry.addExtension(+[](MLIRContext *context, migraphx::MIGraphXDialect *) {
    context->loadDialect<linalg::LinalgDialect, tensor::TensorDialect>();
  });
}

} // namespace chert
