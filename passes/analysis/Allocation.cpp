#include "passes/analysis/Allocation.h"

#include "passes/analysis/FirstFit.h"
#include "targets/Tma.h"

using namespace mlir;

namespace chert {
namespace {

/// Numbers the ops in program order. An op with regions spans all that is in them.
class Liveness {
public:
  explicit Liveness(tile::KernelOp kernel) {
    int64_t count = 0;
    kernel->walk([&](Operation *op, const WalkStage &stage) {
      if (stage.isBeforeAllRegions())
        spans[op].begin = count++;
      spans[op].end = count;
      if (auto wait = dyn_cast<tile::MmaWaitOp>(op); wait && wait.getPending() == 0)
        fullWaits.push_back(op);
    });
  }

  Interval of(tile::SharedAllocOp alloc) const {
    Interval live = spans.at(alloc);
    auto extendTo = [&](Operation *op) {
      // A use in a loop or a branch that the allocation lies outside of lasts for all of that.
      while (op->getBlock() != alloc->getBlock() && isa<scf::ForOp, scf::IfOp>(op->getParentOp()))
        op = op->getParentOp();
      live.end = std::max(live.end, spans.at(op).end);
    };
    SmallVector<Operation *> users(alloc->getUsers());
    while (!users.empty()) {
      Operation *user = users.pop_back_val();
      extendTo(user);
      if (isa<tile::SharedIndexOp>(user))
        llvm::append_range(users, user->getUsers());
      // Nothing tells when TMA, or another workgroup, has finished reading.
      if (isa<tile::TmaStoreOp, tile::ClusterLoadOp>(user))
        extendTo(alloc->getParentOfType<tile::KernelOp>());
      // An asynchronous instruction reads until it has been waited for.
      if (auto mma = dyn_cast<tile::MmaOp>(user); mma && mma.isAsync())
        if (Operation *wait = nextFullWait(mma))
          extendTo(wait);
    }
    return live;
  }

private:
  Operation *nextFullWait(Operation *after) const {
    const auto *found = llvm::find_if(
        fullWaits, [&](Operation *wait) { return spans.at(wait).begin > spans.at(after).begin; });
    return found == fullWaits.end() ? nullptr : *found;
  }

  DenseMap<Operation *, Interval> spans;
  SmallVector<Operation *> fullWaits;
};

} // namespace

int64_t allocatedBytes(Operation *op) {
  if (auto alloc = dyn_cast<tile::SharedAllocOp>(op))
    return int64_t(alloc.getBuffers()) * tile::bufferBytes(alloc.getType());
  return int64_t(cast<tile::PipelineOp>(op).getStages()) * 2 * mbarrierBytes;
}

Allocation::Allocation(tile::KernelOp kernel) {
  Liveness liveness(kernel);
  FirstFit memory;
  for (auto alloc : tile::collect<tile::SharedAllocOp>(kernel))
    offsets[alloc] = memory.place(liveness.of(alloc), allocatedBytes(alloc),
                                  tile::bufferAlignment(alloc.getType()));
  bytes = memory.bytes();
  for (auto pipeline : kernel.getOps<tile::PipelineOp>()) {
    offsets[pipeline] = bytes;
    bytes += allocatedBytes(pipeline);
  }
}

} // namespace chert
