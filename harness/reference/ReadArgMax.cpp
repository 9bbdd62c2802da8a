// A structured op that keeps the best value so far and its position, along one loop.
#include "harness/reference/Reader.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace chert::reference {
namespace {

/// Evaluates a condition that only compares the kept value with one other.
struct Probe {
  std::optional<bool> evaluate(Value condition, int depthLeft = 8) {
    Operation *op = condition.getDefiningOp();
    if (APInt value; matchPattern(condition, m_ConstantInt(&value)))
      return !value.isZero();
    if (isa_and_present<arith::CmpFOp, arith::CmpIOp>(op))
      return compare(op);
    if (depthLeft == 0 ||
        !isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::SelectOp>(op))
      return std::nullopt;
    auto x = llvm::map_to_vector(op->getOperands(),
                                 [&](Value part) { return evaluate(part, depthLeft - 1); });
    if (llvm::is_contained(x, std::nullopt))
      return std::nullopt;
    if (isa<arith::SelectOp>(op))
      return x[x[0] == true ? 1 : 2];
    return isa<arith::XOrIOp>(op) ? x[0] != x[1]
                                  : llvm::count(x, true) > (isa<arith::AndIOp>(op) ? 1 : 0);
  }

  std::optional<bool> compare(Operation *op) {
    std::array<double, 2> x;
    for (auto [operand, number] : llvm::zip(op->getOperands(), x)) {
      term = term || operand == kept ? term : operand;
      if (operand != kept && operand != term)
        return std::nullopt;
      number = numbers[operand == kept];
    }
    if (auto floats = dyn_cast<arith::CmpFOp>(op))
      return arith::applyCmpPredicate(floats.getPredicate(), APFloat(x[0]), APFloat(x[1]));
    arith::CmpIPredicate predicate = cast<arith::CmpIOp>(op).getPredicate();
    sign = predicate >= arith::CmpIPredicate::ult ? Sign::Unsigned : sign;
    return arith::applyCmpPredicate(predicate, APInt(8, x[0] > 1), APInt(8, x[1] > 1));
  }

  Value kept, term;
  /// Of the term, and of the kept value.
  std::array<double, 2> numbers;
  Sign sign = Sign::Signed;
};

bool countsAlong(Value position, unsigned loop) {
  if (isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp>(position.getDefiningOp()))
    position = position.getDefiningOp()->getOperand(0);
  auto index = position.getDefiningOp<linalg::IndexOp>();
  return index && index.getDim() == loop;
}

} // namespace

Reading readArgMax(Reader &reader, Operation *structured, unsigned result) {
  auto op = cast<linalg::LinalgOp>(structured);
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  if (op.getNumDpsInits() != 2 || reduced.size() != 1)
    return std::nullopt;
  ValueRange before = op.getRegionOutputArgs(),
             after = op.getBlock()->getTerminator()->getOperands();
  auto holdsPlace = [&](unsigned side) {
    auto select = after[side].getDefiningOp<arith::SelectOp>();
    return select && countsAlong(select.getTrueValue(), reduced[0]) &&
           select.getFalseValue() == before[side];
  };
  unsigned place = holdsPlace(0) ? 0 : 1;
  if (!holdsPlace(place))
    return std::nullopt;

  Value condition = after[place].getDefiningOp()->getOperand(0);
  Shape loops(op.getStaticLoopRanges()), longer = loops, kept = loops;
  ArgMax scan{++longer[reduced[0]]};
  Probe probe{before[place ^ 1]};
  constexpr std::array<std::array<double, 2>, 6> pairs{
      {{1, 2}, {1, 1}, {2, 1}, {NAN, 1}, {1, NAN}, {NAN, NAN}}};
  for (auto [pair, takes] : llvm::zip(pairs, scan.takes)) {
    probe.numbers = pair;
    std::optional<bool> outcome = probe.evaluate(condition);
    if (!outcome || !probe.term)
      return std::nullopt;
    takes = *outcome;
  }
  bool isMax = scan.takes[ArgMax::Greater];
  Operation *update = after[place ^ 1].getDefiningOp();
  std::optional<Meaning> meaning = update ? meaningOf(update) : std::nullopt;
  bool selects = meaning && meaning->op == Op::Select &&
                 llvm::equal(update->getOperands(), std::array{condition, probe.term, probe.kept});
  std::array<Op, 2> combiners =
      isMax ? std::array{Op::MaxNumber, Op::Max} : std::array{Op::MinNumber, Op::Min};
  if (isMax == scan.takes[ArgMax::Less] ||
      !(selects || (meaning && llvm::is_contained(combiners, meaning->op) &&
                    llvm::is_contained(update->getOperands(), probe.term) &&
                    llvm::is_contained(update->getOperands(), probe.kept))))
    return std::nullopt;
  scan.losesNaN = meaning->op == combiners[1] && !scan.takes[ArgMax::NewIsNaN];

  // The first value comes before all terms.
  Graph &graph = reader.graph;
  Shape offsets(loops.size(), 0);
  offsets[reduced[0]] = kept[reduced[0]] = 1;
  Tensor all =
      graph.inserted(graph.broadcast(reader.withSign(reader[probe.term], probe.sign), loops),
                     graph.broadcast(reader.withSign(reader[probe.kept], probe.sign), longer),
                     offsets, Shape(loops.size(), 1));
  if (result != place) {
    Op combiner =
        selects ? combiners[scan.takes[ArgMax::NewIsNaN] || !all.type().isFloat()] : meaning->op;
    return graph.convert(graph.reduce(combiner, all, kept), Reader::typeOf(probe.kept));
  }
  auto order = llvm::to_vector_of<int64_t>(llvm::seq(loops.size()));
  std::rotate(order.begin() + reduced[0], order.begin() + reduced[0] + 1, order.end());
  Tensor best = graph.add(scan, ElementType::named("i64"), kept, graph.transpose(all, order));
  Tensor one = graph.number(1, best.type());
  return graph.apply(Op::Select, {graph.apply(Op::Less, {best, one}), reader[before[place]],
                                  graph.convert(graph.apply(Op::Sub, {best, one}),
                                                Reader::typeOf(before[place]))});
}

} // namespace chert::reference
