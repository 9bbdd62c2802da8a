// What the scheduling passes know about the kernel that they work on.
#pragma once

#include "dialect/tile/Tile.h"
#include "passes/Kernel.h"
#include "passes/config/Config.h"
#include "targets/Target.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace chert {

struct Workgroup {
  mlir::func::FuncOp kernel;
  tile::GridOp grid;
  Machine machine;
  Config config;
  /// That of the first product, or null.
  const MatrixInstruction *instruction;
  /// Those that share a tile.
  int64_t waves;

  const Chip &chip() const { return machine.chip; }
  const MatrixInstruction &instructionOf(tile::DotOp dot) const;
  bool isAsynchronous() const {
    return instruction && instruction->kind == MatrixInstruction::Kind::Shared;
  }
  /// Whether two of each staged tile fit shared memory.
  bool fitsTwice() const;
};

/// Calls `visit` for each kernel that still has its grid.
mlir::LogicalResult forEachWorkgroup(mlir::ModuleOp module,
                                     llvm::function_ref<mlir::LogicalResult(Workgroup &)> visit);

/// An allocation that is yet to be placed.
mlir::Value allocate(Emitter &b, mlir::Type shared, int64_t slots);

} // namespace chert
