// The upper half of the waves passes one barrier more before the loop, and so stays one phase
// behind. Each SIMD has a wave of either half, and one multiplies while the other does the rest.
//
// In a matmul, each slice of K is loaded from shared memory and multiplied between barriers:
//
//   lower half    load 0 | multiply 0 | load 1; store the next tile | multiply 1 | load 0 ...
//   upper half           | load 0     | multiply 0                  | load 1...  | multiply 1
//
// In a chain of two dots, the other phase is the work between them:
//
//   lower half    Q K0 | softmax 0 | P0 V0; Q K1 | softmax 1   | P1 V1; Q K2 ...
//   upper half         | Q K0      | softmax 0   | P0 V0; Q K1 | softmax 1
#include "passes/schedule/Passes.h"
#include "passes/schedule/SoftwarePipeline.h"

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
        stages(sharedOnes(prefetchableStages(loop))), depth(kernel.schedule.getStages()) {}

  /// The halves run one barrier apart, so the loop may pass nothing else through shared memory: an
  /// ordinary barrier would no longer order it.
  bool applies() {
    return !stages.empty() && !mmas.empty() &&
           llvm::none_of(mmas, [](auto m) { return m.isAsync(); }) &&
           sharedOnes(tile::collect<tile::StageOp>(loop)) == stages &&
           tile::collect<tile::MmaOp>(loop) == mmas &&
           tile::collect<scf::ForOp>(loop).size() == 1 &&
           !tile::contains<tile::SharedAllocOp>(loop) && !isSingleStep() &&
           (depth > 1 || mmas.size() > 1 || canHalveLast());
  }

  void run() {
    if (size_t keys = stagesOfFirstDot(); keys && depth > 1)
      alternateWithSoftmax(keys);
    else
      alternateWithLoads();
  }

private:
  void alternateWithLoads() {
    StageTransfers transfers(b, loop);
    for (tile::StageOp stage : stages) {
      auto [buffers, isCopied] = routeOf(kernel, stage);
      transfers.add(stage, buffers, isCopied);
    }
    auto complete = [&](Value step, ValueRange loaded, Value turn) {
      transfers.store(step, loaded, turn);
      if (transfers.hasCopies())
        transfers.wait(depth - 2, turn);
    };
    Value begin = loop.getLowerBound(), now = loop.getInductionVar();
    for (int64_t distance = 0; distance < depth - 1; ++distance)
      transfers.copyAhead(begin, distance);
    complete(begin, transfers.load(begin), begin);
    letUpperHalfLag();

    b.setInsertionPointToStart(loop.getBody());
    auto [turn, step] = stepsAhead(b, loop, now, 1);
    SmallVector<Value> loaded = transfers.load(step);
    transfers.copyAhead(now, depth - 1);
    transfers.replaceUses(now);
    if (depth == 1)
      finishLoadsEarly();
    b.setInsertionPoint(mmas.back());
    complete(step, loaded, turn);
    for (tile::MmaOp mma : mmas) {
      b.setInsertionPoint(mma);
      startMultiplying();
      b.setInsertionPointAfter(mma);
      stopMultiplying();
    }
    letUpperHalfCatchUp();
    if (transfers.hasCopies())
      transfers.wait(0, Value());
    transfers.eraseStages();
  }

  /// Each dot fetches its own later tiles while it multiplies. The other half is then between the
  /// dots, and has left the buffer that is overwritten.
  void alternateWithSoftmax(size_t keyStages) {
    ArrayRef<tile::StageOp> ofKeys = ArrayRef(stages).take_front(keyStages);
    SoftwarePipeline keys(kernel, b, loop, ofKeys, /*storesAhead=*/true);
    SoftwarePipeline values(kernel, b, loop, ArrayRef(stages).drop_front(keyStages), true);
    SoftwarePipeline::fill({&keys, &values});
    // The groups of copies that may start after the one that is needed next.
    int64_t pending = (depth - 2) * (int64_t(keys.hasCopies()) + int64_t(values.hasCopies()));
    keys.wait(pending + values.hasCopies(), loop.getLowerBound());
    letUpperHalfLag();
    tile::SetPriorityOp::create(b, uint64_t(1));

    Value now = loop.getInductionVar();
    Operation *endOfFirst = lastUseOf(ofKeys);
    b.setInsertionPoint(stages.front());
    keys.fetch();
    b.setInsertionPointAfter(endOfFirst);
    keys.wait(pending, now, 1);
    values.wait(pending + keys.hasCopies(), now);
    stopMultiplying();
    b.setInsertionPoint(stages[keyStages]);
    startMultiplying();
    values.fetch();
    letUpperHalfCatchUp();
    tile::SetPriorityOp::create(b, uint64_t(0));
    SoftwarePipeline::drain({&keys, &values});
  }

  /// The last op that reads the stages, or that multiplies what was read.
  Operation *lastUseOf(ArrayRef<tile::StageOp> some) {
    SmallVector<Operation *> uses;
    for (tile::StageOp stage : some)
      for (Operation *read : stage->getUsers()) {
        uses.push_back(loop.getBody()->findAncestorOpInBlock(*read));
        llvm::copy_if(read->getUsers(), std::back_inserter(uses), llvm::IsaPred<tile::MmaOp>);
      }
    return uses.empty() ? some.back()
                        : *llvm::max_element(uses, std::mem_fn(&Operation::isBeforeInBlock));
  }

  /// How many of the stages are done with before the others start, or 0 if the loop is no chain.
  size_t stagesOfFirstDot() {
    for (size_t count = 1; count < stages.size(); ++count)
      if (lastUseOf(ArrayRef(stages).take_front(count))->isBeforeInBlock(stages[count]))
        return count;
    return 0;
  }

  void barrier() { tile::BarrierOp::create(b, /*pinned=*/true); }

  void barrierFor(arith::CmpIPredicate half) {
    Value wave = tile::IdOp::create(b, tile::Unit::Wave);
    emitIf(b, arith::CmpIOp::create(b, half, wave, constantI32(b, kernel.waves() / 2)),
           [&] { barrier(); });
  }

  void letUpperHalfLag() {
    barrier();
    barrierFor(arith::CmpIPredicate::uge);
  }

  void letUpperHalfCatchUp() {
    b.setInsertionPointAfter(loop);
    barrierFor(arith::CmpIPredicate::ult);
  }

  void startMultiplying() {
    barrier();
    tile::SetPriorityOp::create(b, uint64_t(1));
  }

  void stopMultiplying() {
    tile::SetPriorityOp::create(b, uint64_t(0));
    barrier();
  }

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
  int64_t depth;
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
