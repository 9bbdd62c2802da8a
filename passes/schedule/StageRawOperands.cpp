// Moves an operand's prologue from before shared memory to after it. For weights of 4 bits:
//
//   before   %a = stage { map(load bytes, load scales) }
//
//   after    %bytes = stage { load bytes }          a plain stage, a quarter as large
//            %scales = stage { load scales }        stays in registers, and is loaded a step ahead
//            %a = map(shared_load %bytes repeats [1, 2], %scales)
#include "passes/analysis/RawOperands.h"
#include "passes/analysis/Transfers.h"
#include "passes/planning/Instructions.h"
#include "passes/schedule/DotLayouts.h"
#include "passes/schedule/MemoryLayouts.h"
#include "passes/schedule/Passes.h"

using namespace mlir;
using chert::tile::tileShape;

namespace chert {

#define GEN_PASS_DEF_STAGERAWOPERANDSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

struct RawLoad {
  RawAccess raw;
  MemRefType shared;
};
using RawLoads = llvm::MapVector<Operation *, RawLoad>;

/// The loads that get stages of their own. None, if the schedule's copies cannot move them all.
RawLoads findRawLoads(const TileKernel &kernel, tile::StageOp stage) {
  const Chip &chip = kernel.chip();
  RawLoads loads;
  for (auto load : stage.getOps<tile::LoadOp>()) {
    auto raw = RawAccess::of(load.getAccess().getValue(), tile::elementBytes(load.getType()));
    if (!raw || tileShape(load) != tileShape(stage))
      continue;
    std::optional<Pair> shape = raw->tileBehind(tileShape(load));
    if (!shape)
      return {};
    MemRefType shared =
        tile::sharedType(*shape, load.getType().getElementType(), chip.bankBytes, raw->inner);
    if (kernel.schedule.getLoads() == rock::LoadPath::Tma
            ? !tmaLoadFor(raw->access, load.getBuffer(), shared, chip)
            : !asyncCopyFor(raw->access, load.getBuffer(), shared, chip))
      return {};
    loads.insert({load, {*raw, shared}});
  }
  return loads;
}

/// The layout of the whole operand, in which --tile-slice-dots can use it where it is.
Layout layoutOfOperand(const TileKernel &kernel, tile::DotOp dot, unsigned side,
                       const RawLoads &loads) {
  const MatrixInstruction &instruction = instructionOf(kernel, dot);
  Layout accumulator = accumulatorLayout(kernel, instruction, tileShape(dot));
  // Lanes that read narrow elements of every second row would meet in the same banks, and the
  // instructions that read whole matrices need the usual rows.
  auto gainsFromRuns = [](const auto &entry) {
    const RawAccess &raw = entry.second.raw;
    return raw.repeats != Pair{1, 1} || (raw.inner == 0 && raw.elementBytes != 2);
  };
  // Another dot would not follow the new order of the rows.
  bool isAlone = tile::collect<tile::DotOp>(kernel.op).size() == 1;
  if (side == 0 && isAlone && allowsRowsInRuns(instruction) && llvm::all_of(loads, gainsFromRuns))
    accumulator = withRowsInRuns(accumulator);
  int64_t depth = tileShape(dot.getA())[1];
  DepthOrder order = DepthOrder::computed(instruction, side, accumulator, depth).repeatedTo(depth);
  return side ? operandLayout(instruction.b.transposed(), accumulator.transposed(), order)
                    .transposed()
              : operandLayout(instruction.a, accumulator, order);
}

/// Moves the load into a new stage. Its users are left to the caller.
tile::StageOp wrapInStage(Emitter &b, tile::LoadOp load, Type type) {
  auto stage = tile::StageOp::create(b, type, ValueRange());
  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&stage.getRegion());
  load->moveBefore(body, body->end());
  tile::YieldOp::create(b, load);
  return stage;
}

void stageRaw(const TileKernel &kernel, Emitter &early, Emitter &late, tile::LoadOp load,
              const RawLoad &as) {
  auto copy = cast<tile::LoadOp>(early.clone(*load));
  copy.setAccessAttr(tile::AccessAttr::get(load.getContext(), as.raw.access));
  copy.getResult().setType(RankedTensorType::get(tileShape(as.shared), as.shared.getElementType()));
  tile::StageOp stage = wrapInStage(early, copy, as.shared);
  setLayouts(stage, coalescedLayout(kernel, tileShape(stage), Contiguity(stage, kernel.chip()),
                                    std::nullopt));
  auto repeats = as.raw.repeats == Pair{1, 1} ? nullptr : late.getDenseI64ArrayAttr(as.raw.repeats);
  load.replaceAllUsesWith(
      tile::SharedLoadOp::create(late, load.getType(), stage, ArrayRef<int64_t>{0, 0}, repeats)
          .getResult());
}

void prefetchToRegisters(Emitter &early, tile::LoadOp load) {
  auto copy = cast<tile::LoadOp>(early.clone(*load));
  auto loop = dyn_cast<scf::ForOp>(copy->getParentOp());
  if (loop && llvm::all_of(copy.getBlock(),
                           [&](Value index) { return loop.isDefinedOutsideOfLoop(index); })) {
    copy->moveBefore(loop);
    return load.replaceAllUsesWith(copy.getResult());
  }
  load.replaceAllUsesWith(wrapInStage(early, copy, copy.getType()).getResult());
}

/// Side 0 is A. Says whether it has split that operand's stage.
bool splitStage(const TileKernel &kernel, tile::DotOp dot, unsigned side) {
  const MatrixInstruction &instruction = instructionOf(kernel, dot);
  auto stage = dot->getOperand(side).getDefiningOp<tile::StageOp>();
  if (!stage || !stage->hasOneUse() || stage->getBlock() != dot->getBlock() ||
      tile::plainLoad(stage) || tile::layoutAttrOf(stage.getType()) || !stage.getRows().empty() ||
      tile::inRegisters(dot->getOperand(side ^ 1)) || !dot.getScales().empty() ||
      !takesComputedOperand(instruction, side) ||
      waveGrid(kernel, instruction, tileShape(dot))[side ^ 1] != 1)
    return false;
  RawLoads loads = findRawLoads(kernel, stage);
  if (loads.empty())
    return false;

  setLayouts(stage, layoutOfOperand(kernel, dot, side, loads));
  Emitter early(stage.getLoc(), stage), late(stage.getLoc(), dot);
  Block *start = &tile::gridOf(kernel.op).getRegion().front();
  for (Operation &op : llvm::make_early_inc_range(stage.getRegion().front().without_terminator())) {
    auto load = dyn_cast<tile::LoadOp>(op);
    if (loads.contains(&op))
      stageRaw(kernel, early, late, load, loads[&op]);
    else if (load)
      prefetchToRegisters(early, load);
    else if (isa<arith::ConstantOp>(op))
      op.moveBefore(start, start->begin());
    else
      op.moveBefore(tile::inRegisters(op.getResult(0)) ? dot.getOperation() : stage);
  }
  dot->setOperand(side, stage.getYielded());
  stage.erase();
  return true;
}

LogicalResult stageRawOperands(TileKernel &kernel) {
  if (kernel.schedule.getLoads() == rock::LoadPath::Registers || kernel.schedule.getPingPong() ||
      !tile::gridOf(kernel.op))
    return success();
  if (failed(checkInstructions(kernel)))
    return failure();
  for (auto dot : tile::collect<tile::DotOp>(kernel.op))
    if (!splitStage(kernel, dot, 1))
      splitStage(kernel, dot, 0);
  return success();
}

struct StageRawOperands
    : TileKernelPass<impl::StageRawOperandsPassBase<StageRawOperands>, stageRawOperands> {};

} // namespace
} // namespace chert
