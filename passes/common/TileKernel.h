// What the passes on tile IR know about the kernel that they work on.
#pragma once

#include "dialect/tile/Tile.h"
#include "passes/common/Module.h"
#include "targets/Target.h"

namespace chert {

struct TileKernel {
  tile::KernelOp op;
  Machine machine;
  /// The kernel's schedule or the default one, already checked against the chip.
  rock::ScheduleAttr schedule;

  const Chip &chip() const { return machine.chip; }
  const InstructionSet &instructions() const { return InstructionSet::of(chip()); }
  /// The waves that share a tile.
  int64_t waves() const { return schedule.getWaveCount(); }
  /// The consumer warpgroups, if the kernel is warp-specialised.
  int64_t consumerWarpgroups() const {
    return waves() / wavesPerWarpgroup * (schedule.getPingPong() ? 2 : 1);
  }
  /// The threads of a workgroup, with the producer warpgroup if the schedule asks for TMA.
  int64_t mostThreads() const;
  /// Whether the workgroups of a cluster read each other's shared memory.
  bool exchangesTiles() const;
  /// The schedule's cluster, or 1 if the kernel has neither TMA loads nor an exchange to use it
  /// for.
  int64_t cluster() const;
  /// Whether a workgroup loops over tiles. One that exchanges them has just one, so that the
  /// buffers of its pipelines are free by then.
  bool isPersistent() const;
};

/// With one stage, through registers.
rock::ScheduleAttr plainSchedule(mlir::Builder &b, int64_t threads, const Chip &chip);

/// Calls `visit` for each `tile.kernel`.
mlir::LogicalResult forEachTileKernel(mlir::ModuleOp module,
                                      llvm::function_ref<mlir::LogicalResult(TileKernel &)> visit);

/// Reports a dot without one of the chip's instructions.
mlir::LogicalResult checkInstructions(const TileKernel &kernel);

/// Reports that too, and a tile without a layout, or with one for other threads than the kernel
/// has.
mlir::LogicalResult checkLayouts(const TileKernel &kernel);

/// Reports a tile in shared memory, or a pipeline, that has no place there yet.
mlir::LogicalResult checkAllocated(const TileKernel &kernel);

/// A pass that runs one function on each kernel. Each such pass leaves alone what it, or a later
/// one, has already done, so the IR after any of them can be compiled again from the first.
template <typename Base, mlir::LogicalResult (*Run)(TileKernel &)>
struct TileKernelPass : Base {
  void runOnOperation() override {
    if (mlir::failed(forEachTileKernel(this->getOperation(), Run)))
      this->signalPassFailure();
  }
};

/// Wraps the function of a pass that needs layouts, so that it checks for them first.
template <mlir::LogicalResult (*Run)(TileKernel &)>
mlir::LogicalResult withLayouts(TileKernel &kernel) {
  return mlir::succeeded(checkLayouts(kernel)) ? Run(kernel) : mlir::failure();
}

} // namespace chert
