// Reductions that each lane does alone, one tap after another: pooling, depthwise convolutions, and
// any short reduction. A lane computes a block of neighbouring results, whose windows overlap. For
// a 3x3 filter in NHWC, with 4 channels of 2 x 4 pixels in each lane, it loads 4 x 6 vectors of the
// image in place of 8 x 9.
//
// The rows of the tile count through that block, so they all lie in one lane. Its columns count
// through the blocks. Equal loads are merged when the tiles are distributed.
#include "passes/analysis/Contiguity.h"
#include "passes/common/TileKernel.h"
#include "passes/tile/Algorithms.h"
#include "passes/tile/Matrix.h"
#include "targets/Costs.h"

#include <numeric>
#include <set>

using namespace mlir;
using chert::rock::shapeOf;

namespace chert {
namespace {

using Shape = SmallVector<int64_t>;

/// Any reduction of so few terms is a stencil. Over overlapping windows, so many are.
constexpr int64_t fewTaps = 16, mostTaps = 1024;
/// Taps beyond these are a loop, and so are those beyond so many terms in a lane.
constexpr int64_t mostUnrolledTaps = 49, mostUnrolledTerms = 1600;
constexpr int64_t stencilThreads = 128;

/// Chooses the block of a lane, by counting the instructions for each result.
class Blocking {
public:
  Blocking(const Digitized &space, const Reads &reads, const Axes &kept, const Axes &taps,
           const Machine &machine)
      : exact(space.shape), shape(exact.typical()), kept(kept), taps(taps), machine(machine) {
    for (const Read &read : reads.all) {
      Index offset = read.offset.substitute(space.coordinates);
      Shape steps;
      for (unsigned axis = 0; axis < shape.size(); ++axis)
        steps.push_back(stepAlong(offset, axis, shape.size()));
      operands.push_back({steps, read.elementBytes()});
    }
    Shape block(shape.size(), 1);
    best = block;
    looped = loopedAxes(1);
    if (kept.empty())
      return;
    // A vector along the innermost axis, and the two nearest axes along which loads repeat.
    Axes free{kept.back()};
    for (unsigned axis : llvm::reverse(ArrayRef(kept).drop_back()))
      if (free.size() < 3 && repeatsLoads(axis))
        free.push_back(axis);
    search(block, free, 1);
  }

  /// The extent of the block along each axis.
  Shape best;
  /// How many of the outer axes of the taps are a loop.
  size_t looped = 0;

private:
  struct Operand {
    Shape steps;
    int64_t bytes;
  };

  bool repeatsLoads(unsigned axis) const {
    return llvm::any_of(operands, [&](const Operand &operand) {
      return llvm::any_of(taps, [&](unsigned tap) {
        int64_t own = std::abs(operand.steps[axis]), step = std::abs(operand.steps[tap]);
        return own == 0 || (step != 0 && std::lcm(own, step) < step * shape[tap]);
      });
    });
  }

  size_t loopedAxes(int64_t results) const {
    size_t count = taps.size();
    for (int64_t unrolled = 1; count > 0; --count) {
      unrolled *= shape[taps[count - 1]];
      if (unrolled > mostUnrolledTaps || unrolled * results > mostUnrolledTerms)
        break;
    }
    return count;
  }

  void search(Shape &block, ArrayRef<unsigned> free, int64_t results) {
    constexpr int64_t mostResults = 64;
    if (free.empty()) {
      if (double time = cycles(block); time < least) {
        least = time;
        best = block;
        looped = loopedAxes(results);
      }
      return;
    }
    unsigned axis = free.front();
    int64_t most = axis == kept.back() ? 8 : mostResults / results;
    for (block[axis] = 1; block[axis] <= most; ++block[axis])
      if (exact[axis] % block[axis] == 0)
        search(block, free.drop_front(), results * block[axis]);
  }

  /// The different offsets at which a block reads the operand, over these axes of the taps.
  Shape offsetsOf(const Operand &operand, const Shape &block, ArrayRef<unsigned> over) const {
    Shape offsets{0};
    for (auto [axis, step] : llvm::enumerate(operand.steps)) {
      int64_t extent = llvm::is_contained(over, axis) ? shape[axis] : block[axis];
      for (size_t next = 0, count = offsets.size(); next < count * (extent - 1); ++next)
        offsets.push_back(offsets[next] + step);
      llvm::sort(offsets);
      offsets.erase(llvm::unique(offsets), offsets.end());
    }
    return offsets;
  }

  /// The time of a compute unit, which is bound by issuing instructions and by its first cache.
  double cycles(const Shape &block) const {
    const Chip &chip = machine.chip;
    int64_t results = llvm::product_of(block);
    ArrayRef<unsigned> unrolled = ArrayRef(taps).drop_front(loopedAxes(results));
    double steps = 1, terms = double(results), threads = 1;
    for (unsigned axis : taps)
      (llvm::is_contained(unrolled, axis) ? terms : steps) *= double(shape[axis]);
    for (unsigned axis : kept)
      threads *= double(shape[axis]) / double(block[axis]);

    // A load also takes a bound and an address.
    constexpr double perLoad = 3, perStep = 12, perThread = 50;
    double instructions = terms + perStep, lines = 0;
    int64_t live = results;
    for (const Operand &operand : operands) {
      Shape offsets = offsetsOf(operand, block, unrolled);
      int64_t vector = vectorBytes / operand.bytes;
      for (unsigned axis = 0; axis < shape.size(); ++axis)
        if (block[axis] < shape[axis] && !llvm::is_contained(unrolled, axis))
          vector = std::gcd(vector, operand.steps[axis] * block[axis]);
      auto elements = double(offsets.size());
      offsets.erase(
          llvm::unique(offsets,
                       [&](int64_t a, int64_t b) { return (a ^ b) >= 0 && (a ^ b) < vector; }),
          offsets.end());
      auto loads = double(offsets.size());
      instructions += perLoad * loads + (operand.bytes < 4 ? elements : 0);
      lines += loads * linesOfWave(operand, block);
      // What the taps of one row of the window share stays in registers meanwhile.
      ArrayRef<unsigned> row = unrolled.take_back();
      if (llvm::any_of(kept, [&](unsigned axis) {
            return block[axis] > 1 && axis != kept.back() && operand.steps[axis] != 0;
          }))
        live += std::ssize(offsetsOf(operand, block, row));
    }
    if (live > chip.registersPerLane / 2)
      return INFINITY;
    double issue = (instructions * steps + perThread + double(results)) * double(chip.waveSize) /
                   chip.costs.lanesPerCycle;
    // With fewer waves than this, latencies show.
    constexpr double leastWaves = 12;
    double waves = threads / double(chip.waveSize * machine.computeUnits);
    return std::hypot(issue, lines * steps) * std::max(waves, leastWaves);
  }

  /// The cache lines that one load of a wave touches.
  double linesOfWave(const Operand &operand, const Shape &block) const {
    std::set<int64_t> lines;
    for (int64_t lane = 0; lane < machine.chip.waveSize; ++lane) {
      int64_t offset = 0, rest = lane;
      for (unsigned axis : llvm::reverse(kept)) {
        int64_t blocks = std::max<int64_t>(shape[axis] / block[axis], 1);
        offset += std::exchange(rest, rest / blocks) % blocks * block[axis] * operand.steps[axis];
      }
      lines.insert(offset * operand.bytes / machine.chip.costs.lineBytes);
    }
    return double(lines.size());
  }

  const Sizes &exact;
  Shape shape;
  const Axes &kept, &taps;
  const Machine &machine;
  SmallVector<Operand, 2> operands;
  double least = INFINITY;
};

/// Where the kernel's first result is stored, in terms of the variables of the reduction's source.
Index storedOffset(KernelBuilder &kernel) {
  Value result = kernel.source.front().getTerminator()->getOperand(0);
  return linearize(kernel.epilogues.originOf(result)->position.coordinates, shapeOf(result));
}

} // namespace

bool isStencil(rock::ReduceOp reduce) {
  Size terms = rock::numElements(reduce.getSource()), taps = terms / rock::numElements(reduce);
  return taps.isStatic() && (taps.value() <= fewTaps ||
                             (taps.value() <= mostTaps &&
                              terms.typical() >= 2 * Reads(reduce.getSource()).largest.size()));
}

void emitStencil(KernelBuilder &kernel, rock::ReduceOp reduce, const Machine &machine) {
  Emitter &b = kernel.b;
  Value source = reduce.getSource();
  Reads reads(source);
  Index stored = storedOffset(kernel);
  SmallVector<Index> indices{stored};
  for (const Read &read : reads.all) {
    indices.push_back(read.offset);
    for (const Bound &bound : read.bounds)
      indices.push_back(bound.index);
  }
  Digitized space(shapeOf(source), indices);
  const Sizes &shape = space.shape;
  auto isTap = [&](unsigned axis) { return shapeOf(reduce)[space.parents[axis]] == 1; };
  Axes kept = space.inOrderOf(stored);
  llvm::erase_if(kept, isTap);
  Axes taps = llvm::filter_to_vector(llvm::seq<unsigned>(shape.size()), isTap);
  Blocking blocking(space, reads, kept, taps, machine);

  Matrix matrix = Matrix::ofBlocks(space, kept, blocking.best);
  int64_t threads = stencilThreads;
  Window window{
      matrix.shape,
      {matrix.shape[1].value(), threads * (kept.empty() ? 1 : blocking.best[kept.back()])}};
  kernel.target.setScheduleAttr(plainSchedule(b, threads, machine.chip));
  window.block = kernel.enterGrid(Access{window.shape}.tiles(window.tile), 1);

  // The steps of the loop are the batches of the window.
  auto extents = llvm::map_to_vector(taps, [&](unsigned axis) { return shape[axis].value(); });
  int64_t steps = ShapedType::getNumElements(ArrayRef(extents).take_front(blocking.looped));
  // A step of one tap would wait for each load in turn.
  if (blocking.looped == taps.size())
    steps /= std::gcd(steps, int64_t(llvm::bit_floor(uint64_t(std::clamp<int64_t>(
                                 64 / llvm::product_of(blocking.best), 1, 16)))));
  int64_t unrolled = ShapedType::getNumElements(extents) / steps;
  Combination combine(reduce.getCombiner(), getElementTypeOrSelf(source));
  auto step = [&](Value index, ValueRange carried) {
    Window own = window;
    own.shape[0] = steps;
    own.block[0] = index;
    SmallVector<Index> at = matrix.digits;
    Value total = carried.empty() ? Value() : carried[0];
    for (int64_t tap = 0; tap < unrolled; ++tap) {
      for (auto [axis, coordinate] :
           llvm::zip(taps, delinearize(Index::variable(0, steps) * unrolled + tap, extents)))
        at[axis] = coordinate;
      Fusion fusion(kernel, own);
      total =
          combine.accumulate(fusion, fusion.element(source, {space.inTensor(at)}), total, own.tile);
    }
    return SmallVector{total};
  };
  Value total = combine.over(b, steps, window.tile, step);
  kernel.storeResults(reduce, total, window, matrix.coordinates);
}

} // namespace chert
