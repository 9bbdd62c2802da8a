#include "passes/import/Masks.h"

#include "passes/import/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

#include <cmath>

using namespace mlir;
using arith::CmpIPredicate;

namespace chert {
namespace {

/// A linear expression: `index`, in the query, key and batch, plus or minus run-time values that
/// depend only on the batch, such as a sequence length.
struct Sum {
  Index index;
  SmallVector<Value> added, subtracted;

  void negate() {
    index = index * -1;
    std::swap(added, subtracted);
  }
};

class MaskFinder {
public:
  MaskFinder(ElementGraph &graph, ArrayRef<int64_t> shape) : graph(graph), shape(shape) {}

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
        Value condition = select.getCondition();
        if (!decided.contains(condition) && takeMask(condition, masksIf))
          decided.map(condition, graph.index(masksIf ? 0 : 1, condition.getType()));
      }
    }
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

  bool accumulate(Sum &sum, Value x, bool negated, int depthLeft = 8) const {
    Operation *op = x.getDefiningOp();
    const ElementGraph::Leaf *leaf = graph.asLeaf(x);
    if (APInt value; matchPattern(x, m_ConstantInt(&value))) {
      if (!value.isSignedIntN(48))
        return false;
      sum.index = sum.index + value.getSExtValue() * (negated ? -1 : 1);
    } else if (leaf && !leaf->tensor) {
      sum.index = sum.index + leaf->coordinates[0] * (negated ? -1 : 1);
    } else if ((graph.variablesOf(x) & ~(uint64_t(1) << BatchAxis)) == 0) {
      (negated ? sum.subtracted : sum.added).push_back(x);
    } else if (isa_and_present<arith::ExtSIOp>(op)) {
      return accumulate(sum, op->getOperand(0), negated, depthLeft);
    } else {
      // Sums of positions in 32 bits or more are assumed not to overflow.
      return isa_and_present<arith::AddIOp, arith::SubIOp>(op) && depthLeft > 0 &&
             x.getType().getIntOrFloatBitWidth() >= 32 &&
             accumulate(sum, op->getOperand(0), negated, depthLeft - 1) &&
             accumulate(sum, op->getOperand(1), negated != isa<arith::SubIOp>(op), depthLeft - 1);
    }
    return true;
  }

  /// Rewrites a comparison as `sum > 0`, true exactly where the condition equals `holds`. For
  /// example, `key >= query + n` gives `key - query - n + 1`.
  std::optional<Sum> positiveWhere(Value condition, bool holds) const {
    auto negation = condition.getDefiningOp<arith::XOrIOp>();
    if (negation && matchPattern(negation.getRhs(), m_One()))
      return positiveWhere(negation.getLhs(), !holds);
    auto compare = condition.getDefiningOp<arith::CmpIOp>();
    if (!compare)
      return std::nullopt;
    CmpIPredicate test =
        holds ? compare.getPredicate() : arith::invertPredicate(compare.getPredicate());
    bool isLess = test == CmpIPredicate::slt || test == CmpIPredicate::sle;
    if (!isLess && test != CmpIPredicate::sgt && test != CmpIPredicate::sge)
      return std::nullopt;
    Sum sum{test == CmpIPredicate::sge || test == CmpIPredicate::sle ? 1 : 0};
    if (!accumulate(sum, compare.getLhs(), isLess) || !accumulate(sum, compare.getRhs(), !isLess))
      return std::nullopt;
    return sum;
  }

  Value asBound(const Sum &sum) {
    MLIRContext *context = graph.getContext();
    Type i32 = IntegerType::get(context, 32), i64 = IntegerType::get(context, 64);
    if (sum.index == 0 && sum.subtracted.empty() && sum.added.size() == 1 &&
        sum.added[0].getType() == i32)
      return sum.added[0];
    Value total = graph.index(sum.index, i64);
    for (Value x : sum.added)
      total = graph.create<arith::AddIOp>(total, graph.resizeInteger(x, i64));
    for (Value x : sum.subtracted)
      total = graph.create<arith::SubIOp>(total, graph.resizeInteger(x, i64));
    // Clamping lets the bound fit in i32. Beyond these limits it hides all keys or none anyway.
    total = graph.create<arith::MaxSIOp>(total, graph.index(-shape[QueryAxis], i64));
    total = graph.create<arith::MinSIOp>(total, graph.index(shape[KeyAxis], i64));
    return graph.resizeInteger(total, i32);
  }

  bool takeMask(Value condition, bool holds) {
    std::optional<Sum> sum = positiveWhere(condition, holds);
    if (!sum)
      return false;
    Index ofKey, ofQuery;
    for (const Index::Term &term : sum->index.terms()) {
      Index part(term);
      if (part.dependsOn(KeyAxis))
        ofKey = ofKey + part;
      else if (part.dependsOn(QueryAxis))
        ofQuery = ofQuery + part;
    }
    sum->index = sum->index - ofKey - ofQuery;

    Index key = Index::variable(KeyAxis, shape[KeyAxis]);
    int64_t rows = ofQuery.isConstant() ? 1 : ofQuery.terms()[0].atom->divisor;
    Value *bound = nullptr;
    if (ofQuery.isConstant() && ofKey == key * -1)
      bound = &masks.first;
    else if (ofQuery.isConstant() && ofKey == key)
      bound = &masks.last;
    else if (ofKey == key && ofQuery * -1 == Index::variable(QueryAxis, shape[QueryAxis]) / rows)
      bound = &masks.diagonal;
    if (!bound || *bound)
      return false;
    if (bound != &masks.first)
      sum->negate();
    if (bound == &masks.diagonal)
      masks.rowsPerQuery = rows;
    *bound = asBound(*sum);
    return true;
  }

  ElementGraph &graph;
  ArrayRef<int64_t> shape;
  Masks masks;
};

} // namespace

Masks extractMasks(ElementGraph &graph, Value score, ArrayRef<int64_t> shape) {
  return MaskFinder(graph, shape).run(score);
}

} // namespace chert
