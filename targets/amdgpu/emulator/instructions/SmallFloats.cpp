#include "targets/amdgpu/emulator/instructions/SmallFloats.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringSwitch.h"

#include <bit>
#include <cmath>

using namespace llvm;

namespace chert::emulator {
namespace {

constexpr std::array semantics = {APFloat::S_Float8E4M3FN,  APFloat::S_Float8E5M2,
                                  APFloat::S_Float6E2M3FN,  APFloat::S_Float6E3M2FN,
                                  APFloat::S_Float4E2M1FN,  APFloat::S_Float8E4M3FNUZ,
                                  APFloat::S_Float8E5M2FNUZ};

const fltSemantics &semanticsOf(SmallFloat format) {
  return APFloat::EnumToSemantics(semantics[unsigned(format)]);
}

} // namespace

std::optional<SmallFloat> smallFloatNamed(StringRef name, const Isa &isa) {
  using enum SmallFloat;
  return StringSwitch<std::optional<SmallFloat>>(name)
      .Case("fp8", isa.hasFnuz ? Fp8Fnuz : Fp8)
      .Case("bf8", isa.hasFnuz ? Bf8Fnuz : Bf8)
      .Case("fp6", Fp6)
      .Case("bf6", Bf6)
      .Case("fp4", Fp4)
      .Default(std::nullopt);
}

unsigned widthOf(SmallFloat format) { return APFloat::getSizeInBits(semanticsOf(format)); }

const std::array<float, 256> &valuesOf(SmallFloat format) {
  static const auto tables = [] {
    std::array<std::array<float, 256>, semantics.size()> all{};
    for (unsigned i = 0; i < all.size(); ++i) {
      unsigned width = widthOf(SmallFloat(i));
      for (unsigned code = 0; code < 1U << width; ++code)
        all[i][code] = APFloat(semanticsOf(SmallFloat(i)), APInt(width, code)).convertToFloat();
    }
    return all;
  }();
  return tables[unsigned(format)];
}

uint32_t encode(double value, SmallFloat format) {
  const fltSemantics &to = semanticsOf(format);
  if (!std::isfinite(value) && !APFloat::semanticsHasNaN(to))
    return APFloat::getLargest(to, std::signbit(value)).bitcastToAPInt().getZExtValue();
  APFloat rounded(value);
  bool isInexact = false;
  rounded.convert(to, APFloat::rmNearestTiesToEven, &isInexact);
  return rounded.bitcastToAPInt().getZExtValue();
}

double scaleOf(uint8_t exponent) {
  return exponent == 255 ? NAN : std::bit_cast<double>(uint64_t(exponent + 1023 - 127) << 52);
}

} // namespace chert::emulator
