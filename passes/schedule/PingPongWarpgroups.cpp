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

/// Makes the warpgroups run their K loops in the order of their tiles. Otherwise one could wait for
/// a stage two phases ahead, which an mbarrier's parity cannot tell from the current phase.
void orderKLoop(scf::ForOp steps) {
  Emitter b(steps.getLoc(), steps);
  tile::PingPongWaitOp::create(b);
  // The arrival goes inside the last step. Between the loop and its final wait, it would make the
  // assembler serialise the dots.
  b.setInsertionPoint(steps.getBody()->getTerminator());
  Value last = b.createOrFold<arith::SubIOp>(steps.getUpperBound(), steps.getStep());
  emitIf(b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, steps.getInductionVar(), last),
         [&] { tile::PingPongArriveOp::create(b); });
}

/// Outside the K loop, a pipeline with an even number of stages always serves each to the same
/// warpgroup. In one with an odd number, a warpgroup first waits for the other to release the
/// stage. That wait could pass two phases early, unless an earlier one shows how far the producer
/// has come.
LogicalResult orderOuterWaits(scf::ForOp rounds) {
  tile::ConsumerWaitOp first;
  for (auto wait : tile::collect<tile::ConsumerWaitOp>(rounds)) {
    first = first ? first : wait;
    auto pipeline = wait.getPipeline().getDefiningOp<tile::PipelineOp>();
    if (wait->getParentOp() != rounds || pipeline.getStages() % 2 == 0)
      continue;
    if (wait == first)
      return pipeline.emitOpError("needs an even number of stages, since with ping-pong it is the "
                                  "first that a tile waits for, and outside a loop");
    wait.setAfterRelease(true);
  }
  return success();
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
  if (failed(orderOuterWaits(rounds)))
    return failure();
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
