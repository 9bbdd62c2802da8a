// A host's module stays a source, and only gains attributes. Each request copies it into a context
// of chert's own, so the host's needs few dialects, and survives a failure.
#pragma once

#include "passes/Pipelines.h"

namespace chert::rocmlir {

using Request = llvm::function_ref<llvm::Error(mlir::ModuleOp)>;

/// Runs `request` on a copy that asks for one launch, and says whether it succeeded. With
/// `explains`, the reason for a failure becomes a diagnostic of the host's context.
bool onCopy(mlir::ModuleOp module, Request request, bool explains = true);

/// `default` and the empty string leave the choice to the cost model.
llvm::Error applyPerfConfig(mlir::ModuleOp module, llvm::StringRef perfConfig);

/// Whether the module can be planned as one kernel.
bool isOneKernel(mlir::ModuleOp module, llvm::StringRef perfConfig, bool explains);

/// What compiling leaves on the host's module: the code object, the threads of a workgroup and the
/// count of workgroups, and the numbers of the kernel's arguments that must be zero.
constexpr llvm::StringLiteral objectAttrName = "chert.object", launchAttrName = "chert.launch",
                              zeroedAttrName = "chert.zeroed";

} // namespace chert::rocmlir
