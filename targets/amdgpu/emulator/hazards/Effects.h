// What the hazard rules need to know of an instruction: its unit, and the registers that it reads
// and writes. All of it comes from the text, so instructions that the emulator cannot run have it.
#pragma once

#include "targets/amdgpu/emulator/Assembly.h"
#include "targets/amdgpu/emulator/Code.h"

namespace chert::emulator {

enum class Unit : uint8_t { Salu, Smem, Valu, Matrix, Vmem, Lds };

struct Effects {
  Effects(const Instruction &instruction, const Isa &isa, unsigned waveSize);

  bool is(llvm::StringRef prefix) const { return mnemonic.starts_with(prefix); }
  bool mentions(llvm::StringRef word) const {
    return llvm::StringRef(instruction->text).contains(word);
  }
  /// Matrix instructions are issued as vector ones too.
  bool isVector() const { return unit == Unit::Valu || unit == Unit::Matrix; }
  bool isMemory() const { return unit == Unit::Vmem || unit == Unit::Lds; }
  /// One, except for an `s_nop`.
  unsigned waitStates() const;
  /// Empty for a constant, or past the last operand.
  RegisterRange operand(unsigned position) const;

  const Instruction *instruction;
  Generation generation;
  Unit unit = Unit::Salu;
  /// Without its encoding's suffix. Of a dual-issue pair, the first half's.
  llvm::StringRef mnemonic;
  llvm::SmallVector<Operand, 6> operands;
  /// The execution mask, which every vector instruction reads, is here only if it is named.
  RegisterSet reads;
  RegisterSet writes;

  bool isTranscendental = false;
  bool isDpp = false;
  /// It moves its result to other bits of the destination, by SDWA or `op_sel`.
  bool shiftsResult = false;
  /// Of a dual-issue pair: first, or second, sources that are both even or both odd.
  RegisterSet sameParitySources;

  // These depend on the instructions before, and the control-flow graph fills them in.

  /// An earlier `s_delay_alu` names it as the second instruction to hold back.
  bool isDelayed = false;
  /// One bit for each aligned pair of SGPRs that a vector instruction may have read by now.
  uint64_t pairsReadByValu = 0;

private:
  void addOperands(const Assembly &assembly);
};

} // namespace chert::emulator
