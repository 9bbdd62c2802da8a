#include "passes/analysis/MaskRanges.h"

#include "dialect/rock/Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using arith::CmpIPredicate;

namespace chert {
namespace {

using Kind = Predicate::Kind;

/// A condition whose parts are shared could take exponential time.
constexpr int mostConditions = 64;

Condition withoutNegations(Condition x) {
  for (arith::XOrIOp negation; (negation = x.node.getDefiningOp<arith::XOrIOp>()) &&
                               matchPattern(negation.getRhs(), m_One());)
    x = {negation.getLhs(), !x.holds};
  return x;
}

/// Whether the condition needs all of its op's operands or any, if that is `andi` or `ori`.
std::optional<Kind> junctionOf(Condition x) {
  Operation *op = x.node.getDefiningOp();
  if (!isa_and_present<arith::AndIOp, arith::OrIOp>(op))
    return std::nullopt;
  return isa<arith::AndIOp>(op) == x.holds ? Kind::All : Kind::Any;
}

Predicate notNegative(LinearForm form) { return {Kind::NotNegative, std::move(form)}; }

std::optional<Predicate> ofComparison(const ElementGraph &graph, arith::CmpIOp compare,
                                      bool holds) {
  LinearForm x = LinearForm::of(graph, compare.getLhs()),
             y = LinearForm::of(graph, compare.getRhs());
  auto isNatural = [](const LinearForm &z) { return z.isIndex() && z.index.min() >= 0; };
  CmpIPredicate test =
      holds ? compare.getPredicate() : arith::invertPredicate(compare.getPredicate());
  if (test >= CmpIPredicate::ult && !(isNatural(x) && isNatural(y)))
    return std::nullopt;
  Predicate atLeast = notNegative(x - y), above = notNegative(x - y - LinearForm{1});
  Predicate atMost = notNegative(y - x), below = notNegative(y - x - LinearForm{1});
  switch (test) {
  case CmpIPredicate::eq:
    return Predicate{Kind::All, {}, {atLeast, atMost}};
  case CmpIPredicate::ne:
    return Predicate{Kind::Any, {}, {above, below}};
  case CmpIPredicate::slt:
  case CmpIPredicate::ult:
    return below;
  case CmpIPredicate::sle:
  case CmpIPredicate::ule:
    return atMost;
  case CmpIPredicate::sgt:
  case CmpIPredicate::ugt:
    return above;
  default:
    return atLeast;
  }
}

Predicate predicateOf(const ElementGraph &graph, Condition x, int &left) {
  x = withoutNegations(x);
  if (std::optional<Kind> kind = junctionOf(x); kind && --left >= 0) {
    Predicate whole{*kind};
    for (Value operand : x.node.getDefiningOp()->getOperands())
      whole.parts.push_back(predicateOf(graph, {operand, x.holds}, left));
    return whole;
  }
  if (auto compare = x.node.getDefiningOp<arith::CmpIOp>())
    if (std::optional<Predicate> known = ofComparison(graph, compare, x.holds))
      return *known;
  LinearForm number = LinearForm::of(graph, x.node);
  return notNegative(x.holds ? number * -1 - LinearForm{1} : number);
}

using End = std::optional<LinearForm>;

/// With `always`, the result may hold only keys of the two, so ranges that may not meet stay apart.
KeyRange unionOf(ElementGraph &graph, const KeyRange &a, const KeyRange &b, bool always) {
  if (always && (a.first || b.first) && (a.last || b.last))
    return b.first ? b : a;
  auto outer = [&](const End &x, const End &y, bool greatest) {
    return x && y ? End(extremum(graph, *x, *y, greatest)) : End();
  };
  return {outer(a.first, b.first, false), outer(a.last, b.last, true)};
}

/// The value for one query of the first batch. What is read from data for a whole batch is taken to
/// align the last query with the last key.
std::optional<int64_t> sample(ElementGraph &graph, Value node, int64_t query, int64_t fromData) {
  IRMapping values;
  for (Value leaf : graph.leavesOf(node)) {
    const auto &[tensor, coordinates] = *graph.asLeaf(leaf);
    if (tensor && (!leaf.getType().isInteger() || graph.variablesOf(leaf) >> QueryAxis != 0))
      return std::nullopt;
    values.map(leaf, graph.index(tensor ? fromData : coordinates[0].evaluate({0, query, 0}),
                                 leaf.getType()));
  }
  APInt value;
  return matchPattern(graph.substitute(node, values), m_ConstantInt(&value))
             ? std::optional(value.getSExtValue())
             : std::nullopt;
}

} // namespace

SmallVector<Condition, 4> Condition::conjuncts() const {
  SmallVector<Condition, 4> found, open{*this};
  for (int left = mostConditions; !open.empty(); --left) {
    Condition x = withoutNegations(open.pop_back_val());
    if (left <= 0 || junctionOf(x) != Kind::All) {
      found.push_back(x);
      continue;
    }
    for (Value operand : llvm::reverse(x.node.getDefiningOp()->getOperands()))
      open.push_back({operand, x.holds});
  }
  return found;
}

Value Condition::asNode(ElementGraph &graph) const {
  return holds ? node : graph.create<arith::XOrIOp>(node, graph.index(1, node.getType()));
}

Predicate Predicate::of(const ElementGraph &graph, Condition condition) {
  int left = mostConditions;
  return predicateOf(graph, condition, left);
}

bool Predicate::readsData() const {
  return !form.isIndex() || llvm::any_of(parts, std::mem_fn(&Predicate::readsData));
}

SmallVector<Condition, 4> traceMask(ElementGraph &graph, Value mask, ArrayRef<Index> coordinates) {
  Position position{llvm::to_vector(coordinates)};
  Value root = rock::lookThroughViews(mask, position);
  SmallVector<Condition, 4> all = Condition{graph.trace(root, position.coordinates)}.conjuncts();
  for (const Bound &bound : position.bounds)
    for (const Index &room : {bound.index, Index(bound.extent - 1) - bound.index})
      if (room.min() < 0)
        all.push_back({graph.create<arith::CmpIOp>(CmpIPredicate::sge, LinearForm{room}.node(graph),
                                                   LinearForm().node(graph))});
  return all;
}

KeyRange intersection(ElementGraph &graph, const KeyRange &a, const KeyRange &b) {
  auto inner = [&](const End &x, const End &y, bool greatest) {
    return x && y ? End(extremum(graph, *x, *y, greatest)) : x ? x : y;
  };
  return {inner(a.first, b.first, true), inner(a.last, b.last, false)};
}

/// For one query. `c ((k + u) / d) + rest >= 0` bounds the key k on one side, by the sign of c.
std::optional<KeyRange> MaskRanges::solve(const LinearForm &form, const Index &key) {
  LinearForm part = form.partWith(graph, key.variableMask()), rest = form - part;
  if (!part.isIndex() || part.index.terms().size() > 1)
    return std::nullopt;
  if (part.index.isConstant()) {
    LinearForm sign = extremum(graph, extremum(graph, rest, {-1}, true), {0}, false);
    return KeyRange{.last = sign * (key.max() + 1) + LinearForm{key.max()}};
  }
  const auto &[atom, coefficient] = part.index.terms()[0];
  if (!coefficient.isStatic() || !atom->divisor.isStatic())
    return std::nullopt;
  int64_t c = coefficient.value();
  LinearForm u{atom->variable ? 0 : atom->base - key};
  if (atom->modulus != 0 || (u.index.variableMask() & key.variableMask()))
    return std::nullopt;
  LinearForm reach = quotient(graph, rest, std::abs(c)) * atom->divisor.value();
  return c > 0 ? KeyRange{.first = reach * -1 - u}
               : KeyRange{.last = reach + LinearForm{atom->divisor - 1} - u};
}

std::optional<KeyRange> MaskRanges::keys(const Predicate &predicate, const Index &key,
                                         bool always) {
  if (predicate.kind == Kind::NotNegative) {
    std::optional<KeyRange> range = solve(predicate.form, key);
    if (!range)
      return std::nullopt;
    End &end = range->first ? range->first : range->last;
    end = extreme(*end, /*greatest=*/range->first.has_value() == always);
    return end ? range : std::nullopt;
  }
  std::optional<KeyRange> a = keys(predicate.parts[0], key, always);
  std::optional<KeyRange> b = a ? keys(predicate.parts[1], key, always) : std::nullopt;
  if (!b)
    return std::nullopt;
  return predicate.kind == Kind::All ? intersection(graph, *a, *b) : unionOf(graph, *a, *b, always);
}

Value MaskRanges::holds(const Predicate &predicate, bool always) {
  if (predicate.kind == Kind::NotNegative) {
    std::optional<LinearForm> bound = extreme(predicate.form, /*greatest=*/!always);
    return bound ? graph.create<arith::CmpIOp>(CmpIPredicate::sge, bound->node(graph),
                                               LinearForm().node(graph))
                 : graph.index(always ? 0 : 1, IntegerType::get(graph.getContext(), 1));
  }
  Value a = holds(predicate.parts[0], always), b = holds(predicate.parts[1], always);
  return predicate.kind == Kind::All ? graph.create<arith::AndIOp>(a, b)
                                     : graph.create<arith::OrIOp>(a, b);
}

Index MaskRanges::extreme(const Index &index, bool greatest) const {
  Index sum = index.constant();
  for (const auto &[atom, coefficient] : index.terms()) {
    bool high = greatest == (coefficient.typical() > 0);
    Index value({atom, 1});
    if (atom->variableMask & varying)
      value = atom->isDigit() && atom->modulus == 0 ? extreme(atom->base, high) / atom->divisor
              : high                                ? atom->max
                                                    : atom->min;
    sum = sum + value * coefficient;
  }
  return sum;
}

std::optional<LinearForm> MaskRanges::extreme(const LinearForm &form, bool greatest) {
  LinearForm sum{extreme(form.index, greatest)};
  for (const auto &[node, coefficient] : form.terms) {
    std::optional<LinearForm> value = extreme(node, greatest == (coefficient > 0));
    if (!value)
      return std::nullopt;
    sum = sum + *value * coefficient;
  }
  return sum;
}

/// Maxima, minima and quotients rise with their operands.
std::optional<LinearForm> MaskRanges::extreme(Value node, bool greatest) {
  if ((graph.variablesOf(node) & varying) == 0)
    return LinearForm{0, {{node, 1}}};
  Operation *op = node.getDefiningOp();
  APInt divisor;
  bool divides = isa_and_present<arith::DivSIOp, arith::FloorDivSIOp>(op) &&
                 matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) &&
                 divisor.isStrictlyPositive();
  if ((!divides && !isa_and_present<arith::MaxSIOp, arith::MinSIOp>(op)) || --opsLeft < 0) {
    Value reduced = reduce ? reduce(node, greatest) : nullptr;
    return reduced ? End(LinearForm::of(graph, reduced)) : End();
  }
  SmallVector<Value, 2> operands;
  for (Value operand : op->getOperands()) {
    std::optional<LinearForm> bound = extreme(LinearForm::of(graph, operand), greatest);
    if (!bound)
      return std::nullopt;
    operands.push_back(bound->node(graph));
  }
  return LinearForm::of(graph, graph.apply(*op, operands, operands[0].getType()));
}

MaskShape::MaskShape(Value mask) {
  constexpr int64_t mostSamples = 16;
  Sizes shape = rock::shapeOf(mask);
  int64_t queries = shape[QueryAxis].typical(), keys = shape[KeyAxis].typical();
  ElementGraph graph(mask.getLoc());
  SmallVector<Index> at = Index::variables(shape);
  KeyRange seen;
  for (Condition conjunct : traceMask(graph, mask, at)) {
    if (graph.variablesOf(conjunct.node) >> KeyAxis == 0)
      continue;
    auto reads = [&](ScoreAxis own, ScoreAxis other) {
      return llvm::any_of(graph.leavesOf(conjunct.node), [&](Value leaf) {
        uint64_t variables = graph.variablesOf(leaf);
        return graph.asLeaf(leaf)->tensor && (variables >> own & 1) && !(variables >> other & 1);
      });
    };
    if (auto own = MaskRanges(graph, 0).keys(Predicate::of(graph, conjunct), at[KeyAxis], false))
      seen = intersection(graph, seen, *own);
    else
      readsKeys |= reads(KeyAxis, QueryAxis) && reads(QueryAxis, KeyAxis);
  }

  int64_t samples = std::min(queries, mostSamples);
  std::array<int64_t, 2> totals{0, samples * (keys - 1)};
  for (auto [end, total] : llvm::zip(std::array{seen.first, seen.last}, totals)) {
    Value node = end ? end->node(graph) : nullptr;
    int64_t otherwise = total / samples;
    edges += node && graph.variablesOf(node) >> QueryAxis != 0;
    for (int64_t i = 0; node && i < samples; ++i) {
      int64_t query = (2 * i + 1) * queries / (2 * samples);
      std::optional<int64_t> key = sample(graph, node, query, std::max<int64_t>(keys - queries, 0));
      total += std::clamp<int64_t>(key.value_or(otherwise), 0, keys - 1) - otherwise;
    }
  }
  share = double(std::max(totals[1] - totals[0], samples)) / double(samples * keys);
  if (constexpr double usualSequences = 8; readsKeys) {
    share /= usualSequences;
    edges = 2;
  }
}

} // namespace chert
