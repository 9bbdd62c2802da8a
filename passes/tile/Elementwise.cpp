// Element-wise kernels, copies and transposes. They are bound by memory, so they walk it in order.
#include "passes/common/TileKernel.h"
#include "passes/tile/Algorithms.h"
#include "passes/tile/Matrix.h"

using namespace mlir;
using chert::rock::shapeOf;
using llvm::divideCeilSigned;

namespace chert {
namespace {

/// A vector of 16 bytes, unless that leaves the chip idle or takes too many registers.
int64_t elementsPerThread(int64_t elements, Type type, int64_t readBytes, const Machine &machine) {
  int64_t wanted = std::min({16 / tile::elementBytes(type), 400 / std::max<int64_t>(readBytes, 1),
                             elements / (defaultThreads * machine.computeUnits)});
  return int64_t(llvm::bit_floor(uint64_t(std::max<int64_t>(wanted, 1))));
}

/// For a kernel that reads along the rows and writes along the columns. Each thread transposes a
/// block, `own` columns wide, in its registers.
Pair transposingTile(const Access &read, int64_t own, const Chip &chip) {
  constexpr int64_t largestBlock = 100;
  int64_t rows = own;
  // Narrow loads are cheap only if a wave's lie side by side.
  int64_t lanes = read.run(0, own, !chip.has(Capability::UnalignedAccess)) < own ? 2 : 8;
  // Where only a few rows lie between columns, as a filter's taps do, a block takes them all.
  if (auto between = int64_t(read.step(1));
      between > 1 && 2 * between <= largestBlock && between < read.shape[1].typical()) {
    rows = between;
    own = std::min<int64_t>(
        own,
        llvm::bit_floor(uint64_t(std::max(std::min(largestBlock, 2 * own * own), rows) / rows)));
    lanes = 8;
  }
  int64_t across = covering(divideCeilSigned(read.shape[2].typical(), own), lanes);
  return {defaultThreads / across * rows, across * own};
}

/// A block of a few elements along an axis that the broadcast operands ignore, such as the pixels
/// under a scale for each channel. A lane then loads those once for all. Nothing if they are the
/// same along a vector anyway.
std::optional<SmallVector<int64_t>> blockSharingReads(const Reads &reads, const Digitized &space,
                                                      const Axes &order) {
  int64_t length = 4;
  auto sharing = [&](unsigned axis) {
    return llvm::count_if(reads.all, [&](const Read &read) {
      Index offset = read.offset.substitute(space.coordinates);
      return offset.dependsOn(order.back()) && !offset.dependsOn(axis);
    });
  };
  std::optional<unsigned> best;
  for (unsigned axis : ArrayRef(order).drop_back(!order.empty()))
    if (space.shape[axis] % length == 0 && sharing(axis) >= (best ? sharing(*best) : 2))
      best = axis;
  if (!best)
    return std::nullopt;
  SmallVector<int64_t> block(space.shape.size(), 1);
  block[*best] = length;
  return block;
}

/// How many outer axes should be the rows of the matrix, because an operand that is broadcast along
/// the others is then one number for a whole tile, as a softmax's sum is.
size_t axesOfBroadcasts(const Reads &reads, const Digitized &space, ArrayRef<unsigned> order) {
  size_t count = 0;
  for (const Read &read : reads.all)
    if (Index offset = read.offset.substitute(space.coordinates);
        !order.empty() && !offset.dependsOn(order.back()))
      for (auto [number, axis] : llvm::enumerate(order))
        if (offset.dependsOn(axis))
          count = std::max(count, number + 1);
  return count;
}

/// The final views, scatter and `rock.expand_strides` of a result, last first, which are applied to
/// the store's address. The grid covers the tensor before them, which has no gaps and the most
/// axes.
SmallVector<Operation *> placingOps(Value result) {
  SmallVector<Operation *> ops;
  size_t kept = 0;
  Sizes best = shapeOf(result);
  for (Operation *op = result.getDefiningOp();
       isa_and_present<rock::ViewOp, rock::ScatterOp, rock::ExpandStridesOp>(op);
       op = op->getOperand(0).getDefiningOp()) {
    Sizes source = shapeOf(op->getOperand(0));
    if (!forwardPosition(op, {Index::variables(source)}))
      break;
    ops.push_back(op);
    if (!isa<rock::ViewOp>(op) ||
        (source.product() == best.product() && source.size() > best.size())) {
      kept = ops.size();
      best = source;
    }
  }
  ops.truncate(kept);
  return ops;
}

/// The axes along which the result is contiguous and the source is not, as far as they fill a line.
Axes columnsOfTranspose(const Digitized &space, const Axes &read, const Axes &written) {
  constexpr int64_t vector = 8, line = 64;
  Axes columns;
  int64_t width = 1;
  for (unsigned axis : llvm::reverse(written)) {
    if (axis == read.back() || (width % vector == 0 && width >= line))
      break;
    columns.insert(columns.begin(), axis);
    width *= space.shape[axis].typical();
  }
  return width >= vector ? columns : Axes();
}

struct Tiling {
  Matrix matrix;
  Pair tile;

  Extents blocks() const { return Access{matrix.shape}.tiles(tile); }
};

Tiling chooseTiling(Value tensor, const Index &storedOffset, const Machine &machine) {
  Reads reads(tensor);
  Digitized space(shapeOf(tensor), {reads.largest.offset, storedOffset});
  Axes written = space.inOrderOf(storedOffset), read = space.inOrderOf(reads.largest.offset);
  int64_t elements = space.shape.product().typical();
  int64_t own = elementsPerThread(elements, getElementTypeOrSelf(tensor), reads.bytes, machine);
  int64_t width = defaultThreads * own;

  // A broadcast says nothing about the order in which to read, and takes few registers.
  auto isWhole = [&](const Read &one) { return 8 * one.size() > elements; };
  if (Axes columns = columnsOfTranspose(space, read, written);
      !columns.empty() && isWhole(reads.largest)) {
    llvm::erase_if(read, [&](unsigned axis) { return llvm::is_contained(columns, axis); });
    Matrix matrix(space, read, columns);
    own = std::min<int64_t>(own, llvm::count_if(reads.all, isWhole) > 2 ? 2 : 8);
    return {matrix, transposingTile(matrix.accessOf(reads.largest), own, machine.chip)};
  }
  if (auto block = blockSharingReads(reads, space, written);
      block && elements >= 4 * llvm::product_of(*block) * width * machine.computeUnits)
    return {Matrix::ofBlocks(space, written, *block), {llvm::product_of(*block), width}};

  // Two vectors in each thread halve the work on addresses and on broadcast values.
  if (elements >= 16 * width * machine.computeUnits && reads.all.size() <= 8)
    width *= 2;
  size_t outer = axesOfBroadcasts(reads, space, written);
  Matrix rows(space, Axes(ArrayRef(written).take_front(outer)),
              Axes(ArrayRef(written).drop_front(outer)));
  // Each row would end in a tile that is partly empty.
  Size length = rows.shape[2];
  bool isFull = length % width == 0 || (length % own == 0 && length.typical() >= 4 * width);
  return {isFull ? rows : Matrix(space, {}, written), {1, width}};
}

/// The tiles of one result.
struct Job {
  static Job of(OpOperand &result, const Machine &machine) {
    SmallVector<Operation *> placing = placingOps(result.get());
    Value root = placing.empty() ? result.get() : placing.back()->getOperand(0);
    Position stored{Index::variables(shapeOf(root))};
    for (Operation *op : llvm::reverse(placing))
      stored = *forwardPosition(op, stored);
    Index offset = linearize(stored.coordinates, shapeOf(result.get()));
    return {result.getOperandNumber(), root, stored, chooseTiling(root, offset, machine)};
  }

  Size tiles() const { return Sizes(tiling.blocks()).product(); }

  void emit(KernelBuilder &kernel, std::array<Value, 3> block) const {
    ArrayRef<Index> at = tiling.matrix.coordinates;
    Window window{tiling.matrix.shape, tiling.tile, block};
    Fusion fusion(kernel, window);
    Value values = fusion.map.finish(fusion.element(root, {llvm::to_vector(at)}), window.tile,
                                     getElementTypeOrSelf(root));
    kernel.storeResult(number, values, window, stored.substitute(at));
  }

  unsigned number;
  Value root;
  /// Where the elements of `root` lie in the result.
  Position stored;
  Tiling tiling;
};

} // namespace

void emitElementwise(KernelBuilder &kernel, const Machine &machine) {
  Emitter &b = kernel.b;
  std::vector<Job> jobs;
  for (OpOperand &result : kernel.source.front().getTerminator()->getOpOperands())
    jobs.push_back(Job::of(result, machine));
  if (jobs.size() == 1)
    return jobs[0].emit(kernel, kernel.enterGrid(jobs[0].tiling.blocks(), 1));

  // Each result has a range of workgroups. A small one comes first, and so ends before the others.
  llvm::stable_sort(
      jobs, [](const Job &x, const Job &y) { return x.tiles().typical() < y.tiles().typical(); });
  Size tiles = llvm::sum_of(llvm::map_range(jobs, [](const Job &job) { return job.tiles(); }));
  std::array<Value, 3> block = kernel.enterGrid({1, 1, tiles}, 1);
  Size before;
  for (const Job &job : jobs) {
    Value own = b.createOrFold<arith::SubIOp>(block[2], emitSize(b, before));
    before += job.tiles();
    Value isOwn =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ult, own, emitSize(b, job.tiles()));
    emitIf(b, isOwn, [&] {
      Value columns = emitSize(b, job.tiling.blocks()[2]);
      Value row = arith::DivUIOp::create(b, own, columns);
      job.emit(kernel, {block[0], row, arith::RemUIOp::create(b, own, columns)});
    });
  }
}

} // namespace chert
