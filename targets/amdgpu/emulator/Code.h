// A code segment, decoded once into closures that need no further look at any encoding.
#pragma once

#include "targets/amdgpu/emulator/Emulator.h"
#include "targets/amdgpu/emulator/Registers.h"

#include "llvm/ADT/FunctionExtras.h"

#include <mutex>

namespace chert::emulator {

struct Image;
struct Isa;
struct Wave;

using Action = llvm::unique_function<void(Wave &) const>;

struct Instruction {
  /// Such as "`s_barrier` at 0x1a40".
  std::string describe() const;

  Action action;
  /// Registers that must not be awaiting a load when it issues.
  RegisterSet uses;
  InstructionKind kind = InstructionKind::Other;
  /// In the image, as llvm-objdump prints it.
  uint32_t address = 0;
  /// The low 16 bits of the encoding.
  uint16_t immediate = 0;
  bool namesAccumulators = false;
  std::string text;
};

class Code {
public:
  /// What cannot be decoded or is not modelled becomes an instruction that reports so if reached.
  Code(const Image &image, unsigned waveSize);

  /// Null unless an instruction starts at that address of the image.
  const Instruction *at(uint64_t address) const {
    uint64_t word = (address - begin) / 4;
    if (address % 4 || word >= starts.size() || starts[word] < 0)
      return nullptr;
    return &instructions[starts[word]];
  }
  /// In the order of their addresses. One more follows them, which faults.
  llvm::ArrayRef<Instruction> all() const { return llvm::ArrayRef(instructions).drop_back(); }
  /// What a vector instruction does while registers are indexed. `m0` has the offset in its low
  /// byte, and from bit 12 on which of three sources and the result it applies to.
  const Instruction &indexed(const Instruction &instruction, uint32_t m0) const;

private:
  const Isa &isa;
  unsigned waveSize;
  mutable std::mutex mutex;
  mutable std::map<std::pair<const Instruction *, uint32_t>, Instruction> indexedForms;
  uint64_t begin;
  std::vector<Instruction> instructions;
  /// For each word, the index of the instruction that starts there, or -1.
  std::vector<int32_t> starts;
};

} // namespace chert::emulator
