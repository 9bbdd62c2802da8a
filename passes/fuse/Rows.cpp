#include "passes/fuse/Rows.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

static int64_t bitsIn(Value tensor) { return getElementTypeOrSelf(tensor).getIntOrFloatBitWidth(); }

static bool isUnary(MapOp map) {
  return map && !map.getInputs().empty() && llvm::all_equal(map.getInputs());
}

static bool isReturned(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    return isa<func::ReturnOp>(user) || (isa<ViewOp>(user) && isReturned(user->getResult(0)));
  });
}

Value rowsBehind(ReduceOp reduce) {
  Value source = reduce.getSource();
  for (auto map = source.getDefiningOp<MapOp>(); isUnary(map);
       map = source.getDefiningOp<MapOp>()) {
    Value input = map.getInputs()[0];
    if (bitsIn(input) > bitsIn(source) || bitsIn(input) < 8)
      break;
    // Computed again, it would not be rounded, and so not be what others read from memory.
    if (bitsIn(source) < 32 && isReturned(source))
      break;
    source = input;
  }
  return source;
}

SmallVector<ReduceOp> siblingsOf(ReduceOp reduce) {
  Value rows = rowsBehind(reduce);
  SmallVector<ReduceOp> siblings;
  llvm::SetVector<Value> reached;
  reached.insert(rows);
  for (size_t next = 0; next < reached.size(); ++next)
    for (Operation *user : reached[next].getUsers())
      if (isUnary(dyn_cast<MapOp>(user)))
        reached.insert(user->getResult(0));
      else if (auto other = dyn_cast<ReduceOp>(user);
               other && shapeOf(other) == shapeOf(reduce) && rowsBehind(other) == rows)
        siblings.push_back(other);
  llvm::sort(siblings, [](ReduceOp a, ReduceOp b) { return a != b && a->isBeforeInBlock(b); });
  return siblings;
}

Value cloneMap(OpBuilder &b, Operation *map, ValueRange inputs) {
  Operation *copy = b.clone(*map);
  copy->setOperands(inputs);
  Value result = copy->getResult(0);
  result.setType(tensorType(shapeOf(inputs[0]), getElementTypeOrSelf(result)));
  return result;
}

} // namespace chert
