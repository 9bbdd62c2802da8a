#include "passes/fuse/Storage.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "passes/fuse/Flow.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {
namespace {

bool isNibbles(Value value) { return getElementTypeOrSelf(value).getIntOrFloatBitWidth() == 4; }

Value nibblesToBytes(OpBuilder &b, Location loc, Value tensor) {
  return createMap(b, loc, tensor, [&](ValueRange x) -> Value {
    Value bits = b.createOrFold<arith::BitcastOp>(loc, b.getI4Type(), x[0]);
    return arith::ExtUIOp::create(b, loc, b.getI8Type(), bits);
  });
}

Value pack(OpBuilder &b, Location loc, Value tensor) {
  int64_t bytes = llvm::divideCeilSigned(cast<ShapedType>(tensor.getType()).getNumElements(), 2);
  return PackOp::create(b, loc, RankedTensorType::get(bytes, b.getI8Type()), tensor);
}

/// Has the value's users read it from a buffer of bytes.
void passAsBytes(Value value) {
  OpBuilder b(value.getContext());
  b.setInsertionPointAfterValue(value);
  Location loc = value.getLoc();
  Value bytes = nibblesToBytes(b, loc, value);
  Value again = createMap(b, loc, {MaterializeOp::create(b, loc, bytes)}, [&](ValueRange x) {
    Value bits = arith::TruncIOp::create(b, loc, b.getI4Type(), x[0]);
    return b.createOrFold<arith::BitcastOp>(loc, getElementTypeOrSelf(value), bits);
  });
  value.replaceAllUsesExcept(again, bytes.getDefiningOp());
}

void overlay(ExpandStridesOp expand) {
  OpBuilder b(expand);
  Location loc = expand.getLoc();
  ArrayRef<int64_t> shape = shapeOf(expand.getOutput());
  auto small = RankedTensorType::get(shapeOf(expand.getInput()), b.getI1Type());
  Value inside = arith::ConstantOp::create(b, loc, DenseElementsAttr::get(small, true));
  auto padded = [&](Value tensor) -> Value {
    return ViewOp::create(b, loc, RankedTensorType::get(shape, getElementTypeOrSelf(tensor)),
                          tensor, b.getMultiDimIdentityMap(shape.size()));
  };
  std::array<Value, 3> inputs{padded(inside), padded(expand.getInput()), expand.getOutput()};
  expand.getResult().replaceAllUsesWith(createMap(b, loc, inputs, [&](ValueRange x) -> Value {
    return arith::SelectOp::create(b, loc, x[0], x[1], x[2]);
  }));
}

void eraseUnused(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

bool isBuffer(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && tensor.getNumElements() > 0 &&
         tensor.getElementType().isSignlessIntOrFloat() &&
         llvm::is_contained({1, 4, 8, 16, 32, 64}, tensor.getElementTypeBitWidth());
}

} // namespace

LogicalResult checkKernelLevel(func::FuncOp function) {
  for (Type type : llvm::concat<const Type>(function.getArgumentTypes(), function.getResultTypes()))
    if (!isBuffer(type))
      return function.emitError("a kernel cannot take or return ") << type;
  if (!function.getBody().hasOneBlock())
    return function.emitError("a kernel function has one block");
  for (Operation &op : function.front().without_terminator()) {
    if ((!isa<RockDialect>(op.getDialect()) && !isa<arith::ConstantOp>(op)) ||
        isa<ConvOp, LaunchOp>(op))
      return op.emitOpError("cannot be part of a kernel");
    for (Type type : op.getResultTypes())
      if (!isBuffer(type) && !op.use_empty())
        return op.emitOpError("has a type that no kernel can hold: ") << type;
    if (isa<PackOp>(op) && !llvm::all_of(op.getUsers(), llvm::IsaPred<func::ReturnOp>))
      return op.emitOpError("can only be returned");
  }
  return success();
}

void legalizeStorage(func::FuncOp function) {
  Block &block = function.front();
  for (auto expand : block.getOps<ExpandStridesOp>())
    if (!expand.getOutput().getDefiningOp<UnwrittenOp>())
      overlay(expand);
  Operation *exit = block.getTerminator();
  OpBuilder b(exit);
  for (OpOperand &result : exit->getOpOperands())
    if (isNibbles(result.get()))
      result.set(pack(b, exit->getLoc(), result.get()));
  function.setType(b.getFunctionType(function.getArgumentTypes(), exit->getOperandTypes()));
  eraseUnused(block);

  bool hasNibbles =
      llvm::any_of(block, [](Operation &op) { return llvm::any_of(op.getResults(), isNibbles); });
  while (hasNibbles) {
    Flow flow(block);
    const auto *cut = llvm::find_if(flow.cuts(), isNibbles);
    hasNibbles = cut != flow.cuts().end();
    if (hasNibbles)
      passAsBytes(*cut);
  }
}

} // namespace chert
