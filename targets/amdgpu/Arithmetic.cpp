// Approximate functions and conversions of small floats, as LLVM's intrinsics.
#include "targets/amdgpu/Amdgpu.h"

using namespace mlir;

namespace chert::amdgpu {
namespace {

/// The immediate that picks a pair within a word.
Value selector(Emitter &b, StringRef name, size_t pair) {
  return name == "fp4" ? constantI32(b, int64_t(pair % 4))
                       : constantLike(b, b.getI1Type(), int64_t(pair % 2));
}

Value widen(Emitter &b, StringRef name, Value word, size_t pair, Type, Value) {
  return callIntrinsic(b, VectorType::get(2, b.getF32Type()), "llvm.amdgcn.cvt.pk.f32." + name,
                       {word, selector(b, name, pair)});
}

Value narrow(Emitter &b, StringRef name, Value word, size_t pair, Value low, Value high, Value) {
  return callIntrinsic(b, word.getType(), "llvm.amdgcn.cvt.pk." + name + ".f32",
                       {low, high, word, selector(b, name, pair)});
}

Value widenScaled(Emitter &b, StringRef name, Value word, size_t pair, Type to, Value scale) {
  StringRef wide = to.isF32() ? "f32." : to.isF16() ? "f16." : "bf16.";
  return callIntrinsic(b, VectorType::get(2, to), "llvm.amdgcn.cvt.scalef32.pk." + wide + name,
                       {word, scale, selector(b, name, pair)});
}

Value narrowScaled(Emitter &b, StringRef name, Value word, size_t pair, Value low, Value high,
                   Value scale) {
  Type type = name == "fp4" ? word.getType() : VectorType::get(2, b.getI16Type());
  Value filled =
      callIntrinsic(b, type, "llvm.amdgcn.cvt.scalef32.pk." + name + ".f32",
                    {reinterpret(b, word, type), low, high, scale, selector(b, name, pair)});
  return reinterpret(b, filled, word.getType());
}

} // namespace

Value AmdgpuTarget::approximate(Emitter &b, Approximation function, Value x) const {
  constexpr std::array<StringRef, 4> names{"rcp", "exp2", "log", "rsq"};
  return callIntrinsic(b, x.getType(), "llvm.amdgcn." + names[llvm::to_underlying(function)], x);
}

Value AmdgpuTarget::permuteBytes(Emitter &b, Value low, Value high, Value selector) const {
  return callIntrinsic(b, low.getType(), "llvm.amdgcn.perm", {high, low, selector});
}

int64_t AmdgpuTarget::byteSelector(std::array<int64_t, 4> bytes) const {
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24;
}

std::optional<PairConversion> AmdgpuTarget::conversionOf(Type small, const Chip &chip) const {
  bool isOcp = isa<Float8E4M3FNType, Float8E5M2Type>(small), isFp4 = isa<Float4E2M1FNType>(small);
  bool isFnuz = isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(small);
  StringRef name = isFp4 ? "fp4" : isa<Float8E4M3FNType, Float8E4M3FNUZType>(small) ? "fp8" : "bf8";
  if (chip.has(Capability::ScalingConversions) && (isOcp || isFp4))
    return {{name, 32, /*appliesScale=*/true, /*saturates=*/false, widenScaled, narrowScaled}};
  if ((isOcp && chip.has(Capability::Fp8Ocp)) || (isFnuz && chip.has(Capability::Fp8Fnuz)))
    return {{name, 32, /*appliesScale=*/false, /*saturates=*/false, widen, narrow}};
  return std::nullopt;
}

} // namespace chert::amdgpu
