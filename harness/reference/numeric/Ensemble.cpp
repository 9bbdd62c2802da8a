#include "harness/reference/numeric/Ensemble.h"

#include "harness/reference/numeric/Random.h"

#include "llvm/ADT/STLExtras.h"

namespace chert::reference {
namespace {

constexpr double deviations = 8;

/// Most members err independently in each element. But real errors can line up: equal values round
/// alike, and truncation shrinks everything. So in the last four, all elements of a node err
/// together: two shift them, and two scale them.
constexpr size_t firstShifted = 12, firstScaled = 14;

/// The bound of a sum covers its worst order and rounding. A member errs by this share of it, which
/// is still several times what a kernel does.
constexpr double sumErrorShare = 1.0 / 8, alignedSumErrorShare = 1.0 / 4;

/// Most ops are like this, and for them `roundedResult` is a quick `Scalar::apply`.
bool onlyRounds(const Scalar &scalar, Interval bound) {
  return llvm::is_contained({Op::Add, Op::Sub, Op::Mul, Op::Convert, Op::Saturate}, scalar.op) &&
         scalar.to.isFloat() && (scalar.to->bits == 16 || scalar.to->bits == 32) &&
         bound.magnitude() < scalar.to->largest;
}

Interval roundedResult(const Scalar &scalar, double a, double b) {
  // A conversion's second operand is 0.
  double exact = scalar.op == Op::Mul ? a * b : scalar.op == Op::Sub ? a - b : a + b;
  double rounded = scalar.to->bits == 32 ? float(exact) : scalar.to.round(exact);
  return {std::min(exact, rounded), std::max(exact, rounded)};
}

double distanceToFarEnd(Interval bound, double from) {
  return std::max(from - bound.low, bound.high - from);
}

} // namespace

double meanOf(const Members &members) {
  // From the first, so that equal members give exactly their value.
  double offsets = 0;
  for (double member : members)
    offsets += member - members[0];
  return members[0] + offsets / ensembleSize;
}

double varianceOf(const Members &members) {
  double mean = meanOf(members), squares = 0;
  for (double member : members)
    squares += (member - mean) * (member - mean);
  return squares / (ensembleSize - 1);
}

Interval spreadOfSum(const Members &sums, double independent) {
  double reach = deviations * std::sqrt(std::max(varianceOf(sums), independent));
  return std::isfinite(reach) ? widened(Interval::exactly(meanOf(sums)), 0, reach)
                              : Interval::anything();
}

Perturbation::Perturbation(size_t node, int64_t position, ElementType type)
    : nodeBits(Random(node).bits()), elementBits(Random(nodeBits + position).bits()), type(type) {}

double Perturbation::direction(size_t member, double value, bool followsRounding) const {
  bool isUp = ((member < firstShifted ? elementBits : nodeBits) >> member & 1) != 0;
  if (member >= firstScaled)
    isUp ^= value < 0;
  else if (member >= firstShifted && followsRounding)
    isUp ^= type.round(value) < value; // Either all are rounded to the type, or none is.
  return 2 * int(isUp) - 1;
}

double Perturbation::pick(size_t member, Interval admitted) const {
  if (admitted.isExact())
    return admitted.low;
  if (!admitted.isFinite())
    return std::abs(admitted.low) < std::abs(admitted.high) ? admitted.low : admitted.high;
  double middle = admitted.middle();
  double side = direction(member, middle, type.isFloat() && type->bits < 32);
  if (!type.isFloat())
    return side < 0 ? admitted.low : admitted.high;
  // The interval of a rounding reaches from the exact value to the rounded one. Its ends alone
  // would make only half of the roundings that a kernel may make, so the error is doubled.
  return middle + side * 2 * admitted.radius();
}

Members Perturbation::drawFrom(Interval bound) const {
  Members members;
  for (size_t member = 0; member < ensembleSize; ++member)
    members[member] = pick(member, bound);
  confine(members, bound);
  return members;
}

void Perturbation::roundSums(Members &sums, double error) const {
  // Other bits than those that decide the rounding.
  Perturbation summing(nodeBits, int64_t(elementBits >> 1), type);
  for (size_t member = 0; member < ensembleSize; ++member) {
    double share = member < firstShifted ? sumErrorShare : alignedSumErrorShare;
    double side = summing.direction(member, sums[member], /*followsRounding=*/false);
    Interval sum = Interval::exactly(sums[member] + side * share * error);
    sums[member] = pick(member, type.isFloat() ? roundedOrKept(sum, type) : wrapped(sum, type));
  }
}

void Perturbation::confine(Members &members, Interval bound) const {
  if (bound.isExact())
    return members.fill(bound.low);
  for (double &member : members)
    member = std::clamp(std::isnan(member) ? 0 : member, bound.low, bound.high);
  // A step lies within the bound that no member has crossed, though a kernel may. One crosses it.
  if (!bound.isAnything() && llvm::all_equal(members))
    members[(elementBits >> 32) % ensembleSize] =
        members[0] - bound.low > bound.high - members[0] ? bound.low : bound.high;
}

Members Perturbation::apply(const Scalar &scalar, const std::array<Interval, 3> &operands,
                            const std::array<const Members *, 3> &members, Interval &bound) const {
  if (llvm::all_of(operands, [](Interval x) { return x.isExact(); }))
    return drawFrom(bound);
  Members results;
  bool isPlain = onlyRounds(scalar, bound);
  for (size_t member = 0; member < ensembleSize; ++member) {
    double a = (*members[0])[member], b = (*members[1])[member], c = (*members[2])[member];
    results[member] =
        pick(member, isPlain ? roundedResult(scalar, a, b) : scalar.apply({a, a}, {b, b}, {c, c}));
  }
  // Residual connections add up the errors of all layers, so an addition is a sum like any other.
  if ((scalar.op == Op::Add || scalar.op == Op::Sub) && type.isFloat() && bound.isFinite() &&
      !operands[0].isExact() && !operands[1].isExact()) {
    double a = distanceToFarEnd(operands[0], meanOf(*members[0])) / deviations;
    double b = distanceToFarEnd(operands[1], meanOf(*members[1])) / deviations;
    bound = narrowed(bound, roundedOrKept(spreadOfSum(results, a * a + b * b), type));
  }
  confine(results, bound);
  return results;
}

} // namespace chert::reference
