// Keeps asynchronous dots in flight across a loop's back edge. One step, for tile k:
//
//   before               mma k; wait for k; release stage k
//   with TMA             mma k; wait for k - 1; release stage k - 1
//   through registers    store tile k; wait for k - 1; mma k
//
// One more wait follows the loop. An A in registers cannot stay in flight across the back edge, but
// it can while the next slice of A is computed:
//
//   before               mma 0; wait; compute slice 1; mma 1
//   after                mma 0; compute slice 1; wait; mma 1
#include "passes/analysis/Dependences.h"
#include "passes/schedule/AsyncMma.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_DEFERMMAWAITSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// The chain of `tile.mma` that accumulates into a loop-carried value. Empty if anything else in
/// the loop uses that value.
SmallVector<tile::MmaOp> chainOf(scf::ForOp loop, BlockArgument carried) {
  SmallVector<tile::MmaOp> chain;
  Value value = carried;
  while (value.hasOneUse()) {
    if (&*value.use_begin() == loop.getTiedLoopYieldedValue(carried))
      return chain;
    auto mma = dyn_cast<tile::MmaOp>(*value.user_begin());
    if (!mma || mma.getAcc() != value || mma->getParentOp() != loop || !ownWait(mma))
      break;
    chain.push_back(mma);
    value = ownWait(mma).getResult(0);
  }
  return {};
}

/// Whether the operand is in shared memory that the next step does not overwrite.
bool outlastsStep(scf::ForOp loop, Value operand) {
  tile::SharedAllocOp alloc = tile::inSharedMemory(operand) ? tile::allocationOf(operand) : nullptr;
  if (!alloc || loop->isAncestor(alloc))
    return false;
  if (!loop.isDefinedOutsideOfLoop(operand))
    return alloc.getBuffers() > 1;
  return llvm::none_of(operand.getUsers(), [&](Operation *user) {
    return isa<tile::SharedStoreOp>(user) && loop->isAncestor(user);
  });
}

/// Routes these uses through a new `tile.mma_wait`.
void waitFor(Emitter &b, ArrayRef<OpOperand *> uses, size_t pending) {
  auto values = llvm::map_to_vector(uses, [](OpOperand *use) { return use->get(); });
  auto wait = tile::MmaWaitOp::create(b, ValueRange(values).getTypes(), uint64_t(pending), values);
  for (auto [use, result] : llvm::zip(uses, wait.getResults()))
    use->set(result);
}

/// A step starts its own instructions, and only then waits for those of the step before and
/// releases their stages.
void releaseLate(scf::ForOp loop, ArrayRef<OpOperand *> yielded, size_t started,
                 ArrayRef<tile::ConsumerReleaseOp> releases, Emitter &after) {
  Emitter b(loop.getLoc(), loop.getBody()->getTerminator());
  waitFor(b, yielded, started);
  Value hasEarlier = arith::CmpIOp::create(b, arith::CmpIPredicate::ne, loop.getInductionVar(),
                                           loop.getLowerBound());
  for (tile::ConsumerReleaseOp release : releases) {
    after.clone(*release);
    release->moveBefore(loop.getBody()->getTerminator());
    release.getConditionMutable().assign(hasEarlier);
  }
}

/// Where each arm of a branch has its own loop, their accumulators pass through one more wait,
/// which has nothing left to wait for. It keeps them whole: if only some elements left the branch,
/// the assembler could not give the others registers, and would serialise the dots.
void waitAfterBranches(tile::MmaWaitOp last) {
  Value value = last.getResult(0);
  while (value.hasOneUse() && isa<scf::YieldOp>(*value.user_begin()) &&
         isa<scf::IfOp>(value.user_begin()->getParentOp()))
    value = value.user_begin()->getParentOp()->getResult(value.use_begin()->getOperandNumber());
  if (value == last.getResult(0) || llvm::all_of(value.getUsers(), llvm::IsaPred<tile::MmaWaitOp>))
    return;
  Emitter b(last.getLoc(), value.getDefiningOp()->getNextNode());
  auto again = tile::MmaWaitOp::create(b, value.getType(), uint64_t(0), value);
  value.replaceAllUsesExcept(again.getResult(0), again);
}

void defer(scf::ForOp loop) {
  SmallVector<tile::MmaOp> mmas = tile::collect<tile::MmaOp>(loop);
  SmallVector<OpOperand *> entering, yielded;
  SmallVector<Value> results;
  size_t chained = 0;
  for (BlockArgument carried : loop.getRegionIterArgs())
    if (SmallVector<tile::MmaOp> chain = chainOf(loop, carried); !chain.empty()) {
      chained += chain.size();
      entering.push_back(&*carried.use_begin());
      yielded.push_back(loop.getTiedLoopYieldedValue(carried));
      results.push_back(loop.getTiedLoopResult(carried));
    }
  if (mmas.empty() || chained != mmas.size() || !isNonEmpty(loop) ||
      !llvm::all_of(mmas, [&](tile::MmaOp mma) {
        return outlastsStep(loop, mma.getA()) && outlastsStep(loop, mma.getB());
      }))
    return;

  llvm::SmallPtrSet<Operation *, 4> pipelines;
  for (tile::MmaOp mma : mmas) {
    pipelines.insert({pipelineOf(mma.getA()), pipelineOf(mma.getB())});
    tile::MmaWaitOp wait = ownWait(mma);
    wait.replaceAllUsesWith(mma);
    wait.erase();
  }
  Emitter after(loop.getLoc(), loop.getContext());
  after.setInsertionPointAfter(loop);
  auto last = tile::MmaWaitOp::create(after, ValueRange(results).getTypes(), uint64_t(0), results);
  for (auto [result, finished] : llvm::zip(results, last.getResults()))
    result.replaceAllUsesExcept(finished, last);
  waitAfterBranches(last);

  auto releases = llvm::filter_to_vector(loop.getOps<tile::ConsumerReleaseOp>(), [&](auto release) {
    return pipelines.contains(release.getPipeline().getDefiningOp());
  });
  if (!releases.empty())
    return releaseLate(loop, yielded, mmas.size(), releases, after);
  // The dots stay in flight while the lanes store the next tile to the other buffer. An
  // asynchronous copy refills the buffer that they read, so the wait must precede that too.
  Emitter b(loop.getLoc(),
            &*llvm::find_if(*loop.getBody(), llvm::IsaPred<tile::MmaOp, tile::AsyncCopyOp>));
  waitFor(b, entering, 0);
}

/// Moves the wait for one slice of a dot down to the next slice.
void deferToNextSlice(tile::MmaOp next) {
  auto wait = next.getAcc() ? next.getAcc().getDefiningOp<tile::MmaWaitOp>() : nullptr;
  if (next.getFirstK() != 0 && wait && wait->hasOneUse() && wait->getBlock() == next->getBlock())
    wait->moveBefore(next);
}

LogicalResult deferMmaWaits(TileKernel &kernel) {
  llvm::for_each(tile::collect<tile::MmaOp>(kernel.op), deferToNextSlice);
  llvm::for_each(tile::collect<scf::ForOp>(kernel.op), defer);
  return success();
}

struct DeferMmaWaits : TileKernelPass<impl::DeferMmaWaitsPassBase<DeferMmaWaits>, deferMmaWaits> {};

} // namespace
} // namespace chert
