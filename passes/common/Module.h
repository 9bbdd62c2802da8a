// What every stage knows about the module that it works on.
#pragma once

#include "dialect/rock/Rock.h"
#include "targets/Chip.h"
#include "targets/Program.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// On a host function: the `perf_config` that its first matmul ended up with, for reports.
constexpr llvm::StringLiteral chosenConfigAttrName = "rock.perf_config";
/// On a kernel at the thread level: its `#rock.launch`.
constexpr llvm::StringLiteral launchAttrName = "rock.launch";

/// The threads of a kernel that has no schedule.
constexpr int64_t defaultThreads = 256;

/// Null before the fuse stage and after the last.
mlir::ModuleOp kernelsOf(mlir::ModuleOp module);

/// Reports any op that is not rock's, and any value that is not a tensor of known sizes.
mlir::LogicalResult checkKernelLevel(mlir::func::FuncOp function);

/// The kernel's argument with `rock.scratch`, or null.
mlir::Value scratchOf(mlir::func::FuncOp kernel);

/// Erases the ops under `root` that have no effect and no user.
void eraseDeadOps(mlir::Operation *root);

struct Machine {
  TargetId id;
  const Chip &chip;
  int64_t computeUnits;
  /// No pass may add a launch.
  bool hasOneLaunch = false;

  /// The chiplets in use: fewer than the chip's if a smaller model or a partition lacks whole ones.
  int64_t chiplets() const {
    int64_t each = chip.computeUnits / chip.chiplets;
    return computeUnits % each == 0 ? std::min(computeUnits / each, chip.chiplets) : chip.chiplets;
  }
};

/// What `op`, or the nearest op around it that says so, is compiled for. Reports a failure at `op`.
std::optional<Machine> machineOf(mlir::Operation *op);

bool asksForOneLaunch(mlir::Operation *op);

/// For a failure of a pass that is chert's own fault, and so ends in status 3.
mlir::LogicalResult reportInternal(mlir::Operation *op, const llvm::Twine &message);
bool isInternal(mlir::Diagnostic &diagnostic);

/// The attribute holds all of a launch but the kernel's name and its buffers. Its tensor maps refer
/// to buffers by the kernel's parameter numbers.
rock::LaunchAttr toAttribute(const Launch &launch, mlir::MLIRContext *context);
Launch launchFrom(rock::LaunchAttr attribute);

} // namespace chert
