#include "testsuites/unit/emulator/Kernels.h"

#include "support/Check.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace chert::emulator::test {
namespace {

std::unique_ptr<TargetMachine> machineFor(StringRef arch) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();
  llvm::Triple triple("amdgcn-amd-amdhsa");
  std::string error;
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(triple, arch, "", {}, Reloc::PIC_));
}

std::string contentsOf(const Twine &path) {
  auto file = MemoryBuffer::getFile(path);
  return file ? (*file)->getBuffer().str() : "";
}

} // namespace

std::string compile(StringRef arch, StringRef ir, ArrayRef<Repair> repairs) {
  LLVMContext context;
  SMDiagnostic diagnostic;
  std::string text = ("target datalayout = \"A5\"\n" + ir).str();
  std::unique_ptr<Module> module = parseAssemblyString(text, diagnostic, context);
  if (!module)
    diagnostic.print("test", errs());
  check(module != nullptr, "the test's kernel parses");
  std::unique_ptr<TargetMachine> machine = machineFor(arch);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  return cantFail(
      amdgpu().link(cantFail(generateCode(*module, *machine, repairs, /*asAssembly=*/false))));
}

std::string assemble(StringRef arch, StringRef body) {
  return compile(arch,
                 (R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) #0 {
      %thread = call i32 @llvm.amdgcn.workitem.id.x()
      %group = call i32 @llvm.amdgcn.workgroup.id.x()
      call void asm sideeffect ")" +
                  body + R"(", "{s[20:21]},{s[22:23]},{s24},{v0},~{s63},~{vcc},~{v63})" +
                  (isRdna(arch) ? "" : ",~{a63}") + R"("
          (ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %group, i32 %thread)
      ret void
    }
    attributes #0 = {"amdgpu-flat-work-group-size"="1,512"})")
                     .str(),
                 /*repairs=*/{});
}

Dispatch dispatchOf(ArrayRef<MutableArrayRef<std::byte>> buffers, uint32_t threads,
                    uint32_t workgroups, uint32_t ldsBytes) {
  Dispatch dispatch{"k", {workgroups, 1, 1}, {threads, 1, 1}, ldsBytes};
  for (auto [index, bytes] : enumerate(buffers)) {
    dispatch.arguments.push_back(bufferAddress(index));
    dispatch.buffers.push_back({bufferAddress(index), bytes, "arg" + std::to_string(index)});
  }
  return dispatch;
}

std::string hazardsIn(StringRef elf) {
  std::unique_ptr<CodeObject> object = cantFail(CodeObject::load(elf));
  std::string lines;
  for (const Hazard &hazard : object->hazards(cantFail(object->kernel("k"))))
    lines += hazard.text + '\n';
  return lines;
}

Outcome run(StringRef elf, const Dispatch &dispatch, const Options &options) {
  Expected<std::unique_ptr<CodeObject>> object = CodeObject::load(elf);
  Expected<Statistics> statistics = object ? (*object)->run(dispatch, options) : object.takeError();
  if (statistics)
    return {.statistics = *statistics};
  Failure failure = takeFailure(statistics.takeError());
  return {failure.status, failure.text};
}

testing::AssertionResult succeeds(const Outcome &outcome) {
  return testing::AssertionResult(outcome.status == Status::Right) << outcome.message;
}

testing::AssertionResult fails(const Outcome &outcome, Status status, ArrayRef<StringRef> parts) {
  bool hasParts =
      all_of(parts, [&](StringRef part) { return StringRef(outcome.message).contains(part); });
  return testing::AssertionResult(outcome.status == status && hasParts)
         << "status " << int(outcome.status) << ": " << outcome.message;
}

std::string corpusFile(const Twine &path) {
  const char *shared = std::getenv("CHERT_SHARED");
  return shared ? contentsOf(shared + ("/corpus/" + path)) : "";
}

std::vector<std::vector<std::string>> corpusTable(const Twine &path, char separator) {
  std::string text = corpusFile(path);
  std::vector<std::vector<std::string>> rows;
  for (StringRef line : split(StringRef(text).split('\n').second, '\n'))
    if (!line.trim().empty())
      append_range(rows.emplace_back(), map_range(split(line.trim(), separator),
                                                  [](StringRef cell) { return cell.str(); }));
  return rows;
}

} // namespace chert::emulator::test
