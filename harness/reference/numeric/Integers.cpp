// Integer operations: exact on exact operands, and over every candidate where a tie left a few.
#include "harness/reference/numeric/Scalar.h"

#include "llvm/Support/MathExtras.h"

namespace chert::reference {
namespace {

constexpr double maxCandidates = 64;

/// Modulo 2^64. Absent where the operation is undefined.
std::optional<uint64_t> exactResult(Op op, int64_t a, int64_t b, unsigned bits) {
  uint64_t x = a, y = b, pattern = x & llvm::maskTrailingOnes<uint64_t>(bits);
  bool divides = op == Op::Div || op == Op::FloorDiv || op == Op::CeilDiv || op == Op::Rem;
  bool shifts = op == Op::ShiftLeft || op == Op::ShiftRight;
  if ((divides && b == 0) || (shifts && y >= bits))
    return std::nullopt;
  switch (op) {
  case Op::Add:
    return x + y;
  case Op::Sub:
    return x - y;
  case Op::Mul:
    return x * y;
  case Op::Div:
    return a / b;
  case Op::FloorDiv:
    return llvm::divideFloorSigned(a, b);
  case Op::CeilDiv:
    return llvm::divideCeilSigned(a, b);
  case Op::Rem:
    return a % b;
  case Op::Pow: {
    if (b < 0 && std::abs(a) != 1)
      return a == 0 ? std::nullopt : std::optional(uint64_t(0));
    uint64_t result = 1;
    for (uint64_t n = std::abs(b); n != 0; n /= 2, x *= x)
      result *= n % 2 != 0 ? x : 1;
    return result;
  }
  case Op::Neg:
    return -a;
  case Op::Abs:
    return std::abs(a);
  case Op::Max:
    return std::max(a, b);
  case Op::Min:
    return std::min(a, b);
  case Op::And:
    return x & y;
  case Op::Or:
    return x | y;
  case Op::Xor:
    return x ^ y;
  case Op::ShiftLeft:
    return x << y;
  case Op::ShiftRight:
    return a >> b;
  case Op::LeadingZeros:
    return bits - llvm::bit_width(pattern);
  case Op::TrailingZeros:
    return std::min<unsigned>(llvm::countr_zero(pattern), bits);
  case Op::CountOnes:
    return llvm::popcount(pattern);
  default:
    return std::nullopt;
  }
}

/// Before wrapping.
Interval overWideRanges(Op op, Interval a, Interval b) {
  switch (op) {
  case Op::Add:
  case Op::Sub:
  case Op::Mul:
  case Op::Neg:
  case Op::Abs:
  case Op::Max:
  case Op::Min:
    return applyToReals(op, a, b);
  case Op::Div:
    if (!b.admits(0))
      return atCorners(a, b, [](double x, double y) { return std::trunc(x / y); });
    [[fallthrough]];
  default:
    return Interval::anything();
  }
}

} // namespace

Interval applyToIntegers(const Scalar &scalar, Interval a, Interval b) {
  ElementType type = scalar.to;
  if (std::max(a.magnitude(), b.magnitude()) >= 0x1p53 ||
      (a.high - a.low + 1) * (b.high - b.low + 1) > maxCandidates) {
    Interval y = overWideRanges(scalar.op, a, b);
    return wrapped({stored(type, y.low).low, stored(type, y.high).high}, type);
  }
  Interval result{infinity, -infinity};
  for (auto x = int64_t(a.low); x <= int64_t(a.high); ++x)
    for (auto y = int64_t(b.low); y <= int64_t(b.high); ++y) {
      std::optional<uint64_t> bits = exactResult(scalar.op, x, y, type->bits);
      result = hull(result, bits ? stored(type, type.decode(*bits)) : wholeRange(type));
    }
  return result;
}

} // namespace chert::reference
