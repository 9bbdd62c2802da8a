// What exporters and test harnesses leave around a problem: calls, wrappers, assertions and
// globals. The compiler and the reference both start from the tidy module.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// The dialects that are read only to be tidied away.
void registerPastedDialects(mlir::DialectRegistry &registry);

/// Of a source that has not been verified yet, and is then. Unless `chosen` is empty, only the
/// function of that name is left.
mlir::LogicalResult tidy(mlir::ModuleOp module, llvm::StringRef chosen);

} // namespace chert
