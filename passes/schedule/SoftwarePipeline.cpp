#include "passes/schedule/SoftwarePipeline.h"

#include "passes/analysis/Dependences.h"

using namespace mlir;

namespace chert {

/// Moves the stages that are read into registers once, as queries are, to the insertion point.
/// Their loads are then under way together with the loop's first.
static void delayInvariantStages(Emitter &b, scf::ForOp loop) {
  auto isReadForLoop = [&](Operation *read) {
    return isa<tile::SharedLoadOp>(read) && read->getBlock() == loop->getBlock() &&
           llvm::all_of(read->getUsers(), [&](Operation *user) {
             return isa<tile::MmaOp>(user) && loop->isProperAncestor(user);
           });
  };
  for (auto stage : llvm::to_vector(loop->getBlock()->getOps<tile::StageOp>())) {
    if (!stage->isBeforeInBlock(loop) || !llvm::all_of(stage->getUsers(), isReadForLoop) ||
        !llvm::all_of(stage.getOps<tile::LoadOp>(),
                      [](auto load) { return isReadOnly(load.getBuffer()); }))
      continue;
    auto moved = llvm::to_vector(stage->getUsers());
    llvm::sort(moved, std::mem_fn(&Operation::isBeforeInBlock));
    moved.insert(moved.begin(), stage);
    // The loop's buffers take the same place afterwards.
    llvm::copy_if(llvm::make_pointer_range(*loop->getBlock()), std::back_inserter(moved),
                  [](Operation *op) { return isa<tile::SharedAllocOp>(op) && op->use_empty(); });
    for (Operation *op : moved)
      op->moveBefore(b.getBlock(), b.getInsertionPoint());
  }
}

SoftwarePipeline::SoftwarePipeline(const TileKernel &kernel, Emitter &b, scf::ForOp loop,
                                   ArrayRef<tile::StageOp> stages, bool storesAhead)
    : b(b), loop(loop), depth(kernel.schedule.getStages()), onTime(b, loop), ahead(b, loop) {
  for (tile::StageOp stage : stages) {
    auto [buffers, isCopied] = routeOf(kernel, stage);
    bool isAhead = storesAhead && buffers == 2 && !isCopied && tile::inSharedMemory(stage);
    (isAhead ? ahead : onTime).add(stage, buffers, isCopied);
  }
}

void SoftwarePipeline::fill(ArrayRef<SoftwarePipeline *> pipelines) {
  Value begin = pipelines[0]->loop.getLowerBound();
  // Everything starts in the order in which the loop goes on with it, since some chips count their
  // loads and copies together.
  auto copy = [&](int64_t distance) {
    for (SoftwarePipeline *one : pipelines)
      one->onTime.copyAhead(begin, distance);
  };
  int64_t last = pipelines[0]->depth - 2;
  for (int64_t distance = 0; distance < last; ++distance)
    copy(distance);
  SmallVector<SmallVector<Value>> firstTiles;
  for (SoftwarePipeline *one : pipelines)
    firstTiles.push_back(one->ahead.load(begin));
  for (SoftwarePipeline *one : pipelines) {
    one->firstOnTime = one->onTime.load(begin);
    one->firstAhead = one->ahead.load(stepsAhead(one->b, one->loop, begin, 1).second);
  }
  if (last >= 0)
    copy(last);
  if (llvm::none_of(pipelines, std::mem_fn(&SoftwarePipeline::hasCopies)) && !firstTiles[0].empty())
    delayInvariantStages(pipelines[0]->b, pipelines[0]->loop);
  for (auto [one, tiles] : llvm::zip(pipelines, firstTiles))
    one->ahead.store(begin, tiles, begin);
}

void SoftwarePipeline::storeOwnTile() {
  onTime.store(loop.getInductionVar(), firstOnTime, loop.getInductionVar());
}

void SoftwarePipeline::wait(int64_t pending, Value from, int64_t distance) {
  if (hasCopies())
    onTime.wait(pending, stepsAhead(b, loop, from, distance).first);
}

void SoftwarePipeline::fetch() {
  Value now = loop.getInductionVar();
  auto [turn, step] = stepsAhead(b, loop, now, 1);
  ahead.store(step, firstAhead, turn);
  next = onTime.load(step);
  next.append(ahead.load(stepsAhead(b, loop, now, 2).second));
  onTime.copyAhead(now, depth - 1);
  onTime.replaceUses(now);
  ahead.replaceUses(now);
}

void SoftwarePipeline::drain(ArrayRef<SoftwarePipeline *> pipelines) {
  SmallVector<Value> first, next;
  for (SoftwarePipeline *one : pipelines) {
    if (one->hasCopies())
      one->onTime.wait(0, Value());
    one->onTime.eraseStages();
    one->ahead.eraseStages();
    first.append(one->firstOnTime);
    first.append(one->firstAhead);
    next.append(one->next);
  }
  IRRewriter rewriter(pipelines[0]->b);
  auto yieldNext = [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return next; };
  std::ignore = pipelines[0]->loop.replaceWithAdditionalYields(
      rewriter, first, /*replaceInitOperandUsesInLoop=*/true, yieldNext);
}

} // namespace chert
