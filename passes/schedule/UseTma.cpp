// A stage becomes both sides of an mbarrier pipeline, as in CUTLASS:
//
//   %empty = producer_acquire     tma_load buffer[%empty]
//   %full = consumer_wait         ... buffer[%full] ...        consumer_release
//
// The producer's ops and the consumer's keep the order of the program, so neither can wait for
// something that the other will do only later.
#include "passes/analysis/Allocation.h"
#include "passes/analysis/Dependences.h"
#include "passes/analysis/Transfers.h"
#include "passes/planning/TmaBudget.h"
#include "passes/schedule/AsyncMma.h"
#include "passes/schedule/Builders.h"
#include "passes/schedule/Passes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using chert::tile::tileShape;

namespace chert {

#define GEN_PASS_DEF_USETMAPASS
#include "passes/schedule/Passes.h.inc"

namespace {

using Group = SmallVector<tile::StageOp>;

/// Each load or store by TMA takes a tensor map of 128 bytes among the kernel's parameters, which
/// may fill 4 KiB in all.
constexpr int64_t tensorMapBytes = 128, mostParameterBytes = 4096;

int64_t bytesOf(const Group &group, int64_t (*each)(Type)) {
  return llvm::sum_of(llvm::map_range(group, [&](tile::StageOp s) { return each(s.getType()); }));
}

bool isInLoop(Operation *op) { return bool(op->getParentOfType<scf::ForOp>()); }

/// Puts each item in the first list with all of whose members it can share.
template <typename Item, typename Predicate>
SmallVector<SmallVector<Item>> gather(const SmallVector<Item> &items, Predicate canShare) {
  SmallVector<SmallVector<Item>> lists;
  for (const Item &item : items) {
    auto *list = llvm::find_if(lists, [&](ArrayRef<Item> members) {
      return llvm::all_of(members, [&](const Item &member) { return canShare(member, item); });
    });
    (list == lists.end() ? lists.emplace_back() : *list).push_back(item);
  }
  return lists;
}

/// The asynchronous `tile.mma` whose A is computed from this load by maps alone, or null.
tile::MmaOp asyncMmaFedBy(Operation *op) {
  while (isa<tile::SharedLoadOp, tile::MapOp>(op) && op->hasOneUse())
    op = *op->user_begin();
  auto mma = dyn_cast<tile::MmaOp>(op);
  return mma && mma.isAsync() ? mma : nullptr;
}

class TmaScheduler {
public:
  explicit TmaScheduler(const TileKernel &kernel)
      : kernel(kernel), chip(kernel.chip()), grid(tile::gridOf(kernel.op)), b(grid.getLoc(), grid) {
    grid.walk([&](Block *block) {
      groups.append(stageGroups(*block, [&](tile::StageOp stage) { return canLoadByTma(stage); }));
    });
    SmallVector<tile::StageOp> stages = tile::collect<tile::StageOp>(grid);
    llvm::sort(groups, [&](const Group &x, const Group &y) {
      return llvm::find(stages, x[0]) < llvm::find(stages, y[0]);
    });
    llvm::copy_if(stages, std::back_inserter(others),
                  [&](auto stage) { return tile::inSharedMemory(stage) && !canLoadByTma(stage); });
  }

  LogicalResult run() {
    // In ping-pong each warpgroup has its own tile, so they cannot share a stage that goes through
    // registers.
    if (groups.empty() || (kernel.schedule.getPingPong() && !others.empty())) {
      emitRemark(grid.getLoc(), "the operands go through registers, and not by TMA");
      return success();
    }
    for (tile::StageOp stage : others)
      emitRemark(stage.getLoc(), "an operand goes through registers, and not by TMA");
    findLoadsAndStores();
    TmaBudget budget = shareOut();
    for (auto [sharers, buffers] : llvm::zip(byPipeline(), budget.operands))
      addPipeline(sharers, buffers.count, /*mayMulticast=*/true);
    for (auto [load, buffers] : llvm::zip(loads, budget.loads))
      if (buffers.count > 0)
        addPipeline(Group{stageLoad(load)}, buffers.count, /*mayMulticast=*/false);
    for (auto [sharers, buffers] : llvm::zip(byStaging(), budget.stores))
      if (buffers.count > 0)
        storeByTma(sharers, buffers.count);
    eraseDeadOps(kernel.op);
    return success();
  }

private:
  bool canLoadByTma(tile::LoadOp load, Type shared) const {
    return tmaLoadFor(load.getAccess().getValue(), load.getBuffer(), shared, chip) &&
           canRunAhead(load, grid) && !rock::isScratch(load.getBuffer());
  }

  /// `tile.clear_rows` needs the tile's rows to be the rows of shared memory.
  bool canLoadByTma(tile::StageOp stage) const {
    tile::LoadOp load = tile::plainLoad(stage);
    return load && tile::inSharedMemory(stage) && canLoadByTma(load, stage.getType()) &&
           (stage.getRows().empty() || tile::innerAxis(stage.getType()) == 1);
  }

  MemRefType sharedTypeOf(tile::LoadOp load) const {
    return tile::sharedType(tileShape(load), load.getType().getElementType(), chip.bankBytes);
  }

  /// The buffer that a TMA store passes through. It holds, for each wave, one row of fragments that
  /// is at most a swizzled row wide.
  MemRefType stagingTypeOf(tile::StoreOp store) const {
    const Layout &layout = tile::layoutOf(store.getValue());
    Type element = getElementTypeOrSelf(store.getValue());
    auto columns = uint64_t(layout.registers[0].size * layout.registers[0].stride);
    return tile::sharedType(
        {fragmentShape(layout)[0] * kernel.consumerWarpgroups() * wavesPerWarpgroup,
         std::min<int64_t>(llvm::bit_floor(columns),
                           longestRowBytes / tile::elementBytes(element))},
        element, chip.bankBytes);
  }

  /// Finds the loads outside stages, such as an epilogue's, and the stores, that TMA could do. A
  /// load in a branch is left alone, since it seldom runs.
  void findLoadsAndStores() {
    grid.walk([&](tile::LoadOp load) {
      if (!isa<tile::StageOp>(load->getParentOp()) && !load->getParentOfType<scf::IfOp>() &&
          canLoadByTma(load, sharedTypeOf(load)))
        loads.push_back(load);
    });
    grid.walk([&](tile::StoreOp store) {
      if (tmaStoreFor(store.getAccess().getValue(), store.getValue().getType(), chip) &&
          !rock::isScratch(store.getBuffer()))
        stores.push_back(store);
    });
    auto pointerBytes = int64_t(llvm::alignTo(8 * kernel.op->getRegion(0).getNumArguments(), 64));
    int64_t spare = (mostParameterBytes - pointerBytes) / tensorMapBytes;
    for (const Group &group : groups)
      for (tile::StageOp stage : group)
        spare -= stage.getLoose() ? 2 : 1;
    stores.truncate(std::clamp<int64_t>(spare, 0, std::ssize(stores)));
    loads.truncate(std::clamp<int64_t>(spare - std::ssize(stores), 0, std::ssize(loads)));
  }

  /// Groups of equal tiles in different arms of a branch take turns in one pipeline.
  SmallVector<SmallVector<Group>> byPipeline() const {
    return gather(groups, [&](const Group &x, const Group &y) {
      return insideMutuallyExclusiveRegions(x[0], y[0]) && isInLoop(x[0]) == isInLoop(y[0]) &&
             llvm::equal(x, y, [&](tile::StageOp s, tile::StageOp t) {
               return s.getType() == t.getType() && isMulticast(s) == isMulticast(t);
             });
    });
  }

  /// A TMA store first waits for all earlier ones, so those with equal buffers can share them.
  SmallVector<SmallVector<tile::StoreOp>> byStaging() const {
    return gather(stores, [&](tile::StoreOp x, tile::StoreOp y) {
      return stagingTypeOf(x) == stagingTypeOf(y);
    });
  }

  TmaBudget shareOut() const {
    TmaBudget budget;
    auto loop = groups.back()[0]->getParentOfType<scf::ForOp>();
    if (std::optional<APInt> steps = loop ? loop.getStaticTripCount() : APInt(8, 1))
      budget.steps = steps->getSExtValue();
    for (ArrayRef<Group> sharers : byPipeline())
      budget.operands.push_back({bytesOf(sharers[0], tile::bufferBytes), isInLoop(sharers[0][0])});
    for (tile::LoadOp load : loads)
      budget.loads.push_back({tile::bufferBytes(sharedTypeOf(load)), isInLoop(load)});
    for (ArrayRef<tile::StoreOp> sharers : byStaging())
      budget.stores.push_back({tile::bufferBytes(stagingTypeOf(sharers[0])), isInLoop(sharers[0])});
    auto within = [&](int64_t taken) {
      TmaBudget copy = budget;
      taken += 2 * bytesOf(others, tile::bufferBytes);
      copy.shareOut(chip.sharedBytes - taken - (taken ? 2 : 1) * TmaBudget::overheadBytes,
                    kernel.schedule.getStages(), kernel.schedule.getPingPong());
      return copy;
    };
    // What a cluster exchanges after the last dot takes the place of the operands, if they are
    // large enough.
    int64_t taken = Allocation(kernel.op).bytes, late = bytesExchangedLate();
    TmaBudget reusing = within(taken - late);
    return reusing.operandBytes() >= late ? reusing : within(taken);
  }

  int64_t bytesExchangedLate() const {
    Operation *lastUse = nullptr;
    grid->walk([&](Operation *op) {
      if (llvm::any_of(op->getOperands(), [](Value v) { return v.getDefiningOp<tile::StageOp>(); }))
        lastUse = grid->getRegion(0).front().findAncestorOpInBlock(*op);
    });
    int64_t bytes = 0;
    for (auto alloc : grid->getRegion(0).getOps<tile::SharedAllocOp>())
      if (lastUse && lastUse->isBeforeInBlock(alloc) &&
          llvm::any_of(alloc->getUsers(), llvm::IsaPred<tile::ClusterLoadOp>))
        bytes += allocatedBytes(alloc);
    return bytes;
  }

  tile::StageOp stageLoad(tile::LoadOp load) const {
    Emitter here(load.getLoc(), load);
    auto stage = tile::StageOp::create(here, sharedTypeOf(load), ValueRange());
    load.replaceAllUsesWith(
        tile::SharedLoadOp::create(here, load.getType(), stage, ArrayRef<int64_t>{0, 0})
            .getResult());
    Block *body = here.createBlock(&stage.getRegion());
    load->moveBefore(body, body->end());
    tile::YieldOp::create(here, load);
    return stage;
  }

  /// The workgroups of a cluster have neighbouring rows of the grid, so a load can be multicast if
  /// it does not depend on the row. Each workgroup fetches a share, in whole groups of 8 swizzled
  /// rows.
  bool isMulticast(tile::StageOp stage) const {
    BackwardSlice slice(grid);
    slice.add(tile::plainLoad(stage));
    int64_t cluster = kernel.schedule.getCluster();
    return cluster > 1 && !slice.uses(grid->getRegion(0).getArgument(1)) &&
           tileShape(stage)[tile::innerAxis(stage.getType()) ^ 1] % (8 * cluster) == 0;
  }

  void addPipeline(ArrayRef<Group> sharers, int64_t stages, bool mayMulticast) {
    auto multicast = llvm::map_to_vector(
        sharers[0], [&](tile::StageOp stage) { return mayMulticast && isMulticast(stage); });
    auto pipeline = tile::PipelineOp::create(b, uint64_t(stages),
                                             llvm::is_contained(multicast, true), IntegerAttr());
    auto buffers = llvm::map_to_vector(
        sharers[0], [&](tile::StageOp stage) { return allocate(b, stage.getType(), stages); });
    for (const Group &group : sharers)
      passThrough(group, pipeline, buffers, multicast);
  }

  static void passThrough(const Group &group, Value pipeline, ValueRange buffers,
                          ArrayRef<bool> multicast) {
    Emitter here(group.back()->getLoc(), group.back());
    Value empty =
        tile::ProducerAcquireOp::create(here, pipeline, uint64_t(bytesOf(group, tile::tileBytes)));
    for (auto [number, stage] : llvm::enumerate(Group(group))) {
      tile::LoadOp load = tile::plainLoad(stage);
      IRMapping mapping;
      auto at = llvm::map_to_vector(load.getBlock(), [&, scope = stage](Value index) {
        return recompute(here, index, scope, mapping);
      });
      tile::TmaLoadOp::create(here, load.getBuffer(),
                              tile::SharedIndexOp::create(here, buffers[number], empty), pipeline,
                              empty, multicast[number], stage.getLooseAttr(), at[0], at[1], at[2],
                              load.getAccess());
    }
    consume(here, group, pipeline, buffers);
  }

  static void consume(Emitter &here, Group group, Value pipeline, ValueRange buffers) {
    Value full = tile::ConsumerWaitOp::create(here, pipeline);
    Operation *lastUse = group.back();
    bool isLoaded = false;
    for (auto [stage, buffer] : llvm::zip(group, buffers)) {
      Value filled = tile::SharedIndexOp::create(here, buffer, full);
      if (!stage.getRows().empty())
        tile::ClearRowsOp::create(here, filled, stage.getRows()[0], stage.getRows()[1]);
      for (Operation *user : stage->getUsers()) {
        // Lanes have finished a load once an asynchronous instruction has taken its values.
        if (tile::MmaOp mma = asyncMmaFedBy(user))
          user = mma;
        isLoaded |= isa<tile::SharedLoadOp>(user);
        // If it had to end before the map that takes it, a whole tile would wait in registers.
        if (isa<tile::SharedLoadOp>(user) && user->hasOneUse() &&
            isa<tile::MapOp>(*user->user_begin()))
          user = *user->user_begin();
        // An asynchronous instruction reads until its wait.
        Operation *end = isa<tile::MmaOp>(user) ? user->getNextNode() : user;
        end = here.getBlock()->findAncestorOpInBlock(*end);
        lastUse = lastUse->isBeforeInBlock(end) ? end : lastUse;
      }
      stage.replaceAllUsesWith(filled);
    }
    here.setInsertionPointAfter(lastUse);
    tile::ConsumerReleaseOp::create(here, pipeline, Value(), isLoaded);
  }

  void storeByTma(ArrayRef<tile::StoreOp> sharers, int64_t buffers) {
    Value staging = allocate(b, stagingTypeOf(sharers[0]), buffers);
    for (tile::StoreOp store : sharers) {
      Emitter here(store.getLoc(), store);
      tile::TmaStoreOp::create(here, store.getValue(), store.getBuffer(), staging, store.getBatch(),
                               store.getRow(), store.getColumn(), store.getAccess());
      store.erase();
    }
  }

  const TileKernel &kernel;
  const Chip &chip;
  tile::GridOp grid;
  /// Inserts before the grid.
  Emitter b;
  /// The stages that TMA can bring, and those that it cannot.
  SmallVector<Group> groups;
  Group others;
  SmallVector<tile::LoadOp> loads;
  SmallVector<tile::StoreOp> stores;
};

LogicalResult useTma(TileKernel &kernel) {
  if (kernel.schedule.getLoads() != rock::LoadPath::Tma || !tile::gridOf(kernel.op) ||
      tile::contains<tile::PipelineOp>(kernel.op))
    return success();
  if (tile::contains<tile::DotOp>(kernel.op) ||
      !llvm::all_of(tile::collect<tile::MmaOp>(kernel.op),
                    [](tile::MmaOp mma) { return !mma.isAsync() || ownWait(mma); }))
    return kernel.op.emitError("run --tile-slice-dots and --tile-insert-mma-waits first");
  return TmaScheduler(kernel).run();
}

struct UseTma : TileKernelPass<impl::UseTmaPassBase<UseTma>, withLayouts<useTma>> {};

} // namespace
} // namespace chert
