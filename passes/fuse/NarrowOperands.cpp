#include "passes/fuse/Operands.h"
#include "passes/fuse/Passes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_NARROWOPERANDSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

void narrowOperands(Operation *op) {
  std::array sources{Unwidened(OperandStep(op->getOperand(0))),
                     Unwidened(OperandStep(op->getOperand(1)))};
  std::array old{getElementTypeOrSelf(op->getOperand(0)), getElementTypeOrSelf(op->getOperand(1))};
  // Sums of integers wrap alike whatever their operands' type, so their length is no limit.
  auto types = narrowTypes(sources[0], sources[1], old[0].isInteger() ? 0 : depthOf(op));
  if (!types || (old[0].isInteger() && !(*types)[0].isInteger()))
    return;
  auto narrows = [&](unsigned side) {
    return (*types)[side].getIntOrFloatBitWidth() < old[side].getIntOrFloatBitWidth();
  };
  if (!narrows(0) && !narrows(1))
    return;
  OpBuilder b(op);
  for (unsigned side : {0, 1})
    if ((*types)[side] != old[side])
      op->setOperand(side, sources[side].materialize(b, (*types)[side]));
}

struct NarrowOperands : impl::NarrowOperandsPassBase<NarrowOperands> {
  using Base::Base;

  void runOnOperation() override {
    forEachContraction(getOperation(), onlyConvolutions, narrowOperands);
  }
};

} // namespace
} // namespace chert
