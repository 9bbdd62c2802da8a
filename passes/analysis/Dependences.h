// What a pipeline needs to know: which loads can run ahead of their use, or on another thread.
//
// A load can, if all that it needs can be computed again there. That holds for induction variables,
// for scalar arithmetic on them, and for single elements read from an input:
//
//   scf.for %k ... iter_args(%offset = ...) {
//     %page = tile.scalar (tile.load %table[%k])
//     tile.stage { tile.load %cache[%page] }      can run ahead: step k + 1 reads its own page
//     tile.stage { tile.load %cache[%offset] }    cannot: it needs what the step before yields
#pragma once

#include "dialect/tile/Tile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace chert {

/// The ops and the values inside `scope` that some ops need in order to run. The loops and branches
/// round each op are needed too, but of those only the bounds and the condition.
class BackwardSlice {
public:
  explicit BackwardSlice(mlir::Operation *scope) : scope(scope) {}

  void add(mlir::Operation *op);
  bool contains(mlir::Operation *op) const { return ops.contains(op); }
  bool uses(mlir::Value value) const { return values.contains(value); }
  /// Whether one thread can compute all these values, at any time.
  bool isRecomputable() const;

private:
  mlir::Operation *scope;
  llvm::SetVector<mlir::Operation *> ops;
  llvm::SetVector<mlir::Value> values;
};

/// Whether `op` can run ahead of the rest of `scope`.
bool canRunAhead(mlir::Operation *op, mlir::Operation *scope);

/// Clones the ops inside `scope` that compute the value, except for what `mapping` already has, and
/// gives the copy.
mlir::Value recompute(mlir::OpBuilder &b, mlir::Value value, mlir::Operation *scope,
                      mlir::IRMapping &mapping);

/// Whether the loop provably runs at least once.
bool isNonEmpty(mlir::scf::ForOp loop);

/// The block's stages that pass the filter, in groups that can be filled together: neither a use of
/// one of them nor a loop or a branch lies within a group.
llvm::SmallVector<llvm::SmallVector<tile::StageOp>>
stageGroups(mlir::Block &block, llvm::function_ref<bool(tile::StageOp)> filter);

/// Whether nothing in the kernel writes to the buffer.
bool isReadOnly(mlir::Value buffer);

} // namespace chert
