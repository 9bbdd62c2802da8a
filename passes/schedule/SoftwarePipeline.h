// Runs some stages of a loop ahead of their step. The passes decide where each part stands.
#pragma once

#include "passes/schedule/StageTransfers.h"

namespace chert {

/// In step k, a stage that goes through registers loads tile k + 1 and stores tile k. With
/// `storesAhead` and two buffers it loads k + 2 and stores k + 1, so that nothing in the step waits
/// for the store. Copies into n buffers are for tile k + n - 1.
///
/// Each method emits at the builder's insertion point.
class SoftwarePipeline {
public:
  /// Allocates the buffers.
  SoftwarePipeline(const TileKernel &kernel, Emitter &b, mlir::scf::ForOp loop,
                   llvm::ArrayRef<tile::StageOp> stages, bool storesAhead);

  bool hasCopies() const { return onTime.hasCopies(); }

  /// Before the loop: all that its first step expects.
  static void fill(llvm::ArrayRef<SoftwarePipeline *> pipelines);

  // In the loop, in this order.
  void storeOwnTile();
  /// For the copies of the tile that lies `distance` steps after `from`.
  void wait(int64_t pending, mlir::Value from, int64_t distance = 0);
  void fetch();

  /// After the loop. It rebuilds the loop, to carry the loaded tiles.
  static void drain(llvm::ArrayRef<SoftwarePipeline *> pipelines);

private:
  Emitter &b;
  mlir::scf::ForOp loop;
  int64_t depth;
  StageTransfers onTime, ahead;
  /// The loads before the loop, which stand in for its arguments until `drain`, and those in it.
  llvm::SmallVector<mlir::Value> firstOnTime, firstAhead, next;
};

} // namespace chert
