// Approximate functions and conversions of small floats, as LLVM's intrinsics.
#include "targets/nvptx/Nvptx.h"

using namespace mlir;

namespace chert::nvptx {
namespace {

Value widen(Emitter &b, StringRef name, Value word, size_t, Type, Value) {
  return callIntrinsic(b, VectorType::get(2, b.getF16Type()), "llvm.nvvm." + name + ".to.f16x2.rn",
                       word);
}

Value narrow(Emitter &b, StringRef name, Value word, size_t, Value low, Value high, Value) {
  return callIntrinsic(b, word.getType(), "llvm.nvvm.ff.to." + name + ".rn", {high, low});
}

} // namespace

Value NvptxTarget::approximate(Emitter &b, Approximation function, Value x) const {
  constexpr std::array<StringRef, 4> names{"rcp.approx.ftz.f", "ex2.approx.ftz", "lg2.approx.ftz.f",
                                           "rsqrt.approx.ftz.f"};
  return callIntrinsic(b, x.getType(), "llvm.nvvm." + names[llvm::to_underlying(function)], x);
}

Value NvptxTarget::insertByte(Emitter &b, Value upper, Value source, int64_t byte) const {
  return callIntrinsic(b, upper.getType(), "llvm.nvvm.prmt",
                       {source, upper, constantI32(b, 0x7650 + byte)});
}

std::optional<PairConversion> NvptxTarget::conversionOf(Type small, const Chip &chip) const {
  if (!chip.has(Capability::Fp8Ocp) || !isa<Float8E4M3FNType, Float8E5M2Type>(small))
    return std::nullopt;
  StringRef name = isa<Float8E4M3FNType>(small) ? "e4m3x2" : "e5m2x2";
  return {{name, 16, /*appliesScale=*/false, /*saturates=*/true, widen, narrow}};
}

} // namespace chert::nvptx
