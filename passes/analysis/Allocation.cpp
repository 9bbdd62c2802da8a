#include "passes/analysis/Allocation.h"

#include "targets/Tma.h"

using namespace mlir;

namespace chert {
namespace {

/// The half-open interval [begin, end).
struct Interval {
  int64_t begin, end;

  bool overlaps(const Interval &other) const { return begin < other.end && other.begin < end; }
};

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
      Operation *beside = alloc->getBlock()->findAncestorOpInBlock(*op);
      live.end = std::max(live.end, spans.at(beside ? beside : op).end);
    };
    SmallVector<Operation *> users(alloc->getUsers());
    while (!users.empty()) {
      Operation *user = users.pop_back_val();
      extendTo(user);
      if (isa<tile::SharedIndexOp>(user))
        llvm::append_range(users, user->getUsers());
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

/// First fit: each buffer takes the lowest offset that is free throughout its live range.
Allocation::Allocation(tile::KernelOp kernel) {
  struct Placed {
    Interval time, place;
  };
  Liveness liveness(kernel);
  SmallVector<Placed> placed;
  for (auto alloc : tile::collect<tile::SharedAllocOp>(kernel)) {
    Interval time = liveness.of(alloc);
    int64_t size = allocatedBytes(alloc), offset = 0;
    for (const Placed &other : placed)
      if (other.time.overlaps(time) && other.place.overlaps({offset, offset + size}))
        offset = int64_t(llvm::alignTo(other.place.end, tile::bufferAlignment(alloc.getType())));
    // The list stays sorted by offset, so that one pass over it finds a gap.
    auto *after = llvm::partition_point(placed, [&](auto &p) { return p.place.begin <= offset; });
    placed.insert(after, {time, {offset, offset + size}});
    offsets[alloc] = offset;
    bytes = std::max(bytes, offset + size);
  }
  for (auto pipeline : kernel.getOps<tile::PipelineOp>()) {
    offsets[pipeline] = bytes;
    bytes += allocatedBytes(pipeline);
  }
}

} // namespace chert
