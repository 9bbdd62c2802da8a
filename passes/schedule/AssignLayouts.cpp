#include "passes/schedule/Layouts.h"
#include "passes/schedule/Passes.h"
#include "passes/schedule/Workgroup.h"
#include "targets/nvptx/TensorCopy.h"

#include "llvm/ADT/SetVector.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include <numeric>

using namespace mlir;
using chert::tile::elementBytes;
using chert::tile::tileShape;

namespace chert {

#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#define GEN_PASS_DEF_DRAWLAYOUTSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// Each wave has one rectangle of the result.
Layout sumLayout(const MatrixInstruction &instruction, Pair shape, Pair waves) {
  Pair own{shape[0] / waves[0], shape[1] / waves[1]};
  Layout layout = instruction.c;
  layout.registers = {{own[1] / instruction.n, 1, instruction.n},
                      {own[0] / instruction.m, 0, instruction.m}};
  layout.waves.append({{waves[1], 1, own[1]}, {waves[0], 0, own[0]}});
  return layout;
}

/// Cuts the runs to what divides the tile and leaves work for every thread; axis `first` has first
/// call.
Pair fitRuns(Pair run, Pair shape, unsigned first, int64_t threads) {
  auto share =
      int64_t(llvm::bit_floor(uint64_t(std::max<int64_t>(shape[0] * shape[1] / threads, 1))));
  for (unsigned axis : {first, first ^ 1}) {
    run[axis] = std::gcd(std::min(run[axis], share), shape[axis]);
    share /= run[axis];
  }
  return run;
}

void layOutSweep(Workgroup &group) {
  Region &region = group.grid.getRegion();
  Pair shape{1, 1};
  bool reduces = false;
  region.walk([&](Operation *op) {
    reduces |= isa<tile::ReduceOp>(op);
    for (Value operand : op->getOperands())
      if (isa<RankedTensorType>(operand.getType()))
        shape = {std::max(shape[0], tileShape(operand)[0]),
                 std::max(shape[1], tileShape(operand)[1])};
  });
  Appetite appetite(region, shape, group.chip());
  unsigned inner = appetite.contiguous.value_or(1);
  int64_t waveSize = group.chip().waveSize;
  // Lanes cannot share out an odd factor, and a few long rows have most in common within a lane.
  Pair even{shape[0] & -shape[0], shape[1] & -shape[1]};
  if (shape[0] < group.waves && shape[1] >= group.waves * waveSize)
    even[0] = 1;
  Pair run = fitRuns(appetite.run, even, inner, group.waves * waveSize);
  for (unsigned axis : {0, 1})
    run[axis] *= shape[axis] / even[axis];
  Layout layout = blockedLayout(shape, run, inner, waveSize, waveSize, group.waves);
  // No row that is reduced may be shared between waves.
  if (reduces) {
    Pair own{llvm::divideCeilSigned(shape[0], group.waves), shape[1]};
    layout = blockedLayout(own, fitRuns(run, own, inner, waveSize), inner, waveSize, waveSize, 1);
    layout.waves = {{group.waves, 0, layout.extent()[0]}};
  }
  setLayouts(region, [&](Pair) { return layout; });
}

/// Each lane holds a block that it loads along `contiguous` and writes along `inner`.
Pair blockOfLane(const Appetite &appetite, Pair shape, unsigned contiguous, unsigned inner,
                 int64_t bytes, int64_t threads) {
  Pair run{1, 1};
  run[contiguous] =
      std::max(appetite.run[contiguous], contiguous == inner ? std::max<int64_t>(4 / bytes, 1) : 1);
  if (contiguous != inner)
    run[inner] = vectorBytes / bytes;
  if (contiguous != inner && run[0] * run[1] * threads > shape[0] * shape[1])
    run[contiguous] =
        std::max<int64_t>(std::min(run[contiguous], 4 / bytes),
                          std::min(run[contiguous], shape[0] * shape[1] / threads * bytes / 8));
  return fitRuns(run, shape, contiguous, threads);
}

/// Among the rows of `shared`, puts those that are `distance` apart at `distance` / `by`.
void bringRowsCloser(Layout &shared, int64_t distance, int64_t by) {
  auto [rows, axis, stride] = shared.elements[1];
  if (by < 2 || rows % (2 * distance) != 0)
    return;
  shared.elements[1].size = distance / by;
  shared.elements.insert(
      shared.elements.begin() + 2,
      {{2, axis, distance}, {by, axis, distance / by}, {rows / distance / 2, axis, 2 * distance}});
}

void layOutStage(Workgroup &group, tile::StageOp stage) {
  const Chip &chip = group.chip();
  OpOperand &use = *stage->use_begin();
  auto dot = cast<tile::DotOp>(use.getOwner());
  bool isLeft =
      use.get() == dot.getA() || (!dot.getScales().empty() && use.get() == dot.getScales()[0]);
  unsigned depth = isLeft ? 1 : 0;
  Pair shape = tileShape(stage.getType());
  int64_t bytes = elementBytes(stage.getType());
  Appetite appetite(stage.getRegion(), shape, chip);
  unsigned contiguous = appetite.contiguous.value_or(depth);
  if (auto load = tile::plainLoad(stage); load && group.isAsynchronous())
    if (auto copy = nvptx::matchTensorLoad(load.getAccess().getValue(), shape, bytes))
      contiguous = copy->inner;

  // Rows run along K, unless the hardware can transpose as it reads, or takes one K at a time.
  bool readsTransposed =
      group.isAsynchronous() || (chip.has(Capability::TransposingReads) &&
                                 group.instruction->kind == MatrixInstruction::Kind::Registers);
  const MatrixInstruction &instruction = group.instructionOf(dot);
  unsigned inner = (bytes == 2 && readsTransposed) || instruction.k == 1 ? contiguous : depth;
  int64_t length = inner == depth || !group.isAsynchronous()
                       ? shape[inner]
                       : shape[inner] / group.config.waves[inner];
  int64_t rowBytes = std::gcd(length * bytes, longestRowBytes);
  Layout shared = sharedLayout(shape, inner, bytes, rowBytes,
                               inner == depth ? chip.bankBytes : longestRowBytes);
  Pair run = blockOfLane(appetite, shape, contiguous, inner, bytes, group.waves * chip.waveSize);
  if (instruction.kind == MatrixInstruction::Kind::Lanewise && contiguous == inner) {
    // Lanes read one row together, or else every second or fourth.
    if (inner != depth)
      shared.swizzle = {};
    else if (shared.swizzle.bits)
      shared.swizzle.from = std::max(shared.swizzle.from, llvm::Log2_64(2 * rowBytes));
  } else if (!group.isAsynchronous()) {
    // The rows that one pass over the banks serves must be neighbours. A transposing read takes two
    // sets of four, and a write of short rows one from each of two blocks.
    if (inner != depth && isa<MemRefType>(dot.getA().getType()))
      bringRowsCloser(shared, 8, 2);
    else if (contiguous != inner && 2 * rowBytes == longestRowBytes && run[contiguous] <= 4)
      bringRowsCloser(shared, run[contiguous], run[contiguous]);
    else if (contiguous != inner && 2 * rowBytes == longestRowBytes)
      ++shared.swizzle.bits;
  }
  stage.getResult().setType(cast<MemRefType>(tile::withLayout(stage.getType(), shared)));

  // Lanes go along the rows of shared memory first, so that their writes meet no bank twice.
  int64_t rowLanes = contiguous != inner && run[contiguous] == 1
                         ? 1
                         : std::max<int64_t>(rowBytes / bytes / run[inner], 1);
  Layout blocked = blockedLayout(shape, run, inner, std::min(rowLanes, chip.waveSize),
                                 chip.waveSize, group.waves);
  setLayouts(stage.getRegion(), [&](Pair) { return blocked; });
}

LogicalResult assignLayouts(Workgroup &group) {
  if (!group.instruction) {
    layOutSweep(group);
    return success();
  }
  setLayouts(group.grid.getRegion(), [&](Pair shape) {
    // A row or a column takes its place from any tile that it is broadcast to.
    Pair least{group.instruction->m * group.config.waves[0],
               group.instruction->n * group.config.waves[1]};
    return sumLayout(*group.instruction,
                     {std::max(shape[0], least[0]), std::max(shape[1], least[1])},
                     group.config.waves);
  });
  WalkResult walk = group.grid.walk([&](tile::StageOp stage) -> WalkResult {
    if (!stage->hasOneUse() || !isa<tile::DotOp>(*stage->user_begin()))
      return stage.emitOpError("must be an operand of one product");
    layOutStage(group, stage);
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

struct AssignLayouts : impl::AssignLayoutsPassBase<AssignLayouts> {
  void runOnOperation() override {
    if (failed(forEachWorkgroup(getOperation(), assignLayouts)))
      signalPassFailure();
  }
};

struct DrawLayouts : impl::DrawLayoutsPassBase<DrawLayouts> {
  void runOnOperation() override {
    llvm::SetVector<tile::LayoutAttr> layouts;
    getOperation().walk([&](Operation *op) {
      for (Type type : op->getResultTypes())
        if (isa<RankedTensorType, MemRefType>(type) && tile::layoutAttrOf(type))
          layouts.insert(tile::layoutAttrOf(type));
    });
    std::string text;
    llvm::raw_string_ostream os(text);
    for (tile::LayoutAttr layout : layouts)
      drawLayout(layout.getValue(), os << layout << "\n");
    llvm::errs() << text;
  }
};

} // namespace
} // namespace chert
