// Small floats by the chips' instructions, each of which converts a pair of elements in a word.
#include "passes/arithmetic/SmallFloats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;

namespace chert::arithmetic {
namespace {

std::optional<PairConversion> conversionOf(Emitter &b, Type small, bool isScaled) {
  std::optional<PairConversion> found = b.target().conversionOf(small, *b.chip);
  return found && (found->appliesScale || !isScaled) ? found : std::nullopt;
}

/// The same bits as a vector of other integers.
Term regrouped(const Term &vector, unsigned bits) {
  int64_t total = cast<VectorType>(Value(vector).getType()).getNumElements() * vector.bits();
  auto type = VectorType::get(total / bits, vector.b().getIntegerType(bits));
  return {vector.b(), vector.b().createOrFold<vector::BitCastOp>(type, vector)};
}

Term vectorOf(ArrayRef<Term> lanes) {
  Emitter &b = lanes[0].b();
  return {b,
          vector::FromElementsOp::create(b, VectorType::get(std::ssize(lanes), lanes[0].element()),
                                         SmallVector<Value>(lanes.begin(), lanes.end()))};
}

/// `x` as a vector whose length is a multiple of `count`, padded by repeating its last lane.
Term padded(const Term &x, size_t count) {
  auto type = dyn_cast<VectorType>(Value(x).getType());
  if (type && type.getNumElements() % count == 0)
    return x;
  std::vector<Term> lanes = x.lanes();
  lanes.resize(llvm::alignTo(lanes.size(), count), Term(lanes.back()));
  return vectorOf(lanes);
}

/// Converts the lanes of `x`. An instruction converts two lanes with one scale, so if the lanes'
/// scales may differ, each pair is converted once with each scale, and the right lane is kept.
Term withPairScales(const Term &x, const std::optional<Term> &scale,
                    function_ref<std::vector<Term>(function_ref<Term(size_t pair)>)> convert) {
  Emitter &b = x.b();
  std::vector<Term> scales =
      scale ? scale->lanes()
            : std::vector<Term>{{b, arith::ConstantOp::create(b, b.getF32FloatAttr(1))}};
  auto scaleAt = [&](size_t lane) { return scales[std::min(lane, scales.size() - 1)]; };
  std::vector<Term> lanes = convert([&](size_t pair) { return scaleAt(2 * pair); });
  if (llvm::all_equal(llvm::map_range(scales, [](Value value) { return value; })))
    return b.join(lanes, x);
  std::vector<Term> odd = convert([&](size_t pair) { return scaleAt(2 * pair + 1); });
  for (size_t lane = 1; lane < lanes.size(); lane += 2)
    lanes[lane] = odd[lane];
  return b.join(lanes, x);
}

/// For instructions that overflow to NaN or infinity where they should saturate.
Term clampedFor(const FloatFormat &small, const Term &x, const std::optional<Term> &scale) {
  Term limit = x.like(small.largest);
  // Scale code 0 has the bits of zero, but stands for 2^-127.
  if (scale)
    limit = limit * scale->apply<arith::MaxNumFOp>(scale->like(0x1p-127));
  Term clamped = clampNumber(x, limit);
  return small.hasInfinity ? select(abs(x) < INFINITY, clamped, x) : select(isNaN(x), x, clamped);
}

} // namespace

std::optional<Term> widenByInstruction(const Term &x, Type to, const std::optional<Term> &scale) {
  Emitter &b = x.b();
  std::optional<PairConversion> with = conversionOf(b, x.element(), scale.has_value());
  if (!with)
    return std::nullopt;
  size_t perWord = with->wordBits / x.bits();
  std::vector<Term> words = regrouped(padded(x.asInteger(), perWord), with->wordBits).lanes();
  auto type = dyn_cast<VectorType>(Value(x).getType());
  Term wide = withPairScales(x, scale, [&](function_ref<Term(size_t)> scaleOf) {
    std::vector<Term> lanes;
    for (size_t pair = 0; std::ssize(lanes) < (type ? type.getNumElements() : 1); ++pair) {
      Value two = with->widen(b, with->name, words[2 * pair / perWord], pair, to, scaleOf(pair));
      llvm::append_range(lanes, Term(b, two).lanes());
    }
    return lanes;
  });
  return resizeExactly(wide, to);
}

std::optional<Term> narrowByInstruction(const Term &x, Type to, const std::optional<Term> &scale) {
  Emitter &b = x.b();
  std::optional<PairConversion> with = conversionOf(b, to, scale.has_value());
  if (!with)
    return std::nullopt;
  FloatFormat small(to);
  size_t perWord = with->wordBits / small.bits;
  std::vector<Term> values = padded(with->saturates ? x : clampedFor(small, x, scale), 2).lanes();
  Term codes = withPairScales(x, scale, [&](function_ref<Term(size_t)> scaleOf) {
    std::vector<Term> words(llvm::divideCeil(values.size(), perWord), b.integer(with->wordBits, 0));
    for (size_t lane = 0; lane < values.size(); lane += 2) {
      Term &word = words[lane / perWord];
      word = {b, with->narrow(b, with->name, word, lane / 2, values[lane], values[lane + 1],
                              scaleOf(lane / 2))};
    }
    return regrouped(vectorOf(words), small.bits).lanes();
  });
  // An infinity should stay one. Its code is the one after the largest.
  if (with->saturates && small.hasInfinity)
    codes = codes + equals(abs(x), INFINITY).to<arith::ExtUIOp>(codes.element());
  return codes.as(to);
}

} // namespace chert::arithmetic
