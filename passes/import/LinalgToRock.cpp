#include "dialect/rock/Views.h"
#include "passes/analysis/ElementGraph.h"
#include "passes/import/Functions.h"
#include "passes/import/IndexedOps.h"
#include "passes/import/Passes.h"
#include "passes/import/Scalars.h"
#include "passes/import/SizeInference.h"
#include "passes/import/StructuredOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_LINALGTOROCKPASS
#include "passes/import/Passes.h.inc"

namespace {

using Indices = ElementGraph::Indices;
using Numbers = ArrayRef<int64_t>;
using rock::shapeOf;

bool isZero(Value tensor) {
  TypedAttr splat = rock::splatValueOf(tensor);
  return splat && (matchPattern(splat, m_Zero()) || matchPattern(splat, m_PosZeroFloat()));
}

/// Replaces the ops on tensors in order, so each finds rock values as its operands.
class FunctionLowering {
public:
  explicit FunctionLowering(func::FuncOp function)
      : function(function), b(function.getLoc(), function.getContext()) {}

  LogicalResult run() {
    if (failed(verifyFunction(function)))
      return failure();
    eraseDeadOps(function);
    if (failed(inferSizes(function)))
      return failure();
    Block &body = function.front();
    llvm::for_each(body.getArguments(), [&](BlockArgument x) { lowerArgument(x); });
    for (Operation &op : llvm::make_early_inc_range(body)) {
      if (isa_and_present<rock::RockDialect>(op.getDialect()))
        continue;
      b.setInsertionPoint(&op);
      b.setLoc(op.getLoc());
      for (OpResult result : op.getResults()) {
        // A scalar is read by the op on tensors that uses it.
        if (!isa<RankedTensorType>(result.getType()))
          continue;
        Value replacement = lower(result);
        if (!replacement)
          return failure();
        if (replacement != result)
          result.replaceAllUsesWith(replacement);
      }
    }
    eraseDeadOps(function);
    updateSignature(function);
    return success();
  }

private:
  /// A scalar is passed as a tensor of one element.
  void lowerArgument(BlockArgument argument) {
    Type type = argument.getType();
    argument.setType(signless(type));
    if (!type.isIntOrIndexOrFloat())
      return;
    argument.setType(rock::tensorType({}, argument.getType()));
    b.setInsertionPointToStart(argument.getOwner());
    auto element = tensor::ExtractOp::create(b, type, argument, ValueRange());
    argument.replaceAllUsesExcept(element, element);
  }

  Value splat(const Sizes &shape, TypedAttr element) {
    return rock::createSplat(b, b.getLoc(), shape, element);
  }

  Value reshape(Value x, const Sizes &shape) {
    return rock::createReshape(b, b.getLoc(), x, shape);
  }

  /// `big` with `small` at `offsets + index * steps`.
  Value insert(Value small, Value big, const Sizes &offsets, Numbers steps) {
    Sizes shape = shapeOf(big);
    Indices at = Index::variables(shape);
    // A position that falls between two steps is mapped out of bounds, where a view reads zero.
    for (auto [index, offset, step, length] : llvm::zip(at, offsets, steps, shape))
      index = (index - offset) / step + (index - offset) % step * (2 * length);
    Value placed = rock::createView(b, b.getLoc(), small, shape, at);
    if (isZero(big))
      return placed;
    Value ones = splat(shapeOf(small), b.getI8IntegerAttr(1));
    Value covered = rock::createView(b, b.getLoc(), ones, shape, at);
    return map({covered, placed, big}, [&](ElementGraph &graph, ValueRange e) {
      Value zero = graph.index(0, b.getI8Type());
      return graph.create<arith::SelectOp>(
          graph.create<arith::CmpIOp>(arith::CmpIPredicate::ne, e[0], zero), e[1], e[2]);
    });
  }

  Value insert(Value small, Value big, const Sizes &offsets) {
    return insert(small, big, offsets, SmallVector<int64_t>(offsets.size(), 1));
  }

  Value map(ValueRange inputs, function_ref<Value(ElementGraph &, ValueRange)> body) {
    ElementGraph graph(b.getLoc());
    Indices at = Index::variables(shapeOf(inputs[0]));
    auto elements = llvm::map_to_vector(inputs, [&](Value x) { return graph.read(x, at); });
    return graph.materialize(b, body(graph, elements), shapeOf(inputs[0]), at);
  }

  static Value refuse(Operation *op, StringRef reason) {
    op->emitOpError(reason);
    return nullptr;
  }

  Value constant(arith::ConstantOp op, RankedTensorType type) {
    if (auto value = dyn_cast<DenseElementsAttr>(op.getValue()))
      return type == op.getType()
                 ? op
                 : arith::ConstantOp::create(b, value.bitcast(type.getElementType()));
    auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
    bool isSplat = false;
    if (!resource || type.getElementType().isInteger(1) ||
        !DenseElementsAttr::isValidRawBuffer(type, resource.getData(), isSplat))
      return refuse(op, "needs a dense value, or a resource that holds all of its elements");
    return arith::ConstantOp::create(b,
                                     DenseElementsAttr::getFromRawBuffer(type, resource.getData()));
  }

  /// Whether the tensor is an argument whose buffer a result takes, or an update of one.
  static bool mayStayInPlace(Value tensor) {
    tensor = rock::beforeReshapes(tensor);
    return tensor.getDefiningOp<rock::ScatterOp>() || rock::isUpdatedInPlace(tensor);
  }

  Value insertSlice(tensor::InsertSliceOp op) {
    if (!op.getOffsets().empty() || mayStayInPlace(op.getDest()) ||
        llvm::any_of(op.getStaticStrides(), [](int64_t step) { return step <= 0; }))
      return lowerIndexed(b, op);
    Value small = reshape(op.getSource(), sizesOf(op.getMixedSizes()));
    Value result = insert(small, op.getDest(), op.getStaticOffsets(), op.getStaticStrides());
    if (isZero(op.getDest()))
      spreads[result] = {small, op.getStaticOffsets(), op.getStaticStrides()};
    return result;
  }

  Value pad(tensor::PadOp op) {
    auto low = getConstantIntValues(op.getMixedLowPad());
    if (!low || !op.getConstantPaddingValue())
      return refuse(op, "needs constant amounts and one value to pad with");
    Value border = lowerScalar(b, op.getConstantPaddingValue(), shapeOf(op));
    return border ? insert(op.getSource(), border, *low) : nullptr;
  }

  Value concat(tensor::ConcatOp op) {
    Value result = splat(shapeOf(op), b.getZeroAttr(signless(op.getType().getElementType())));
    Sizes offsets(op.getRank(), 0);
    for (Value input : op.getInputs()) {
      result = insert(input, result, offsets);
      offsets[op.getDim()] += shapeOf(input)[op.getDim()];
    }
    return result;
  }

  /// The maximum is kept finite and the sum at 1 or more, so a wholly masked row gives zeros.
  Value softmax(linalg::SoftmaxOp op) {
    Type type = getElementTypeOrSelf(op.getInput());
    if (!isa<FloatType>(type) || type != getElementTypeOrSelf(op.getOutput()))
      return refuse(op, "needs floats of one type");
    auto each = [&](ValueRange inputs, function_ref<Value(ValueRange)> body) {
      return rock::createMap(b, b.getLoc(), inputs, body);
    };
    auto alongRows = [&](rock::Combiner combiner, Value x, const APFloat &least) {
      Sizes shape(shapeOf(x));
      shape[op.getDimension()] = 1;
      Type element = getElementTypeOrSelf(x);
      Value row = b.createOrFold<rock::ReduceOp>(rock::tensorType(shape, element), combiner, x);
      row = each(row, [&](ValueRange e) {
        return arith::MaximumFOp::create(
            b, e[0], arith::ConstantOp::create(b, b.getFloatAttr(element, least)));
      });
      return rock::createBroadcast(b, b.getLoc(), row, shapeOf(x));
    };
    Value x = op.getInput();
    if (type.getIntOrFloatBitWidth() < 32)
      x = each(x, [&](ValueRange e) { return widen(b, e[0]); });
    const llvm::fltSemantics &wide = cast<FloatType>(getElementTypeOrSelf(x)).getFloatSemantics();
    Value most = alongRows(rock::Combiner::Max, x, APFloat::getLargest(wide, /*Negative=*/true));
    Value powers = each({x, most}, [&](ValueRange e) {
      return math::ExpOp::create(b, arith::SubFOp::create(b, e[0], e[1]));
    });
    Value sum = alongRows(rock::Combiner::Sum, powers, APFloat::getOne(wide));
    return each({powers, sum}, [&](ValueRange e) {
      return narrow(b, arith::DivFOp::create(b, e[0], e[1]), type);
    });
  }

  Value elementwise(Operation *op) {
    Value result = op->getResult(0);
    SmallVector<Value> inputs;
    for (Value operand : op->getOperands()) {
      bool isTensor = isa<ShapedType>(operand.getType());
      if (!inputs.emplace_back(isTensor ? operand : lowerScalar(b, operand, shapeOf(result))))
        return nullptr;
    }
    return map(inputs,
               [&](ElementGraph &graph, ValueRange e) { return applyScalarOp(graph, *op, e); });
  }

  /// Null after an error.
  Value lower(OpResult result) {
    Operation *op = result.getOwner();
    auto type = cast<RankedTensorType>(signless(result.getType()));
    if (isa<UnrealizedConversionCastOp>(op) && op->getNumOperands() == 1 &&
        op->getOperand(0).getType() == type)
      return op->getOperand(0);
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case([&](arith::ConstantOp literal) { return constant(literal, type); })
        .Case([&](linalg::LinalgOp) {
          return lowerStructuredOp(b, op, result.getResultNumber(),
                                   spreads.lookup(op->getOperand(0)));
        })
        .Case([&](linalg::SoftmaxOp rows) { return softmax(rows); })
        .Case([&](tensor::EmptyOp) {
          return splat(shapeOf(type), b.getZeroAttr(type.getElementType()));
        })
        .Case([&](tensor::SplatOp all) { return lowerScalar(b, all.getInput(), shapeOf(type)); })
        .Case<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp, tensor::CastOp>(
            [&](Operation *) { return reshape(op->getOperand(0), shapeOf(type)); })
        .Case<tensor::ExtractSliceOp, tensor::InsertOp, tensor::GatherOp, tensor::ScatterOp>(
            [&](auto indexed) { return lowerIndexed(b, indexed); })
        .Case([&](tensor::InsertSliceOp slice) { return insertSlice(slice); })
        .Case([&](tensor::PadOp border) { return pad(border); })
        .Case([&](tensor::ConcatOp parts) { return concat(parts); })
        .Default([&](Operation *) {
          bool isArithmetic =
              isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect());
          return isArithmetic && op->getNumResults() == 1
                     ? elementwise(op)
                     : refuse(op, "is not supported in a kernel");
        });
  }

  func::FuncOp function;
  ImplicitLocOpBuilder b;
  DenseMap<Value, Spread> spreads;
};

struct LinalgToRock : impl::LinalgToRockPassBase<LinalgToRock> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), [](func::FuncOp function) {
          return FunctionLowering(function).run();
        })))
      signalPassFailure();
  }
};

} // namespace
} // namespace chert
