// Emits the `tile.stage` ops of one block in two halves, so that a pipeline can place them apart:
// the loads from global memory, and the maps and stores to shared memory that follow.
#pragma once

#include "passes/common/TileKernel.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace chert {

/// Each method emits at the builder's insertion point. `step` is the iteration whose tiles are
/// loaded, and `turn` modulo the number of buffers picks the buffer. The two differ only past the
/// loop's end, where `step` is clamped. Both are null outside loops.
class StageTransfers {
public:
  /// `loop` may be null.
  StageTransfers(Emitter &b, mlir::scf::ForOp loop) : b(b), loop(loop) {}

  /// Adds a stage, and allocates its buffers.
  void add(tile::StageOp stage, int64_t buffers, bool byAsyncCopy = false);
  bool hasCopies() const;

  // For the stages that go through registers.
  llvm::SmallVector<mlir::Value> load(mlir::Value step);
  void store(mlir::Value step, mlir::ValueRange loaded, mlir::Value turn);

  // For the stages that go by asynchronous copies.
  /// One group of copies, if there are such stages.
  void copyAhead(mlir::Value from, int64_t distance);
  /// With a null `turn`, the wait completes all the buffers.
  void wait(int64_t pending, mlir::Value turn);

  /// Replaces each stage's uses by its buffer for this turn.
  void replaceUses(mlir::Value turn);
  /// Call this last.
  void eraseStages();

private:
  struct Transfer {
    tile::StageOp stage;
    int64_t buffers;
    bool byAsyncCopy;
    /// Null for a stage that stays in registers.
    mlir::Value allocation;
    llvm::SmallVector<mlir::Value> loads;
  };

  mlir::Value bufferOf(const Transfer &transfer, mlir::Value turn);

  Emitter &b;
  mlir::scf::ForOp loop;
  llvm::SmallVector<Transfer, 2> transfers;
};

/// How a stage of a pipelined loop reaches shared memory.
struct Route {
  int64_t buffers;
  bool byAsyncCopy;
};
/// Remarks on a stage that cannot go as the schedule says.
Route routeOf(const TileKernel &kernel, tile::StageOp stage);

/// The stages of the loop's own block that can run ahead of their step.
llvm::SmallVector<tile::StageOp> prefetchableStages(mlir::scf::ForOp loop);

/// The `turn` and the `step` that lie `distance` iterations ahead. Past the end, the last step is
/// loaded again, which saves a branch.
std::pair<mlir::Value, mlir::Value> stepsAhead(Emitter &b, mlir::scf::ForOp loop, mlir::Value from,
                                               int64_t distance);

} // namespace chert
