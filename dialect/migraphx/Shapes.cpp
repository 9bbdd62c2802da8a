// The shape that each op gives. A length may be `?`.
#include "dialect/rock/Shapes.h"
#include "dialect/migraphx/MIGraphX.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert::migraphx {
namespace {

using Shape = SmallVector<int64_t>;
using rock::dimsOf;

constexpr int64_t unknown = ShapedType::kDynamic;

/// Of two axes that meet. One of length 1 stretches, and a known length says more than `?`.
int64_t joint(int64_t a, int64_t b) { return a == 1 || (a == unknown && b != 1) ? b : a; }

Shape ofPointwise(Operation *op) {
  Shape shape(dimsOf(op->getOperand(0)));
  for (Value operand : op->getOperands())
    for (auto [length, other] : llvm::zip(shape, dimsOf(operand)))
      length = joint(length, other);
  return shape;
}

Shape ofDot(Operation *op) {
  ArrayRef<int64_t> a = dimsOf(op->getOperand(0)), b = dimsOf(op->getOperand(1));
  ArrayRef<int64_t> batch = dimsOf(op->getResult(0)).drop_back(2);
  // The result may split the batch into other axes than A does.
  bool splits = ShapedType::isStaticShape(batch) && productOf(batch) == productOf(a.drop_back(2));
  Shape shape(splits ? batch : a.drop_back(2));
  if (!splits && a.size() == b.size())
    for (auto [length, other] : llvm::zip(shape, b))
      length = joint(length, other);
  shape.append({a.end()[-2], b.back()});
  return shape;
}

/// The distance from the first to the last of `count` points, or more than any tensor can hold.
int64_t reach(int64_t count, int64_t step) {
  return std::min<uint64_t>(llvm::SaturatingMultiply<uint64_t>(count - 1, step), 4 * maxElements);
}

Shape ofConvolution(Operation *op, const Window &window, bool backwards) {
  ArrayRef<int64_t> input = dimsOf(op->getOperand(0)), filter = dimsOf(op->getOperand(1));
  Shape shape{input[0], backwards ? filter[1] * window.groups : filter[0]};
  for (auto [axis, stride] : llvm::enumerate(window.strides)) {
    int64_t length = input[axis + 2];
    int64_t taps = reach(filter[axis + 2], window.dilations[axis]);
    int64_t padding = window.lowPadding[axis] + window.highPadding[axis];
    shape.push_back(length == unknown ? unknown
                    : backwards ? reach(length, stride) + taps + 1 - padding
                                : llvm::divideFloorSigned(length + padding - taps - 1, stride) + 1);
  }
  return shape;
}

Shape ofReshape(ReshapeOp op) {
  ArrayRef<int64_t> input = dimsOf(op.getInput());
  Shape shape = integersOf(op.getDims()), rest(input), given = shape;
  for (auto [length, before, left, own] : llvm::zip(shape, input, rest, given))
    if (length == 0) {
      length = before;
      left = own = 1;
    }
  // The product of what is given has the sign of its -1.
  int64_t left = productOf(rest), taken = -productOf(given);
  llvm::replace(shape, int64_t(-1), left == unknown ? unknown : left / std::max<int64_t>(taken, 1));
  return shape;
}

/// An axis whose length only the result's `?` could tell keeps the input's.
Shape stretched(ArrayRef<int64_t> input, Value result) {
  Shape shape(dimsOf(result));
  for (auto [length, before] : llvm::zip(shape, input))
    length = length == unknown ? before : length;
  return shape;
}

/// Gives the result of a broadcast, on the axes that it had left at 1, the lengths that it meets.
void stretchOperands(Operation *op, const DenseMap<Value, StridedType> &written) {
  bool isDot = isa<DotOp, QuantDotOp>(op);
  ArrayRef<int64_t> met = dimsOf(op->getResult(0));
  for (Value operand : op->getOperands()) {
    if (!isa_and_present<BroadcastOp, MultiBroadcastOp, LiteralOp>(operand.getDefiningOp()) ||
        !written.contains(operand) || dimsOf(operand).size() != met.size() ||
        !(isDot || op->hasTrait<Pointwise>()))
      continue;
    Shape shape(dimsOf(operand));
    for (auto [length, old, other] :
         llvm::zip(shape, written.at(operand).getShape(), met.drop_back(isDot ? 2 : 0)))
      if (old == unknown && other != unknown)
        length = other;
    operand.setType(written.at(operand).withLengths(shape));
  }
}

} // namespace

int64_t productOf(ArrayRef<int64_t> lengths) {
  return ShapedType::isStaticShape(lengths) ? int64_t(llvm::product_of(lengths, uint64_t(1)))
                                            : unknown;
}

SmallVector<int64_t> inferShape(Operation *op) {
  if (op->hasTrait<Pointwise>())
    return ofPointwise(op);
  Value result = op->getResult(0);
  Shape input(op->getNumOperands() ? Shape(dimsOf(op->getOperand(0)))
                                   : Shape(dimsOf(result).size(), 1));
  return llvm::TypeSwitch<Operation *, Shape>(op)
      .Case([&](LiteralOp) { return stretched(input, result); })
      .Case<BroadcastOp, MultiBroadcastOp>(
          [&](auto view) { return stretched(view.getAlignedShape(), result); })
      .Case<DotOp, QuantDotOp>(ofDot)
      .Case<ConvolutionOp, QuantConvolutionOp, BackwardsDataConvolutionOp>([&](auto conv) {
        return ofConvolution(op, conv.getWindow(), isa<BackwardsDataConvolutionOp>(op));
      })
      .Case(ofReshape)
      .Case([&](TransposeOp view) {
        return applyPermutation(input, integersOf(view.getPermutation()));
      })
      .Case([&](UnpackOp unpack) {
        input[unpack.getAxis()] *= 2;
        return input;
      })
      .Case([&](SliceOp slice) {
        for (auto [axis, start, end] :
             llvm::zip(integersOf(slice.getAxes()), integersOf(slice.getStarts()),
                       integersOf(slice.getEnds())))
          input[axis] = end - start;
        return input;
      })
      .Case<ReduceSumOp, ReduceMaxOp, ReduceMeanOp>([&](auto reduce) {
        for (int64_t axis : integersOf(reduce.getAxes()))
          input[axis] = 1;
        return input;
      })
      .Default([&](Operation *) { return input; });
}

void propagateShapes(Block &graph) {
  DenseMap<Value, StridedType> written;
  for (Operation &op : graph) {
    if (!isa_and_present<MIGraphXDialect>(op.getDialect()))
      continue;
    Value result = op.getResult(0);
    if (auto type = cast<StridedType>(result.getType()); !type.isStatic()) {
      written[result] = type;
      result.setType(type.withLengths(stretched(inferShape(&op), result)));
    }
    stretchOperands(&op, written);
  }
}

} // namespace chert::migraphx
