// The planner only estimates registers. Where a kernel turns out to spill, its problem is compiled
// again, and the matmuls of that kernel take the next plan that needs fewer.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace chert {

/// Whether the module, which is at the source level, leaves a plan to a planner that can learn of
/// spills.
bool canReplan(mlir::ModuleOp source);

/// Takes the module to the binary level by `lower`, again and again while that lessens the spills.
/// Gives the value of `spilledAttrName` with which a single run of `lower` makes the same program.
llvm::Expected<mlir::ArrayAttr>
lowerWithoutSpills(mlir::ModuleOp module, llvm::function_ref<llvm::Error(mlir::ModuleOp)> lower);

} // namespace chert
