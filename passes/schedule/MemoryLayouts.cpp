#include "passes/schedule/MemoryLayouts.h"

#include "passes/schedule/DotLayouts.h"
#include "targets/Costs.h"

#include <numeric>

using namespace mlir;
using chert::tile::tileShape;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;

int64_t laneShare(const Layout &layout) { return layout.fragmentSize() * layout.fragmentCount(); }

/// Shortens the runs until they divide the tile and leave work for every thread. Axis `first` keeps
/// as much of its run as it can.
Pair fitRuns(Pair run, Pair shape, unsigned first, int64_t threads) {
  auto share =
      int64_t(llvm::bit_floor(uint64_t(std::max<int64_t>(shape[0] * shape[1] / threads, 1))));
  for (unsigned axis : {first, first ^ 1}) {
    run[axis] = std::gcd(std::min(run[axis], share), shape[axis]);
    share /= run[axis];
  }
  return run;
}

/// Each lane holds a block that it loads along `contiguous` and writes along `inner`.
Pair blockOfLane(const Contiguity &memory, Pair shape, unsigned contiguous, unsigned inner,
                 int64_t bytes, int64_t threads) {
  Pair run{1, 1};
  run[contiguous] =
      std::max(memory.run[contiguous], contiguous == inner ? std::max<int64_t>(4 / bytes, 1) : 1);
  if (contiguous != inner)
    run[inner] = vectorBytes / bytes;
  if (contiguous != inner && run[0] * run[1] * threads > shape[0] * shape[1])
    run[contiguous] =
        std::max<int64_t>(std::min(run[contiguous], 4 / bytes),
                          std::min(run[contiguous], shape[0] * shape[1] / threads * bytes / 8));
  return fitRuns(run, shape, contiguous, threads);
}

/// Reorders the rows of `shared`, so that rows `r` and `r + distance` lie only `distance / by`
/// apart.
void bringRowsCloser(Layout &shared, int64_t distance, int64_t by) {
  auto [rows, axis, stride] = shared.elements[1];
  if (by < 2 || rows % (2 * distance) != 0)
    return;
  shared.elements[1].size = distance / by;
  shared.elements.insert(
      shared.elements.begin() + 2,
      {{2, axis, distance}, {by, axis, distance / by}, {rows / distance / 2, axis, 2 * distance}});
}

/// Whether a tile whose rows run across K can still be read fast.
bool readsTransposed(const TileKernel &kernel, const MatrixInstruction &instruction,
                     int64_t bytes) {
  if (instruction.kind == Kind::Async)
    return bytes == kernel.instructions().asyncTransposedBytes;
  return instruction.k == 1 ||
         (instruction.kind == Kind::Registers &&
          llvm::any_of(kernel.instructions().sharedCopies, [&](const SharedCopy &row) {
            return row.elementBytes == bytes && row.pointersFor(instruction.a, /*inner=*/0);
          }));
}

} // namespace

Layout coalescedLayout(const TileKernel &kernel, Pair shape, const Contiguity &memory,
                       std::optional<unsigned> reducedAxis) {
  unsigned inner = memory.axis.value_or(1);
  int64_t lanes = kernel.chip().waveSize, waves = kernel.waves();
  // Lanes come in powers of two, so an odd factor of an axis stays within each lane: as neighbours,
  // or along a reduced axis as repeats. So do the rows of a tile that has a column for every
  // thread, which can then share their loads.
  constexpr int64_t fewRows = 64;
  Pair even{shape[0] & -shape[0], shape[1] & -shape[1]};
  bool isShort = shape[0] < waves || (shape[0] <= fewRows && !reducedAxis);
  if (isShort && even[1] >= waves * lanes && (inner == 1 || !reducedAxis))
    even[0] = 1;
  Pair run = fitRuns(memory.run, even, inner, waves * lanes);
  for (unsigned axis : {0, 1})
    if (axis != reducedAxis)
      run[axis] *= shape[axis] / even[axis];
  Layout layout = blockedLayout(shape, run, inner, lanes, lanes, waves);
  // A reduction is cheapest if each wave has rows of its own, but not at the price of cache lines.
  int64_t leastKept =
      reducedAxis == inner ? 1 : kernel.chip().costs.lineBytes / vectorBytes * run[inner];
  if (reducedAxis && shape[*reducedAxis ^ 1] >= waves * leastKept) {
    unsigned kept = *reducedAxis ^ 1;
    Pair own = shape;
    own[kept] = llvm::divideCeilSigned(shape[kept], waves);
    layout = blockedLayout(own, fitRuns(run, own, inner, lanes), inner, lanes, lanes, 1);
    layout.waves = {{waves, kept, layout.extent()[kept]}};
  }
  // Large odd factors would leave most lanes idle. Then one that overhangs the tile does better.
  Layout overhanging = blockedLayout(shape, fitRuns(memory.run, shape, inner, waves * lanes), inner,
                                     lanes, lanes, waves);
  return (laneShare(layout) > 4 * laneShare(overhanging) ? overhanging : layout).fitted(shape);
}

StageLayouts stageLayouts(const TileKernel &kernel, OpOperand &use) {
  const Chip &chip = kernel.chip();
  auto stage = use.get().getDefiningOp<tile::StageOp>();
  auto dot = cast<tile::DotOp>(use.getOwner());
  const MatrixInstruction &instruction = instructionOf(kernel, dot);
  bool isAsync = instruction.kind == Kind::Async;
  bool isLeft = &use == &dot.getAMutable() ||
                (!dot.getScales().empty() && &use == &dot.getScalesMutable()[0]);
  unsigned depth = isLeft ? 1 : 0;
  Pair shape = tileShape(stage.getType());
  int64_t bytes = tile::elementBytes(stage.getType());
  Contiguity memory(stage, chip);
  unsigned contiguous = memory.axis.value_or(depth);
  if (auto load = tile::plainLoad(stage); load && isAsync && kernel.instructions().tma)
    if (auto copy = kernel.instructions().tma->matchLoad(load.getAccess().getValue(), shape, bytes))
      contiguous = copy->inner;

  // Rows run along K, unless the instruction can do with them as they are in memory.
  // Scales are read one by one.
  bool isScales = &use != &dot.getAMutable() && &use != &dot.getBMutable();
  unsigned inner = isScales || readsTransposed(kernel, instruction, bytes) ? contiguous : depth;
  // A vector along K puts all the factors of one step into registers of the same bank. Plain
  // multiply-adds are bound by those banks, so their tiles are transposed on the way if they can
  // be.
  if (instruction.k == 1 && kernel.schedule.getLoads() == rock::LoadPath::Registers)
    inner = depth ^ 1;
  int64_t length = shape[inner];
  if (isAsync && inner != depth)
    length /= waveGrid(kernel, instruction, tileShape(dot.getType()))[inner];
  int64_t rowBytes = std::gcd(length * bytes, longestRowBytes);
  Layout shared = sharedLayout(shape, inner, bytes, rowBytes,
                               inner == depth ? chip.bankBytes : longestRowBytes);
  Pair run = blockOfLane(memory, shape, contiguous, inner, bytes, kernel.waves() * chip.waveSize);
  if (isScales && inner != depth) {
    // A swizzle would give each of the reads an address of its own.
    shared.swizzle = {};
  } else if (instruction.kind == Kind::Lanewise && contiguous == inner) {
    // With K across the rows, all lanes read one row, which needs no swizzle. Otherwise they read
    // every second or fourth row, so the swizzle must come from higher bits.
    if (inner != depth)
      shared.swizzle = {};
    else if (shared.swizzle.bits)
      shared.swizzle.from = std::max(shared.swizzle.from, llvm::Log2_64(2 * rowBytes));
  } else if (!instruction.keepsDepthOrder || instruction.kind == Kind::Scaled) {
    // To avoid bank conflicts, rows that are accessed together must be neighbours. A transposing
    // read takes two sets of four rows. A write of short rows takes one row from each of two
    // blocks.
    if (inner != depth && tile::inSharedMemory(dot.getA()))
      bringRowsCloser(shared, 8, 2);
    else if (contiguous != inner && 2 * rowBytes == longestRowBytes && run[contiguous] <= 4)
      bringRowsCloser(shared, run[contiguous], run[contiguous]);
    else if (contiguous != inner && 2 * rowBytes == longestRowBytes)
      ++shared.swizzle.bits;
  }

  // Lanes go along the rows of shared memory first, so that their writes meet no bank twice.
  int64_t rowLanes = contiguous != inner && run[contiguous] == 1
                         ? 1
                         : std::max<int64_t>(rowBytes / bytes / run[inner], 1);
  return {blockedLayout(shape, run, inner, std::min(rowLanes, chip.waveSize), chip.waveSize,
                        kernel.waves()),
          shared};
}

void setLayouts(tile::StageOp stage, const Layout &layout) {
  for (Operation &op : stage.getOps())
    for (Value result : llvm::make_filter_range(op.getResults(), tile::inRegisters))
      result.setType(tile::withLayout(result.getType(), layout.fitted(tileShape(result))));
}

} // namespace chert
