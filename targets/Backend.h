// LLVM's part of the work, which is the same for every target.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace llvm {
class MCInstrDesc;
class MCInstrInfo;
class Module;
class TargetMachine;
} // namespace llvm

namespace chert {

class Target;

std::unique_ptr<llvm::TargetMachine>
createTargetMachine(llvm::StringRef triple, llvm::StringRef chip, llvm::StringRef features);

/// LLVM installs no header with the opcodes of a target.
const llvm::MCInstrDesc &instructionNamed(const llvm::MCInstrInfo &instructions,
                                          llvm::StringRef name);

/// A short pipeline: kernels arrive inlined, unrolled and vectorised.
void optimize(llvm::Module &module, llvm::TargetMachine &machine);

llvm::Expected<std::string> generateCode(llvm::Module &module, llvm::TargetMachine &machine,
                                         const Target &target, bool asAssembly);

} // namespace chert
