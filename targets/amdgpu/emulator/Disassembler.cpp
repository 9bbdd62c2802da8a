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
  MCContext context{triple, syntax.get(), registers.get(), subtarget.get()};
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
  // The decoder's comments are all about invalid operands.
  if (parts->decoder->getInstruction(instruction, size, bytes, 0, os) != MCDisassembler::Success ||
      !printed.empty())
    return 0;
  parts->printer->printInst(&instruction, 0, "", *parts->subtarget, os);
  text = printed.str().trim();
  return size;
}

} // namespace chert::emulator
