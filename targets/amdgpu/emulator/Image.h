// A code object as a loader sees it: its segments in memory, and the kernels in its metadata.
#pragma once

#include "targets/amdgpu/emulator/Emulator.h"
#include "targets/amdgpu/emulator/Isa.h"

#include "llvm/Support/AMDHSAKernelDescriptor.h"

#include <bit>

namespace chert::emulator {

/// The bits of a descriptor's `word` under `mask`, shifted down.
inline uint32_t field(uint32_t word, uint32_t mask) {
  return (word & mask) >> std::countr_zero(mask);
}

struct HiddenArgument {
  /// Such as "hidden_block_count_x".
  std::string kind;
  Argument place;
};

/// What a launch needs to know beyond the public `Kernel`.
struct Entry {
  llvm::amdhsa::kernel_descriptor_t descriptor;
  /// Of the first instruction, in the image.
  uint64_t address = 0;
  /// Where waves start: past the code that loads the arguments, if they come preloaded.
  uint64_t startAddress = 0;
  /// For each lane, with the accumulation registers if they share the file.
  unsigned vgprs = 0;
  uint32_t segmentBytes = 0;
  std::vector<HiddenArgument> hidden;
};

struct Image {
  /// Every size and offset in the result has been checked.
  static llvm::Expected<Image> read(llvm::StringRef elf);

  llvm::ArrayRef<uint8_t> code() const {
    return llvm::ArrayRef(memory).slice(codeBegin, codeEnd - codeBegin);
  }

  const Processor *processor = nullptr;
  /// Indexed by virtual address.
  std::vector<uint8_t> memory;
  uint64_t codeBegin = 0;
  uint64_t codeEnd = 0;
  /// Side by side.
  std::vector<Kernel> kernels;
  std::vector<Entry> entries;
};

} // namespace chert::emulator
