#include "dialect/rock/Views.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_LIMITFUSIONPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// LLVM takes quadratic time on a chain of dependent ops. Beside so many, a store costs little.
constexpr int64_t longestChain = 256;
/// Enough for a residual and a LayerNorm: two terms, two statistics, a weight and a bias.
constexpr size_t mostOperandSources = 6;
/// Each piece of a concatenation costs the loads of the whole operand.
constexpr size_t mostOperandPieces = 2;

/// Tensors in memory. Counting stops past `mostOperandSources`.
using Sources = llvm::SmallSetVector<Value, mostOperandSources + 1>;

void add(Sources &to, const Sources &more) {
  for (Value source : more)
    if (to.size() <= mostOperandSources)
      to.insert(source);
}

bool isPadded(Value value) {
  Position position{Index::variables(rock::shapeOf(value))};
  rock::lookThroughViews(value, position);
  return !position.bounds.empty();
}

/// What a kernel does for one element of a value.
struct Expression {
  /// The scalar ops on its longest path.
  int64_t depth = 0;
  /// The tensors that it reads, and those of them that cover only a part of the value.
  Sources sources, pieces;

  bool isTooWideForOperand() const {
    return sources.size() > mostOperandSources || pieces.size() > mostOperandPieces;
  }
};

class Limiter {
public:
  void visit(Operation *op) {
    if (auto matmul = dyn_cast<rock::MatmulOpInterface>(op))
      for (OpOperand &use : matmul.getMatrices())
        if (expressionOf(use.get()).isTooWideForOperand())
          store(use.get(), "this operand of a matmul reads too many tensors, so it is stored");
    auto map = dyn_cast<rock::MapOp>(op);
    if (!map)
      return;
    Expression expression;
    for (OpOperand &use : op->getOpOperands()) {
      if (expressionOf(use.get()).depth >= longestChain)
        store(use.get(), "the chain of ops up to here is too long to fuse, so it is stored");
      Expression input = expressionOf(use.get());
      expression.depth = std::max(expression.depth, input.depth);
      add(expression.sources, input.sources);
      add(expression.pieces, isPadded(use.get()) ? input.sources : input.pieces);
    }
    expression.depth += int64_t(llvm::range_size(map.getRegion().front().without_terminator()));
    known[op->getResult(0)] = std::move(expression);
  }

private:
  Expression expressionOf(Value value) const {
    value = beforeViews(value);
    if (auto found = known.find(value); found != known.end())
      return found->second;
    Expression leaf;
    if (!matchPattern(value, m_Constant()) && !value.getDefiningOp<rock::IotaOp>())
      leaf.sources.insert(value);
    return leaf;
  }

  /// Every user then reads the stored tensor, and applies its own views.
  static void store(Value value, StringRef remark) {
    value = beforeViews(value);
    if (getElementTypeOrSelf(value).getIntOrFloatBitWidth() != 4)
      materialize(value, remark);
  }

  /// For the result of each map.
  DenseMap<Value, Expression> known;
};

struct LimitFusion : impl::LimitFusionPassBase<LimitFusion> {
  void runOnOperation() override {
    if (asksForOneLaunch(getOperation()))
      return;
    Limiter limiter;
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (Operation &op : function.getOps())
        limiter.visit(&op);
  }
};

} // namespace
} // namespace chert
