#include "dialect/rock/Rock.h"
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
    return ShapedType::isStaticShape(dimsOf(x)) ? reshapeStatic(x, type) : regroup(x, type);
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
    return finishContraction(contract(operands, shape, maps), op);
  }

  Value dot(Operation *op, ValueRange operands) {
    if (!llvm::all_of(operands, [](Value x) { return ShapedType::isStaticShape(dimsOf(x)); }))
      return dotWithLoops(op, operands);
    int64_t batch = llvm::product_of(dimsOf(operands[0]).drop_back(2));
    auto inputs = llvm::map_to_vector(operands, [&](Value x) { return matrices(x, batch); });
    std::array shape{batch, dimsOf(inputs[0])[1], dimsOf(inputs[1])[2]};
    if (inputs.size() == 2)
      return finishContraction(
          linalg::BatchMatmulOp::create(b, inputs, zeroAccumulator(shape, inputs)).getResult(0),
          op);
    auto maps = linalg::BatchMatmulOp::getDefaultIndexingMaps(b.getContext());
    return finishContraction(contract(inputs, shape, {maps[0], maps[1], maps[0], maps[1], maps[2]}),
                             op);
  }

  static SmallVector<int64_t> grouped(Shape shape, unsigned axis, int64_t groups) {
    SmallVector<int64_t> result(shape);
    result[axis] /= groups;
    result.insert(result.begin() + axis, groups);
    return result;
  }

  Value convolution(Operation *op, const Window &window, ValueRange x) {
    Value input = reshape(x[0], grouped(dimsOf(x[0]), 1, window.groups));
    Value filter = reshape(x[1], grouped(dimsOf(x[1]), 0, window.groups));
    SmallVector<int64_t> shape = grouped(dimsOf(op->getResult(0)), 1, window.groups);
    return finishContraction(isa<migraphx::BackwardsDataConvolutionOp>(op)
                                 ? convolveTransposed(input, filter, window, shape)
                                 : convolve(input, filter, window, shape),
                             op);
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
        .Case<ConvolutionOp, QuantConvolutionOp, BackwardsDataConvolutionOp>(
            [&](auto conv) { return convolution(op, conv.getWindow(), x); })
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
