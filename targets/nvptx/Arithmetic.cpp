// Approximate functions and conversions of small floats, as LLVM's intrinsics.
#include "targets/nvptx/InlinePtx.h"
#include "targets/nvptx/Nvptx.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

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

Value NvptxTarget::permuteBytes(Emitter &b, Value low, Value high, Value selector) const {
  return callIntrinsic(b, low.getType(), "llvm.nvvm.prmt", {low, high, selector});
}

int64_t NvptxTarget::byteSelector(std::array<int64_t, 4> bytes) const {
  return bytes[0] | bytes[1] << 4 | bytes[2] << 8 | bytes[3] << 12;
}

/// ptxas would not join the two steps if both have a constant. 0x6A is their truth table.
Value NvptxTarget::maskAndFlip(Emitter &b, Value word, Value mask, Value bits) const {
  Value result =
      inlinePtx(b, "lop3.b32 $0, $1, $2, $3, 0x6A;", word.getType(), {word, mask, bits})[0];
  result.getDefiningOp<LLVM::InlineAsmOp>().setHasSideEffects(false);
  return result;
}

std::optional<PairConversion> NvptxTarget::conversionOf(Type small, const Chip &chip) const {
  if (!chip.has(Capability::Fp8Ocp) || !isa<Float8E4M3FNType, Float8E5M2Type>(small))
    return std::nullopt;
  StringRef name = isa<Float8E4M3FNType>(small) ? "e4m3x2" : "e5m2x2";
  return {{name, 16, /*appliesScale=*/false, /*saturates=*/true, widen, narrow}};
}

} // namespace chert::nvptx
