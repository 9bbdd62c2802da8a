#include "harness/reference/numeric/Sums.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>

namespace chert::reference {
namespace {

/// Equal terms round alike, so one accumulator can lose a last place of the total in each add. Past
/// this many adds that would be percents, and a kernel must use more accumulators.
constexpr double longestBiasedChain = 65536;

/// In last places of the accumulator. No partial sum exceeds (magnitudes + total) / 2, and each add
/// loses less than its last place. Past 256 terms, what cancels is taken to grow as a random walk.
double addsError(const SumShape &sum, double drift) {
  double adds = sum.terms + 2, root = std::sqrt(adds);
  if (adds <= longSum)
    return std::min(adds, 16 * root) * sum.magnitudes / 2 + adds * sum.total;
  // Terms of random signs reach about `walk`, and their 64 parts about 8 times that.
  double walk = sum.magnitudes / root, swing = std::min(sum.magnitudes, sum.parts + 4 * walk);
  double biased = std::max(sum.total, (swing - 20 * walk) / 2);
  return std::max(2048.0, root) * swing / 2 + std::min(adds, longestBiasedChain) * biased +
         drift * adds * (swing / 4 + sum.total);
}

/// What a matrix unit adds if it keeps 13 bits within each run of 128 terms.
double shortSummationError(const SumShape &sum) {
  constexpr double lastPlace = 0x1p-13, run = 128;
  if (sum.magnitudes * lastPlace <= sum.quantum)
    return 0;
  // Runs err independently of each other, except in the bias of truncating toward zero.
  double independent = 16 / std::sqrt(std::max(1.0, sum.terms / run));
  double swing = std::min(sum.magnitudes, sum.parts + 16 * sum.magnitudes / std::sqrt(sum.terms));
  return lastPlace *
         (2 * swing + independent * sum.magnitudes + std::min(sum.terms, run) * sum.total);
}

/// Each addition to an f16 is rounded to the nearest, so their errors grow as a random walk.
double atomicError(const SumShape &sum, double divisor) {
  double root = std::sqrt(std::max(sum.terms, 1.0));
  double swing = std::min(sum.magnitudes, sum.total + 2 * sum.magnitudes / root);
  return root * (0x1p-11 * swing + 0x1p-25 * divisor);
}

/// Bounds on the terms `exp(score - shift)` of a softmax's denominator.
struct Exponentials {
  /// The largest upper end is held apart, so that a sum without it loses nothing to cancellation.
  double low = 0, highest = 0, otherHighs = 0;

  void add(Interval x) {
    low += x.low;
    otherHighs += std::min(highest, x.high);
    highest = std::max(highest, x.high);
  }
  /// A term over the sum of all.
  Interval shareOf(Interval x) const {
    double others = x.high == highest ? otherHighs : highest + (otherHighs - x.high);
    return {x.low / (x.low + others), x.high / (x.high + std::max(0.0, low - x.low))};
  }
};

} // namespace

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

double summationError(const SumShape &sum, ElementType type, const MatrixUnit &unit) {
  double lastPlace = 2 * workingRoundoff(type), smallest = type->bits == 64 ? 0x1p-1022 : 0x1p-126;
  double error = lastPlace * addsError(sum, unit.drift) + (sum.terms + 2) * smallest;
  if (sum.magnitudes * lastPlace <= sum.quantum && sum.quantum >= smallest)
    error = std::min(error, unit.inexactness * sum.magnitudes);
  return error + (unit.hasShortFp8Sums ? shortSummationError(sum) : 0);
}

Accumulator::Accumulator(Op combiner, ElementType type, int64_t length, AtomicAdds atomic)
    : type(type), step{combiner, type, type}, length(length),
      parts(length > longSum ? partRuns * partStride : 0), atomic(atomic) {}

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
    mayBeNaN |= x.mayBeNaN;
    if (!parts.empty())
      parts[added / partRunLength(length) * partStride + added % partStride] += x.middle();
    ++added;
  }
}

double Accumulator::summingError() const {
  SumShape sum = shape;
  sum.total = total.value_or(Interval()).magnitude();
  if (!parts.empty())
    sum.parts = 0;
  for (double part : parts)
    sum.parts += std::abs(part);
  if (atomic.divisor != 1)
    sum.quantum = 0;
  return summationError(sum, type) + (atomic.areHalf ? atomicError(sum, atomic.divisor) : 0);
}

Interval Accumulator::result() const {
  Interval x = total.value_or(Interval());
  if (!type.isFloat() || (step.op != Op::Add && step.op != Op::Mul))
    return x;
  if (x.isFinite() && step.op == Op::Mul)
    x = roundedOrKept(flushedOrKept(widened(x, 2 * workingRoundoff(type) * shape.terms)), type);
  else if (x.isFinite())
    x = roundedOrKept(widened(x, 0, summingError()), type);
  return {x.low, x.high, mayBeNaN};
}

Interval Softmax::apply(llvm::MutableArrayRef<Interval> row) const {
  auto fillWith = [&](Interval probability, Interval logSumExp) {
    llvm::fill(row, probability);
    return logSumExp;
  };
  // The row's maximum lies between these.
  double floor = -infinity, top = -infinity;
  for (Interval score : row) {
    if (score.isNaN())
      return fillWith(score, score);
    floor = std::max(floor, score.low);
    top = std::max(top, score.high);
  }
  if (top == -infinity)
    return fillWith(Interval::exactly(0), Interval::exactly(-infinity));
  if (top == infinity)
    return fillWith(Interval::anything(), Interval::anything());
  if (floor == -infinity)
    return fillWith({0, 1}, Interval::anything());

  // Exponents stop where a double still holds the sum, and a weight above 0 marks a visible key.
  constexpr double reach = 600;
  double unit = approximationUnit(steps), stepError = steps->bits < 32 ? steps->unitRoundoff : 0;
  double terms = 0;
  Exponentials sum;
  for (Interval &x : row) {
    if (x.high == -infinity) {
      x = Interval::exactly(0);
      continue;
    }
    // Scaling errs with the size of what is scaled, but only up to a limit, and equal scores stay
    // equal.
    double scaled = mayScaleFirst ? std::abs(x.high) + std::abs(top) : top - x.low;
    double scaling = x.low == top ? 0 : std::min(unit * scaled, 0x1p-4);
    double error = scaling + 2 * unit + stepError * (1 + std::min(top - x.high, 100.0));
    x = {std::exp(x.low - floor - error),
         std::exp(std::clamp(x.high - floor + error, -reach, reach))};
    sum.add(x);
    ++terms;
  }

  // A kernel's largest weight is 1, but for what it loses in scaling a huge maximum.
  double largestWeight = std::exp2(-std::min(std::abs(top) * 0x1p-23, 9.0));
  double toKernel = largestWeight / std::exp(std::min(top - floor, reach));
  double denominator = std::max(largestWeight, sum.low * toKernel);
  double squares = 0, flushable = 0;
  for (Interval &x : row) {
    if (x.high == 0)
      continue;
    bool mayFlush = x.low * toKernel < flushedBelow;
    x = sum.shareOf(x);
    squares += x.high * x.high;
    if (mayFlush) {
      flushable += std::min(x.high, flushedBelow / denominator);
      x.low = 0;
    }
  }

  // Each weight errs by `relative` of itself, and by `underflow`, which the denominator sums too.
  double sumError = summationError({terms, 1, 1, 0}, steps) + unit + 3 * stepError + flushable;
  double relative = 0, underflow = std::max(0x1p-126, steps->smallestNormal * stepError);
  if (weights) {
    relative = (*weights)->unitRoundoff;
    underflow = std::max(underflow, (*weights)->smallestNormal * relative);
    sumError += relative * std::min(1.0, 4 * std::sqrt(squares));
  }
  underflow /= denominator;
  sumError += underflow * std::min(terms, 4 * std::sqrt(terms));
  for (Interval &x : row) {
    if (x.high == 0)
      continue;
    Interval p = widened(x, relative + sumError, underflow);
    x = {std::max(0.0, p.low), p.high};
  }
  Interval logSum{std::log(sum.low), top - floor < reach - 1
                                         ? std::log(sum.highest + sum.otherHighs)
                                         : top - floor + std::log(terms) + 1};
  return widened({floor + logSum.low, floor + logSum.high}, unit,
                 sumError + unit + (unit + stepError) * logSum.magnitude() +
                     stepError * std::abs(top));
}

} // namespace chert::reference
