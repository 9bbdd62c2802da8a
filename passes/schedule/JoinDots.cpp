// An asynchronous instruction reads its A from shared memory anew, so two narrow dots cost more
// than one wide one. Their Bs become neighbouring buffers, which it reads as one tile:
//
//   for k { g += A Bg; u += A Bu }      ->      for k { c += A [Bg Bu] }
//                                               g = c[:, :n]; u = c[:, n:]
//
// Each lane holds the same rows of both halves, so the slices move nothing.
#include "passes/schedule/AsyncMma.h"
#include "passes/schedule/Builders.h"
#include "passes/schedule/DotLayouts.h"
#include "passes/schedule/Passes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using chert::tile::tileShape;

namespace chert {

#define GEN_PASS_DEF_JOINDOTSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// The dot that is all that a step does to a loop-carried value, or null.
tile::MmaOp onlyUpdateOf(scf::ForOp loop, BlockArgument carried) {
  auto mma = carried.hasOneUse() ? dyn_cast<tile::MmaOp>(*carried.user_begin()) : nullptr;
  if (!mma || mma.getAcc() != carried || mma->getParentOp() != loop || !ownWait(mma))
    return nullptr;
  Value sum = ownWait(mma).getResult(0);
  return sum.hasOneUse() && loop.getTiedLoopYieldedValue(carried)->get() == sum ? mma : nullptr;
}

/// The one TMA load that fills the dot's B, if nothing else touches those buffers.
tile::TmaLoadOp loadOf(tile::MmaOp mma) {
  if (!pipelineOf(mma.getB()) || !mma.getB().hasOneUse())
    return nullptr;
  auto others =
      llvm::filter_to_vector(tile::allocationOf(mma.getB())->getUsers(),
                             [&](Operation *op) { return op != mma.getB().getDefiningOp(); });
  return others.size() == 1 && others[0]->hasOneUse()
             ? dyn_cast<tile::TmaLoadOp>(*others[0]->user_begin())
             : nullptr;
}

Value stageOf(Value buffer) { return buffer.getDefiningOp<tile::SharedIndexOp>().getIndex(); }

/// The loop's dots, if it carries nothing but their accumulators, which start from one constant.
SmallVector<tile::MmaOp> findDots(scf::ForOp loop) {
  if (loop.getNumResults() < 2 || !llvm::all_equal(loop.getInitArgs()))
    return {};
  auto start = loop.getInitArgs()[0].getDefiningOp<tile::MapOp>();
  auto dots = llvm::map_to_vector(
      loop.getRegionIterArgs(), [&](BlockArgument carried) { return onlyUpdateOf(loop, carried); });
  auto isLikeFirst = [&](tile::MmaOp mma) {
    return mma && loadOf(mma) && mma.getA() == dots[0].getA() &&
           mma.getInstruction() == dots[0].getInstruction() &&
           mma.getB().getType() == dots[0].getB().getType() &&
           stageOf(mma.getB()) == stageOf(dots[0].getB());
  };
  return start && start.getInputs().empty() && llvm::all_of(dots, isLikeFirst)
             ? dots
             : SmallVector<tile::MmaOp>();
}

/// Gives the Bs one allocation, in which those of a stage are neighbours.
Value interleaveBuffers(ArrayRef<tile::MmaOp> dots) {
  tile::SharedAllocOp first = tile::allocationOf(tile::MmaOp(dots[0]).getB());
  Emitter b(first.getLoc(), first);
  Value all = allocate(b, first.getType(), int64_t(first.getBuffers() * dots.size()));
  for (auto [part, mma] : llvm::enumerate(dots)) {
    tile::TmaLoadOp load = loadOf(mma);
    b.setInsertionPoint(load);
    Value start =
        arith::MulIOp::create(b, stageOf(load.getTarget()), constantI32(b, std::ssize(dots)));
    Value index = b.createOrFold<arith::AddIOp>(start, constantI32(b, int64_t(part)));
    load.getTargetMutable().assign(tile::SharedIndexOp::create(b, all, index));
  }
  return all;
}

void join(const TileKernel &kernel, scf::ForOp loop) {
  SmallVector<tile::MmaOp> dots = findDots(loop);
  if (dots.empty())
    return;
  const Chip &chip = kernel.chip();
  const MatrixInstruction *instruction = kernel.instructions().find(dots[0].getInstruction());
  auto parts = std::ssize(dots);
  auto [rows, columns] = tileShape(dots[0]);
  Type part = dots[0].getB().getType();
  Pair shape{rows, parts * columns};
  if (!instruction || !instruction->async || !tile::hasSwizzledRows(part) ||
      shape[1] > instruction->async->widestTile(chip, kernel.mostThreads()) ||
      waveGrid(kernel, *instruction, shape)[1] != 1)
    return;
  Type wideB = tile::sharedType({tileShape(part)[0], shape[1]}, getElementTypeOrSelf(part),
                                chip.bankBytes, tile::innerAxis(part));
  Type wide =
      tile::withLayout(RankedTensorType::get(shape, getElementTypeOrSelf(dots[0].getType())),
                       accumulatorLayout(kernel, *instruction, shape));
  if (!tile::SharedIndexOp::liesSideBySide(part, parts, wideB) ||
      !tile::staysInRegisters(wide, tile::layoutOf(dots[0])))
    return;

  Value buffers = interleaveBuffers(dots);
  Emitter b(loop.getLoc(), loop);
  Value start = b.clone(*loop.getInitArgs()[0].getDefiningOp())->getResult(0);
  start.setType(wide);
  auto joined =
      scf::ForOp::create(b, loop.getLowerBound(), loop.getUpperBound(), loop.getStep(), start);
  loop.getInductionVar().replaceAllUsesWith(joined.getInductionVar());
  joined.getBody()->getOperations().splice(joined.getBody()->end(),
                                           loop.getBody()->getOperations());
  for (OpResult sum : loop.getResults())
    sum.replaceAllUsesWith(
        tile::ExtractSliceOp::create(b, sum.getType(), joined.getResult(0),
                                     ArrayRef<int64_t>{0, sum.getResultNumber() * columns}));

  tile::MmaOp kept = dots[0];
  b.setInsertionPoint(kept);
  kept.getBMutable().assign(tile::SharedIndexOp::create(b, wideB, buffers, stageOf(kept.getB())));
  kept.getAccMutable().assign(joined.getRegionIterArg(0));
  kept.getResult().setType(cast<RankedTensorType>(wide));
  ownWait(kept).getResult(0).setType(wide);
  joined.getBody()->getTerminator()->eraseOperands(1, parts - 1);
  for (tile::MmaOp mma : llvm::drop_begin(dots)) {
    ownWait(mma).erase();
    mma.erase();
  }
  loop.erase();
  eraseDeadOps(kernel.op);
}

LogicalResult joinDots(TileKernel &kernel) {
  for (auto loop : tile::collect<scf::ForOp>(kernel.op))
    join(kernel, loop);
  return success();
}

struct JoinDots : TileKernelPass<impl::JoinDotsPassBase<JoinDots>, withLayouts<joinDots>> {};

} // namespace
} // namespace chert
