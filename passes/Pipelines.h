// The compiler as its callers see it: a module at any level goes in, a lower one comes out.
#pragma once

#include "passes/common/Source.h"
#include "passes/distribute/Serialize.h"
#include "targets/Chip.h"
#include "targets/Program.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace chert {

/// Every dialect and extension that any level needs. Only those in use get loaded.
void registerDialects(mlir::DialectRegistry &registry);
/// Every pass and stage, for the command line.
void registerPasses();

enum class Level : uint8_t { Source, Kernel, Tile, Scheduled, Thread, Binary };

/// A `tile.kernel` counts as `Level::Tile` however far it has been scheduled, since the scheduling
/// passes can run again on their own output.
Level levelOf(mlir::ModuleOp module);

/// The architecture that the module or its functions name, or empty.
std::string archOf(mlir::ModuleOp module);
/// Fails if the module has already been lowered for another chip.
llvm::Error setArch(mlir::ModuleOp module, const TargetId &target);
/// Overrides the `perf_config` of every matmul. Fails if tiles have already been chosen otherwise.
llvm::Error setPerfConfig(mlir::ModuleOp module, llvm::StringRef perfConfig);
/// Has each function become one kernel. Fails if the module has been lowered otherwise.
llvm::Error setOneLaunch(mlir::ModuleOp module);

/// The first part of the first stage. Afterwards, functions hold only rock ops and
/// `arith.constant`, on tensors. With `forChip` it also pads channels for the module's chip.
/// Without, it needs no chip, and adds no multiply-adds.
void addImportPasses(mlir::OpPassManager &pm, bool forChip = false);
/// Adds the stages that lead from one level to another.
void addStages(mlir::OpPassManager &pm, Level from, Level to);
/// Runs `pm`. The reason for a failure is in MLIR's diagnostics; the Failure has only the status.
/// With `verifyEach`, a pass that leaves invalid IR is an internal fault.
llvm::Error runPasses(mlir::PassManager &pm, mlir::ModuleOp module, bool verifyEach = false);

struct LowerOptions {
  /// Verify the IR after each pass.
  bool verifyEach = false;
  /// Called before the passes run, to add instrumentation or a crash reproducer.
  std::function<void(mlir::PassManager &)> configure;
};

/// Does the missing stages. The module must name its architecture.
llvm::Error lowerTo(mlir::ModuleOp module, Level level, const LowerOptions &options = {});

/// Has a source take the plans that compiling it to a binary ends with, which `lowerTo` an earlier
/// level would not find.
void learnOfSpills(mlir::ModuleOp module);

/// Lowers the module to the binary level and reads the program out of it.
llvm::Expected<Program> compile(mlir::ModuleOp module, const LowerOptions &options = {});

/// The module's kernels as text. One at the binary level is compiled again from its source.
llvm::Expected<std::string> listing(mlir::ModuleOp module, Listing kind,
                                    const LowerOptions &options = {});

/// Gives the matmuls of a source module the form in which they are planned, as if none had a
/// perf_config.
llvm::Error rewriteForPlanning(mlir::ModuleOp module);

/// The perf_configs that fit the module's first matmul on its chip, the cost model's best first.
/// The module is at the source level, and is left as it is.
llvm::Expected<std::vector<std::string>> tuningSpace(mlir::ModuleOp module);

} // namespace chert
