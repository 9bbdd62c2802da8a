#include "harness/reference/numeric/SpeltSoftmax.h"

namespace chert::reference {
namespace {

using Probes = llvm::SmallVector<int64_t, 32>;

/// Views are opaque, so where they lead is seen from some positions, spread irregularly.
Probes probesOf(int64_t size) {
  Probes probes{size - 1};
  for (uint64_t i = 0; i < 31; ++i)
    probes.push_back(int64_t((i * 0x9E3779B97F4A7C15 >> 7) % uint64_t(size)));
  return probes;
}

double splatOf(const Node *node) {
  return node->as<Interval>() ? node->as<Interval>()->low : std::nan("");
}

/// Where some elements come from, behind views, guards and a reciprocal.
struct Origin {
  const Node *node;
  Probes positions;
  bool isInverted;
  /// Of the types on the way.
  ElementType narrowest;

  bool is(const Node *other, const Probes &at) const {
    return node == other && positions == at && !isInverted;
  }
  bool isFunction(llvm::StringRef name) const {
    const auto *scalar = node->as<Scalar>();
    return !isInverted && scalar && scalar->function && scalar->function->name == name;
  }
  bool reducesBy(Op combiner) const {
    return node->as<Reduction>() && node->as<Reduction>()->combiner == combiner;
  }
};

ElementType narrower(ElementType a, ElementType b) {
  return b.isFloat() && b->precision < a->precision ? b : a;
}

Origin trace(const Node *start, const Probes &positions) {
  Origin origin{start, positions, false, start->type};
  // Bounded, so that a long chain is not walked from each of its nodes.
  for (int step = 0; step < 32; ++step) {
    const Node &node = *origin.node;
    if (const auto *view = node.as<View>()) {
      view->remap(origin.positions);
      origin.node = node.operands[0];
    } else if (node.is({Op::Div}) && splatOf(node.operands[0]) == 1) {
      origin.isInverted = !origin.isInverted;
      origin.node = node.operands[1];
    } else if (const Node *operand = unguarded(node)) {
      origin.node = operand;
    } else {
      break;
    }
    origin.narrowest = narrower(origin.narrowest, origin.node->type);
  }
  return origin;
}

class Matcher {
public:
  explicit Matcher(ElementType type) : steps(type) {}

  /// Through a step of the softmax itself, whose roundings count.
  Origin traceStep(const Node *node, const Probes &positions) {
    Origin origin = trace(node, positions);
    steps = narrower(steps, origin.narrowest);
    return origin;
  }

  /// Whether the node sums `exp(x - max x)` along one axis.
  bool matchSum(const Node &node) {
    int64_t length = node.as<Reduction>()->length;
    Origin start = traceStep(node.operands[0], {0, length > 1});
    if (!start.isFunction("exp") || start.node->size != node.size * length)
      return false;
    exp = start.node;
    int64_t inner = length > 1 ? start.positions[1] : 1;
    if (inner <= 0 || node.size % inner != 0)
      return false;
    runs = {node.size / inner, length, inner};
    elements = probesOf(exp->size);
    for (int64_t position : elements) {
      rows.push_back(position / (length * inner) * inner + position % inner);
      terms.push_back(rows.back() * length + position / inner % length);
    }
    Origin sub = traceStep(exp->operands[0], elements);
    if (!trace(node.operands[0], terms).is(exp, elements) || !sub.node->is({Op::Sub}) ||
        !sub.is(sub.node, elements) || sub.node->size != exp->size)
      return false;
    scores = sub.node->operands[0];
    Origin shift = trace(sub.node->operands[1], elements);
    max = shift.node;
    if (!shift.reducesBy(Op::Max) || !shift.is(max, rows) || max->size != node.size ||
        max->as<Reduction>()->length != length)
      return false;
    Origin compared = trace(max->operands[0], terms), shifted = trace(scores, elements);
    compared.isInverted ^= shifted.isInverted;
    return compared.is(shifted.node, shifted.positions);
  }

  bool matchQuotient(const Node &node, unsigned numerator) {
    Probes all = probesOf(node.size);
    Origin divisor = traceStep(node.operands[1 - numerator], all);
    return divisor.reducesBy(Op::Add) && divisor.isInverted == node.is({Op::Mul}) &&
           matchSum(*divisor.node) && exp->size == node.size && divisor.positions == rows &&
           traceStep(node.operands[numerator], all).is(exp, all);
  }

  bool matchLogSumExp(const Node &node, unsigned logarithm) {
    if (!traceStep(node.operands[logarithm], {}).isFunction("log"))
      return false;
    Probes all = probesOf(node.size);
    Origin log = trace(node.operands[logarithm], all);
    Origin sum = traceStep(log.node->operands[0], log.positions);
    return sum.reducesBy(Op::Add) && sum.is(sum.node, all) && sum.node->size == node.size &&
           matchSum(*sum.node) && traceStep(node.operands[1 - logarithm], all).is(max, all);
  }

  Tensor scoresByRun() const { return {scores, runs}; }
  Softmax softmax(std::optional<ElementType> weights = std::nullopt,
                  double flushedBelow = 0) const {
    return {runs[1], steps, weights, flushedBelow};
  }

private:
  ElementType steps;
  const Node *exp = nullptr, *max = nullptr, *scores = nullptr;
  Shape runs;
  /// Some elements of the scores, their rows, and where they are among the terms of a reduction.
  Probes elements, rows, terms;
};

std::optional<Tensor> probabilitiesOf(Graph &graph, const Node &node, ElementType weights,
                                      double flushedBelow) {
  if (node.as<Softmax>()) {
    Softmax softmax = *node.as<Softmax>();
    softmax.weights = softmax.weights.value_or(weights);
    softmax.flushedBelow = flushedBelow;
    return graph.add(softmax, node.type, node.size, Tensor{node.operands[0]});
  }
  for (unsigned numerator : {0, 1}) {
    Matcher matcher(node.type);
    bool mayDivide = node.is({Op::Mul}) || (node.is({Op::Div}) && numerator == 0);
    if (mayDivide && matcher.matchQuotient(node, numerator))
      return graph.convert(
          graph.softmax(matcher.softmax(weights, flushedBelow), matcher.scoresByRun()), node.type);
  }
  return std::nullopt;
}

} // namespace

const Node *unguarded(const Node &node, int depth) {
  if (!node.type.isFloat() || !node.as<Scalar>())
    return nullptr;
  const Node *first = node.operands[0];
  if (node.is({Op::Convert, Op::Saturate}))
    return first->type.isFloat() ? first : nullptr;
  if (node.is({Op::Max, Op::Min})) {
    double limit = splatOf(node.operands[1]) * (node.is({Op::Max}) ? -1 : 1);
    const auto *sum = first->beneathViews().as<Reduction>();
    bool keepsSumAboveZero = node.is({Op::Max}) && limit >= -1 && sum && sum->combiner == Op::Add;
    return limit >= 65504 || keepsSumAboveZero ? first : nullptr;
  }
  if (!node.is({Op::Select}) || depth > 0)
    return nullptr;
  const Node *clamped = node.operands[2];
  for (int step = 0; step < 2 && clamped && clamped != node.operands[1]; ++step)
    clamped = unguarded(*clamped, depth + 1);
  return clamped == node.operands[1] ? clamped : nullptr;
}

std::optional<Tensor> asSoftmaxWeights(Graph &graph, const Tensor &operand, double flushedBelow) {
  llvm::SmallVector<const Node *> above;
  const Node *node = operand.node;
  while (const Node *next = node->as<View>() ? node->operands[0] : unguarded(*node))
    above.push_back(std::exchange(node, next));
  std::optional<Tensor> weights = probabilitiesOf(graph, *node, operand.type(), flushedBelow);
  if (!weights)
    return std::nullopt;
  for (const Node *step : llvm::reverse(above))
    weights = step->as<View>() ? graph.add(step->kind, step->type, step->size, *weights)
                               : graph.convert(*weights, step->type);
  return weights->reshaped(operand.shape);
}

std::optional<Tensor> asLogSumExp(Graph &graph, const Tensor &sum) {
  for (unsigned logarithm : {0, 1}) {
    Matcher matcher(sum.type());
    if (matcher.matchLogSumExp(*sum.node, logarithm))
      return graph.convert(graph.logSumExp(matcher.softmax(), matcher.scoresByRun()), sum.type())
          .reshaped(sum.shape);
  }
  return std::nullopt;
}

} // namespace chert::reference
