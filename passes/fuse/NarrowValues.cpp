#include "passes/fuse/Operands.h"
#include "passes/fuse/Passes.h"
#include "passes/import/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_NARROWVALUESPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Whether all that is done with the tensor, behind views, starts with rounding it to `type`.
bool isOnlyRoundedTo(Value tensor, Type type) {
  auto rounds = [&](Operation *op) {
    return isa<arith::TruncFOp>(op) && op->getResult(0).getType() == type;
  };
  return llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
    if (auto view = dyn_cast<ViewOp>(use.getOwner()))
      return isOnlyRoundedTo(view, type);
    auto map = dyn_cast<MapOp>(use.getOwner());
    if (!map)
      return false;
    Block &body = map.getRegion().front();
    Value element = body.getArgument(use.getOperandNumber()), yielded = body.back().getOperand(0);
    if (llvm::all_of(element.getUsers(), rounds))
      return true;
    // A conversion that saturates has a clamp before its one rounding.
    return yielded.getType() == type && beforeRounding(yielded) == element &&
           llvm::hasSingleElement(body.getOps<arith::TruncFOp>());
  });
}

void narrowValues(Operation *op) {
  auto attention = dyn_cast<AttentionOp>(op);
  if (!attention || attention.getNoSoftmax() ||
      !getElementTypeOrSelf(attention.getValues()).isF32())
    return;
  Unwidened values{OperandStep(attention.getValues())};
  Type type = values.step.type();
  if (!isa<Float16Type, BFloat16Type>(type) ||
      (getElementTypeOrSelf(attention.getResult()) != type &&
       !isOnlyRoundedTo(attention.getResult(), type)))
    return;
  OpBuilder b(op);
  attention.getValuesMutable().assign(values.materialize(b, type));
}

struct NarrowValues : impl::NarrowValuesPassBase<NarrowValues> {
  void runOnOperation() override {
    forEachContraction(getOperation(), /*onlyConvolutions=*/false, narrowValues);
  }
};

} // namespace
} // namespace chert
