#include "passes/import/Functions.h"

#include "passes/import/Attributes.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;

namespace chert {

LogicalResult forEachKernel(ModuleOp module, function_ref<LogicalResult(func::FuncOp)> visit) {
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal() && failed(visit(function)))
      return failure();
  return success();
}

static LogicalResult verifyTensor(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!type)
    return success();
  if (!type.hasRank())
    return emitError(value.getLoc(), "a tensor needs a rank: ") << type;
  if (llvm::is_contained(type.getShape(), 0) && !value.use_empty())
    return emitError(value.getLoc(), "a tensor needs some elements: ") << type;
  if (!type.getElementType().isIntOrIndexOrFloat())
    return emitError(value.getLoc(), "a tensor must hold integers or floats: ") << type;
  if (type.getElementType().isInteger(48))
    return emitError(value.getLoc(), "no GPU has i48, in which TOSA sums products of i16: write "
                                     "that matmul in linalg, with sums of i32 or i64");
  return success();
}

LogicalResult verifyFunction(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() || !isa<func::ReturnOp>(function.front().back()))
    return function.emitError("a kernel function is one block that ends in a return");
  for (Value argument : function.getArguments())
    if (failed(verifyTensor(argument)))
      return failure();
  for (Operation &op : function.front())
    for (Value result : op.getResults())
      if (failed(verifyTensor(result)))
        return failure();
  return verifyAttributes(function);
}

void updateSignature(func::FuncOp function) {
  Block &body = function.front();
  function.setType(FunctionType::get(function.getContext(), body.getArgumentTypes(),
                                     body.back().getOperandTypes()));
}

void eraseDeadOps(func::FuncOp function) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isOpTriviallyDead(&op))
      op.erase();
}

} // namespace chert
