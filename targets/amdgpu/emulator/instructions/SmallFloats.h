// The floating-point formats of eight bits and fewer.
#pragma once

#include "targets/amdgpu/emulator/Isa.h"

#include "llvm/ADT/StringRef.h"

#include <array>
#include <optional>

namespace chert::emulator {

/// The first five are in the order of the `cbsz` and `blgp` of an f8f6f4 instruction.
enum class SmallFloat : uint8_t { Fp8, Bf8, Fp6, Bf6, Fp4, Fp8Fnuz, Bf8Fnuz };

/// What a word of a mnemonic, such as "bf8", means on that chip.
std::optional<SmallFloat> smallFloatNamed(llvm::StringRef name, const Isa &isa);

unsigned widthOf(SmallFloat format);

/// Indexed by encoding.
const std::array<float, 256> &valuesOf(SmallFloat format);

/// Rounds to even. Past the largest value lies infinity, else NaN, else that value.
uint32_t encode(double value, SmallFloat format);

/// The power of two that an E8M0 scale stands for.
double scaleOf(uint8_t exponent);

} // namespace chert::emulator
