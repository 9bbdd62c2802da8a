#include "targets/amdgpu/emulator/Disassembler.h"

#include "support/Check.h"

#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace chert::emulator {
namespace {

const Target &findTarget(const Triple &triple) {
  static const Target *target = [&] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    std::string error;
    return TargetRegistry::lookupTarget(triple, error);
  }();
  check(target != nullptr, "LLVM has the AMDGPU target");
  return *target;
}

std::string featuresOf(const Isa &isa, unsigned waveSize) {
  return "+wavefrontsize" + std::to_string(waveSize) + (isa.hasTrue16 ? ",+real-true16" : "");
}

/// LLVM's decoder crashes on a literal that lies past the bytes that it is given or past the chip's
/// longest instruction. So it gets a padded window, and is told that instructions can fill it.
using Window = std::array<uint32_t, 8>;

struct RoomySyntax : MCAsmInfo {
  RoomySyntax() { MaxInstLength = sizeof(Window); }
};

/// Reserved values on which LLVM 22's decoder or printer crashes.
bool isReserved(const Window &words, const Isa &isa) {
  auto field = [&](unsigned word, unsigned shift) { return words[word] >> shift & 7; };
  if (!isa.hasTrue16 && (words[0] & 0x800001FF) == 0xF9) {
    // SDWA's selectors. A comparison has its destination where the first two would be.
    bool isCompare = words[0] >> 25 == 0x3E;
    return (!isCompare && (field(1, 8) == 7 || field(1, 11) % 4 == 3)) || field(1, 16) == 7 ||
           field(1, 24) == 7;
  }
  // The formats and inputs of an f8f6f4 MFMA, which follows its scales.
  unsigned first = words[0] >> 16 == 0xD3AC ? 2 : 0, opcode = words[first] >> 16;
  bool areInputsVectors = words[first + 1] >> 8 & words[first + 1] >> 17 & 1;
  return !isa.isRdna && (opcode == 0xD3AD || opcode == 0xD3AE) &&
         (field(first, 8) > 4 || field(first + 1, 29) > 4 || !areInputsVectors);
}

} // namespace

struct Disassembler::Parts {
  const Processor &processor;
  unsigned waveSize;
  Triple triple{"amdgcn-amd-amdhsa"};
  const Target &target = findTarget(triple);
  std::unique_ptr<MCRegisterInfo> registers{target.createMCRegInfo(triple)};
  std::unique_ptr<MCAsmInfo> syntax{target.createMCAsmInfo(*registers, triple, MCTargetOptions())};
  std::unique_ptr<MCInstrInfo> opcodes{target.createMCInstrInfo()};
  std::unique_ptr<MCSubtargetInfo> subtarget{
      target.createMCSubtargetInfo(triple, processor.name, featuresOf(processor.isa, waveSize))};
  RoomySyntax roomy;
  MCContext context{triple, &roomy, registers.get(), subtarget.get()};
  std::unique_ptr<MCDisassembler> decoder{target.createMCDisassembler(*subtarget, context)};
  std::unique_ptr<MCInstPrinter> printer{
      target.createMCInstPrinter(triple, 0, *syntax, *opcodes, *registers)};
};

Disassembler::Disassembler(const Processor &processor, unsigned waveSize)
    : parts(new Parts{processor, waveSize}) {}

Disassembler::~Disassembler() = default;

size_t Disassembler::print(ArrayRef<uint8_t> bytes, std::string &text) const {
  MCInst instruction;
  uint64_t size = 0;
  SmallString<128> printed;
  raw_svector_ostream os(printed);
  Window window{};
  bytes = bytes.take_front(parts->syntax->getMaxInstLength(parts->subtarget.get()));
  std::memcpy(window.data(), bytes.data(), bytes.size());
  ArrayRef padded(reinterpret_cast<const uint8_t *>(window.data()), sizeof window);
  // The decoder's comments are all about invalid operands.
  if (isReserved(window, parts->processor.isa) ||
      parts->decoder->getInstruction(instruction, size, padded, 0, os) != MCDisassembler::Success ||
      size > bytes.size() || !printed.empty())
    return 0;
  parts->printer->printInst(&instruction, 0, "", *parts->subtarget, os);
  text = printed.str().trim();
  return size;
}

} // namespace chert::emulator
