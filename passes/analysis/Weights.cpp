#include "passes/analysis/Weights.h"

#include "dialect/rock/Rock.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace chert {

bool isWeight(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto function =
      argument ? dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp()) : nullptr;
  return function && function.getArgAttr(argument.getArgNumber(), rock::weightAttrName) &&
         !rock::isUpdatedInPlace(value);
}

bool followsFromWeights(Value tensor) {
  constexpr size_t mostValues = 64;
  llvm::SmallSetVector<Value, 16> sources;
  sources.insert(tensor);
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (sources.size() > mostValues || (!op && !isWeight(sources[next])) ||
        !cast<ShapedType>(sources[next].getType()).hasStaticShape())
      return false;
    if (op)
      sources.insert_range(op->getOperands());
  }
  return llvm::any_of(sources, isWeight);
}

DenseSet<Value> valuesOfEveryCall(Block &function) {
  DenseSet<Value> values;
  values.insert_range(llvm::make_filter_range(function.getArguments(), isWeight));
  if (values.empty())
    return values;
  for (Operation &op : function)
    if (hasStaticResults(op) &&
        llvm::all_of(op.getOperands(), [&](Value operand) { return values.contains(operand); }))
      values.insert_range(op.getResults());
  return values;
}

bool hasStaticResults(Operation &op) {
  return llvm::all_of(op.getResultTypes(),
                      [](Type type) { return cast<ShapedType>(type).hasStaticShape(); });
}

} // namespace chert
