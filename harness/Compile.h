// The user's choice of chip and perf_config, applied to a module before the compiler sees it.
#pragma once

#include "passes/Pipelines.h"

#include <string>

namespace chert {

/// Each is empty unless the user gave it.
struct CompileOptions {
  std::string arch;
  std::string perfConfig;
  /// The tuning database. The default is the file that CHERT_TUNING_DB names.
  std::string tuningDb;
  bool oneLaunch = false;
};

/// The flag, else the input's own choice, else the local GPU, else gfx942 with a note.
llvm::Expected<TargetId> chooseArch(llvm::StringRef flag, llvm::StringRef fromInput = "");

/// Fails if the module and its functions name different chips, since a program is for one.
llvm::Error checkOneChip(mlir::ModuleOp module);

/// Applies only what the user gave.
llvm::Error applyOptions(mlir::ModuleOp module, const CompileOptions &options);

/// Has a source module that names its chip, but no count of compute units, planned for those of the
/// local GPU of that chip. The count affects only speed: the program is right on any GPU of the
/// chip.
void planForLocalGpu(mlir::ModuleOp module);
/// The same for the count that `unitsOf` gives. It is asked only if that matters.
void planFor(mlir::ModuleOp module,
             llvm::function_ref<std::optional<int64_t>(const TargetId &)> unitsOf);

/// Makes the module ready to lower: it then names its chip, is planned for the local GPU, and has
/// the user's perf_config, else its own, else the tuned one.
llvm::Error prepare(mlir::ModuleOp module, const CompileOptions &options);

/// Verifies the IR after each pass when CHERT_VERIFY_EACH is 1, as it is in the tests.
LowerOptions defaultLowerOptions();

} // namespace chert
