// A double holds every product and every aligned sum exactly, so the only roundings are those
// written out here.
#include "targets/amdgpu/emulator/instructions/ChipRounding.h"

#include "targets/amdgpu/emulator/instructions/LaneLoop.h"

#include <cmath>
#include <cstdlib>

using llvm::ArrayRef;

namespace chert::emulator {
namespace {

constexpr int noExponent = -500, leastF32Exponent = -126, leastF16Exponent = -14;
constexpr size_t longestStep = 16;

double power(int exponent) { return std::bit_cast<double>(uint64_t(exponent + 1023) << 52); }

int exponentOf(double x) {
  return x == 0 ? noExponent : int(std::bit_cast<uint64_t>(x) >> 52 & 0x7FF) - 1023;
}

/// To a multiple of 2^grid.
double roundedDown(double x, int grid) { return std::floor(x * power(-grid)) * power(grid); }
double truncated(double x, int grid) { return std::trunc(x * power(-grid)) * power(grid); }

float flushed(double x, int leastExponent = leastF32Exponent) {
  return float(std::abs(x) < power(leastExponent) ? std::copysign(0.0, x) : x);
}

/// A product, or a sum of some. The hardware aligns it by the sum of its operands' exponent fields,
/// which for a subnormal operand is more than its value has.
struct Term {
  double value = 0;
  int exponent = noExponent;
};

/// Every `stride`th term, each cut to 24 bits below the largest exponent.
Term alignedSum(ArrayRef<Term> terms, double (*cut)(double, int), size_t stride = 1) {
  Term sum;
  for (size_t k = 0; k < terms.size(); k += stride)
    sum.exponent = std::max(sum.exponent, terms[k].exponent);
  for (size_t k = 0; k < terms.size(); k += stride)
    sum.value += cut(terms[k].value, sum.exponent - 24);
  return sum;
}

/// CDNA 1 and 2 add in f32, as a tree.
float treeSum(ArrayRef<Term> terms, bool flushes) {
  size_t half = terms.size() / 2;
  float sum = half == 0 ? float(terms[0].value)
                        : treeSum(terms.take_front(half), flushes) +
                              treeSum(terms.drop_front(half), flushes);
  return flushes ? flushed(sum) : sum;
}

/// The products are truncated and summed. That sum and c are then rounded down, not toward zero.
float cdna3Step(ArrayRef<Term> terms, float c, bool is8Bit) {
  Term sum = is8Bit ? alignedSum({alignedSum(terms, truncated, 2),
                                  alignedSum(terms.drop_front(), truncated, 2)},
                                 roundedDown)
                    : alignedSum(terms, truncated);
  int ownExponent = std::max(exponentOf(c), leastF32Exponent);
  int top = std::max(sum.exponent, ownExponent);
  double kept = is8Bit && ownExponent < top - 25 ? 0 : roundedDown(c, top - 24);
  double total = roundedDown(sum.value, top - 32) + kept;
  return float(roundedDown(total, std::max(exponentOf(total), leastF32Exponent) - 31));
}

/// A term whose sign is not that of c is complemented but never incremented, so even an exact one
/// costs a unit of the grid: -1 + 3 * 8 + 8 * 4 gives 55.0000038.
float rdna3Step(ArrayRef<Term> terms, float c) {
  c = flushed(c);
  int grid = exponentOf(c) - 26;
  for (const Term &term : terms)
    grid = std::max({grid, term.exponent - 24, exponentOf(term.value) - 26});
  double total = truncated(c, grid);
  for (const Term &term : terms) {
    bool opposes = std::signbit(term.value) != std::signbit(c);
    total += truncated(term.value, grid) - (opposes ? std::copysign(power(grid), c) : 0);
  }
  return flushed(float(total)) + 0.0F;
}

/// Groups of products are rounded down and summed, and then those sums with c.
float rdna4Step(ArrayRef<Term> terms, float c, size_t group) {
  int grid = std::max(exponentOf(c), leastF32Exponent) - 26;
  for (const Term &term : terms)
    grid = std::max(grid, term.exponent - 24);
  bool isLost = exponentOf(c) < grid && grid > leastF32Exponent;
  double total = isLost ? 0 : roundedDown(c, grid);
  for (; !terms.empty(); terms = terms.drop_front(group))
    total += roundedDown(alignedSum(terms.take_front(group), roundedDown).value, grid);
  return float(total) + 0.0F;
}

bool isRdna3(Generation generation) {
  return generation == Generation::Rdna3 || generation == Generation::Rdna35;
}

/// How many products go into one rounding of the accumulator.
size_t stepLength(const ChipRounding &unit) {
  if (isRdna3(unit.generation))
    return 2;
  if (unit.generation == Generation::Cdna1)
    return unit.leastExponentA == leastF16Exponent ? 4 : 2;
  bool isWide = unit.generation == Generation::Cdna3 || unit.generation == Generation::Cdna4;
  return (isWide ? 8 : 4) * (unit.is8Bit ? 2 : 1);
}

Term productOf(const ChipRounding &unit, float a, float b) {
  if (unit.generation == Generation::Cdna2 ||
      (isRdna3(unit.generation) && unit.leastExponentA == leastF32Exponent)) {
    a = flushed(a, unit.leastExponentA);
    b = flushed(b, unit.leastExponentB);
  }
  return {double(a) * b, a == 0 || b == 0 ? noExponent
                                          : std::max(exponentOf(a), unit.leastExponentA) +
                                                std::max(exponentOf(b), unit.leastExponentB)};
}

float step(const ChipRounding &unit, ArrayRef<Term> terms, float c) {
  double plain = c;
  for (const Term &term : terms)
    plain += term.value;
  if (!std::isfinite(plain))
    return float(plain);
  switch (unit.generation) {
  case Generation::Cdna2:
    return flushed(flushed(c) + treeSum(terms, /*flushes=*/true));
  case Generation::Cdna3:
  case Generation::Cdna4:
    return cdna3Step(terms, c, unit.is8Bit);
  case Generation::Rdna3:
  case Generation::Rdna35:
    return rdna3Step(terms, c);
  case Generation::Rdna4:
    return rdna4Step(terms, c, unit.is8Bit ? 4 : 2);
  default:
    return c + treeSum(terms, /*flushes=*/false);
  }
}

template <Generation Chip, bool IsBfloat>
float dot2(uint32_t a, uint32_t b, float c) {
  auto widen = [](uint32_t bits) {
    return IsBfloat ? std::bit_cast<float>(bits << 16)
                    : float(std::bit_cast<_Float16>(uint16_t(bits)));
  };
  int least = IsBfloat ? leastF32Exponent : leastF16Exponent;
  return ChipRounding{Chip, least, least}.dot({widen(a), widen(a >> 16)},
                                              {widen(b), widen(b >> 16)}, c);
}

template <Generation Chip>
constexpr VectorOp dots[] = {{"f16", loop<dot2<Chip, false>>, "w:ppw"},
                             {"bf16", loop<dot2<Chip, true>>, "w:ppw"}};

} // namespace

bool wantsChipRounding() { return llvm::StringRef(std::getenv("CHERT_CHIP_ROUNDING")) == "1"; }

float ChipRounding::dot(ArrayRef<float> a, ArrayRef<float> b, float c) const {
  std::array<Term, longestStep> terms;
  size_t length = std::min(stepLength(*this), a.size());
  for (size_t first = 0; first < a.size(); first += length) {
    for (size_t k = 0; k < length; ++k)
      terms[k] = productOf(*this, a[first + k], b[first + k]);
    c = step(*this, {terms.data(), length}, c);
  }
  return c;
}

const VectorOp *chipRoundedOp(const Isa &isa, llvm::StringRef name) {
  if (!name.starts_with("dot2") || !name.contains("_f32_") || !wantsChipRounding())
    return nullptr;
  const VectorOp *ops = isRdna3(isa.generation)               ? dots<Generation::Rdna3>
                        : isa.generation == Generation::Rdna4 ? dots<Generation::Rdna4>
                        : isa.generation == Generation::Cdna2 ? dots<Generation::Cdna2>
                                                              : nullptr;
  return ops ? &ops[name.ends_with("_bf16") ? 1 : 0] : nullptr;
}

} // namespace chert::emulator
