// The attributes of a source that its ops do not declare: which are read, harmless or refused.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace chert {

/// rocMLIR's addition to `tosa.conv2d` and `tosa.conv3d`.
constexpr llvm::StringLiteral groupAttrName = "group";

/// Refuses an attribute that would change the function's values if it were obeyed, and one of
/// chert's own that is misspelt, misplaced or of the wrong kind.
mlir::LogicalResult verifyAttributes(mlir::func::FuncOp function);

/// Warns, once for each name, of the ops' attributes that chert has never heard of.
void warnOfUnknownAttributes(mlir::ModuleOp module);

} // namespace chert
