#include "passes/import/Softmax.h"

#include "passes/import/Masks.h"
#include "passes/import/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace chert {
namespace {

using rock::Combiner;
using rock::shapeOf;

/// A softmax is a handful of ops, so the searches around one stop after this many.
constexpr size_t neighbourhood = 64;

template <typename Op>
Op definedBy(Value x) {
  return beforeRounding(x).getDefiningOp<Op>();
}

/// `x` without the lower bounds that matter only for a wholly masked row: the least finite number
/// on the maximum, and 1 on the sum.
Value unguarded(Value x, Combiner combiner) {
  while (auto guard = definedBy<arith::MaximumFOp>(x)) {
    FloatAttr bound;
    if (!matchPattern(guard.getRhs(), m_Constant(&bound)))
      break;
    APFloat value = bound.getValue();
    if (combiner == Combiner::Sum ? !value.isExactlyValue(1)
                                  : !value.isLargest() || !value.isNegative())
      break;
    x = guard.getLhs();
  }
  return beforeRounding(x);
}

/// Nothing unless the node `total` combines the node `term` over all keys. Otherwise the one
/// further term that it has before or after those, or null.
std::optional<Value> furtherTerm(ElementGraph &graph, Value total, Combiner combiner, Value term,
                                 const Size &keys) {
  if (keys == 1 && total == beforeRounding(term))
    return Value();
  const ElementGraph::Leaf *leaf = graph.asLeaf(total);
  auto reduce = leaf && leaf->tensor ? leaf->tensor.getDefiningOp<rock::ReduceOp>() : nullptr;
  if (!reduce || reduce.getCombiner() != combiner || (graph.variablesOf(total) >> KeyAxis) != 0)
    return std::nullopt;
  Sizes reduced;
  for (auto [from, to] : llvm::zip(shapeOf(reduce.getSource()), shapeOf(reduce)))
    reduced.push_back(from / to);
  auto termAt = [&](const Index &number) {
    ElementGraph::Indices at = delinearize(number, reduced);
    for (auto [index, kept] : llvm::zip(at, leaf->coordinates))
      index = index + kept;
    return beforeRounding(graph.trace(reduce.getSource(), at));
  };
  Size further = reduced.product() - keys;
  for (int64_t before = 0; (further == 0 || further == 1) && before <= further.value(); ++before)
    if (termAt(Index::variable(KeyAxis, keys) + before) == beforeRounding(term))
      return further == 1 ? termAt(before ? 0 : keys) : Value();
  return std::nullopt;
}

/// `x`, if the node is `x - shift`.
Value unshifted(Value node, Value shift) {
  auto difference = definedBy<arith::SubFOp>(node);
  return difference && beforeRounding(difference.getRhs()) == beforeRounding(shift)
             ? beforeRounding(difference.getLhs())
             : nullptr;
}

/// Subtracting each row's maximum before a softmax changes nothing.
void dropEarlierShift(ElementGraph &graph, Softmax &softmax, const Size &keys) {
  auto shift = definedBy<arith::SubFOp>(softmax.score);
  Value sink = shift ? unshifted(softmax.sink, shift.getRhs()) : nullptr;
  if (sink && furtherTerm(graph, beforeRounding(shift.getRhs()), Combiner::Max, shift.getLhs(),
                          keys) == sink)
    softmax = {.score = shift.getLhs(), .sink = sink};
}

/// `x / y`, or `x * (1 / y)`.
std::pair<Value, Value> asQuotient(Value quotient) {
  if (auto division = definedBy<arith::DivFOp>(quotient))
    return {division.getLhs(), division.getRhs()};
  if (auto product = definedBy<arith::MulFOp>(quotient))
    for (unsigned side : {0, 1})
      if (auto inverse = definedBy<arith::DivFOp>(product->getOperand(side));
          inverse && numberOf(inverse.getLhs()) == 1)
        return {product->getOperand(1 - side), inverse.getRhs()};
  return {};
}

/// The row-major position of the node `x`, if it is an element of `tensor`.
std::optional<Index> positionIn(const ElementGraph &graph, Value x, Value tensor) {
  const ElementGraph::Leaf *leaf = graph.asLeaf(x);
  if (!leaf || leaf->tensor != tensor)
    return std::nullopt;
  return linearize(leaf->coordinates, shapeOf(tensor));
}

/// The nodes `max` and `sum`, if each element of `map`, read at `at`, is `max + log(sum)`.
std::pair<Value, Value> asLogSumExp(ElementGraph &graph, rock::MapOp map, ArrayRef<Index> at) {
  auto add = definedBy<arith::AddFOp>(graph.trace(map, at));
  for (unsigned side = 0; add && side < 2; ++side)
    if (auto log = definedBy<math::LogOp>(add->getOperand(side)))
      return {unguarded(add->getOperand(1 - side), Combiner::Max),
              beforeRounding(log.getOperand())};
  return {};
}

/// For each element of `map`, the row of the scores that it is the log-sum-exp of.
std::optional<Index> rowOfLogSumExp(ElementGraph &scores, const Softmax &softmax,
                                    const Sizes &shape, rock::MapOp map) {
  if (!definedBy<arith::AddFOp>(map.getRegion().front().back().getOperand(0)))
    return std::nullopt;
  Sizes rows = shape.drop_back();
  Index row = linearize(Index::variables(rows), rows);
  ElementGraph::Indices own = Index::variables(shapeOf(map));
  if (rock::numElements(map) == llvm::product_of(rows) &&
      asLogSumExp(scores, map, delinearize(row, shapeOf(map))) ==
          std::pair(softmax.max, softmax.sum))
    return linearize(own, shapeOf(map));
  if (shape[KeyAxis] == 1)
    return std::nullopt;

  // The map may also see the two reductions transposed, sliced or broadcast.
  Value maxima = scores.asLeaf(softmax.max)->tensor, sums = scores.asLeaf(softmax.sum)->tensor;
  if (positionIn(scores, softmax.max, maxima) != row ||
      positionIn(scores, softmax.sum, sums) != row ||
      llvm::product_of(shapeOf(sums)) != llvm::product_of(rows))
    return std::nullopt;
  ElementGraph graph(map.getLoc());
  auto [max, sum] = asLogSumExp(graph, map, own);
  std::optional<Index> at = max ? positionIn(graph, max, maxima) : std::nullopt;
  return at && at == positionIn(graph, sum, sums) ? at : std::nullopt;
}

} // namespace

bool mayBeSoftmax(Value probabilities) {
  bool hasExp = false, hasSum = shapeOf(probabilities)[KeyAxis] == 1;
  llvm::SetVector<Value> near;
  near.insert(probabilities);
  for (size_t next = 0; next < std::min(near.size(), neighbourhood); ++next) {
    Operation *op = near[next].getDefiningOp();
    hasSum |= isa_and_present<rock::ReduceOp>(op);
    if (auto map = dyn_cast_if_present<rock::MapOp>(op))
      hasExp |= !map.getRegion().getOps<math::ExpOp>().empty();
    if (isa_and_present<rock::MapOp, rock::ViewOp>(op))
      near.insert_range(op->getOperands());
  }
  return hasExp && hasSum;
}

std::optional<Softmax> matchSoftmax(ElementGraph &graph, Value probability, const Sizes &shape) {
  auto [power, total] = asQuotient(probability);
  auto exp = power ? definedBy<math::ExpOp>(power) : nullptr;
  auto shift = exp ? definedBy<arith::SubFOp>(exp.getOperand()) : nullptr;
  if (!shift)
    return std::nullopt;
  Softmax softmax{shift.getLhs(), unguarded(shift.getRhs(), Combiner::Max),
                  unguarded(total, Combiner::Sum)};
  auto sink = furtherTerm(graph, softmax.max, Combiner::Max, softmax.score, shape[KeyAxis]);
  auto ofSink = furtherTerm(graph, softmax.sum, Combiner::Sum, power, shape[KeyAxis]);
  if (!sink || !ofSink || bool(*sink) != bool(*ofSink))
    return std::nullopt;
  if (!*sink)
    return softmax;
  exp = definedBy<math::ExpOp>(*ofSink);
  if (!exp || unshifted(exp.getOperand(), shift.getRhs()) != *sink)
    return std::nullopt;
  softmax.sink = *sink;
  dropEarlierShift(graph, softmax, shape[KeyAxis]);
  return softmax;
}

SmallVector<LogSumExp> findLogSumExps(ElementGraph &graph, const Softmax &softmax,
                                      const Sizes &shape, Value matmul) {
  Value start = shape[KeyAxis] == 1 ? matmul : graph.asLeaf(softmax.sum)->tensor;
  SmallVector<LogSumExp> found;
  llvm::SetVector<Operation *> near;
  near.insert_range(start.getUsers());
  for (size_t next = 0; next < std::min(near.size(), neighbourhood); ++next) {
    Operation *op = near[next];
    auto map = dyn_cast<rock::MapOp>(op);
    if (std::optional<Index> row = map ? rowOfLogSumExp(graph, softmax, shape, map) : std::nullopt)
      found.push_back({map, *row});
    else if (isa<rock::MapOp, rock::ViewOp>(op))
      near.insert_range(op->getUsers());
  }
  return found;
}

} // namespace chert
