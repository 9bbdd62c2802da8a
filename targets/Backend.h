// LLVM's part of the work, which is the same for every target.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace llvm {
class MCInstrDesc;
class MCInstrInfo;
class Module;
class Pass;
class TargetMachine;
} // namespace llvm

namespace chert {

/// A pass that chert adds to LLVM's back end, to work around a fault of LLVM or of a chip.
struct Repair {
  llvm::StringLiteral name;
  /// It runs before the first pass with this argument, as in `llc -stop-before=opt-phis`.
  llvm::StringLiteral before;
  std::unique_ptr<llvm::Pass> (*create)();
};

template <typename T>
std::unique_ptr<llvm::Pass> makePass() {
  return std::make_unique<T>();
}

std::unique_ptr<llvm::TargetMachine>
createTargetMachine(llvm::StringRef triple, llvm::StringRef chip, llvm::StringRef features);

/// LLVM installs no header with the opcodes of a target.
const llvm::MCInstrDesc &instructionNamed(const llvm::MCInstrInfo &instructions,
                                          llvm::StringRef name);

/// A short pipeline: kernels arrive inlined, unrolled and vectorised.
void optimize(llvm::Module &module, llvm::TargetMachine &machine);

/// A repair whose place is not in the back end's pipeline is an internal error.
llvm::Expected<std::string> generateCode(llvm::Module &module, llvm::TargetMachine &machine,
                                         llvm::ArrayRef<Repair> repairs, bool asAssembly);

} // namespace chert
