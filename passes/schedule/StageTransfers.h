// The stages of one block, cut in two where their loads end, so that each half can be placed apart.
#pragma once

#include "passes/common/TileKernel.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace chert {

/// Each method emits at the builder's place. `step` is the step of the loop whose tiles are meant,
/// and `turn` picks the buffer; the two differ only past the loop's end. Both are null outside
/// loops.
class StageTransfers {
public:
  /// `loop` may be null.
  StageTransfers(Emitter &b, mlir::scf::ForOp loop) : b(b), loop(loop) {}

  /// Allocates its buffers.
  void add(tile::StageOp stage, int64_t buffers, bool byAsyncCopy = false);
  bool hasCopies() const;

  // For those that go through registers.
  llvm::SmallVector<mlir::Value> load(mlir::Value step);
  void store(mlir::Value step, mlir::ValueRange loaded, mlir::Value turn);

  // For those that are copied.
  /// `condition` may be null.
  void copy(mlir::Value step, mlir::Value turn, mlir::Value condition);
  /// Without a turn, it names all the buffers.
  void wait(int64_t pending, mlir::Value turn);

  /// Has the stages' users read the buffers of this turn.
  void replaceUses(mlir::Value turn);
  /// Once nothing more is to be emitted.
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

/// The stages of the loop's own block that can run ahead of their step.
llvm::SmallVector<tile::StageOp> prefetchableStages(mlir::scf::ForOp loop);

/// The turn so many steps ahead, and the step that it loads. Past the end that is the last step
/// again, which needs no branch.
std::pair<mlir::Value, mlir::Value> stepsAhead(Emitter &b, mlir::scf::ForOp loop, mlir::Value from,
                                               int64_t distance);

} // namespace chert
