#include "passes/analysis/Hazards.h"

#include "passes/analysis/Allocation.h"
#include "passes/analysis/Dependences.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <set>

using namespace mlir;

namespace chert {
namespace {

/// The buffer `(base + offset) % count` of an allocation. A null base is 0.
struct BufferIndex {
  const void *base;
  int64_t offset;

  auto operator<=>(const BufferIndex &) const = default;
};

std::optional<BufferIndex> indexOf(Value shared, int64_t count) {
  auto view = shared.getDefiningOp<tile::SharedIndexOp>();
  if (!view)
    return std::nullopt;
  if (std::optional<int64_t> constant = getConstantIntValue(view.getIndex()))
    return BufferIndex{nullptr, *constant};
  auto remainder = view.getIndex().getDefiningOp<arith::RemUIOp>();
  if (!remainder || getConstantIntValue(remainder.getRhs()) != count)
    return std::nullopt;
  Value base = remainder.getLhs();
  int64_t offset = 0;
  if (auto sum = base.getDefiningOp<arith::AddIOp>())
    if (std::optional<int64_t> addend = getConstantIntValue(sum.getRhs()); addend >= 0) {
      base = sum.getLhs();
      offset = *addend % count;
    }
  if (!tile::loopCountedBy(base))
    return std::nullopt;
  return BufferIndex{base.getAsOpaquePointer(), offset};
}

struct SharedAccess {
  /// The op, or the outermost loop round it that has ended since.
  Operation *origin;
  Operation *allocation;
  int64_t begin, end, buffers;
  std::optional<BufferIndex> index;
  bool writes;
  /// Set for the read of a `tile.mma` that is still in flight: how many others have started since.
  /// A barrier does not end such a read; only a wait does.
  std::optional<int64_t> age;

  auto operator<=>(const SharedAccess &) const = default;

  bool conflictsWith(const SharedAccess &other) const {
    bool isOtherBuffer = allocation == other.allocation && index && other.index &&
                         index->base == other.index->base && index->offset != other.index->offset;
    return (writes || other.writes) && begin < other.end && other.begin < end && !isOtherBuffer;
  }
};
using Accesses = std::set<SharedAccess>;

SharedAccess accessTo(Value shared, Operation *op, bool writes) {
  tile::SharedAllocOp alloc = tile::allocationOf(shared);
  auto begin = int64_t(*alloc.getOffset()), buffers = int64_t(alloc.getBuffers());
  return {op,    alloc, begin, begin + allocatedBytes(alloc), buffers, indexOf(shared, buffers),
          writes};
}

Accesses changed(const Accesses &accesses, function_ref<void(SharedAccess &)> change) {
  Accesses result;
  for (SharedAccess access : accesses) {
    change(access);
    result.insert(access);
  }
  return result;
}

/// One walk through the kernel, as if there were barriers before some ops.
class Walk {
public:
  Walk(tile::KernelOp kernel, ArrayRef<Operation *> barriers) : barriers(barriers) {
    Accesses recent;
    visit(kernel.getRegion(), recent);
  }

  /// The op before which a barrier would remove the first hazard, or null if there is no hazard.
  Operation *place = nullptr;

private:
  void visit(Region &region, Accesses &recent) {
    for (Operation &op : region.getOps())
      if (!place)
        visit(&op, recent);
  }

  void visit(Operation *op, Accesses &recent) {
    auto synchronize = [&] {
      std::erase_if(recent, [](const SharedAccess &access) { return !access.age; });
    };
    if (isa<tile::BarrierOp, tile::ClusterBarrierOp>(op) || llvm::is_contained(barriers, op))
      synchronize();
    TypeSwitch<Operation *>(op)
        .Case([&](scf::ForOp loop) { visitLoop(loop, recent); })
        .Case([&](scf::IfOp branch) {
          Accesses otherwise = recent;
          visit(branch.getThenRegion(), recent);
          visit(branch.getElseRegion(), otherwise);
          recent.merge(otherwise);
        })
        .Case([&](tile::WarpSpecializeOp split) { visit(split.getConsumer(), recent); })
        .Case([&](tile::SharedLoadOp load) { add(accessTo(load.getSource(), op, false), recent); })
        .Case<tile::SharedStoreOp, tile::AsyncCopyOp>(
            [&](auto store) { add(accessTo(store.getTarget(), op, true), recent); })
        // An asynchronous copy may write until its wait, whatever barriers lie between.
        .Case([&](tile::AsyncWaitOp wait) {
          for (Value shared : wait.getCompleted())
            recent.insert(accessTo(shared, op, true));
        })
        // An arrival has a barrier before it writes its flag, and another before it reads it.
        .Case([&](tile::ArriveOp arrive) {
          for (bool writes : {true, false}) {
            synchronize();
            if (arrive.getFlag())
              add(accessTo(arrive.getFlag(), op, writes), recent);
          }
        })
        .Case([&](tile::MmaOp mma) { visitMma(mma, recent); })
        .Case([&](tile::MmaWaitOp wait) {
          recent = changed(recent, [&](SharedAccess &access) {
            if (access.age >= int64_t(wait.getPending()))
              access.age.reset();
          });
        });
  }

  void visitMma(tile::MmaOp mma, Accesses &recent) {
    constexpr int64_t oldest = 64;
    if (!mma.isAsync())
      return;
    recent = changed(recent, [&](SharedAccess &access) {
      if (access.age)
        access.age = std::min(*access.age + 1, oldest);
    });
    for (Value operand : llvm::make_filter_range(mma.getOperands(), tile::inSharedMemory)) {
      SharedAccess read = accessTo(operand, mma, false);
      read.age = 0;
      add(read, recent);
    }
  }

  void visitLoop(scf::ForOp loop, Accesses &recent) {
    auto counts = [&](const SharedAccess &access) {
      return access.index && access.index->base == loop.getInductionVar().getAsOpaquePointer();
    };
    Accesses atTop = recent, atEnd;
    for (size_t known = -1; known != atTop.size() && !place;) {
      known = atTop.size();
      atEnd = atTop;
      visit(loop.getRegion(), atEnd);
      // Across the back edge k grows by one, so buffer `k + c` becomes buffer `k + c - 1`.
      atTop.merge(changed(atEnd, [&](SharedAccess &access) {
        if (counts(access) && isOneInteger(loop.getStep()))
          access.index->offset = (access.index->offset + access.buffers - 1) % access.buffers;
        else if (counts(access))
          access.index.reset();
      }));
    }
    if (isNonEmpty(loop))
      recent.clear();
    recent.merge(changed(atEnd, [&](SharedAccess &access) {
      if (counts(access))
        access.index.reset();
      if (loop->isAncestor(access.origin))
        access.origin = loop;
    }));
  }

  /// Records the access, and any hazard with an earlier one. If the earlier one lies outside a
  /// loop, the barrier is hoisted out of that loop.
  void add(const SharedAccess &access, Accesses &recent) {
    for (const SharedAccess &earlier : recent) {
      if (!earlier.conflictsWith(access))
        continue;
      Operation *before = access.origin;
      while (isa<scf::ForOp>(before->getParentOp()) &&
             !before->getParentOp()->isProperAncestor(earlier.origin))
        before = before->getParentOp();
      if (!place || place->isAncestor(before))
        place = before;
    }
    recent.insert(access);
  }

  ArrayRef<Operation *> barriers;
};

} // namespace

FailureOr<SmallVector<Operation *>> findBarrierPlaces(tile::KernelOp kernel) {
  SmallVector<Operation *> barriers;
  while (Operation *place = Walk(kernel, barriers).place) {
    if (llvm::is_contained(barriers, place))
      return place->emitOpError("overwrites shared memory that an unfinished tile.mma reads");
    barriers.push_back(place);
  }
  // Drop redundant barriers: across a back edge, one that was added later may cover an earlier
  // hazard.
  for (Operation *candidate : llvm::to_vector(barriers)) {
    SmallVector<Operation *> others = barriers;
    llvm::erase(others, candidate);
    if (!Walk(kernel, others).place)
      barriers = others;
  }
  return barriers;
}

} // namespace chert
