#include "passes/tile/RowTiling.h"

#include "passes/analysis/Contiguity.h"
#include "passes/common/TileKernel.h"
#include "targets/Costs.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace chert {
namespace {

/// What a thread has of rows that stay in registers, and the most vectors that this may be.
constexpr int64_t usualShare = rock::longestHeldRow / mostThreadsInWorkgroup, mostRepeats = 16;

/// The threads that keep the memory busy if each has four vectors in flight.
int64_t fullChip(const Machine &machine) {
  return machine.computeUnits * machine.chip.costs.bytesInFlight / (4 * vectorBytes);
}

} // namespace

RowTiling::RowTiling(const RowOrder &order, const Machine &machine)
    : matrix(order.space, order.kept, order.reduced), machine(machine) {
  const Chip &chip = machine.chip;
  const Read &read = order.reads.largest;
  int64_t vector = matrix.accessOf(read).run(
      order.isAlong, std::max<int64_t>(vectorBytes / read.elementBytes(), 1),
      !chip.has(Capability::UnalignedAccess));
  span = {order.isAlong ? 1 : covering(order.rows, vector),
          order.isAlong ? covering(order.length, vector) : 1};
  vectors = divideCeilSigned(order.length, span[1]);

  // Neighbouring lanes fill a cache line. Rows that are shorter than one lie side by side in it.
  int64_t line = chip.costs.lineBytes / read.elementBytes();
  int64_t lanes = std::min(line / vector, chip.waveSize);
  if (order.isAlong)
    along = covering(vectors, order.length < line ? chip.costs.lineBytes / vectorBytes : lanes);
  else
    across = covering(divideCeilSigned(order.rows, span[0]), lanes);
}

RowTiling RowTiling::toHold(const RowOrder &order, const Machine &machine) {
  RowTiling t(order, machine);
  // A small tensor is spread more thinly.
  int64_t share =
      covering(divideCeilSigned(2 * order.rows * order.length, fullChip(machine)), usualShare);
  int64_t usual = std::clamp<int64_t>(share / (t.span[0] * t.span[1]), 1, mostRepeats);
  t.along = std::max(
      t.along, covering(divideCeilSigned(t.vectors, usual + usual / 4), mostThreadsInWorkgroup));
  t.across = std::min(t.across, mostThreadsInWorkgroup / t.along);
  int64_t repeats = divideCeilSigned(t.vectors, t.along);
  while (t.span[0] > 1 && t.along == mostThreadsInWorkgroup && t.span[0] * repeats > usualShare)
    t.span[0] /= 2;
  t.stack(repeats, std::min(usual, mostRepeats / 2));
  return t;
}

RowTiling RowTiling::toWalk(const RowOrder &order, const Machine &machine) {
  RowTiling t(order, machine);
  // Joining the threads' totals costs more the more they are, so a row gets just enough to fill
  // the chip. A thread that ran far longer than its launch takes would leave the chip's units
  // uneven.
  constexpr int64_t longestWalk = 32, shortestWalk = 2;
  int64_t groups = divideCeilSigned(order.rows, t.span[0] * t.across);
  auto wantsMore = [&] {
    int64_t threads = t.across * t.along, walk = t.vectors / t.along;
    bool isIdle = 2 * groups * threads <= fullChip(machine);
    return walk >= 2 * shortestWalk && threads < mostThreadsInWorkgroup &&
           (isIdle || (walk > longestWalk && threads < defaultThreads));
  };
  while (wantsMore())
    t.along *= 2;
  // A thread takes several rows if one has too few bytes to keep in flight.
  int64_t bytes = divideCeilSigned(t.vectors, t.along) * t.span[0] * t.span[1] *
                  order.reads.largest.elementBytes();
  t.stack(1, std::min(4 * vectorBytes / bytes, groups * t.across * t.along / fullChip(machine)));
  return t;
}

void RowTiling::stack(int64_t repeats, int64_t inThread) {
  int64_t waveSize = machine.chip.waveSize, ofRow = across * along, stacked = 1;
  threads = ofRow;
  if (ofRow <= waveSize) {
    int64_t forEachUnit =
        divideCeilSigned(matrix.shape[1].typical(), span[0] * across * machine.computeUnits);
    threads = std::max(covering(forEachUnit * ofRow, defaultThreads / 2), waveSize);
    stacked = threads / ofRow *
              int64_t(llvm::bit_floor(uint64_t(std::max<int64_t>(inThread / repeats, 1))));
  }
  tile = {span[0] * across * stacked, span[1] * along * repeats};
}

Window RowTiling::enter(KernelBuilder &kernel) const {
  Emitter &b = kernel.b;
  kernel.target.setScheduleAttr(plainSchedule(b, threads, machine.chip));
  Size tiles = ceilDiv(matrix.shape[1], tile[0]);
  Window window{matrix.shape, tile, kernel.enterGrid({1, tiles, 1}, 1)};
  // The other kernels go forwards. This one starts with the rows that the launch before has left
  // in the cache, and leaves there those that the next one starts with.
  window.block[1] = arith::SubIOp::create(b, emitSize(b, tiles - 1), window.block[1]);
  return window;
}

} // namespace chert
