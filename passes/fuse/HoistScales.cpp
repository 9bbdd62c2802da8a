#include "dialect/rock/Scalars.h"
#include "passes/fuse/Factors.h"
#include "passes/fuse/Passes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_HOISTSCALESPASS
#include "passes/fuse/Passes.h.inc"

namespace {

void hoist(Operation *op, Factoring &factoring, ArrayRef<Factored> operands) {
  OpBuilder b(op);
  ElementGraph &graph = factoring.graph;
  const Sizes &shape = factoring.shape;
  SmallVector<Index> at = Index::variables(shape);
  for (auto [side, operand] : llvm::enumerate(operands))
    op->setOperand(side, operand.core.materialize(b, b.getF32Type()));
  // With one product for both operands, opposite extremes cancel before they meet a sum.
  Value scale = factoring.scaleOf(operands);
  SmallVector<Value> leaves = graph.leavesOf(scale);
  auto tensors =
      llvm::map_to_vector(leaves, [&](Value x) { return graph.materialize(b, x, shape, at); });
  Location loc = op->getLoc();
  auto scaled = [&](Value sum, ValueRange elements) {
    return createMultiply(b, loc, sum, ElementGraph::emit(b, scale, leaves, elements));
  };

  if (auto attention = dyn_cast<AttentionOp>(op)) {
    Block &body = attention.getRegion().front();
    attention.getExtrasMutable().append(tensors);
    auto elements = llvm::map_to_vector(
        leaves, [&](Value x) -> Value { return body.addArgument(x.getType(), loc); });
    b.setInsertionPointToStart(&body);
    Value score = scaled(body.getArgument(0), elements);
    body.getArgument(0).replaceAllUsesExcept(score, score.getDefiningOp());
    return;
  }
  // The unscaled sums need not fit the result's type.
  Value sums = op->getResult(0);
  Type type = getElementTypeOrSelf(sums);
  sums.setType(tensorType(shape, b.getF32Type()));
  tensors.insert(tensors.begin(), sums);
  b.setInsertionPointAfter(op);
  Value result = createMap(b, loc, tensors, [&](ValueRange x) {
    return convertScalar(b, loc, scaled(x[0], x.drop_front()), type);
  });
  sums.replaceAllUsesExcept(result, result.getDefiningOp());
}

void hoistScales(Operation *op) {
  auto conv = dyn_cast<ConvOp>(op);
  auto attention = dyn_cast<AttentionOp>(op);
  if (getElementTypeOrSelf(op->getOperand(0)).isInteger() ||
      (conv && conv.getDirection() != Direction::Forward) ||
      (attention && !attention.getRegion().getArgument(0).getType().isF32()))
    return;
  Factoring factoring(op);
  SmallVector<Factored, 2> lefts = factoring.waysToFactor(0), rights = factoring.waysToFactor(1);
  for (const Factored &lhs : lefts)
    for (const Factored &rhs : rights)
      if (lhs.factors.size() + rhs.factors.size() > 0 &&
          narrowTypes(lhs.core, rhs.core, depthOf(op)))
        return hoist(op, factoring, {lhs, rhs});
}

struct HoistScales : impl::HoistScalesPassBase<HoistScales> {
  using Base::Base;

  void runOnOperation() override {
    forEachContraction(getOperation(), onlyConvolutions, hoistScales);
  }
};

} // namespace
} // namespace chert
