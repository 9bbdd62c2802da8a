// What differs between the instruction sets. The compiler's own table of chips is not consulted,
// so that a mistake there shows here.
#pragma once

#include <cstdint>

namespace chert::emulator {

/// How the lanes of an LDS access are grouped into phases.
enum class Banking : uint8_t { Consecutive, Cdna3, Cdna4 };

/// Rdna35 is RDNA 3.5, the gfx115x chips.
enum class Generation : uint8_t { Cdna1, Cdna2, Cdna3, Cdna4, Rdna2, Rdna3, Rdna35, Rdna4 };

struct Isa {
  Generation generation;
  /// Has wave32, counts stores apart from loads, and keeps the other half of a 16-bit result.
  bool isRdna = false;
  /// The three work-item ids share v0.
  bool packsIds = false;
  /// Workgroup ids arrive in ttmp7 and ttmp9.
  bool hasArchitectedIds = false;
  /// Scratch needs no set-up by the kernel.
  bool hasArchitectedScratch = false;
  /// Accumulation registers are a file of their own, or the top of one shared file.
  bool hasAccumulatorFile = false;
  bool hasUnifiedFile = false;
  /// Instructions can name the halves of a register.
  bool hasTrue16 = false;
  /// fp8 and bf8 are the FNUZ formats, and not the OCP ones.
  bool hasFnuz = false;
  /// Both half-waves hold all of a WMMA's inputs.
  bool repeatsMatrixInputs = false;
  Banking banking = Banking::Consecutive;
  uint32_t ldsBytes = 64 << 10;
};

struct Processor {
  const char *name;
  /// In the flags of the ELF header.
  unsigned machine;
  const Isa &isa;
};

/// Null for a machine that is not modelled.
const Processor *findProcessor(unsigned machine);

} // namespace chert::emulator
