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

/// Finds the one loop whose steps wait for pipelines. Each warpgroup must know, without running it,
/// how many stages the other's tile takes.
FailureOr<scf::ForOp> findKLoop(scf::ForOp rounds) {
  scf::ForOp steps;
  for (auto wait : tile::collect<tile::ConsumerWaitOp>(rounds)) {
    auto loop = dyn_cast<scf::ForOp>(wait->getParentOp());
    // Nothing orders the waits outside that loop, so a stage must always serve the same warpgroup.
    auto pipeline = wait.getPipeline().getDefiningOp<tile::PipelineOp>();
    if (loop == rounds && pipeline.getStages() % 2 != 0)
      return pipeline.emitOpError("needs an even number of stages, for ping-pong outside a loop");
    if (loop == rounds)
      continue;
    if (!loop || loop->getParentOp() != rounds || !loop.getStaticTripCount() ||
        (steps && loop != steps))
      return wait.emitError("with ping-pong, a kernel stages its tiles outside branches, and in at "
                            "most one loop, of constant length");
    steps = loop;
  }
  return steps;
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
  FailureOr<scf::ForOp> steps = findKLoop(rounds);
  if (failed(steps))
    return failure();

  Emitter b(rounds.getLoc(), rounds);
  auto skipTiles = [&, waits = tile::collect<tile::ConsumerWaitOp>(rounds)](Value count) {
    for (tile::ConsumerWaitOp wait : waits) {
      int64_t each =
          wait->getParentOp() == rounds ? 1 : steps->getStaticTripCount()->getSExtValue();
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
  if (*steps)
    orderKLoop(*steps);
  return success();
}

struct PingPongWarpgroups
    : TileKernelPass<impl::PingPongWarpgroupsPassBase<PingPongWarpgroups>, pingPongWarpgroups> {};

} // namespace
} // namespace chert
