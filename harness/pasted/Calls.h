// From functions that call each other to kernel functions.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// Inlines every call. What is left is `chosen` if that is given, and else the functions that no
/// other calls. A host function, which launches a marked kernel or is a `main` with no result, is
/// not counted.
mlir::LogicalResult inlineCalls(mlir::ModuleOp module, llvm::StringRef chosen);

} // namespace chert
