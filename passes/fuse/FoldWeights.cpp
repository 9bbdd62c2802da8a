// What follows from weights alone costs nothing to store, since that is done once. In
//
//   %s = map (gain * rsqrt(variance + epsilon))
//   %y = map (%x * broadcast %s)
//
// %s is stored. Weights that a map unpacks are not: they would take more bytes to read.
#include "passes/analysis/Weights.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/FusionCosts.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_FOLDWEIGHTSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

class WeightFolder {
public:
  explicit WeightFolder(Block &block) : block(block) {}

  void run() {
    for (Operation &op : llvm::reverse(block.without_terminator()))
      if (op.getNumResults() == 1 && followsFromWeights(op.getResult(0)))
        visit(op.getResult(0));
    for (Value value : llvm::reverse(stored))
      materialize(value, "this value follows from weights, so it is computed once");
    // An epilogue can read only what has been stored before its matmul.
    for (Value value : stored)
      hoistAbove(value.user_begin()->getResult(0), &block.front());
  }

private:
  void visit(Value value) {
    Operation *op = value.getDefiningOp();
    bool isRead =
        llvm::any_of(value.getUsers(), [&](Operation *user) { return !once.contains(user); });
    bool isWorthStoring = isa<MapOp, GatherOp>(op) &&
                          cast<ShapedType>(value.getType()).getElementTypeBitWidth() >= 8 &&
                          bytesOf(value) <= Recomputation(value).bytes;
    if (isRead && isWorthStoring)
      stored.push_back(value);
    if (!isRead || isWorthStoring || !isa<MapOp, GatherOp, ViewOp>(op))
      once.insert(op);
  }

  Block &block;
  /// The ops that no call will run.
  DenseSet<Operation *> once;
  SmallVector<Value> stored;
};

struct FoldWeights : impl::FoldWeightsPassBase<FoldWeights> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal() && !asksForOneLaunch(function) &&
          llvm::any_of(function.getArguments(), isWeight)) {
        eraseDeadOps(function);
        WeightFolder(function.front()).run();
      }
  }
};

} // namespace
} // namespace chert
