#include "targets/Backend.h"

#include "support/Check.h"
#include "support/Failure.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/PassInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace chert {
namespace {

/// Without a handler, LLVM ends the process at its first error.
struct ErrorLog : DiagnosticHandler {
  explicit ErrorLog(std::string &text) : os(text) {}

  bool handleDiagnostics(const DiagnosticInfo &info) override {
    DiagnosticPrinterRawOStream printer(os);
    if (info.getSeverity() == DS_Error)
      info.print(printer);
    return true;
  }

  raw_string_ostream os;
};

struct RepairedPipeline : legacy::PassManager {
  explicit RepairedPipeline(ArrayRef<Repair> repairs) : unplaced(repairs) {}

  void add(Pass *pass) override {
    if (const PassInfo *info = Pass::lookupPassInfo(pass->getPassID())) {
      auto isDue = [&](const Repair &repair) { return repair.before == info->getPassArgument(); };
      for (const Repair &repair : make_filter_range(unplaced, isDue))
        legacy::PassManager::add(repair.create().release());
      erase_if(unplaced, isDue);
    }
    legacy::PassManager::add(pass);
  }

  SmallVector<Repair> unplaced;
};

} // namespace

std::unique_ptr<TargetMachine> createTargetMachine(StringRef triple, StringRef chip,
                                                   StringRef features) {
  std::string error;
  const llvm::Target *target = TargetRegistry::lookupTarget(Triple(triple), error);
  check(target != nullptr, "LLVM has the back end");
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      Triple(triple), chip, features, {}, Reloc::PIC_, std::nullopt, CodeGenOptLevel::Default));
}

const MCInstrDesc &instructionNamed(const MCInstrInfo &instructions, StringRef name) {
  unsigned opcode = 0;
  while (opcode < instructions.getNumOpcodes() && instructions.getName(opcode) != name)
    ++opcode;
  check(opcode < instructions.getNumOpcodes(), "LLVM has the instruction");
  return instructions.get(opcode);
}

void optimize(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager calls;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(
      passes, "function(sroa,early-cse,simplifycfg,loop-mssa(loop-rotate,licm),"
              "instcombine<no-verify-fixpoint>,simplifycfg,early-cse,adce)"));
  passes.run(module, modules);
}

Expected<std::string> generateCode(Module &module, TargetMachine &machine, ArrayRef<Repair> repairs,
                                   bool asAssembly) {
  SmallString<0> code;
  raw_svector_ostream os(code);
  RepairedPipeline passes(repairs);
  // No math library stands behind a kernel.
  TargetLibraryInfoImpl library(machine.getTargetTriple());
  library.disableAllFunctions();
  passes.add(new TargetLibraryInfoWrapperPass(library));
  bool refused = machine.addPassesToEmitFile(passes, os, nullptr,
                                             asAssembly ? CodeGenFileType::AssemblyFile
                                                        : CodeGenFileType::ObjectFile);
  check(!refused, "the back end writes this kind of file");
  if (!passes.unplaced.empty())
    return fail(Status::Internal, "LLVM has no pass '{0}', before which the repair '{1}' must run",
                passes.unplaced.front().before, passes.unplaced.front().name);
  std::string errors;
  module.getContext().setDiagnosticHandler(std::make_unique<ErrorLog>(errors));
  passes.run(module);
  module.getContext().setDiagnosticHandler(std::make_unique<DiagnosticHandler>());
  if (!errors.empty())
    return fail(Status::Internal, "LLVM cannot compile the kernel: {0}", errors);
  return code.str().str();
}

} // namespace chert
