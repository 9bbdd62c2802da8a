// Upstream's faults, as of MLIR 22:
// - Maxima and minima start from, and are padded with, the extreme finite number, which hides an
//   infinity. Reductions compare unsigned integers as signed.
// - `x * 0` folds to 0, also for NaN and infinity, and constant bytes are multiplied in 8 bits.
// - Casts take unsigned integers for signed ones.
// - Nested concatenations are flattened, so each layer of a DenseNet joins all the earlier ones
// anew.
// - Convolutions ignore rocMLIR's `group`.
// - A strided transposed convolution pads its filter with zeros, which turn an infinite input into
//   NaN in results that it has no part in.
#include "passes/import/TosaOverrides.h"

#include "dialect/rock/Rock.h"
#include "dialect/rock/Scalars.h"
#include "dialect/rock/Views.h"
#include "passes/import/Attributes.h"
#include "passes/import/LinalgBuilder.h"
#include "passes/import/Scalars.h"
#include "passes/import/TosaCustom.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert {
namespace {

using arith::AtomicRMWKind;
using rock::dimsOf;
using Shape = ArrayRef<int64_t>;

bool isUnsigned(Type type) { return getElementTypeOrSelf(type).isUnsignedInteger(); }

/// Whether upstream's lowering of the op gives the right bits for unsigned integers.
bool takesUnsigned(Operation *op) {
  using namespace tosa;
  if (isa<MulOp>(op))
    return getElementTypeOrSelf(op->getOperand(0)) == getElementTypeOrSelf(op->getResult(0));
  return isa<ConstOp, IdentityOp, ReshapeOp, TransposeOp, SliceOp, PadOp, TileOp, ReverseOp,
             SelectOp, RescaleOp, CastOp, ClampOp, EqualOp, AddOp, SubOp, ReduceSumOp,
             ReduceProductOp, BitwiseAndOp, BitwiseOrOp, BitwiseXorOp, BitwiseNotOp,
             LogicalLeftShiftOp, LogicalRightShiftOp, ClzOp>(op);
}

/// Each method gives the op's new result, null to leave the op to upstream, or a reported failure.
class Overrides : LinalgBuilder {
public:
  Overrides(ImplicitLocOpBuilder &b, Operation *op)
      : LinalgBuilder(b), b(b), op(op),
        type(cast<RankedTensorType>(signless(op->getResult(0).getType()))) {}

  FailureOr<Value> lower() {
    return llvm::TypeSwitch<Operation *, FailureOr<Value>>(op)
        .Case([&](tosa::ReduceMaxOp max) { return reduce(max, /*isMax=*/true); })
        .Case([&](tosa::ReduceMinOp min) { return reduce(min, /*isMax=*/false); })
        .Case([&](tosa::MaxPool2dOp pool) { return maxPool(pool); })
        .Case([&](tosa::ConcatOp concat) { return join(concat); })
        .Case([&](tosa::ScatterOp) { return scatter(); })
        .Case([&](tosa::MulOp) { return multiply(); })
        .Case([&](tosa::CastOp) { return convert(); })
        .Case<tosa::Conv2DOp, tosa::Conv3DOp>([&](auto conv) { return convolve(conv); })
        .Case([&](tosa::TransposeConv2DOp conv) { return convolveTransposed(conv); })
        .Default([](Operation *) { return Value(); });
  }

  Value castTo(Value x, Type to) {
    return x.getType() == to ? x : UnrealizedConversionCastOp::create(b, to, x).getResult(0);
  }

private:
  Value operand(unsigned number) {
    return castTo(op->getOperand(number), signless(op->getOperand(number).getType()));
  }

  Value join(tosa::ConcatOp concat) {
    auto parts = llvm::map_to_vector(llvm::seq(op->getNumOperands()),
                                     [&](unsigned number) { return operand(number); });
    return tensor::ConcatOp::create(b, type, concat.getAxis(), parts);
  }

  /// Upstream makes loops of it.
  FailureOr<Value> scatter() {
    if (!llvm::all_of(op->getOperands(),
                      [](Value x) { return ShapedType::isStaticShape(dimsOf(x)); }))
      return op->emitOpError("needs static shapes, which tensor.scatter does not");
    Shape shape = dimsOf(op->getOperand(2));
    SmallVector<Index> at = Index::variables(shape);
    Value indices = rock::createView(b, b.getLoc(), operand(1), shape, {at[0], at[1]});
    auto update = rock::ScatterOp::create(b, type, operand(2), operand(0), indices,
                                          mapOf(3, {loop(0), b.getAffineConstantExpr(0), loop(2)}),
                                          Shape{1}, Shape{1});
    return failed(verify(update)) ? FailureOr<Value>() : update.getResult();
  }

  AffineExpr loop(unsigned number) { return b.getAffineDimExpr(number); }
  AffineMap mapOf(unsigned loops, ArrayRef<AffineExpr> at) {
    return AffineMap::get(loops, 0, at, b.getContext());
  }

  /// TOSA lists the padding of the spatial axes, which follow the batch, as low, high, low, high...
  Value padImage(Value image, Shape amounts, TypedAttr border) {
    SmallVector<int64_t> low(dimsOf(image).size(), 0), high = low;
    for (size_t axis = 0; axis < amounts.size() / 2; ++axis) {
      low[axis + 1] = amounts[2 * axis];
      high[axis + 1] = amounts[2 * axis + 1];
    }
    return padded(image, low, high, border);
  }

  /// `x` with one axis as two, of which the outer has length `outer`.
  Value splitAxis(Value x, int64_t axis, int64_t outer) {
    SmallVector<int64_t> shape(dimsOf(x));
    shape[axis] /= outer;
    shape.insert(shape.begin() + axis, outer);
    return reshape(x, shape);
  }

  Value reshape(Value x, Shape shape) {
    if (!ShapedType::isStaticShape(shape))
      return regroup(x, cast<RankedTensorType>(x.getType()).clone(shape));
    Value lengths = tosa::ConstShapeOp::create(
        b, tosa::shapeType::get(b.getContext(), int(shape.size())), b.getIndexTensorAttr(shape));
    return tosa::ReshapeOp::create(b, cast<ShapedType>(x.getType()).clone(shape), x, lengths);
  }

  Value transpose(Value x, ArrayRef<int32_t> order) {
    auto shape = llvm::map_to_vector(order, [&](int32_t axis) { return dimsOf(x)[axis]; });
    return tosa::TransposeOp::create(b, cast<ShapedType>(x.getType()).clone(shape), x, order);
  }

  AtomicRMWKind extremeOf(bool isMax, tosa::NanPropagationMode mode) const {
    using enum AtomicRMWKind;
    if (isUnsigned(op->getResult(0).getType()) || type.getElementType().isInteger(1))
      return isMax ? maxu : minu;
    if (type.getElementType().isInteger())
      return isMax ? maxs : mins;
    if (mode == tosa::NanPropagationMode::IGNORE)
      return isMax ? maxnumf : minnumf;
    return isMax ? maximumf : minimumf;
  }

  /// Combines the elements of the first input.
  Value combine(AtomicRMWKind kind, ValueRange inputs, Shape shape, ArrayRef<AffineMap> maps) {
    Value init = filled(shape, identityOf(b, kind, type.getElementType()), inputs, maps);
    return generic(inputs, init, maps, [&](ValueRange e) {
      return arith::getReductionOp(kind, b, b.getLoc(), e.back(), e.front());
    });
  }

  template <typename Op>
  Value reduce(Op reduction, bool isMax) {
    if (dimsOf(op->getOperand(0))[reduction.getAxis()] == 1 &&
        type.getShape() == dimsOf(op->getOperand(0)))
      return operand(0);
    AffineMap all = b.getMultiDimIdentityMap(type.getRank());
    SmallVector<int64_t> kept(type.getShape());
    kept.erase(kept.begin() + reduction.getAxis());
    return reshape(combine(extremeOf(isMax, reduction.getNanMode()), operand(0), kept,
                           {all, all.dropResult(reduction.getAxis())}),
                   type.getShape());
  }

  /// The loops are batch, row, column and channel, then the window's row and column.
  Value maxPool(tosa::MaxPool2dOp pool) {
    AtomicRMWKind kind = extremeOf(/*isMax=*/true, pool.getNanMode());
    Value image = padImage(operand(0), pool.getPad(), identityOf(b, kind, type.getElementType()));
    Shape stride = pool.getStride();
    AffineMap read =
        mapOf(6, {loop(0), loop(1) * stride[0] + loop(4), loop(2) * stride[1] + loop(5), loop(3)});
    // Only the shape of the second input matters: it gives the last two loops their lengths.
    return combine(
        kind, {image, empty(type.clone(pool.getKernel()))}, type.getShape(),
        {read, mapOf(6, {loop(4), loop(5)}), mapOf(6, {loop(0), loop(1), loop(2), loop(3)})});
  }

  Value multiply() {
    Type from = getElementTypeOrSelf(op->getOperand(0)), to = type.getElementType();
    if (isa<FloatType>(to) && from == to)
      return pointwise({operand(0), operand(1)}, type,
                       [&](ValueRange e) { return arith::MulFOp::create(b, e[0], e[1]); });
    if (from.isSignlessInteger() && to.isInteger() && from != to)
      for (OpOperand &factor : op->getOpOperands().take_front(2))
        factor.set(tosa::CastOp::create(b, type.clone(dimsOf(factor.get())), factor.get()));
    return nullptr;
  }

  Value convert() {
    Type from = getElementTypeOrSelf(op->getOperand(0)),
         to = getElementTypeOrSelf(op->getResult(0));
    unsigned fromBits = from.getIntOrFloatBitWidth(), toBits = to.getIntOrFloatBitWidth();
    auto each = [&](function_ref<Value(Value)> body) {
      return pointwise(operand(0), type, [&](ValueRange e) { return body(e[0]); });
    };
    if (from.isInteger() && to.isInteger() && fromBits == toBits)
      return operand(0);
    if (isUnsigned(from) && to.isInteger() && fromBits < toBits)
      return each([&](Value x) { return arith::ExtUIOp::create(b, type.getElementType(), x); });
    if (isa<FloatType>(from) && isUnsigned(to))
      return each([&](Value x) {
        Value whole = math::RoundEvenOp::create(b, widen(b, x));
        return convertElement(b, whole, whole.getType(), to);
      });
    // Upstream has no way between two float types of one width.
    if (isa<FloatType>(from) && isa<FloatType>(to) && from != to && fromBits == toBits)
      return each([&](Value x) { return arith::TruncFOp::create(b, to, widen(b, x)); });
    return nullptr;
  }

  /// The loops are the result's, [N, out..., G, K], then the taps and the group's channels.
  template <typename Op>
  FailureOr<Value> convolve(Op conv) {
    auto given = dyn_cast_if_present<IntegerAttr>(op->getAttr(groupAttrName));
    int64_t groups = given ? int64_t(given.getValue().getLimitedValue(INT32_MAX)) : 1;
    Shape filterShape = dimsOf(conv.getWeight());
    int64_t channels = dimsOf(conv.getInput()).back();
    if (!ShapedType::isStaticShape(filterShape) || ShapedType::isDynamic(channels))
      return op->emitOpError("needs a static filter and static channels");
    if (groups < 1 || channels != groups * filterShape.back() || filterShape[0] % groups != 0)
      return op->emitOpError("cannot divide ")
             << channels << " channels among " << filterShape[0] << " filters of "
             << filterShape.back() << " channels with 'group' = " << groups;
    if (groups == 1 || llvm::any_of(op->getOperandTypes(), isUnsigned))
      return Value();
    FailureOr<int64_t> imageZero = conv.getInputZeroPoint(), filterZero = conv.getWeightZeroPoint();
    if (failed(imageZero) || failed(filterZero))
      return op->emitOpError("needs constant zero points");

    unsigned spatial = filterShape.size() - 2, loops = 2 * spatial + 4;
    AffineExpr group = loop(spatial + 1), channel = loop(loops - 1);
    SmallVector<AffineExpr> inImage{loop(0)}, inFilter{group, loop(spatial + 2)};
    for (unsigned axis = 0; axis < spatial; ++axis) {
      AffineExpr tap = loop(spatial + 3 + axis);
      inImage.push_back(loop(1 + axis) * conv.getStride()[axis] + tap * conv.getDilation()[axis]);
      inFilter.push_back(tap);
    }
    inImage.append({group, channel});
    inFilter.push_back(channel);

    Type factor = getElementTypeOrSelf(conv.getInput());
    bool isFloat = isa<FloatType>(factor);
    Type wide = isFloat ? b.getF32Type() : type.getElementType();
    TypedAttr border = isFloat ? b.getZeroAttr(factor) : b.getIntegerAttr(factor, *imageZero);
    Value image = padImage(splitAxis(operand(0), spatial + 1, groups), conv.getPad(), border);
    SmallVector<int64_t> shape(type.getShape().drop_back());
    shape.append({groups, filterShape[0] / groups});
    auto widened = [&](Value x, int64_t zero) -> Value {
      x = convertElement(b, x, x.getType(), wide);
      return zero == 0 ? x : arith::SubIOp::create(b, x, createNumber(b, wide, double(zero)));
    };
    std::array factors{image, splitAxis(operand(1), 0, groups)};
    std::array maps{mapOf(loops, inImage), mapOf(loops, inFilter),
                    b.getMultiDimIdentityMap(loops).getMajorSubMap(spatial + 3)};
    Value sums = generic(
        factors, filled(shape, b.getZeroAttr(wide), factors, maps), maps, [&](ValueRange e) {
          Value x = widened(e[0], *imageZero), w = widened(e[1], *filterZero);
          return rock::createAdd(b, b.getLoc(), e[2], rock::createMultiply(b, b.getLoc(), x, w));
        });
    return addBias(reshape(sums, type.getShape()));
  }

  /// As the data gradient of a convolution, which multiplies only pairs that exist. Integers are
  /// left to upstream, since its extra zeros do them no harm.
  FailureOr<Value> convolveTransposed(tosa::TransposeConv2DOp conv) {
    if (!ShapedType::isStaticShape(type.getShape().drop_front()))
      return op->emitOpError("can have a '?' only for its batch");
    if (!isa<FloatType>(type.getElementType()))
      return Value();
    // A negative out_pad crops the result, as the gradient's padding does. A positive one adds
    // zeros.
    Shape pad = conv.getOutPad();
    auto crop = llvm::map_to_vector(pad, [](int64_t n) { return std::max<int64_t>(-n, 0); });
    auto extra = llvm::map_to_vector(pad, [](int64_t n) { return std::max<int64_t>(n, 0); });
    Shape shape = type.getShape();
    auto inner = RankedTensorType::get(
        {shape[0], shape[3], shape[1] - extra[0] - extra[1], shape[2] - extra[2] - extra[3]},
        b.getF32Type());
    std::string attributes = llvm::formatv(
        "{{dilation = [1, 1], group = 1, padding = [{0}, {1}, {2}, {3}], stride = [{4}, {5}]}",
        crop[0], crop[2], crop[1], crop[3], conv.getStride()[0], conv.getStride()[1]);
    Value sums =
        tosa::CustomOp::create(
            b, inner, "backwards_data_convolution", graphDomain, attributes,
            ValueRange{transpose(operand(0), {0, 3, 1, 2}), transpose(operand(1), {3, 0, 1, 2})})
            ->getResult(0);
    return addBias(padImage(transpose(sums, {0, 2, 3, 1}), extra, b.getF32FloatAttr(0)));
  }

  /// A convolution's result, from its accumulator in f32 or in the result's integer type.
  Value addBias(Value sums) {
    SmallVector<int64_t> shape(type.getRank(), 1);
    shape.back() = dimsOf(op->getOperand(2))[0];
    return pointwise({sums, reshape(operand(2), shape)}, type, [&](ValueRange e) {
      Value bias = convertElement(b, e[1], e[1].getType(), e[0].getType());
      Value total = rock::createAdd(b, b.getLoc(), e[0], bias);
      return total.getType().isInteger() ? total : narrow(b, total, type.getElementType());
    });
  }

  ImplicitLocOpBuilder &b;
  Operation *op;
  /// Of the result, with no sign.
  RankedTensorType type;
};

} // namespace

LogicalResult overrideTosaOp(Operation *op) {
  if (!isa_and_present<tosa::TosaDialect>(op->getDialect()) || op->getNumResults() != 1 ||
      !isa<RankedTensorType>(op->getResult(0).getType()))
    return success();
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Overrides overrides(b, op);
  FailureOr<Value> result = overrides.lower();
  if (failed(result))
    return failure();
  if (*result) {
    op->getResult(0).replaceAllUsesWith(overrides.castTo(*result, op->getResult(0).getType()));
    op->erase();
  } else if (llvm::any_of(op->getOperandTypes(), isUnsigned) && !takesUnsigned(op)) {
    return op->emitOpError(
        "is not defined on unsigned integers; cast them to a wider signless type");
  }
  return success();
}

} // namespace chert
