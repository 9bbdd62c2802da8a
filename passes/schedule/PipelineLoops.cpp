// Software pipelines in which every wave both loads and multiplies. One step, for tile k:
//
//   through registers        store k; load k + 1; multiply k
//   the same, storing ahead  store k + 1; load k + 2; multiply k
//   by copies, n stages      wait for k; copy k + n - 1; multiply k
//
// The barriers come later, from the hazards: two a step with one buffer, and one with more.
#include "passes/analysis/Dependences.h"
#include "passes/schedule/Passes.h"
#include "passes/schedule/SoftwarePipeline.h"
#include "targets/Costs.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_PIPELINELOOPSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// Null if the loop has none, or if some stage needs shared memory.
tile::MmaOp firstAsyncMma(scf::ForOp loop, ArrayRef<tile::StageOp> stages) {
  auto mmas = llvm::to_vector(loop.getOps<tile::MmaOp>());
  bool applies = !mmas.empty() && mmas[0].isAsync() &&
                 llvm::all_of(stages, [](tile::StageOp stage) { return tile::inRegisters(stage); });
  return applies ? mmas[0] : nullptr;
}

void pipeline(const TileKernel &kernel, scf::ForOp loop, ArrayRef<tile::StageOp> stages) {
  Emitter b(loop.getLoc(), loop);
  // In a short loop, the two further loads would be much of the work.
  std::optional<APInt> steps = loop.getStaticTripCount();
  bool storesAhead = kernel.chip().costs.interleavesLoads && tile::contains<tile::MmaOp>(loop) &&
                     (!steps || steps->ugt(2));
  SoftwarePipeline pipeline(kernel, b, loop, stages, storesAhead);
  SoftwarePipeline::fill(&pipeline);

  b.setInsertionPointToStart(loop.getBody());
  // Stages that stay in registers do their work while an asynchronous dot runs, where they can.
  tile::MmaOp shadow = firstAsyncMma(loop, stages);
  auto isUsedLater = [&](tile::StageOp stage) {
    return llvm::all_of(stage->getUsers(), [&](Operation *user) {
      return shadow->isBeforeInBlock(loop.getBody()->findAncestorOpInBlock(*user));
    });
  };
  if (shadow && llvm::all_of(stages, isUsedLater))
    b.setInsertionPointAfter(shadow);
  pipeline.storeOwnTile();
  pipeline.wait(kernel.schedule.getStages() - 2, loop.getInductionVar());
  if (shadow && b.getInsertionPoint()->isBeforeInBlock(shadow))
    b.setInsertionPointAfter(shadow);
  // With one buffer, loads that stood between the two barriers would hold up all the waves.
  auto mmas = loop.getOps<tile::MmaOp>();
  if (kernel.chip().costs.interleavesLoads && kernel.schedule.getStages() == 1 && !mmas.empty())
    b.setInsertionPoint(*mmas.begin());
  pipeline.fetch();
  b.setInsertionPointAfter(loop);
  SoftwarePipeline::drain(&pipeline);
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
