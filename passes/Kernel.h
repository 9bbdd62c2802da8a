// What every stage knows about the module that it works on.
#pragma once

#include "targets/Chip.h"
#include "targets/Program.h"

#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// The nested module, and later the `gpu.binary`, that holds the kernels.
constexpr llvm::StringLiteral kernelsName = "chert.kernels";
/// On a function: the settings of its first product, or of its only one if it is a kernel.
constexpr llvm::StringLiteral configAttrName = "rock.perf_config";
/// On a kernel: how many of its workgroups should fit one compute unit.
constexpr llvm::StringLiteral residentAttrName = "tile.resident";
/// On a scheduled kernel: a Launch, with buffers counted among the kernel's own parameters.
constexpr llvm::StringLiteral launchAttrName = "tile.launch";

/// The threads of a kernel that has no product.
constexpr int64_t sweepThreads = 256;

/// Null before the fuse stage and after the last.
mlir::ModuleOp kernelsOf(mlir::ModuleOp module);

struct Machine {
  TargetId id;
  const Chip &chip;
  int64_t computeUnits;
};

/// What `op`, or the nearest op around it that says so, is compiled for. Reports a failure at `op`.
std::optional<Machine> machineOf(mlir::Operation *op);

/// For a failure of a pass that is chert's own fault, and so ends in status 3.
void reportInternal(mlir::Operation *op, const llvm::Twine &message);
constexpr llvm::StringLiteral internalPrefix = "internal fault: ";

/// All but the kernel's name and its buffers.
mlir::DictionaryAttr toAttribute(const Launch &launch, mlir::MLIRContext *context);
std::optional<Launch> launchFrom(mlir::Attribute attribute);

} // namespace chert
