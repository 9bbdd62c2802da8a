// LLVM's disassembler and printer for one chip.
#pragma once

#include "targets/amdgpu/emulator/Isa.h"

#include "llvm/ADT/ArrayRef.h"

#include <memory>
#include <string>

namespace chert::emulator {

class Disassembler {
public:
  Disassembler(const Processor &processor, unsigned waveSize);
  ~Disassembler();

  /// Prints the instruction that `bytes` start with, and gives its size; 0 if there is none.
  size_t print(llvm::ArrayRef<uint8_t> bytes, std::string &text) const;

private:
  struct Parts;
  std::unique_ptr<Parts> parts;
};

} // namespace chert::emulator
