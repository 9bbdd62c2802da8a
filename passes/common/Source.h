// The user's problem, which travels with the module through every level.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// Keeps the module's text in an attribute, unless it has one, with the version of the lower
/// levels.
void recordSource(mlir::ModuleOp module);
/// Null if there is none.
mlir::StringAttr recordedSource(mlir::ModuleOp module);
/// The problem as the user wrote it: the text that lowering recorded, else the module itself.
std::string sourceOf(mlir::ModuleOp module);
/// Reports a module that a later release has lowered.
mlir::LogicalResult checkVersion(mlir::ModuleOp module);

} // namespace chert
