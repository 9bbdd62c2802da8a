// Element types by name, for tests that fill and read buffers and registers.
#pragma once

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringSwitch.h"

namespace chert::emulator::test {

struct NumberType {
  /// As MLIR spells it.
  explicit NumberType(llvm::StringRef name) {
    using llvm::APFloat;
    semantics = llvm::StringSwitch<const llvm::fltSemantics *>(name)
                    .Case("f64", &APFloat::IEEEdouble())
                    .Case("f32", &APFloat::IEEEsingle())
                    .Case("f16", &APFloat::IEEEhalf())
                    .Case("bf16", &APFloat::BFloat())
                    .Case("f8E4M3FN", &APFloat::Float8E4M3FN())
                    .Case("f8E5M2", &APFloat::Float8E5M2())
                    .Case("f8E4M3FNUZ", &APFloat::Float8E4M3FNUZ())
                    .Case("f8E5M2FNUZ", &APFloat::Float8E5M2FNUZ())
                    .Case("f6E2M3FN", &APFloat::Float6E2M3FN())
                    .Case("f6E3M2FN", &APFloat::Float6E3M2FN())
                    .Case("f4E2M1FN", &APFloat::Float4E2M1FN())
                    .Default(nullptr);
    if (semantics)
      bits = APFloat::getSizeInBits(*semantics);
    else
      name.drop_front().getAsInteger(10, bits);
  }

  llvm::APInt encode(double value) const {
    if (!semantics)
      return {bits, uint64_t(int64_t(value)), /*isSigned=*/true};
    llvm::APFloat rounded(value);
    bool isInexact = false;
    rounded.convert(*semantics, llvm::APFloat::rmNearestTiesToEven, &isInexact);
    return rounded.bitcastToAPInt();
  }

  double decode(uint64_t code) const {
    llvm::APInt word(bits, code, /*isSigned=*/false, /*implicitTrunc=*/true);
    return semantics ? llvm::APFloat(*semantics, word).convertToDouble()
                     : double(word.getSExtValue());
  }

  /// Null for an integer.
  const llvm::fltSemantics *semantics;
  unsigned bits = 0;
};

} // namespace chert::emulator::test
