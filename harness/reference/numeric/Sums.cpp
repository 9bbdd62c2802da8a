#include "harness/reference/numeric/Sums.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>

namespace chert::reference {

double quantumOf(Interval x) {
  if (x.low != x.high)
    return 0;
  if (x.low == 0)
    return infinity;
  // Clearing the lowest set bit takes away just that bit's value.
  double magnitude = std::abs(x.low);
  auto bits = std::bit_cast<uint64_t>(magnitude);
  return bits << 12 == 0 ? magnitude : magnitude - std::bit_cast<double>(bits & (bits - 1));
}

double summationError(const SumShape &sum, ElementType type) {
  double lastPlace = 2 * workingRoundoff(type), smallest = type->bits == 64 ? 0x1p-1022 : 0x1p-126;
  if (sum.magnitudes * lastPlace <= sum.quantum && sum.quantum >= smallest)
    return 0;
  // No partial sum exceeds (magnitudes + total) / 2, and each add loses less than its last place.
  // Past 256 terms, the part that cancels is taken to grow as a random walk does.
  double adds = sum.terms + 2, cancelling = std::min(adds, 16 * std::sqrt(adds));
  return lastPlace * (cancelling * sum.magnitudes / 2 + adds * sum.total) + adds * smallest;
}

double shortSummationError(const SumShape &sum) {
  constexpr double lastPlace = 0x1p-13, run = 128;
  if (sum.magnitudes * lastPlace <= sum.quantum)
    return 0;
  // Runs err independently of each other, except in the bias of truncating toward zero.
  double cancelling = 2 + 16 / std::sqrt(std::max(1.0, sum.terms / run));
  return lastPlace * (cancelling * sum.magnitudes + std::min(sum.terms, run) * sum.total);
}

Accumulator::Accumulator(Op combiner, ElementType type) : type(type), step{combiner, type, type} {}

void Accumulator::add(llvm::ArrayRef<Interval> elements) {
  bool rounds = type.isFloat() && (step.op == Op::Add || step.op == Op::Mul);
  for (Interval x : elements) {
    if (!total)
      total = x;
    else if (rounds && !total->isAnything() && !x.isAnything())
      total = applyToReals(step.op, *total, x);
    else
      total = step.apply(*total, x);
    shape.terms += double(x.magnitude() != 0);
    shape.magnitudes += x.magnitude();
    shape.quantum = std::min(shape.quantum, quantumOf(x));
  }
}

Interval Accumulator::result() const {
  Interval x = total.value_or(Interval());
  if (!type.isFloat() || !x.isFinite())
    return x;
  if (step.op == Op::Mul)
    return roundedOrKept(flushedOrKept(widened(x, 2 * workingRoundoff(type) * shape.terms)), type);
  if (step.op != Op::Add)
    return x;
  SumShape sum = shape;
  sum.total = x.magnitude();
  return roundedOrKept(widened(x, 0, summationError(sum, type)), type);
}

Interval Softmax::apply(llvm::MutableArrayRef<Interval> row) const {
  auto fillWith = [&](Interval probability, Interval logSumExp) {
    llvm::fill(row, probability);
    return logSumExp;
  };
  double top = -infinity;
  for (Interval score : row) {
    if (score.isNaN())
      return fillWith(score, score);
    top = std::max(top, score.high);
  }
  if (top == -infinity)
    return fillWith(Interval::exactly(0), Interval::exactly(-infinity));
  if (top == infinity)
    return fillWith(Interval::anything(), Interval::anything());

  double unit = approximationUnit(steps), stepError = steps->bits < 32 ? steps->unitRoundoff : 0;
  double lowSum = 0, highSum = 0, squares = 0, terms = 0;
  for (Interval &x : row) {
    if (x.high == -infinity) {
      x = Interval::exactly(0);
      continue;
    }
    // Scores are scaled to powers of 2 before the maximum is subtracted, so their size counts.
    // But scores so large that this would hide a fault, such as a finite mask, must be exact.
    double scaling = std::min(unit * (std::abs(x.high) + std::abs(top)), 0x1p-4);
    double error = scaling + 2 * unit + stepError * (1 + std::min(top - x.high, 100.0));
    x = {std::exp(x.low - top - error), std::exp(x.high - top + error)};
    lowSum += x.low;
    highSum += x.high;
    squares += x.high * x.high;
    ++terms;
  }
  if (lowSum == 0)
    return fillWith({0, 1}, Interval::anything());

  // Each weight errs by `relative` of itself, and by `underflow`, which the denominator sums too.
  double sumError = summationError({terms, 1, 1, 0}, steps) + unit + 3 * stepError;
  double relative = 0, underflow = std::max(0x1p-126, steps->smallestNormal * stepError);
  if (weights) {
    relative = (*weights)->unitRoundoff;
    underflow = std::max(underflow, (*weights)->smallestNormal * relative);
    sumError += relative * std::min(1.0, 4 * std::sqrt(squares) / lowSum);
  }
  underflow /= lowSum;
  sumError += underflow * std::min(terms, 4 * std::sqrt(terms));
  for (Interval &x : row) {
    if (x.high == 0)
      continue;
    Interval p{x.low / (x.low + (highSum - x.high)), x.high / (x.high + (lowSum - x.low))};
    p = widened(p, relative + sumError, underflow);
    x = {std::max(0.0, p.low), p.high};
  }
  Interval logSum{std::log(lowSum), std::log(highSum)};
  return widened({top + logSum.low, top + logSum.high}, unit,
                 sumError + unit + (unit + stepError) * logSum.magnitude() +
                     stepError * std::abs(top));
}

} // namespace chert::reference
