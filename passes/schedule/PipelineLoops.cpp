// Software pipelines in which every wave both loads and multiplies. One step, for tile k:
//
//   through registers        store k; load k + 1; multiply k
//   by copies, n stages      wait for k; copy k + n - 1; multiply k
//
// The barriers come later, from the hazards: two a step with one buffer, and one with more.
#include "passes/analysis/Dependences.h"
#include "passes/analysis/Transfers.h"
#include "passes/schedule/Passes.h"
#include "passes/schedule/StageTransfers.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_PIPELINELOOPSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

bool goesByAsyncCopy(const TileKernel &kernel, tile::StageOp stage) {
  if (kernel.schedule.getLoads() != rock::LoadPath::AsyncCopy || tile::inRegisters(stage))
    return false;
  tile::LoadOp load = tile::plainLoad(stage);
  if (load && stage.getRows().empty() &&
      asyncCopyFor(load.getAccess().getValue(), load.getBuffer(), stage.getType(), kernel.chip()))
    return true;
  emitRemark(stage.getLoc(),
             "an operand goes through registers: it is computed, transposed or misaligned");
  return false;
}

/// Null if the loop has none, or if some stage needs shared memory.
tile::MmaOp firstAsyncMma(scf::ForOp loop, ArrayRef<tile::StageOp> stages) {
  auto mmas = llvm::to_vector(loop.getOps<tile::MmaOp>());
  bool applies = !mmas.empty() && mmas[0].isAsync() &&
                 llvm::all_of(stages, [](tile::StageOp stage) { return tile::inRegisters(stage); });
  return applies ? mmas[0] : nullptr;
}

void pipeline(const TileKernel &kernel, scf::ForOp loop, ArrayRef<tile::StageOp> stages) {
  Emitter b(loop.getLoc(), loop);
  int64_t depth = kernel.schedule.getStages();
  StageTransfers transfers(b, loop);
  for (tile::StageOp stage : stages) {
    // Registers hold only one step, so more than two buffers would gain them nothing.
    bool isCopied = goesByAsyncCopy(kernel, stage);
    transfers.add(stage, isCopied ? depth : std::min<int64_t>(depth, 2), isCopied);
  }
  // Past the end, a deep pipeline would load the last tile again and again, so its copies are
  // predicated.
  auto copyAhead = [&](Value from, int64_t distance) {
    auto [turn, step] = stepsAhead(b, loop, from, distance);
    Value exists;
    if (depth > 2 && turn != step)
      exists = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, turn, step);
    transfers.copy(step, turn, exists);
  };

  for (int64_t distance = 0; transfers.hasCopies() && distance < depth - 1; ++distance)
    copyAhead(loop.getLowerBound(), distance);
  SmallVector<Value> first = transfers.load(loop.getLowerBound());

  // The loaded tiles become iter_args. Until the loop is rebuilt below, the first loads stand in
  // for them.
  b.setInsertionPointToStart(loop.getBody());
  Value now = loop.getInductionVar();
  // Stages that stay in registers do their work while an asynchronous dot runs, where they can.
  tile::MmaOp shadow = firstAsyncMma(loop, stages);
  auto isUsedLater = [&](tile::StageOp stage) {
    return llvm::all_of(stage->getUsers(), [&](Operation *user) {
      return shadow->isBeforeInBlock(loop.getBody()->findAncestorOpInBlock(*user));
    });
  };
  if (shadow && llvm::all_of(stages, isUsedLater))
    b.setInsertionPointAfter(shadow);
  transfers.store(now, first, now);
  if (transfers.hasCopies())
    transfers.wait(depth - 2, now);
  if (shadow && b.getInsertionPoint()->isBeforeInBlock(shadow))
    b.setInsertionPointAfter(shadow);
  SmallVector<Value> next = transfers.load(stepsAhead(b, loop, now, 1).second);
  if (transfers.hasCopies())
    copyAhead(now, depth - 1);
  transfers.replaceUses(now);
  b.setInsertionPointAfter(loop);
  if (transfers.hasCopies())
    transfers.wait(0, Value());
  transfers.eraseStages();

  IRRewriter rewriter(b);
  auto yieldNext = [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return next; };
  std::ignore = loop.replaceWithAdditionalYields(rewriter, first,
                                                 /*replaceInitOperandUsesInLoop=*/true, yieldNext);
}

LogicalResult pipelineLoops(TileKernel &kernel) {
  IRRewriter rewriter(kernel.op.getContext());
  for (auto loop : tile::collect<scf::ForOp>(kernel.op)) {
    // A loop of one step with one group of stages has nothing to overlap, so it is inlined.
    bool isOneGroup = stageGroups(*loop.getBody(), [](tile::StageOp) { return true; }).size() <= 1;
    // Warpgroups in ping-pong keep their order by this loop, and their pipelines rely on that.
    bool givesOrder = kernel.schedule.getPingPong() && tile::contains<tile::ConsumerWaitOp>(loop);
    if (isOneGroup && !givesOrder && succeeded(loop.promoteIfSingleIteration(rewriter)))
      continue;
    if (SmallVector<tile::StageOp> stages = prefetchableStages(loop); !stages.empty())
      pipeline(kernel, loop, stages);
  }
  eraseDeadOps(kernel.op);
  return success();
}

struct PipelineLoops
    : TileKernelPass<impl::PipelineLoopsPassBase<PipelineLoops>, withLayouts<pipelineLoops>> {};

} // namespace
} // namespace chert
