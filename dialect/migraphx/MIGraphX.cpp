#include "dialect/migraphx/MIGraphX.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace chert::migraphx {
namespace {

ArrayRef<int64_t> shapeOf(Value value) { return cast<ShapedType>(value.getType()).getShape(); }

/// Whether the lengths can be equal.
bool agree(int64_t a, int64_t b) {
  return a == b || ShapedType::isDynamic(a) || ShapedType::isDynamic(b);
}

std::string spelt(ArrayRef<int64_t> shape) {
  auto lengths = llvm::map_range(shape, [](int64_t length) {
    return ShapedType::isDynamic(length) ? "?" : std::to_string(length);
  });
  return "[" + llvm::join(llvm::to_vector(lengths), ", ") + "]";
}

LogicalResult verifyResultShape(Operation *op, ArrayRef<int64_t> shape) {
  if (llvm::equal(shapeOf(op->getResult(0)), shape, agree))
    return success();
  return op->emitOpError("gives shape ")
         << spelt(shape) << ", but its result has " << spelt(shapeOf(op->getResult(0)));
}

LogicalResult verifyResultShape(Operation *op) { return verifyResultShape(op, inferShape(op)); }

/// The axes are distinct axes of the first operand.
LogicalResult verifyAxes(Operation *op, ArrayRef<int64_t> axes) {
  int64_t rank = std::ssize(shapeOf(op->getOperand(0)));
  for (auto [index, axis] : llvm::enumerate(axes)) {
    if (axis < 0 || axis >= rank)
      return op->emitOpError("names axis ") << axis << " of an input of rank " << rank;
    if (llvm::is_contained(axes.take_front(index), axis))
      return op->emitOpError("names axis ") << axis << " twice";
  }
  return success();
}

bool stretches(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  return llvm::equal(from, to, [](int64_t a, int64_t b) { return agree(a, b) || a == 1; });
}

LogicalResult verifyStretch(Operation *op, ArrayRef<int64_t> from) {
  if (stretches(from, shapeOf(op->getResult(0))))
    return success();
  return op->emitOpError("cannot broadcast ")
         << spelt(from) << " to " << spelt(shapeOf(op->getResult(0)));
}

/// `shape` with `before` ones in front of it, and ones behind it up to `rank`.
SmallVector<int64_t> padWithOnes(ArrayRef<int64_t> shape, int64_t before, size_t rank) {
  SmallVector<int64_t> padded(std::max<int64_t>(before, 0), 1);
  llvm::append_range(padded, shape);
  padded.resize(std::max(rank, padded.size()), 1);
  return padded;
}

LogicalResult verifyReduction(Operation *op, ArrayAttr axes) {
  if (failed(verifyAxes(op, integersOf(axes))))
    return failure();
  return verifyResultShape(op);
}

LogicalResult verifyProductTypes(Operation *op) {
  Type a = getElementTypeOrSelf(op->getOperand(0)), b = getElementTypeOrSelf(op->getOperand(1));
  Type sum = getElementTypeOrSelf(op->getResult(0));
  if (a.isInteger() != b.isInteger() || (sum.isInteger() && !a.isInteger()))
    return op->emitOpError("cannot multiply ") << a << " by " << b << " to give " << sum;
  return success();
}

LogicalResult verifyDot(Operation *op) {
  ArrayRef<int64_t> a = shapeOf(op->getOperand(0)), b = shapeOf(op->getOperand(1));
  ArrayRef<int64_t> result = shapeOf(op->getResult(0));
  if (std::min({a.size(), b.size(), result.size()}) < 2)
    return op->emitOpError("needs operands and a result of rank 2 or more");
  if (!agree(a.back(), b.end()[-2]))
    return op->emitOpError("has K = ") << a.back() << " in A but " << b.end()[-2] << " in B";
  auto batchOf = [](ArrayRef<int64_t> shape) { return productOf(shape.drop_back(2)); };
  if (ShapedType::isDynamic(productOf(a)) || ShapedType::isDynamic(productOf(b))) {
    if (a.size() != result.size() ||
        (batchOf(b) != 1 && !stretches(b.drop_back(2), a.drop_back(2))))
      return op->emitOpError("with a '?', needs the batch axes of A in its result, and in B unless "
                             "that has one batch");
  } else if (batchOf(b) != batchOf(a) && batchOf(b) != 1) {
    return op->emitOpError("has a batch of ")
           << batchOf(a) << " in A but " << batchOf(b) << " in B";
  }
  return success(succeeded(verifyResultShape(op)) && succeeded(verifyProductTypes(op)));
}

LogicalResult verifyWindow(Operation *op, const Window &window) {
  size_t rank = shapeOf(op->getOperand(0)).size();
  if (rank < 3 || rank > 5 || shapeOf(op->getOperand(1)).size() != rank)
    return op->emitOpError("needs an input and a filter of one rank, from 3 to 5");
  if (!llvm::all_equal({rank - 2, window.strides.size(), window.dilations.size(),
                        window.lowPadding.size(), window.highPadding.size()}))
    return op->emitOpError("needs a stride, a dilation and two paddings for each of its ")
           << rank - 2 << " spatial axes";
  auto from = [](int64_t least) {
    return [least](int64_t value) { return value >= least && llvm::isInt<32>(value); };
  };
  if (!llvm::all_of(window.strides, from(1)) || !llvm::all_of(window.dilations, from(1)) ||
      !from(1)(window.groups))
    return op->emitOpError("needs strides, dilations and a group count from 1 to 2^31 - 1");
  if (!llvm::all_of(window.lowPadding, from(0)) || !llvm::all_of(window.highPadding, from(0)))
    return op->emitOpError("needs paddings from 0 to 2^31 - 1");
  return success();
}

LogicalResult verifyConvolution(Operation *op, const Window &window, bool backwards) {
  if (failed(verifyWindow(op, window)) || failed(verifyProductTypes(op)))
    return failure();
  ArrayRef<int64_t> input = shapeOf(op->getOperand(0)), filter = shapeOf(op->getOperand(1));
  if (!ShapedType::isStaticShape(filter) ||
      !ShapedType::isStaticShape(input.slice(1, backwards ? input.size() - 1 : 1)))
    return op->emitOpError("can have a '?' only for its batch, and going forward for its image");
  if (filter[0] % window.groups != 0)
    return op->emitOpError("cannot divide ")
           << filter[0] << " filters into " << window.groups << " groups";
  int64_t imageChannels = filter[1] * window.groups;
  if (int64_t channels = backwards ? filter[0] : imageChannels; input[1] != channels)
    return op->emitOpError("has a filter for ")
           << channels << " channels, but an input with " << input[1];

  return verifyResultShape(op);
}

} // namespace

SmallVector<int64_t> integersOf(ArrayAttr array) {
  return llvm::map_to_vector(array,
                             [](Attribute item) { return cast<IntegerAttr>(item).getInt(); });
}

Window::Window(ArrayAttr strides, ArrayAttr dilations, ArrayAttr padding, int64_t groups)
    : strides(integersOf(strides)), dilations(integersOf(dilations)),
      lowPadding(integersOf(padding)), groups(groups) {
  highPadding.assign(ArrayRef(lowPadding).drop_front(padding.size() / 2));
  lowPadding.truncate(padding.size() / 2);
}

LogicalResult verifyPointwise(Operation *op) {
  for (Value operand : op->getOperands())
    if (failed(verifyStretch(op, shapeOf(operand))))
      return failure();
  return verifyResultShape(op);
}

LogicalResult BitCastOp::verify() {
  if (getInput().getType().getElementTypeBitWidth() != getType().getElementTypeBitWidth())
    return emitOpError("needs two element types of one width");
  return success();
}

LogicalResult LiteralOp::verify() {
  auto value = dyn_cast<DenseIntOrFPElementsAttr>(getValue());
  if (!value || value.empty())
    return emitOpError("needs a dense value with some elements");
  Type given = value.getElementType(), wanted = getType().getElementType();
  if (given != wanted && !(wanted.isInteger() && given.isInteger(wanted.getIntOrFloatBitWidth())))
    return emitOpError("has a value of ") << given << " for a result of " << wanted;
  if (value.isSplat())
    return success();
  if (!getType().isStatic())
    return emitOpError("needs a static type unless its value is a splat");
  if (failed(verifyResultShape(*this, value.getType().getShape())))
    return failure();
  SmallVector<int64_t> rowMajor = computeStrides(getType().getShape());
  for (auto [axis, length] : llvm::enumerate(getType().getShape()))
    if (length > 1 && getType().getStrides()[axis] != rowMajor[axis])
      return emitOpError("needs row-major strides unless its value is a splat");
  return success();
}

LogicalResult NegOp::verify() {
  if (getType().getElementType().isUnsignedInteger())
    return emitOpError("cannot negate unsigned integers");
  return success();
}

LogicalResult MaxOp::verify() {
  if (!llvm::equal(shapeOf(getLhs()), shapeOf(getRhs()), agree))
    return emitOpError("needs operands of one shape, but has ")
           << spelt(shapeOf(getLhs())) << " and " << spelt(shapeOf(getRhs()));
  return success();
}

LogicalResult UnpackOp::verify() {
  if (failed(verifyAxes(*this, getAxisAttr().getInt())))
    return failure();
  if (getInput().getType().isDynamicDim(getAxis()))
    return emitOpError("needs a static length on its axis");
  return verifyResultShape(*this);
}

LogicalResult TransposeOp::verify() {
  SmallVector<int64_t> permutation = integersOf(getPermutation());
  if (failed(verifyAxes(*this, permutation)))
    return failure();
  if (permutation.size() != shapeOf(getInput()).size())
    return emitOpError("needs a permutation of all ") << shapeOf(getInput()).size() << " axes";
  return verifyResultShape(*this);
}

LogicalResult ReshapeOp::verify() {
  int64_t elements = productOf(shapeOf(getInput())), wanted = productOf(shapeOf(*this));
  if (!agree(elements, wanted))
    return emitOpError("cannot make ") << wanted << " elements of " << elements;
  SmallVector<int64_t> dims = integersOf(getDims());
  if (llvm::count(dims, -1) > 1)
    return emitOpError("has more than one -1 in its dims");
  for (auto [axis, dim] : llvm::enumerate(dims))
    if (dim < -1 || (dim == 0 && axis >= shapeOf(getInput()).size()))
      return emitOpError("has ") << dim << " in its dims, which names no length";
  return verifyResultShape(*this);
}

SmallVector<int64_t> SliceOp::getOffsets() {
  SmallVector<int64_t> offsets(shapeOf(getInput()).size(), 0);
  for (auto [axis, start] : llvm::zip(integersOf(getAxes()), integersOf(getStarts())))
    offsets[axis] = start;
  return offsets;
}

LogicalResult SliceOp::verify() {
  if (!llvm::all_equal({getAxes().size(), getStarts().size(), getEnds().size()}))
    return emitOpError("needs a start and an end for each of its axes");
  if (failed(verifyAxes(*this, integersOf(getAxes()))))
    return failure();
  ArrayRef<int64_t> shape = shapeOf(getInput());
  for (auto [axis, start, end] :
       llvm::zip(integersOf(getAxes()), integersOf(getStarts()), integersOf(getEnds()))) {
    if (start < 0 || start >= end || uint64_t(end) > uint64_t(shape[axis]))
      return emitOpError("cannot take ")
             << start << " to " << end << " from axis " << axis << " of length " << shape[axis];
  }
  return verifyResultShape(*this);
}

SmallVector<int64_t> BroadcastOp::getAlignedShape() {
  size_t rank = shapeOf(*this).size();
  // An input that has every axis already can only stay where it is.
  return padWithOnes(shapeOf(getInput()), shapeOf(getInput()).size() == rank ? 0 : getAxis(), rank);
}

LogicalResult BroadcastOp::verify() {
  if (getAxis() > shapeOf(*this).size())
    return emitOpError("names axis ")
           << getAxisAttr().getInt() << " of a result of rank " << shapeOf(*this).size();
  return verifyStretch(*this, getAlignedShape());
}

SmallVector<int64_t> MultiBroadcastOp::getAlignedShape() {
  ArrayRef<int64_t> input = shapeOf(getInput()), result = shapeOf(*this);
  if (input.size() < result.size()) {
    SmallVector<int64_t> kept;
    for (auto [length, stride] : llvm::zip(result, getType().getStrides()))
      kept.push_back(stride == 0 ? 1 : length);
    if (getType().hasStaticShape() && productOf(kept) == productOf(input))
      return kept;
    if (!getType().hasStaticShape() &&
        result.size() - llvm::count(getType().getStrides(), 0) == input.size()) {
      const int64_t *next = input.begin();
      return llvm::map_to_vector(getType().getStrides(),
                                 [&](int64_t stride) { return stride == 0 ? 1 : *next++; });
    }
  }
  return padWithOnes(input, std::ssize(result) - std::ssize(input), result.size());
}

LogicalResult MultiBroadcastOp::verify() { return verifyStretch(*this, getAlignedShape()); }

LogicalResult DotOp::verify() { return verifyDot(*this); }

LogicalResult QuantDotOp::verify() {
  if (failed(verifyDot(*this)))
    return failure();
  if (!getScaleA() != !getScaleB())
    return emitOpError("needs both scales or neither");
  for (auto [factor, scale] : {std::pair(getA(), getScaleA()), std::pair(getB(), getScaleB())}) {
    Type element = factor.getType().getElementType();
    if (!scale && isa<Float4E2M1FNType>(element))
      return emitOpError("needs scales for fp4 operands");
    if (scale && element.isInteger())
      return emitOpError("cannot scale integer operands");
    if (scale && !llvm::equal(shapeOf(scale), shapeOf(factor), agree))
      return emitOpError("needs a scale of its operand's shape ")
             << spelt(shapeOf(factor)) << ", but has " << spelt(shapeOf(scale));
  }
  return success();
}

LogicalResult ConvolutionOp::verify() {
  return verifyConvolution(*this, getWindow(), /*backwards=*/false);
}

LogicalResult QuantConvolutionOp::verify() {
  return verifyConvolution(*this, getWindow(), /*backwards=*/false);
}

LogicalResult BackwardsDataConvolutionOp::verify() {
  return verifyConvolution(*this, getWindow(), /*backwards=*/true);
}

LogicalResult ReduceSumOp::verify() { return verifyReduction(*this, getAxes()); }
LogicalResult ReduceMaxOp::verify() { return verifyReduction(*this, getAxes()); }
LogicalResult ReduceMeanOp::verify() { return verifyReduction(*this, getAxes()); }

LogicalResult SoftmaxOp::verify() {
  if (failed(verifyAxes(*this, getAxisAttr().getInt())))
    return failure();
  return verifyResultShape(*this, shapeOf(getInput()));
}

} // namespace chert::migraphx

#define GET_OP_CLASSES
#include "dialect/migraphx/ops.cpp.inc"
