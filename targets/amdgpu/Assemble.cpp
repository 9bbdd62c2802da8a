// From assembly text to an object file, by LLVM's assembler.
#include "support/Failure.h"
#include "targets/amdgpu/Amdgpu.h"

#include "llvm/MC/MCAsmBackend.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCObjectWriter.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;

namespace chert::amdgpu {

Expected<std::string> AmdgpuTarget::assemble(StringRef text, StringRef name,
                                             const TargetMachine &machine) const {
  static std::once_flag once;
  std::call_once(once, LLVMInitializeAMDGPUAsmParser);
  std::string errors;
  raw_string_ostream log(errors);
  SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(text, name), SMLoc());
  sources.setDiagHandler(
      [](const SMDiagnostic &diagnostic, void *os) {
        diagnostic.print(nullptr, *static_cast<raw_ostream *>(os), /*ShowColors=*/false);
      },
      &log);

  const llvm::Target &target = machine.getTarget();
  const MCSubtargetInfo &chip = *machine.getMCSubtargetInfo();
  const MCTargetOptions options;
  MCContext context(machine.getTargetTriple(), machine.getMCAsmInfo(), machine.getMCRegisterInfo(),
                    &chip, &sources, &options);
  std::unique_ptr<MCObjectFileInfo> sections(target.createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(sections.get());

  SmallString<0> object;
  raw_svector_ostream os(object);
  std::unique_ptr<MCAsmBackend> backend(
      target.createMCAsmBackend(chip, *machine.getMCRegisterInfo(), options));
  std::unique_ptr<MCObjectWriter> writer = backend->createObjectWriter(os);
  std::unique_ptr<MCStreamer> streamer(target.createMCObjectStreamer(
      machine.getTargetTriple(), context, std::move(backend), std::move(writer),
      std::unique_ptr<MCCodeEmitter>(
          target.createMCCodeEmitter(*machine.getMCInstrInfo(), context)),
      chip));
  std::unique_ptr<MCAsmParser> parser(
      createMCAsmParser(sources, context, *streamer, *machine.getMCAsmInfo()));
  std::unique_ptr<MCTargetAsmParser> instructions(
      target.createMCAsmParser(chip, *parser, *machine.getMCInstrInfo(), options));
  parser->setTargetParser(*instructions);
  if (parser->Run(/*NoInitialTextSection=*/false) || context.hadError())
    return badInput("cannot assemble the kernels:\n{0}", StringRef(errors).rtrim());
  return object.str().str();
}

} // namespace chert::amdgpu
