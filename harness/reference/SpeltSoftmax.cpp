// A softmax that a migraphx graph spells out as max, sub, exp, sum and div, ahead of a product.
//
// Read step by step it would mean the same, except that a fully masked row would be NaN, not 0, and
// that the bounds would not know that the maximum cancels, nor how an online softmax rounds.
#include "dialect/migraphx/MIGraphX.h"
#include "harness/reference/Reader.h"

using namespace mlir;

namespace chert::reference {
namespace {

namespace mx = migraphx;

/// `[outer, length, inner]`, if the axes that `few` lacks are neighbours; else empty.
Shape runsBetween(ArrayRef<int64_t> many, ArrayRef<int64_t> few) {
  Shape runs{1, 1, 1};
  for (auto [all, kept] : llvm::zip(many, few)) {
    if (all != kept && runs[2] > 1)
      return {};
    runs[all != kept ? 1 : runs[1] > 1 ? 2 : 0] *= all;
  }
  return runs;
}

/// Where an operand comes from, behind reshapes, conversions, a broadcast and a reciprocal.
struct Origin {
  Value value;
  /// Absent if nothing stretches it.
  std::optional<Shape> stretch;
  bool isInverted = false;

  template <typename Op>
  Op plainly() const {
    return stretch || isInverted ? Op() : value.getDefiningOp<Op>();
  }
  bool isSpreadOver(const Shape &runs) const { return stretch ? *stretch == runs : runs[1] == 1; }
};

class Matcher {
public:
  explicit Matcher(Operation *op) : steps(Reader::typeOf(op->getResult(0))) {}

  Origin trace(Operation *user, unsigned operand) {
    Origin origin{user->getOperand(operand)};
    auto stretch = [&](ArrayRef<int64_t> many, ArrayRef<int64_t> few) {
      if (many != few)
        origin.stretch = origin.stretch ? Shape() : runsBetween(many, few);
    };
    if (user->hasTrait<mx::Pointwise>())
      stretch(Reader::shapeOf(user->getResult(0)), Reader::shapeOf(origin.value));
    for (Operation *op; (op = origin.value.getDefiningOp()); origin.value = op->getOperand(0)) {
      ArrayRef<int64_t> shape = Reader::shapeOf(origin.value);
      if (auto broadcast = dyn_cast<mx::BroadcastOp>(op))
        stretch(shape, broadcast.getAlignedShape());
      else if (auto multi = dyn_cast<mx::MultiBroadcastOp>(op))
        stretch(shape, multi.getAlignedShape());
      else if (isa<mx::ConvertOp, mx::RecipOp>(op) && Reader::typeOf(op->getOperand(0)).isFloat())
        stretch(shape, Reader::shapeOf(op->getOperand(0)));
      else if (!isa<mx::ReshapeOp>(op))
        break;
      origin.isInverted ^= isa<mx::RecipOp>(op);
      passThrough(origin.value);
    }
    return origin;
  }

  /// Whether the value is the sum of `exp(x - max x)` over some runs, ahead of a product.
  bool matchSum(Value value) {
    auto sum = value.getDefiningOp<mx::ReduceSumOp>();
    exp = sum ? trace(sum, 0).plainly<mx::ExpOp>() : nullptr;
    sub = exp ? trace(exp, 0).plainly<mx::SubOp>() : nullptr;
    if (!sub)
      return false;
    Origin shift = trace(sub, 1);
    max = shift.value.getDefiningOp<mx::ReduceMaxOp>();
    runs = runsOf(sum);
    if (!max || runs.empty() || runsOf(max) != runs || !shift.isSpreadOver(runs) ||
        shift.isInverted)
      return false;
    Origin scores = trace(sub, 0), compared = trace(max, 0);
    for (Operation *step : std::array<Operation *, 3>{sum, exp, sub})
      passThrough(step->getResult(0));
    weights = weightTypeOf(exp);
    return weights && scores.value == compared.value && scores.stretch == compared.stretch &&
           scores.isInverted == compared.isInverted &&
           Reader::shapeOf(sub.getLhs()) == Reader::shapeOf(sub) && isFloatThroughout;
  }

  bool matchQuotient(Operation *op, unsigned numerator) {
    Origin divisor = trace(op, 1 - numerator);
    return divisor.isInverted == isa<mx::MulOp>(op) && matchSum(divisor.value) &&
           divisor.isSpreadOver(runs) && trace(op, numerator).plainly<mx::ExpOp>() == exp;
  }

  bool matchLogSumExp(Operation *op, unsigned logarithm) {
    auto log = trace(op, logarithm).plainly<mx::LogOp>();
    auto sum = log ? trace(log, 0).plainly<mx::ReduceSumOp>() : nullptr;
    if (!sum || !matchSum(sum))
      return false;
    passThrough(log);
    return trace(op, 1 - logarithm).plainly<mx::ReduceMaxOp>() == max && isFloatThroughout;
  }

  Softmax softmax() const { return {runs[1], steps, weights}; }
  Tensor scores(const Reader &reader) { return reader[sub.getLhs()].reshaped(runs); }

private:
  static Shape runsOf(Operation *reduction) {
    return runsBetween(Reader::shapeOf(reduction->getOperand(0)),
                       Reader::shapeOf(reduction->getResult(0)));
  }

  void passThrough(Value value) {
    ElementType type = Reader::typeOf(value);
    isFloatThroughout &= type.isFloat();
    steps = type->precision < steps->precision ? type : steps;
  }

  mx::ExpOp exp;
  mx::SubOp sub;
  mx::ReduceMaxOp max;
  Shape runs;
  ElementType steps;
  std::optional<ElementType> weights;
  bool isFloatThroughout = true;
};

} // namespace

std::optional<ElementType> weightTypeOf(Value probabilities) {
  // Far enough for any spelling, and bounded so that a long graph is not walked from each op.
  constexpr size_t maxValues = 32;
  SmallVector<Value> reached{probabilities};
  for (size_t next = 0; next < std::min(reached.size(), maxValues); ++next)
    for (OpOperand &use : reached[next].getUses()) {
      Operation *user = use.getOwner();
      if (isa<mx::DotOp>(user) && use.getOperandNumber() == 0)
        return Reader::typeOf(use.get());
      if (isa<mx::ReshapeOp, mx::TransposeOp, mx::MultiBroadcastOp, mx::ConvertOp, mx::DivOp,
              mx::MulOp>(user))
        reached.push_back(user->getResult(0));
    }
  return std::nullopt;
}

Reading readSpeltSoftmax(Reader &reader, Operation *op) {
  Graph &graph = reader.graph;
  ElementType type = Reader::typeOf(op->getResult(0));
  for (unsigned operand : {0, 1}) {
    Matcher matcher(op);
    bool mayDivide = isa<mx::MulOp>(op) || (isa<mx::DivOp>(op) && operand == 0);
    if (mayDivide && matcher.matchQuotient(op, operand))
      return graph.convert(graph.softmax(matcher.softmax(), matcher.scores(reader)), type);
    if (isa<mx::AddOp>(op) && matcher.matchLogSumExp(op, operand))
      return graph.convert(graph.logSumExp(matcher.softmax(), matcher.scores(reader)), type);
  }
  return std::nullopt;
}

} // namespace chert::reference
