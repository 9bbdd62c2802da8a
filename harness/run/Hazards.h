// The emulator's check for hazards by itself, for kernels that are too large to run on it.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// Lists the hazards of each kernel of an AMD code object. Any is `Status::Wrong`.
llvm::Error checkHazards(llvm::StringRef object, llvm::raw_ostream &os);
/// The same for a module that names its chip, after the stages that it lacks.
llvm::Error checkHazards(mlir::ModuleOp module, llvm::raw_ostream &os);

} // namespace chert
