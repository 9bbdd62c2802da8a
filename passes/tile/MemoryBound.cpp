// The kernels without a dot. They are bound by memory, so they walk it in order.
#include "dialect/rock/Scalars.h"
#include "passes/common/TileKernel.h"
#include "passes/tile/Algorithms.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using chert::rock::shapeOf;
using llvm::divideCeilSigned;

namespace chert {
namespace {

using Axes = SmallVector<unsigned>;

/// What the kernel reads for the elements of one tensor.
struct Reads {
  Reads(KernelBuilder &kernel, Value tensor) {
    // One path to each buffer is enough for an estimate.
    llvm::MapVector<Value, Position> reached;
    reached.insert({tensor, {Index::variables(shapeOf(tensor))}});
    for (size_t next = 0; next < reached.size(); ++next) {
      auto [value, position] = *(reached.begin() + next);
      value = rock::lookThroughViews(value, position);
      if (auto map = value.getDefiningOp<rock::MapOp>()) {
        for (Value input : map.getInputs())
          reached.insert({input, position});
      } else if (kernel.bufferOf(value)) {
        offsets.push_back(linearize(position.coordinates, shapeOf(value)));
        bytes += std::max<int64_t>(tile::elementBytes(value.getType()), 2);
        int64_t size = cast<ShapedType>(value.getType()).getNumElements();
        if (size > largest)
          offset = offsets.back();
        largest = std::max(largest, size);
      }
    }
  }

  SmallVector<Index> offsets;
  /// The bytes of registers that the loads for one element fill.
  int64_t bytes = 0;
  int64_t largest = 0;
  /// The offset in the largest buffer.
  Index offset;
};

int64_t stepAlong(const Index &offset, unsigned axis, size_t rank) {
  SmallVector<int64_t> at(rank, 0);
  int64_t start = offset.evaluate(at);
  at[axis] = 1;
  int64_t step = std::abs(offset.evaluate(at) - start);
  return step ? step : INT64_MAX;
}

/// The axes longer than 1 that pass the filter, the one that moves least in memory last.
Axes inMemoryOrder(const Index &offset, ArrayRef<int64_t> shape,
                   function_ref<bool(unsigned)> filter) {
  Axes axes;
  for (unsigned axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1 && filter(axis))
      axes.push_back(axis);
  llvm::stable_sort(axes, [&](unsigned a, unsigned b) {
    return stepAlong(offset, a, shape.size()) > stepAlong(offset, b, shape.size());
  });
  return axes;
}

/// A tensor as one matrix, whose rows and columns each count through some of its axes.
struct Matrix {
  Matrix(ArrayRef<int64_t> tensor, const Axes &rows, const Axes &columns)
      : coordinates(tensor.size()) {
    for (auto [variable, axes] : {std::pair(1U, &rows), std::pair(2U, &columns)}) {
      auto extents = llvm::map_to_vector(*axes, [&](unsigned axis) { return tensor[axis]; });
      shape[variable] = ShapedType::getNumElements(extents);
      for (auto [axis, index] :
           llvm::zip(*axes, delinearize(Index::variable(variable, shape[variable]), extents)))
        coordinates[axis] = index;
    }
  }

  Triple shape{1, 1, 1};
  SmallVector<Index> coordinates;
};

/// A vector of 16 bytes, unless that leaves the chip idle or takes too many registers.
int64_t elementsPerThread(int64_t elements, Type type, int64_t readBytes, const Machine &machine) {
  int64_t wanted = std::min({16 / tile::elementBytes(type), 400 / std::max<int64_t>(readBytes, 1),
                             elements / (defaultThreads * machine.computeUnits)});
  return int64_t(llvm::bit_floor(uint64_t(std::max<int64_t>(wanted, 1))));
}

int64_t covering(int64_t extent, int64_t limit) {
  return std::min(int64_t(llvm::bit_ceil(uint64_t(extent))), limit);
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
      between > 1 && 2 * between <= largestBlock && between < read.shape[1]) {
    rows = between;
    own = std::min<int64_t>(
        own,
        llvm::bit_floor(uint64_t(std::max(std::min(largestBlock, 2 * own * own), rows) / rows)));
    lanes = 8;
  }
  int64_t across = covering(divideCeilSigned(read.shape[2], own), lanes);
  return {defaultThreads / across * rows, across * own};
}

/// How many of the outer axes should become the tile's rows, because many loads do not depend on
/// them: the rows of an image all read the same filter taps. The other axes must fill a row of
/// `columns`.
size_t axesSharingReads(const Reads &reads, ArrayRef<int64_t> shape, ArrayRef<unsigned> axes,
                        int64_t columns) {
  for (int64_t length = 1; !axes.empty() && length < 2 * columns;)
    length *= shape[axes.consume_back()];
  size_t shared = llvm::count_if(reads.offsets, [&](const Index &offset) {
    return llvm::none_of(axes, [&](unsigned axis) { return offset.dependsOn(axis); });
  });
  return shared > 4 && 3 * shared > reads.offsets.size() ? axes.size() : 0;
}

/// The final views and `rock.expand_strides` of a result, last first, which are applied to the
/// store's address. The grid covers the tensor before them, which has no gaps and the most axes.
SmallVector<Operation *> placingOps(Value result) {
  SmallVector<Operation *> ops;
  size_t kept = 0;
  auto best = cast<ShapedType>(result.getType());
  for (Operation *op = result.getDefiningOp();
       isa_and_present<rock::ViewOp, rock::ExpandStridesOp>(op);
       op = op->getOperand(0).getDefiningOp()) {
    auto source = cast<ShapedType>(op->getOperand(0).getType());
    if (!forwardPosition(op, {Index::variables(source.getShape())}))
      break;
    ops.push_back(op);
    if (isa<rock::ExpandStridesOp>(op) ||
        (source.getNumElements() == best.getNumElements() && source.getRank() > best.getRank())) {
      kept = ops.size();
      best = source;
    }
  }
  ops.truncate(kept);
  return ops;
}

/// How a reduction combines elements of one type.
struct Combination {
  Combination(Emitter &b, rock::Combiner combiner, Type element)
      : type(element.isInteger() ? element : rock::accumulatorTypeOf(element)) {
    using enum arith::AtomicRMWKind;
    constexpr std::array floats{addf, mulf, maximumf, minimumf};
    constexpr std::array integers{addi, muli, maxs, mins, maxu, minu};
    auto number = llvm::to_underlying(combiner);
    kind = element.isInteger() ? integers[number] : floats[number];
    identity = arith::getIdentityValueAttr(kind, type, b, b.getLoc());
  }

  Value operator()(Emitter &b, ValueRange x) const {
    return arith::getReductionOp(kind, b, b.getLoc(), x[0], x[1]);
  }

  /// The scalar in the type that is combined, or the identity beyond the window's last column.
  Value term(KernelBuilder &kernel, MapBuilder &map, const Window &window, Value scalar) const {
    scalar = map.convert(scalar, type);
    if (window.shape[2] % window.tile[1] == 0)
      return scalar;
    Value inside = arith::CmpIOp::create(map.body, arith::CmpIPredicate::ult,
                                         map.input(kernel.coordinates(window, 1)),
                                         constantI32(map.body, window.shape[2]));
    return arith::SelectOp::create(map.body, inside, scalar,
                                   arith::ConstantOp::create(map.body, identity));
  }

  Type type;
  arith::AtomicRMWKind kind;
  TypedAttr identity;
};

} // namespace

void emitElementwise(KernelBuilder &kernel, const Machine &machine) {
  Value result = kernel.source.front().getTerminator()->getOperand(0);
  SmallVector<Operation *> placing = placingOps(result);
  Value root = placing.empty() ? result : placing.back()->getOperand(0);
  ArrayRef<int64_t> shape = shapeOf(root);
  Position stored{Index::variables(shape)};
  for (Operation *op : llvm::reverse(placing))
    stored = *forwardPosition(op, stored);

  Reads reads(kernel, root);
  auto all = [](unsigned) { return true; };
  Axes written = inMemoryOrder(linearize(stored.coordinates, shapeOf(result)), shape, all);
  Axes read = inMemoryOrder(reads.offset, shape, all);
  int64_t elements = ShapedType::getNumElements(shape);
  bool transposes = !read.empty() && read.back() != written.back() &&
                    2 * reads.largest > elements && shape[written.back()] >= 8;
  if (transposes)
    llvm::erase(read, written.back());

  Type element = getElementTypeOrSelf(result);
  int64_t own = elementsPerThread(elements, element, reads.bytes, machine);
  Matrix matrix(shape, {}, written);
  Pair tile{1, defaultThreads * own};
  Pair block{4, defaultThreads * std::min<int64_t>(own, 4)};
  if (transposes) {
    matrix = Matrix(shape, read, {written.back()});
    tile = transposingTile({matrix.shape, {reads.offset.substitute(matrix.coordinates)}},
                           std::min<int64_t>(own, reads.offsets.size() > 2 ? 2 : 8), machine.chip);
  } else if (size_t outer = axesSharingReads(reads, shape, written, block[1]);
             outer > 0 && elements >= 4 * block[0] * block[1] * machine.computeUnits) {
    matrix = Matrix(shape, Axes(ArrayRef(written).take_front(outer)),
                    Axes(ArrayRef(written).drop_front(outer)));
    tile = block;
  }
  Window window{matrix.shape, tile};
  window.block = kernel.enterGrid(Access{window.shape}.blocks(window.tile), 1);
  Fusion fusion(kernel, window);
  Value values =
      fusion.map.finish(fusion.element(root, {matrix.coordinates}), window.tile, element);
  kernel.storeResult(0, values, window, stored.substitute(matrix.coordinates));
}

void emitReduction(KernelBuilder &kernel, rock::ReduceOp reduce, const Machine &machine) {
  Emitter &b = kernel.b;
  Value source = reduce.getSource();
  ArrayRef<int64_t> shape = shapeOf(source);
  Reads reads(kernel, source);
  auto isKept = [&](unsigned axis) { return shapeOf(reduce)[axis] == shape[axis]; };
  Matrix matrix(shape, inMemoryOrder(reads.offset, shape, isKept),
                inMemoryOrder(reads.offset, shape, std::not_fn(isKept)));
  auto [one, rows, columns] = matrix.shape;

  // Each row is reduced within one wave. If memory is contiguous along a kept axis, the lanes are
  // spread over the rows, as far as there are enough rows to fill the chip.
  Type element = getElementTypeOrSelf(source);
  int64_t waveSize = machine.chip.waveSize;
  Axes order = inMemoryOrder(reads.offset, shape, [](unsigned) { return true; });
  bool alongRows = order.empty() || isKept(order.back());
  int64_t own = elementsPerThread(8 * rows * columns, element, 4 * reads.bytes, machine);
  int64_t wanted = alongRows ? divideCeilSigned(defaultThreads * machine.computeUnits * own, rows)
                             : divideCeilSigned(columns, own);
  int64_t lanes = covering(std::min(wanted, columns), alongRows ? 8 : waveSize);
  Window window{matrix.shape,
                {defaultThreads / lanes * (alongRows ? own : 1),
                 lanes * (alongRows ? covering(divideCeilSigned(columns, lanes), 4) : own)}};
  Triple blocks = Access{window.shape}.blocks(window.tile);
  window.block = kernel.enterGrid({1, blocks[1], 1}, 1);

  Combination combine(b, reduce.getCombiner(), element);
  auto step = [&](Value index, ValueRange carried) {
    Window own = window;
    own.block[2] = index;
    Fusion fusion(kernel, own);
    Value term =
        combine.term(kernel, fusion.map, own, fusion.element(source, {matrix.coordinates}));
    Value next = combine(fusion.map.body, {fusion.map.input(carried[0]), term});
    return SmallVector{fusion.map.finish(next, own.tile, combine.type)};
  };
  Value partial = emitLoop(b, constantI32(b, 0), constantI32(b, blocks[2]),
                           fillTile(b, window.tile, combine.identity), step)[0];

  Window column{{1, rows, 1}, {window.tile[0], 1}, window.block};
  Value total = reduceTile(b, partial, 1, combine);
  for (auto [axis, coordinate] : llvm::enumerate(matrix.coordinates))
    if (!isKept(axis))
      coordinate = 0;
  kernel.storeResults(reduce, total, column, matrix.coordinates);
}

void emitRows(KernelBuilder &kernel, rock::RowOpInterface first, const Machine &machine) {
  Emitter &b = kernel.b;
  Value root = first->getResult(0);
  ArrayRef<int64_t> shape = shapeOf(root);
  Reads reads(kernel, first->getOperand(0));
  auto isAlong = [&](unsigned axis) { return llvm::is_contained(first.getAxes(), axis); };
  Matrix matrix(shape, inMemoryOrder(reads.offset, shape, std::not_fn(isAlong)),
                inMemoryOrder(reads.offset, shape, isAlong));

  // A thread has 16 elements, or fewer if the chip would be left idle. Long rows take more threads,
  // and then more elements in each.
  constexpr int64_t usualShare = 16;
  int64_t columns = covering(matrix.shape[2], rock::longestHeldRow);
  int64_t share =
      covering(divideCeilSigned(matrix.shape[1] * columns, defaultThreads * machine.computeUnits),
               usualShare);
  int64_t threads = std::max({defaultThreads, std::min(columns / usualShare, 2 * defaultThreads),
                              columns / (2 * usualShare)});
  Window window{matrix.shape, {std::max<int64_t>(threads * share / columns, 1), columns}};
  kernel.target.setScheduleAttr(plainSchedule(b, threads, machine.chip));
  window.block = kernel.enterGrid(Access{window.shape}.blocks(window.tile), 1);

  for (auto op : kernel.source.getOps<rock::RowOpInterface>()) {
    Fusion fusion(kernel, window);
    fusion.bind(root, kernel.computed.lookup(root), matrix.coordinates);
    Value scalar = fusion.element(op->getOperand(0), {matrix.coordinates});
    Type element = getElementTypeOrSelf(op->getResult(0));
    Value tile;
    if (auto reduce = dyn_cast<rock::AllReduceOp>(*op)) {
      Combination combine(b, reduce.getCombiner(), element);
      scalar = combine.term(kernel, fusion.map, window, scalar);
      tile = reduceTile(b, fusion.map.finish(scalar, window.tile, combine.type), 1, combine);
    } else {
      tile = fusion.map.finish(scalar, window.tile, element);
    }
    kernel.computed[op->getResult(0)] = tile;
  }
  kernel.storeResults(root, kernel.computed.lookup(root), window, matrix.coordinates);
}

} // namespace chert
