// CUTLASS's ping-pong schedule. The producer loads tile after tile, and two warpgroups alternate:
//
//   warpgroup 0    K loop of tile 0 | epilogue          | K loop of tile 2
//   warpgroup 1                     | K loop of tile 1  | epilogue
#include "passes/schedule/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_PINGPONGWARPGROUPSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

SmallVector<Value> pipelinesOf(scf::ForOp steps) {
  return llvm::map_to_vector(steps.getOps<tile::ConsumerWaitOp>(),
                             [](tile::ConsumerWaitOp wait) -> Value { return wait.getPipeline(); });
}

/// Adds the loop whose steps wait for pipelines, if the block has one. It may also have a branch
/// with such a loop in each arm, if they all take as many stages of the same pipelines: a warpgroup
/// must know, without running it, how many the other's tile takes.
LogicalResult findKLoops(Block &block, bool isArm, SmallVector<scf::ForOp> &loops) {
  auto refuse = [](Operation *op) {
    return op->emitError(
        "with ping-pong, a kernel stages its tiles in at most one loop, of constant "
        "length, and in a branch only if both arms do so alike");
  };
  bool isFound = false;
  for (Operation &op : block) {
    auto waits = tile::collect<tile::ConsumerWaitOp>(&op);
    if (waits.empty() || (!isArm && op.getNumRegions() == 0))
      continue;
    if (std::exchange(isFound, true))
      return refuse(waits[0]);
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      for (Region &arm : branch->getRegions()) {
        size_t before = loops.size();
        if (!arm.empty() && failed(findKLoops(arm.front(), /*isArm=*/true, loops)))
          return failure();
        if (loops.size() == before)
          return refuse(waits[0]);
      }
      continue;
    }
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop || !loop.getStaticTripCount() || pipelinesOf(loop).size() != waits.size())
      return refuse(waits[0]);
    loops.push_back(loop);
    if (loop.getStaticTripCount() != loops[0].getStaticTripCount() ||
        pipelinesOf(loop) != pipelinesOf(loops[0]))
      return refuse(waits[0]);
  }
  return success();
}

/// A loop that computes between its dots, as it does to scale fp8 sums, leaves the matrix units
/// idle half of the time. So the next warpgroup may start some steps early, if the stages that its
/// tile takes have all been full once by then. With 4 steps and 6 stages, those are the stages of
/// steps 0 and 1, so 2 steps overlap.
int64_t stepsToOverlap(scf::ForOp steps) {
  int64_t count = steps.getStaticTripCount()->getSExtValue(), overlap = count - 1;
  for (auto wait : steps.getOps<tile::ConsumerWaitOp>()) {
    auto stages = int64_t(wait.getPipeline().getDefiningOp<tile::PipelineOp>().getStages());
    overlap = std::min(overlap, std::max<int64_t>(stages - count, 0));
  }
  return tile::contains<tile::MapOp>(steps) && !getenv("NOOVER") /*TEMP*/ ? overlap : 0;
}

/// Makes the warpgroups run their K loops in the order of their tiles. Otherwise one could wait for
/// a stage two phases ahead, which an mbarrier's parity cannot tell from the current phase.
void orderKLoop(scf::ForOp steps) {
  Emitter b(steps.getLoc(), steps);
  tile::PingPongWaitOp::create(b);
  // The arrival goes inside the last step. Between the loop and its final wait, it would make the
  // assembler serialise the dots.
  b.setInsertionPoint(steps.getBody()->getTerminator());
  Value last = b.createOrFold<arith::SubIOp>(
      steps.getUpperBound(),
      b.createOrFold<arith::MulIOp>(steps.getStep(), constantI32(b, 1 + stepsToOverlap(steps))));
  emitIf(b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, steps.getInductionVar(), last),
         [&] { tile::PingPongArriveOp::create(b); });
}

LogicalResult pingPongWarpgroups(TileKernel &kernel) {
  auto splits = tile::collect<tile::WarpSpecializeOp>(kernel.op);
  if (splits.empty() || !kernel.schedule.getPingPong() ||
      tile::contains<tile::ConsumerSkipOp>(kernel.op))
    return success();
  auto loops = splits[0].getConsumer().getOps<scf::ForOp>();
  if (!llvm::hasSingleElement(loops))
    return splits[0].emitOpError("needs consumers that loop over their tiles");
  scf::ForOp rounds = *loops.begin();
  if (auto scratch = tile::collect<tile::SharedAllocOp>(rounds); !scratch.empty())
    return scratch[0].emitError("with ping-pong, no tile can pass between waves");
  // Nothing orders the waits outside the K loop, so a stage must always serve the same warpgroup.
  for (Value value : pipelinesOf(rounds))
    if (auto pipeline = value.getDefiningOp<tile::PipelineOp>(); pipeline.getStages() % 2 != 0)
      return pipeline.emitOpError("needs an even number of stages, for ping-pong outside a loop");
  SmallVector<scf::ForOp> kLoops;
  if (failed(findKLoops(*rounds.getBody(), /*isArm=*/false, kLoops)))
    return failure();

  Emitter b(rounds.getLoc(), rounds);
  auto skipTiles = [&, waits = tile::collect<tile::ConsumerWaitOp>(rounds)](Value count) {
    for (tile::ConsumerWaitOp wait : waits) {
      Operation *loop = wait->getParentOp();
      if (loop != rounds && loop != kLoops[0])
        continue;
      int64_t each = loop == rounds ? 1 : kLoops[0].getStaticTripCount()->getSExtValue();
      tile::ConsumerSkipOp::create(b, wait.getPipeline(),
                                   b.createOrFold<arith::MulIOp>(count, constantI32(b, each)));
    }
  };
  Value wave = tile::IdOp::create(b, tile::Unit::Wave);
  Value own = arith::DivUIOp::create(b, wave, constantI32(b, kernel.waves()));
  skipTiles(own);
  rounds.setLowerBound(own);
  rounds.setStep(constantI32(b, 2));
  b.setInsertionPoint(rounds.getBody()->getTerminator());
  skipTiles(constantI32(b, 1));
  llvm::for_each(kLoops, orderKLoop);
  return success();
}

struct PingPongWarpgroups
    : TileKernelPass<impl::PingPongWarpgroupsPassBase<PingPongWarpgroups>, pingPongWarpgroups> {};

} // namespace
} // namespace chert
