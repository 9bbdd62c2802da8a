#include "passes/import/GraphLowering.h"

#include "dialect/rock/Rock.h"
#include "mlir/IR/Verifier.h"
#include "passes/import/Functions.h"
#include "passes/import/Scalars.h"
#include "passes/import/SizeInference.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert {

using migraphx::StridedType;
using rock::dimsOf;

namespace {

RankedTensorType withShape(Value x, ArrayRef<int64_t> shape) {
  return RankedTensorType::get(shape, signless(getElementTypeOrSelf(x)));
}

bool touchesGraph(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<StridedType>) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<StridedType>);
}

bool isLogicalCast(Operation *op) {
  if (!isa<UnrealizedConversionCastOp>(op) || op->getNumOperands() != 1 || op->getNumResults() != 1)
    return false;
  Value tensor = op->getOperand(0), shaped = op->getResult(0);
  if (isa<StridedType>(tensor.getType()))
    std::swap(tensor, shaped);
  return tensor.getType() == withShape(shaped, dimsOf(shaped));
}

LogicalResult verifyGraph(func::FuncOp function) {
  if (failed(migraphx::verifyBoundary(function)) || failed(verifyFunction(function)))
    return failure();
  WalkResult walk = function.walk([&](Operation *op) -> WalkResult {
    if (!touchesGraph(op))
      return success();
    bool known = isa_and_present<migraphx::MIGraphXDialect>(op->getDialect()) ||
                 isa<func::ReturnOp>(op) || isLogicalCast(op);
    if (known && op->getParentOp() == function)
      return success();
    return op->emitOpError("is not supported in a migraphx graph");
  });
  return failure(walk.wasInterrupted());
}

/// Leaves a `?` only where some argument tells its length.
LogicalResult settleShapes(func::FuncOp function, bool isPossible) {
  if (!isPossible &&
      llvm::any_of(function.getOps(), [](Operation &op) { return touchesGraph(&op); }))
    return function.emitError("needs static shapes on its way to TOSA");
  for (BlockArgument argument : function.getArguments())
    if (auto type = dyn_cast<StridedType>(argument.getType()); type && !type.isStatic()) {
      SmallVector<int64_t> shape(type.getShape());
      for (auto [length, stride] : llvm::zip(shape, type.getStrides()))
        length = stride == 0 && length == ShapedType::kDynamic ? 1 : length;
      argument.setType(type.withLengths(shape));
    }
  migraphx::propagateShapes(function.front());
  // A length that has become static may show a fault that the `?` hid.
  for (Operation &op : function.front().without_terminator())
    if (failed(verify(&op)))
      return failure();
  for (auto [number, written] : llvm::enumerate(function.getResultTypes()))
    if (auto type = dyn_cast<StridedType>(written);
        type && type.getShape() != dimsOf(function.front().back().getOperand(number)))
      return function.emitError("result ")
             << number << " has a '?' whose length is static, or that no argument has";
  return success();
}

} // namespace

MemoryShape::MemoryShape(StridedType type) {
  SmallVector<int64_t> stored = type.getMemoryOrder();
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    if (!llvm::is_contained(stored, axis))
      order.push_back(axis);
  llvm::append_range(order, stored);

  if (!type.isStatic())
    return;
  int64_t outerStride = 1;
  for (int64_t axis : stored) {
    int64_t length = type.getShape()[axis], stride = type.getStrides()[axis];
    whole.push_back(used.empty() ? length : outerStride / stride);
    used.push_back(length);
    outerStride = stride;
  }
  if (outerStride > 1) {
    whole.push_back(outerStride);
    used.push_back(1);
  }
}

RankedTensorType GraphLowering::tensorOf(Value shaped) { return withShape(shaped, dimsOf(shaped)); }

Value GraphLowering::reshape(Value x, Shape shape) {
  return dimsOf(x) == shape ? x : createReshape(x, withShape(x, shape));
}

Value GraphLowering::transpose(Value x, Shape permutation) {
  if (isIdentityPermutation(permutation))
    return x;
  return createTranspose(x, permutation, withShape(x, applyPermutation(dimsOf(x), permutation)));
}

Value GraphLowering::slice(Value x, Shape offsets, Shape shape) {
  return dimsOf(x) == shape ? x : createSlice(x, offsets, withShape(x, shape));
}

Value GraphLowering::broadcast(Value x, Shape shape) {
  return dimsOf(x) == shape ? x : createBroadcast(x, withShape(x, shape));
}

Value GraphLowering::matrices(Value x, int64_t batch) {
  Shape shape = dimsOf(x);
  int64_t rows = shape.end()[-2], columns = shape.back();
  return broadcast(reshape(x, {llvm::product_of(shape.drop_back(2)), rows, columns}),
                   {batch, rows, columns});
}

Value GraphLowering::writeBuffer(Value x, StridedType type) {
  MemoryShape memory(type);
  x = transpose(x, memory.order);
  if (!type.isStatic())
    return x;
  if (memory.used == memory.whole)
    return reshape(x, type.getNumElements());
  return expandStrides(reshape(x, memory.used), memory.whole);
}

Value GraphLowering::lowerOp(Operation *op, ValueRange operands) {
  using namespace migraphx;
  RankedTensorType type = tensorOf(op->getResult(0));
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](UnrealizedConversionCastOp) { return operands[0]; })
      .Case([&](LiteralOp literal) {
        auto value = cast<DenseElementsAttr>(literal.getValue()).bitcast(type.getElementType());
        return constant(value.isSplat() ? value.resizeSplat(type) : value);
      })
      .Case([&](ReshapeOp) {
        return type.hasStaticShape() ? reshape(operands[0], type.getShape())
                                     : compute(op, operands);
      })
      .Case([&](TransposeOp view) {
        return transpose(operands[0], integersOf(view.getPermutation()));
      })
      .Case([&](SliceOp view) { return slice(operands[0], view.getOffsets(), type.getShape()); })
      .Case<BroadcastOp, MultiBroadcastOp>([&](auto view) {
        return broadcast(reshape(operands[0], view.getAlignedShape()), type.getShape());
      })
      .Default([&](Operation *) { return compute(op, operands); });
}

void GraphLowering::lowerFunction(func::FuncOp function) {
  Block &body = function.front();
  SmallVector<Operation *> graph;
  for (Operation &op : body.without_terminator())
    if (touchesGraph(&op))
      graph.push_back(&op);

  IRMapping tensors;
  unsigned arguments = body.getNumArguments();
  b.setInsertionPointToStart(&body);
  for (BlockArgument old : llvm::to_vector(body.getArguments())) {
    b.setLoc(old.getLoc());
    if (auto type = dyn_cast<StridedType>(old.getType())) {
      SmallVector<int64_t> stored =
          type.isStatic() ? SmallVector<int64_t>{type.getSpan()}
                          : llvm::map_to_vector(type.getMemoryOrder(), [&](int64_t axis) {
                              return type.getShape()[axis];
                            });
      Value buffer = body.addArgument(withShape(old, stored), old.getLoc());
      tensors.map(old, readBuffer(buffer, type));
    } else {
      old.replaceAllUsesWith(body.addArgument(old.getType(), old.getLoc()));
    }
  }

  auto moveTo = [&](Operation *op) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
  };
  for (Operation *op : graph) {
    moveTo(op);
    Value result = op->getResult(0);
    Value tensor = lowerOp(op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
                             return tensors.lookupOrDefault(operand);
                           }));
    if (isa<StridedType>(result.getType()))
      tensors.map(result, tensor);
    else
      result.replaceAllUsesWith(tensor);
  }
  moveTo(&body.back());
  for (OpOperand &result : body.back().getOpOperands())
    if (auto type = dyn_cast<StridedType>(result.get().getType()))
      result.set(writeBuffer(tensors.lookup(result.get()), type));

  for (Operation *op : llvm::reverse(graph))
    op->erase();
  body.eraseArguments(0, arguments);
  updateSignature(function);
}

LogicalResult GraphLowering::run(ModuleOp module) {
  return forEachKernel(module, [&](func::FuncOp function) {
    if (failed(verifyGraph(function)))
      return failure();
    if (isDynamic(function) && failed(settleShapes(function, takesDynamicShapes())))
      return failure();
    lowerFunction(function);
    return success();
  });
}

} // namespace chert
