#include "passes/schedule/Passes.h"
#include "passes/schedule/Schedules.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_PIPELINEPASS
#include "passes/schedule/Passes.h.inc"

namespace {

constexpr int64_t barrierPairBytes = 16;

/// The last of the kernel's own ops that may touch the allocation.
Operation *lastUser(tile::AllocOp alloc, Block &body) {
  Operation *last = body.findAncestorOpInBlock(*alloc);
  for (Operation *user : alloc->getUsers())
    if (Operation *top = body.findAncestorOpInBlock(*user); last->isBeforeInBlock(top))
      last = top;
  return last;
}

/// Gives each allocation and ring an offset, and returns the bytes that they take. Room is used
/// again once all before it is dead and a barrier has passed.
int64_t placeInSharedMemory(func::FuncOp kernel) {
  Block &body = kernel.front();
  int64_t end = 0;
  int64_t next = 0;
  Operation *busyUntil = nullptr;
  for (Operation &op : body) {
    if (isa<tile::BarrierOp>(op) && busyUntil && busyUntil->isBeforeInBlock(&op))
      next = 0;
    op.walk([&](tile::AllocOp alloc) {
      next = int64_t(llvm::alignTo(next, tile::slotAlignment(alloc.getType())));
      alloc.setOffset(next);
      next += int64_t(alloc.getSlots()) * tile::slotBytes(alloc.getType());
      end = std::max(end, next);
      Operation *last = lastUser(alloc, body);
      if (!busyUntil || busyUntil->isBeforeInBlock(last))
        busyUntil = last;
    });
  }
  for (auto ring : body.getOps<tile::RingOp>()) {
    ring.setOffset(end);
    end += int64_t(ring.getSlots()) * barrierPairBytes;
  }
  return end;
}

LogicalResult pipeline(Workgroup &group) {
  func::FuncOp kernel = group.kernel;
  WalkResult bare = kernel.walk([](tile::StageOp stage) {
    return tile::layoutAttrOf(stage.getType()) ? WalkResult::advance() : WalkResult::interrupt();
  });
  if (bare.wasInterrupted())
    return kernel.emitError("has no layouts: run --tile-assign-layouts first");
  // The launch APIs count a grid's threads in 32 bits.
  ArrayRef<int64_t> extents = group.grid.getExtents();
  if (double(extents[0]) * double(extents[1]) * double(extents[2]) *
          double(group.waves * group.chip().waveSize) >=
      0x1p32)
    return kernel.emitError("needs more than 2^32 threads in one launch");

  std::optional<Launch> launch;
  if (group.isAsynchronous() &&
      llvm::is_contained({Schedule::Specialized, Schedule::PingPong}, *group.config.schedule))
    launch = scheduleRoles(group);
  if (!launch && group.isAsynchronous())
    emitRemark(kernel.getLoc(), "the operands go through registers, and not by the copy engine");
  if (!launch)
    launch = scheduleStaged(group);
  launch->sharedBytes = placeInSharedMemory(kernel);
  if (launch->sharedBytes > group.chip().sharedBytes)
    return kernel.emitError() << "needs " << llvm::divideCeil(launch->sharedBytes, 1024)
                              << " KiB of shared memory; " << group.chip().name << " has "
                              << group.chip().sharedBytes / 1024;
  launch->mayStartEarly = group.chip().has(Capability::TensorCopies);
  kernel->removeAttr(residentAttrName);
  kernel->setAttr(launchAttrName, toAttribute(*launch, kernel.getContext()));
  return success();
}

struct Pipeline : impl::PipelinePassBase<Pipeline> {
  void runOnOperation() override {
    if (failed(forEachWorkgroup(getOperation(), pipeline)))
      signalPassFailure();
  }
};

} // namespace
} // namespace chert
