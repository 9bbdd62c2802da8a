// The user's problem, which travels with the module through every level.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// Stores the module's text in an attribute, unless that is there already, and stamps the module
/// with the format version of lowered IR.
void recordSource(mlir::ModuleOp module);
/// Null if there is none.
mlir::StringAttr recordedSource(mlir::ModuleOp module);
/// The module as it stands, with all of its constants and without locations.
std::string wholeText(mlir::ModuleOp module);
/// The problem as the user wrote it: the text that lowering recorded, else the module itself.
std::string sourceOf(mlir::ModuleOp module);
/// Reports a module that a later release has lowered.
mlir::LogicalResult checkVersion(mlir::ModuleOp module);

} // namespace chert
