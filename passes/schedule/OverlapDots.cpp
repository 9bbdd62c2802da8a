// A software pipeline of two stages. The last dot of a step, and what depends on it, run in the
// next step, where nothing has to wait for them. For attention:
//
//   before   S = Q K(k); wait; P = softmax(S); O += P V(k); wait
//   after    S = Q K(k); O += P V(k - 1); wait for S; S = mask(S); wait for O; P = softmax(S)
//
// While one warpgroup computes its softmax, the dots of the others keep the matrix units busy.
#include "passes/analysis/Dependences.h"
#include "passes/schedule/AsyncMma.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_OVERLAPDOTSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

using Ops = SmallVector<Operation *>;

/// The operands of the op and of those inside it.
SmallVector<Value> inputsOf(Operation *root) {
  SmallVector<Value> inputs;
  root->walk([&](Operation *op) { llvm::append_range(inputs, op->getOperands()); });
  return inputs;
}

/// The ops that move to the next step: the last `tile.mma`, and all that depends on it, through
/// loop-carried values too. If one of them reads a pipeline's buffer, that pipeline's waits and
/// releases move with it.
struct Delayed {
  Delayed(scf::ForOp loop, tile::MmaOp last) {
    add(last);
    for (size_t known = 0; known != values.size() + ops.size();) {
      known = values.size() + ops.size();
      for (Operation &op : loop.getBody()->without_terminator())
        if (llvm::any_of(inputsOf(&op), [&](Value input) { return values.contains(input); }))
          add(&op);
      for (auto [carried, yielded] : llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues()))
        if (values.contains(yielded))
          values.insert(carried);
    }
  }

  void add(Operation *op) {
    ops.insert(op);
    values.insert_range(op->getResults());
    for (Value input : inputsOf(op))
      if (tile::PipelineOp pipeline = pipelineOf(input);
          pipeline && input.getParentBlock() == op->getBlock())
        values.insert(pipeline);
  }

  bool reads(Value pipeline) const {
    return llvm::any_of(ops, [&](Operation *op) {
      return llvm::is_contained(llvm::map_range(inputsOf(op), pipelineOf),
                                pipeline.getDefiningOp());
    });
  }

  llvm::SmallPtrSet<Operation *, 16> ops;
  DenseSet<Value> values;
};

/// The parts of a loop's step, each in its old order.
struct Step {
  /// The ops that are not delayed, up to and including the last `tile.mma` among them.
  Ops front;
  /// The wait for that `tile.mma`, and what follows it, such as a mask.
  Ops middle;
  /// The ops from the first that writes registers which a delayed `tile.mma` reads. They must wait
  /// until the previous step's have finished, or the assembler serialises the dots.
  Ops handover;
  /// The delayed ops: up to and including their last `tile.mma`, and after it.
  Ops started, finished;
  /// The values that delayed ops take from the others, which the loop must now carry.
  llvm::SetVector<Value> crossing;
};

/// Collects the ops of the block that put the tile in its registers. A slice or a branch only
/// passes on what another op has written.
void findWriters(Value tile, Block *block, llvm::SmallPtrSetImpl<Operation *> &writers) {
  Operation *op = tile.getDefiningOp();
  if (!op || !tile::inRegisters(tile) || !block->findAncestorOpInBlock(*op))
    return;
  writers.insert(block->findAncestorOpInBlock(*op));
  if (auto slice = dyn_cast<tile::ExtractSliceOp>(op))
    findWriters(slice.getSource(), block, writers);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
      findWriters(yield.getOperand(cast<OpResult>(tile).getResultNumber()), block, writers);
}

Step takeApart(scf::ForOp loop, const Delayed &delayed, Operation *early, Operation *last) {
  llvm::SmallPtrSet<Operation *, 4> writers;
  for (auto mma : loop.getOps<tile::MmaOp>())
    if (delayed.ops.contains(mma))
      findWriters(mma.getA(), loop.getBody(), writers);
  Step step;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (!delayed.ops.contains(&op)) {
      bool handsOver = !step.handover.empty() || (writers.contains(&op) && !step.middle.empty());
      (!early->isBeforeInBlock(&op) ? step.front
       : handsOver                  ? step.handover
                                    : step.middle)
          .push_back(&op);
      continue;
    }
    (last->isBeforeInBlock(&op) ? step.finished : step.started).push_back(&op);
    for (Value input : inputsOf(&op))
      if (input.getParentBlock() == loop.getBody() && !delayed.values.contains(input))
        step.crossing.insert(input);
  }
  return step;
}

/// Peels the first step, and rebuilds the loop. It carries the old values, then `step.crossing`.
void rotate(scf::ForOp loop, const Delayed &delayed, const Step &step, bool inPingPong) {
  Emitter b(loop.getLoc(), loop);
  auto emit = [&](ArrayRef<Operation *> ops, IRMapping &mapping) {
    return llvm::map_to_vector(ops, [&](Operation *op) { return b.clone(*op, mapping); });
  };
  auto stepOf = [&](Value count, ValueRange carried) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), count);
    mapping.map(loop.getRegionIterArgs(), carried);
    return mapping;
  };
  auto stepBefore = [&](ValueRange carried) {
    IRMapping mapping;
    mapping.map(loop.getRegionIterArgs(), carried);
    mapping.map(step.crossing, carried.take_back(step.crossing.size()));
    return mapping;
  };
  // Sets the delayed loop-carried values, or else the others, to what the mapped step yields.
  auto advance = [&](MutableArrayRef<Value> values, bool isDelayed, IRMapping &mapping) {
    for (auto [value, carried, yielded] :
         llvm::zip(values, loop.getRegionIterArgs(), loop.getYieldedValues()))
      if (delayed.values.contains(carried) == isDelayed)
        value = mapping.lookupOrDefault(yielded);
  };
  auto carry = [&](SmallVector<Value> values, IRMapping &current) {
    advance(values, /*isDelayed=*/false, current);
    for (Value value : step.crossing)
      values.push_back(current.lookup(value));
    return values;
  };

  IRMapping current = stepOf(loop.getLowerBound(), loop.getInitArgs());
  for (const Ops *part : {&step.front, &step.middle, &step.handover})
    emit(*part, current);
  Value second = b.createOrFold<arith::AddIOp>(loop.getLowerBound(), loop.getStep());
  auto rotated = scf::ForOp::create(b, second, loop.getUpperBound(), loop.getStep(),
                                    carry(loop.getInitArgs(), current),
                                    [](OpBuilder &, Location, Value, ValueRange) {});

  b.setInsertionPointToStart(rotated.getBody());
  current = stepOf(rotated.getInductionVar(), rotated.getRegionIterArgs());
  IRMapping before = stepBefore(rotated.getRegionIterArgs());
  emit(ArrayRef(step.front).drop_back(), current);
  if (inPingPong)
    tile::PingPongWaitOp::create(b);
  emit(step.front.back(), current);
  emit(step.started, before);
  if (inPingPong)
    tile::PingPongArriveOp::create(b);
  cast<tile::MmaWaitOp>(emit(step.middle, current).front()).setPending(1);
  emit(step.finished, before);
  emit(step.handover, current);
  SmallVector<Value> values(loop.getNumResults());
  advance(values, /*isDelayed=*/true, before);
  scf::YieldOp::create(b, carry(values, current));

  // What only the first dots read, such as the queries, can be loaded anew during the last one.
  b.setInsertionPoint(loop);
  for (Operation *next = loop->getNextNode(); isa<tile::ConsumerReleaseOp>(next);) {
    auto release = cast<tile::ConsumerReleaseOp>(std::exchange(next, next->getNextNode()));
    if (!delayed.reads(release.getPipeline()))
      release->moveBefore(loop);
  }
  before = stepBefore(rotated.getResults());
  emit(step.started, before);
  emit(step.finished, before);
  values = rotated.getResults().take_front(loop.getNumResults());
  advance(values, /*isDelayed=*/true, before);
  loop.replaceAllUsesWith(values);
  loop.erase();
}

bool canRotate(scf::ForOp loop, ArrayRef<tile::MmaOp> mmas) {
  // With two steps the new loop would have only one, and the assembler spills when it unrolls that.
  std::optional<APInt> steps = loop.getStaticTripCount();
  auto isDirect = [&](Operation *op) { return op->getParentOp() == loop; };
  return mmas.size() > 1 && isNonEmpty(loop) && !(steps && steps->ule(2)) &&
         llvm::all_of(mmas, [&](tile::MmaOp mma) { return isDirect(mma) && ownWait(mma); }) &&
         !tile::contains<tile::SharedStoreOp, tile::PingPongWaitOp>(loop) &&
         llvm::all_of(tile::collect<tile::ConsumerWaitOp>(loop), [&](tile::ConsumerWaitOp wait) {
           return isDirect(wait) &&
                  wait.getPipeline().getDefiningOp<tile::PipelineOp>().getStages() > 1;
         });
}

LogicalResult overlapDots(TileKernel &kernel) {
  if (!tile::contains<tile::WarpSpecializeOp>(kernel.op) || kernel.schedule.getPingPong())
    return success();
  for (auto loop : tile::collect<scf::ForOp>(kernel.op)) {
    SmallVector<tile::MmaOp> mmas = tile::collect<tile::MmaOp>(loop);
    if (!canRotate(loop, mmas))
      continue;
    Delayed delayed(loop, mmas.back());
    auto early = llvm::filter_to_vector(mmas, [&](auto mma) { return !delayed.ops.contains(mma); });
    if (!early.empty())
      rotate(loop, delayed, takeApart(loop, delayed, early.back(), mmas.back()),
             kernel.consumerWarpgroups() > 1);
  }
  return success();
}

struct OverlapDots : TileKernelPass<impl::OverlapDotsPassBase<OverlapDots>, overlapDots> {};

} // namespace
} // namespace chert
