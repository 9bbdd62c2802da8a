#include "passes/common/TileKernel.h"

using namespace mlir;
using chert::rock::LoadPath;

namespace chert {
namespace {

LogicalResult checkSchedule(TileKernel &kernel) {
  const Chip &chip = kernel.chip();
  rock::ScheduleAttr schedule = kernel.schedule;
  auto lacks = [&](const Twine &what) {
    return kernel.op.emitError("the schedule needs ")
           << what << ", which " << chip.name << " lacks";
  };
  if (schedule.getCluster() > (kernel.instructions().tma ? largestCluster : 1))
    return lacks("clusters of " + Twine(schedule.getCluster()));
  if (schedule.getLoads() == LoadPath::Tma) {
    if (!kernel.instructions().tma)
      return lacks("TMA");
    if (kernel.waves() % wavesPerWarpgroup != 0 ||
        kernel.consumerWarpgroups() > (schedule.getPingPong() ? 2 : mostConsumerWarpgroups))
      return kernel.op.emitError("with TMA, the schedule's waves must be 1 to ")
             << mostConsumerWarpgroups << " whole warpgroups, and with ping-pong 1";
  } else if (schedule.getPingPong() && !chip.has(Capability::PingPong)) {
    return lacks("ping-pong without TMA");
  } else if (schedule.getPingPong() && kernel.waves() % 2 != 0) {
    return kernel.op.emitError("ping-pong needs an even number of waves");
  }
  if (schedule.getLoads() == LoadPath::AsyncCopy &&
      (kernel.instructions().asyncCopies.empty() || schedule.getStages() > chip.mostCopyStages))
    return lacks(Twine(schedule.getStages()) + " stages of asynchronous copies");
  if (kernel.mostThreads() > mostThreadsInWorkgroup)
    return lacks("workgroups of " + Twine(kernel.mostThreads()) + " threads");
  return success();
}

} // namespace

rock::ScheduleAttr plainSchedule(Builder &b, int64_t threads, const Chip &chip) {
  return b.getAttr<rock::ScheduleAttr>(b.getDenseI64ArrayAttr({threads / chip.waveSize, 1}),
                                       LoadPath::Registers, /*stages=*/1, /*ping_pong=*/false,
                                       /*cluster=*/1, /*occupancy=*/1);
}

int64_t TileKernel::mostThreads() const {
  bool hasProducer = schedule.getLoads() == LoadPath::Tma;
  return (hasProducer ? (consumerWarpgroups() + 1) * wavesPerWarpgroup : waves()) * chip().waveSize;
}

bool TileKernel::exchangesTiles() const {
  return tile::contains<tile::AllToAllOp, tile::ClusterLoadOp>(op);
}

int64_t TileKernel::cluster() const {
  return exchangesTiles() || tile::contains<tile::PipelineOp>(op) ? schedule.getCluster() : 1;
}

bool TileKernel::isPersistent() const {
  return tile::contains<tile::PipelineOp>(op) && !exchangesTiles();
}

LogicalResult checkInstructions(const TileKernel &kernel) {
  for (auto dot : tile::collect<tile::DotOp>(kernel.op))
    if (!kernel.instructions().find(dot.getInstruction().value_or("")))
      return dot.emitOpError("has no instruction: run --tile-select-instructions first");
  return success();
}

LogicalResult checkLayouts(const TileKernel &kernel) {
  // Several times the register file. LLVM would take minutes to compile a larger tile.
  constexpr int64_t mostElementsInLane = 4096;
  auto check = [&](Operation *op, Value tile) -> LogicalResult {
    if (!tile::layoutAttrOf(tile.getType()))
      return op->emitOpError("has no layout: run --tile-assign-layouts first");
    if (tile::inSharedMemory(tile))
      return success();
    const Layout &layout = tile::layoutOf(tile);
    if (countOf(layout.lanes) != kernel.chip().waveSize || countOf(layout.waves) != kernel.waves())
      return op->emitOpError("needs a layout for ")
             << kernel.waves() << " waves of " << kernel.chip().waveSize << " lanes";
    if (int64_t own = layout.fragmentSize() * layout.fragmentCount(); own > mostElementsInLane)
      return op->emitOpError("has too large a tile: ") << own << " elements in each lane";
    return success();
  };
  WalkResult walk = kernel.op->walk([&](Operation *op) -> WalkResult {
    for (Value result : op->getResults())
      if ((tile::inRegisters(result) || tile::inSharedMemory(result)) && failed(check(op, result)))
        return WalkResult::interrupt();
    return WalkResult::advance();
  });
  return walk.wasInterrupted() ? failure() : checkInstructions(kernel);
}

LogicalResult checkAllocated(const TileKernel &kernel) {
  auto isPlaced = [](Value value) {
    if (auto pipeline = value.getDefiningOp<tile::PipelineOp>())
      return pipeline.getOffset().has_value();
    if (!tile::inSharedMemory(value))
      return true;
    tile::SharedAllocOp alloc = tile::allocationOf(value);
    return alloc && alloc.getOffset();
  };
  WalkResult walk = kernel.op->walk([&](Operation *op) -> WalkResult {
    if (!llvm::all_of(op->getResults(), isPlaced))
      return op->emitOpError("has no place in shared memory: run --tile-allocate-shared first");
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

LogicalResult forEachTileKernel(ModuleOp module, function_ref<LogicalResult(TileKernel &)> visit) {
  ModuleOp kernels = kernelsOf(module);
  for (auto op : llvm::to_vector((kernels ? kernels : module).getOps<tile::KernelOp>())) {
    std::optional<Machine> machine = machineOf(op);
    if (!machine)
      return failure();
    Builder b(op.getContext());
    TileKernel kernel{op, *machine, op.getScheduleAttr()};
    if (!kernel.schedule)
      kernel.schedule = plainSchedule(b, defaultThreads, machine->chip);
    if (failed(checkSchedule(kernel)) || failed(visit(kernel)))
      return failure();
  }
  return success();
}

} // namespace chert
