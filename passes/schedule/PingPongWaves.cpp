// Each slice of K is loaded from shared memory and multiplied between barriers. The upper half of
// the waves passes one barrier more before the loop, and so stays one phase behind:
//
//   lower half    load 0 | multiply 0 | load 1; store the next tile | multiply 1 | load 0 ...
//   upper half           | load 0     | multiply 0                  | load 1...  | multiply 1
#include "passes/schedule/Passes.h"
#include "passes/schedule/StageTransfers.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_PINGPONGWAVESPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// Stages that stay in registers are left to --tile-pipeline-loops.
SmallVector<tile::StageOp> sharedOnes(ArrayRef<tile::StageOp> stages) {
  return llvm::filter_to_vector(stages,
                                [](tile::StageOp stage) { return tile::inSharedMemory(stage); });
}

class PingPong {
public:
  PingPong(const TileKernel &kernel, scf::ForOp loop)
      : kernel(kernel), loop(loop), b(loop.getLoc(), loop), mmas(loop.getOps<tile::MmaOp>()),
        stages(sharedOnes(prefetchableStages(loop))),
        buffers(std::min<int64_t>(kernel.schedule.getStages(), 2)) {}

  /// The halves run one barrier apart, so the loop may pass nothing else through shared memory: an
  /// ordinary barrier would no longer order it.
  bool applies() {
    return !stages.empty() && !mmas.empty() &&
           llvm::none_of(mmas, [](auto m) { return m.isAsync(); }) &&
           sharedOnes(tile::collect<tile::StageOp>(loop)) == stages &&
           tile::collect<tile::MmaOp>(loop) == mmas &&
           tile::collect<scf::ForOp>(loop).size() == 1 &&
           !tile::contains<tile::SharedAllocOp>(loop) && !isSingleStep() &&
           (buffers == 2 || mmas.size() > 1 || canHalveLast());
  }

  void run() {
    StageTransfers transfers(b, loop);
    for (tile::StageOp stage : stages)
      transfers.add(stage, buffers);
    Value begin = loop.getLowerBound();
    transfers.store(begin, transfers.load(begin), begin);
    barrier();
    Value wave = tile::IdOp::create(b, tile::Unit::Wave);
    auto barrierFor = [&](arith::CmpIPredicate half) {
      emitIf(b, arith::CmpIOp::create(b, half, wave, constantI32(b, kernel.waves() / 2)),
             [&] { barrier(); });
    };
    barrierFor(arith::CmpIPredicate::uge);

    b.setInsertionPointToStart(loop.getBody());
    auto [turn, step] = stepsAhead(b, loop, loop.getInductionVar(), 1);
    SmallVector<Value> loaded = transfers.load(step);
    transfers.replaceUses(loop.getInductionVar());
    if (buffers == 1)
      finishLoadsEarly();
    b.setInsertionPoint(mmas.back());
    transfers.store(step, loaded, turn);
    for (tile::MmaOp mma : mmas) {
      b.setInsertionPoint(mma);
      barrier();
      tile::SetPriorityOp::create(b, uint64_t(1));
      b.setInsertionPointAfter(mma);
      tile::SetPriorityOp::create(b, uint64_t(0));
      barrier();
    }
    b.setInsertionPointAfter(loop);
    barrierFor(arith::CmpIPredicate::ult);
    transfers.eraseStages();
  }

private:
  void barrier() { tile::BarrierOp::create(b, /*pinned=*/true); }

  bool isSingleStep() {
    std::optional<APInt> steps = loop.getStaticTripCount();
    return steps && steps->isOne();
  }

  bool canHalveLast() {
    const MatrixInstruction *row = kernel.instructions().find(mmas.back().getInstruction());
    return row && tile::tileShape(mmas.back().getA())[1] >= 2 * row->k;
  }

  /// A single buffer can be overwritten only once all waves have read all of it, so the last
  /// instructions must need no loads of their own.
  void finishLoadsEarly() {
    tile::MmaOp last = mmas.back();
    if (!canHalveLast()) {
      Operation *previous = mmas[mmas.size() - 2];
      for (auto load : llvm::to_vector(loop.getOps<tile::SharedLoadOp>()))
        if (previous->isBeforeInBlock(load))
          load->moveBefore(previous);
      return;
    }
    b.setInsertionPoint(last);
    auto first = cast<tile::MmaOp>(b.clone(*last));
    first.setHalf(0);
    last.setHalf(1);
    last.getAccMutable().assign(first);
    mmas.insert(mmas.end() - 1, first);
  }

  const TileKernel &kernel;
  scf::ForOp loop;
  Emitter b;
  SmallVector<tile::MmaOp> mmas;
  SmallVector<tile::StageOp> stages;
  int64_t buffers;
};

LogicalResult pingPongWaves(TileKernel &kernel) {
  if (!kernel.schedule.getPingPong() || kernel.schedule.getLoads() == rock::LoadPath::Tma)
    return success();
  for (auto loop : tile::collect<scf::ForOp>(kernel.op))
    if (PingPong pingPong(kernel, loop); pingPong.applies())
      pingPong.run();
  eraseDeadOps(kernel.op);
  return success();
}

struct PingPongWaves
    : TileKernelPass<impl::PingPongWavesPassBase<PingPongWaves>, withLayouts<pingPongWaves>> {};

} // namespace
} // namespace chert
