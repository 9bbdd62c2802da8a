// Small floats by the chips' instructions, each of which converts a pair of elements in a word.
#include "passes/arithmetic/SmallFloats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;

namespace chert::arithmetic {
namespace {

enum class Family : uint8_t { Amd, AmdScaling, Nvidia };

struct Instructions {
  Family family;
  /// The type's name in the intrinsics.
  StringRef name;

  unsigned wordBits() const { return family == Family::Nvidia ? 16 : 32; }
  /// The immediate that picks a pair within a word.
  Term selector(Emitter &b, size_t pair) const {
    return name == "fp4" ? b.integer(32, int64_t(pair % 4)) : b.integer(1, -int64_t(pair % 2));
  }
};

std::optional<Instructions> instructionsFor(const Chip &chip, Type type, bool isScaled) {
  bool isE4M3 = isa<Float8E4M3FNType, Float8E4M3FNUZType>(type);
  bool isOcp = isa<Float8E4M3FNType, Float8E5M2Type>(type), isFp4 = isa<Float4E2M1FNType>(type);
  bool isFnuz = isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(type);
  StringRef amdName = isFp4 ? "fp4" : isE4M3 ? "fp8" : "bf8";
  if (chip.has(Capability::ScalingConversions) && (isOcp || isFp4))
    return Instructions{Family::AmdScaling, amdName};
  if (isScaled ||
      !((isOcp && chip.has(Capability::Fp8Ocp)) || (isFnuz && chip.has(Capability::Fp8Fnuz))))
    return std::nullopt;
  if (chip.vendor == Vendor::Amd)
    return Instructions{Family::Amd, amdName};
  return Instructions{Family::Nvidia, isE4M3 ? "e4m3x2" : "e5m2x2"};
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

Term widenPair(const Instructions &with, const Term &word, size_t pair, Type to,
               const Term &scale) {
  Emitter &b = word.b();
  if (with.family == Family::Nvidia)
    return b.intrinsic("nvvm." + with.name + ".to.f16x2.rn", VectorType::get(2, b.getF16Type()),
                       word);
  if (with.family == Family::Amd)
    return b.intrinsic("amdgcn.cvt.pk.f32." + with.name, VectorType::get(2, b.getF32Type()),
                       {word, with.selector(b, pair)});
  StringRef wide = to.isF32() ? "f32." : to.isF16() ? "f16." : "bf16.";
  return b.intrinsic("amdgcn.cvt.scalef32.pk." + wide + with.name, VectorType::get(2, to),
                     {word, scale, with.selector(b, pair)});
}

/// Narrows `low` and `high`, and gives `word` with them inserted as its pair number `pair`.
Term narrowPair(const Instructions &with, const Term &word, size_t pair, const Term &low,
                const Term &high, const Term &scale) {
  Emitter &b = word.b();
  if (with.family == Family::Nvidia)
    return b.intrinsic("nvvm.ff.to." + with.name + ".rn", word.element(), {high, low});
  Term place = with.selector(b, pair);
  if (with.family == Family::Amd)
    return b.intrinsic("amdgcn.cvt.pk." + with.name + ".f32", word.element(),
                       {low, high, word, place});
  Term old = with.name == "fp4" ? word : regrouped(vectorOf(word), 16);
  Term filled = b.intrinsic("amdgcn.cvt.scalef32.pk." + with.name + ".f32", Value(old).getType(),
                            {old, low, high, scale, place});
  return with.name == "fp4" ? filled : regrouped(filled, 32).lanes()[0];
}

/// AMD's instructions overflow to NaN or infinity, so what should saturate is clamped before them.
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
  std::optional<Instructions> with = instructionsFor(x.b().chip, x.element(), scale.has_value());
  if (!with)
    return std::nullopt;
  size_t perWord = with->wordBits() / x.bits();
  std::vector<Term> words = regrouped(padded(x.asInteger(), perWord), with->wordBits()).lanes();
  auto type = dyn_cast<VectorType>(Value(x).getType());
  Term wide = withPairScales(x, scale, [&](function_ref<Term(size_t)> scaleOf) {
    std::vector<Term> lanes;
    for (size_t pair = 0; std::ssize(lanes) < (type ? type.getNumElements() : 1); ++pair)
      llvm::append_range(
          lanes, widenPair(*with, words[2 * pair / perWord], pair, to, scaleOf(pair)).lanes());
    return lanes;
  });
  return resizeExactly(wide, to);
}

std::optional<Term> narrowByInstruction(const Term &x, Type to, const std::optional<Term> &scale) {
  Emitter &b = x.b();
  std::optional<Instructions> with = instructionsFor(b.chip, to, scale.has_value());
  if (!with)
    return std::nullopt;
  FloatFormat small(to);
  size_t perWord = with->wordBits() / small.bits;
  std::vector<Term> values = padded(b.isAmd() ? clampedFor(small, x, scale) : x, 2).lanes();
  Term codes = withPairScales(x, scale, [&](function_ref<Term(size_t)> scaleOf) {
    std::vector<Term> words(llvm::divideCeil(values.size(), perWord),
                            b.integer(with->wordBits(), 0));
    for (size_t lane = 0; lane < values.size(); lane += 2) {
      Term &word = words[lane / perWord];
      word = narrowPair(*with, word, lane / 2, values[lane], values[lane + 1], scaleOf(lane / 2));
    }
    return regrouped(vectorOf(words), small.bits).lanes();
  });
  // NVIDIA's instruction saturates even an infinity, whose code is the one after the largest.
  if (!b.isAmd() && small.hasInfinity)
    codes = codes + equals(abs(x), INFINITY).to<arith::ExtUIOp>(codes.element());
  return codes.as(to);
}

} // namespace chert::arithmetic
