// How each chip's matrix and dot instructions round a sum of narrow floats, bit for bit.
//
// The emulator usually adds the products one by one with IEEE 754 multiply-adds, which is tens of
// times quicker. The rules follow published measurements: MMA-Sim's for CDNA 1 to 3, and rocjitsu's
// for RDNA 3 and 4. CDNA 4 has none, and is taken to round as CDNA 3 does.
#pragma once

#include "targets/amdgpu/emulator/Isa.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace chert::emulator {

struct VectorOp;

/// Whether CHERT_CHIP_ROUNDING is 1. It is looked at when an instruction is decoded.
bool wantsChipRounding();

struct ChipRounding {
  /// c plus the products of `a` and `b`, which hold values of the operands' formats.
  float dot(llvm::ArrayRef<float> a, llvm::ArrayRef<float> b, float c) const;

  Generation generation;
  /// Of each operand's format: -14 for f16.
  int leastExponentA, leastExponentB;
  bool is8Bit = false;
};

/// What stands in for the vector instruction `v_<name>` if chip rounding is wanted; null if
/// nothing.
const VectorOp *chipRoundedOp(const Isa &isa, llvm::StringRef name);

} // namespace chert::emulator
