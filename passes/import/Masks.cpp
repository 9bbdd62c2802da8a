#include "passes/import/Masks.h"

#include "dialect/rock/Views.h"
#include "passes/import/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

#include <cmath>

using namespace mlir;

namespace chert {
namespace {

class MaskFinder {
public:
  MaskFinder(ElementGraph &graph, const Sizes &shape) : graph(graph), shape(shape) {}

  /// Looks for `select(condition, -inf, x)` in the score, behind ops that leave minus infinity as
  /// it is. Each condition that becomes a mask is replaced by a constant.
  Masks run(Value score) {
    IRMapping decided;
    llvm::SetVector<Value> pending;
    pending.insert(score);
    for (size_t next = 0; next < pending.size(); ++next) {
      Operation *op = beforeRounding(pending[next]).getDefiningOp();
      if (isa_and_present<arith::AddFOp>(op)) {
        pending.insert_range(op->getOperands());
      } else if (isa_and_present<arith::MulFOp, arith::DivFOp>(op)) {
        if (double factor = numberOf(op->getOperand(1)).value_or(0);
            factor > 0 && std::isfinite(factor))
          pending.insert(op->getOperand(0));
      } else if (auto select = dyn_cast_if_present<arith::SelectOp>(op)) {
        bool masksIf = matchPattern(select.getTrueValue(), m_NegInfFloat());
        if (!masksIf && !matchPattern(select.getFalseValue(), m_NegInfFloat()))
          continue;
        pending.insert(masksIf ? select.getFalseValue() : select.getTrueValue());
        for (Condition seen : Condition{select.getCondition(), !masksIf}.conjuncts())
          if (!decided.contains(seen.node) && take(seen))
            decided.map(seen.node, graph.index(seen.holds ? 1 : 0, seen.node.getType()));
      }
    }
    auto asBound = [&](const std::optional<LinearForm> &end) {
      return end ? end->narrowNode(graph, -1, shape[KeyAxis]) : nullptr;
    };
    masks.first = asBound(range.first);
    masks.last = asBound(range.last);
    masks.score = withoutZeros(graph.substitute(score, decided));
    return masks;
  }

private:
  /// An additive mask has left `x + 0`. That only turns -0 into 0, which no softmax can tell.
  Value withoutZeros(Value score) {
    Value inner = beforeRounding(score);
    auto sum = inner.getDefiningOp<arith::AddFOp>();
    for (unsigned side = 0; sum && side < 2; ++side)
      if (numberOf(beforeRounding(sum.getOperand(side))) == 0) {
        IRMapping shorter;
        shorter.map(inner, sum.getOperand(side ^ 1));
        return withoutZeros(graph.substitute(score, shorter));
      }
    return score;
  }

  /// A condition that loads something for each score stays where it is: a range of it would take
  /// reading it all, and the score function's loads are pipelined.
  bool take(Condition seen) {
    auto dependsOn = [&](Value x, ScoreAxis axis) {
      return (graph.variablesOf(x) >> axis & 1) != 0;
    };
    if (llvm::any_of(graph.leavesOf(seen.node), [&](Value leaf) {
          Value tensor = graph.asLeaf(leaf)->tensor;
          return tensor && (tensor.getDefiningOp<rock::GemmOp>() ||
                            (dependsOn(leaf, QueryAxis) && dependsOn(leaf, KeyAxis)));
        }))
      return false;
    Predicate predicate = Predicate::of(graph, seen);
    if (predicate.kind == Predicate::Kind::NotNegative && !dependsOn(seen.node, QueryAxis))
      if (auto own = MaskRanges(graph, 0).keys(predicate, Index::variable(KeyAxis, shape[KeyAxis]),
                                               true)) {
        range = intersection(graph, range, *own);
        return true;
      }
    Value node = seen.asNode(graph);
    masks.mask = masks.mask ? graph.create<arith::AndIOp>(masks.mask, node) : node;
    return true;
  }

  ElementGraph &graph;
  Sizes shape;
  Masks masks;
  KeyRange range;
};

} // namespace

Masks extractMasks(ElementGraph &graph, Value score, const Sizes &shape) {
  return MaskFinder(graph, shape).run(score);
}

void expandDiagonal(rock::AttentionOp attention) {
  if (!attention.getDiagonal())
    return;
  OpBuilder b(attention);
  ElementGraph graph(attention.getLoc());
  Sizes shape(rock::shapeOf(attention.getQueries()));
  shape[KeyAxis] = rock::shapeOf(attention.getKeys())[2];
  SmallVector<Index> at = Index::variables(shape);
  LinearForm last = LinearForm::of(graph, graph.trace(attention.getDiagonal(), at[BatchAxis])) +
                    LinearForm{at[QueryAxis] / int64_t(attention.getRowsPerQuery())};
  Value seen = graph.create<arith::CmpIOp>(arith::CmpIPredicate::sle,
                                           LinearForm{at[KeyAxis]}.node(graph), last.node(graph));
  if (attention.getMask())
    seen = graph.create<arith::AndIOp>(graph.read(attention.getMask(), at), seen);
  attention.getMaskMutable().assign(graph.materialize(b, seen, shape, at));
  attention.getDiagonalMutable().clear();
  attention.setRowsPerQuery(1);
}

} // namespace chert
