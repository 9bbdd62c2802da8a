// Reductions in which several lanes share a row: one that walks through rows of any length, and
// any number of them on rows that stay in registers.
#include "passes/analysis/StoredTensors.h"
#include "passes/tile/Algorithms.h"
#include "passes/tile/RowTiling.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace chert {
namespace {

/// The scalar in the type that is combined where `inside` holds or is null, and else the identity.
Value masked(MapBuilder &map, const Combination &combine, Value scalar, Value inside) {
  scalar = map.convert(scalar, combine.type);
  if (!inside)
    return scalar;
  return arith::SelectOp::create(map.body, inside, scalar,
                                 arith::ConstantOp::create(map.body, combine.identity));
}

/// The window's rows, with one column.
Window columnOf(const Window &window) {
  return {{1, window.shape[1], 1}, {window.tile[0], 1}, window.block};
}

/// Issues all loads at once, so that a gain or a bias does not wait behind the reductions.
void hoistLoads(Block &block) {
  auto isEarly = llvm::IsaPred<arith::ConstantOp, arith::SubIOp, tile::LoadOp>;
  auto first = llvm::find_if_not(block, [&](Operation &op) { return isEarly(&op); });
  for (Operation &op : llvm::make_early_inc_range(llvm::make_range(first, block.end())))
    if (isEarly(&op))
      op.moveBefore(&*first);
}

/// Whether the result has just one element for each row, which follows from the row's totals.
bool isOfTotals(const KernelBuilder &kernel, Value result, const RowOrder &order,
                ArrayRef<Index> firstOfRow) {
  return rock::numElements(result) == order.exactRows &&
         kernel.epilogues.originOf(result)->position.substitute(firstOfRow).bounds.empty() &&
         llvm::none_of(sourcesOf(result),
                       [](Value v) { return v.getDefiningOp<rock::HoldRowsOp>(); });
}

} // namespace

void emitReduction(KernelBuilder &kernel, rock::ReduceOp reduce, const Machine &machine) {
  Emitter &b = kernel.b;
  Value source = reduce.getSource();
  RowOrder order(source, reducedAxes(reduce));
  RowTiling tiling = RowTiling::toWalk(order, machine);
  Window window = tiling.enter(kernel);

  // A step takes several tiles, whose loads are in flight together. Steps are the window's batches.
  int64_t tiles = divideCeilSigned(order.length, window.tile[1]), mostTiles = 8;
  int64_t steps = tiles <= 2 * mostTiles ? 1 : divideCeilSigned(tiles, mostTiles);
  int64_t unrolled = divideCeilSigned(tiles, steps);
  // A length that is known only at run time takes as many such steps as it needs.
  Size count = Size::max(ceilDiv(order.exactLength, unrolled * window.tile[1]), 1);
  window.shape = {count, order.exactRows, window.tile[1]};
  Combination combine(reduce.getCombiner(), getElementTypeOrSelf(source));
  auto step = [&](Value index, ValueRange carried) {
    Window own = window;
    own.block[0] = index;
    SmallVector<Index> at = own.everything().coordinates;
    Value total = carried.empty() ? Value() : carried[0];
    for (int64_t number = 0; number < unrolled; ++number) {
      Index column = (at[0] * unrolled + number) * own.tile[1] + at[2];
      Position position = Position{tiling.matrix.coordinates}.substitute({0, at[1], column});
      position.require(column, order.exactLength);
      Fusion fusion(kernel, own);
      Value term = fusion.element(source, position);
      Value inside = position.bounds.empty() ? Value() : fusion.holds(position.bounds);
      total =
          combine.accumulate(fusion, masked(fusion.map, combine, term, inside), total, own.tile);
    }
    return SmallVector{total};
  };
  Value total = reduceTile(b, combine.over(b, count, window.tile, step), 1, combine);
  kernel.storeResults(reduce, total, columnOf(window),
                      Matrix(order.space, order.kept, {}).coordinates);
}

void emitRows(KernelBuilder &kernel, rock::RowOpInterface first, const Machine &machine) {
  Emitter &b = kernel.b;
  Value root = first->getResult(0);
  RowOrder order(first->getOperand(0), first.getAxes());
  RowTiling tiling = RowTiling::toHold(order, machine);
  ArrayRef<Index> coordinates = tiling.matrix.coordinates;
  Window window = tiling.enter(kernel);

  for (auto op : kernel.source.getOps<rock::RowOpInterface>()) {
    Fusion fusion(kernel, window);
    fusion.bind(root, kernel.computed.lookup(root), coordinates);
    Value scalar = fusion.element(op->getOperand(0), {llvm::to_vector(coordinates)});
    Type element = getElementTypeOrSelf(op->getResult(0));
    Value tile;
    if (auto reduce = dyn_cast<rock::AllReduceOp>(*op)) {
      Combination combine(reduce.getCombiner(), element);
      Value inside = !fillsTiles(order.exactLength, window.tile[1])
                         ? fusion.map.input(kernel.inside(window, 1))
                         : Value();
      scalar = masked(fusion.map, combine, scalar, inside);
      tile = reduceTile(b, fusion.map.finish(scalar, window.tile, combine.type), 1, combine);
    } else {
      tile = fusion.map.finish(scalar, window.tile, element);
    }
    kernel.computed[op->getResult(0)] = tile;
  }

  Matrix firsts(order.space, order.kept, {});
  auto isColumn = [&](Value result) {
    return isOfTotals(kernel, result, order, firsts.coordinates);
  };
  Value tile = kernel.computed.lookup(root);
  kernel.storeResults(root, tile, window, coordinates, std::not_fn(isColumn));
  kernel.storeResults(root, tile, columnOf(window), firsts.coordinates, isColumn);
  // With more, the registers would be missed.
  constexpr int64_t fewElements = 16;
  if (window.tile[0] * window.tile[1] <= tiling.threads * fewElements)
    hoistLoads(*b.getBlock());
}

} // namespace chert
