#include "passes/tile/TiledSums.h"

#include "passes/common/GridOrder.h"
#include "passes/planning/StreamK.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using chert::rock::ClusterAxis;

namespace chert {
namespace {

/// The grid of a result's tiles. A cluster takes neighbouring rows of a grid, so for one along N
/// the grid is that of the transpose.
struct TileOrder {
  TileOrder(const Window &window, const DotPlan &plan, const Machine &machine)
      : isTransposed(plan.clusterAxis == ClusterAxis::N),
        extents(turned(Access{window.shape}.tiles(window.tile))) {
    // The tiles that run at once should cover a square of the result: that reads the least.
    int64_t parts = plan.clusterAxis == ClusterAxis::K ? plan.schedule.getCluster() : 1;
    double together = double(machine.computeUnits * plan.schedule.getOccupancy()) /
                      double(machine.chiplets() * parts);
    double aspect = double(plan.tile[!isTransposed]) / double(plan.tile[isTransposed]);
    band = std::max<int64_t>(llvm::bit_ceil(uint64_t(std::sqrt(together * aspect / 2))), 2);
  }

  /// From the result's batch, row and column to the grid's, or back.
  template <typename T>
  std::array<T, 3> turned(std::array<T, 3> place) const {
    if (isTransposed)
      std::swap(place[1], place[2]);
    return place;
  }

  bool isTransposed;
  Extents extents;
  int64_t band;
};

/// From left to right.
Value addTiles(Emitter &b, ValueRange tiles) {
  return mapTiles(b, tiles, [](Emitter &body, ValueRange x) {
    Value sum = x[0];
    for (Value term : x.drop_front())
      sum = rock::createAdd(body, body.getLoc(), sum, term);
    return sum;
  });
}

/// Moves the ops, in their order, down to the first other op that needs one of them.
void sinkToFirstUse(ArrayRef<Operation *> ops) {
  Block *block = ops.back()->getBlock();
  Operation *first = &block->back();
  for (Operation *op : ops)
    for (Operation *user : op->getUsers())
      if (user = block->findAncestorOpInBlock(*user);
          !llvm::is_contained(ops, user) && user->isBeforeInBlock(first))
        first = user;
  for (Operation *op : ops)
    op->moveBefore(first);
}

/// The grid has a row for each part of each tile, which is also the slice that the workgroup
/// finishes.
void emitClusterSplit(KernelBuilder &kernel, const TiledSums &sums, int64_t parts, int64_t band) {
  Emitter &b = kernel.b;
  auto [batches, rows, columns] = Access{sums.window.shape}.tiles(sums.window.tile);
  Window slice = sums.window;
  slice.tile[0] /= parts;
  slice.block = kernel.enterGrid({batches, rows * parts, columns}, band * parts);
  Number row{b, slice.block[1]};
  Number part = row % parts;
  Number first = part * sums.steps / parts;
  Number count = sums.steps % parts ? (part + 1) * sums.steps / parts - first
                                    : row.constant(sums.steps / parts);
  SmallVector<Operation *> merge;
  for (Value own : sums.accumulate({slice.block[0], (row / parts).value, slice.block[2]},
                                   Steps{first.value, count.value})) {
    SmallVector<Type> types(parts, RankedTensorType::get(slice.tile, getElementTypeOrSelf(own)));
    merge.push_back(tile::AllToAllOp::create(b, types, own));
  }
  auto whole =
      llvm::map_to_vector(merge, [&](Operation *op) { return addTiles(b, op->getResults()); });
  for (Value sum : whole)
    merge.push_back(sum.getDefiningOp());

  Size slices = Access{slice.shape}.tiles(slice.tile)[1];
  emitIf(b, slices != rows * parts ? row.isUnder(slices) : Value(),
         [&] { sums.finish(slice, whole); });
  // The epilogue's loads are then under way while the cluster meets.
  sinkToFirstUse(merge);
}

/// The batches are stacked into one. So the grid can end after those that are used, and a band
/// spans neighbours, which often have the same B.
std::array<Value, 3> enterUsedBatches(KernelBuilder &kernel, const TileOrder &order, Value used) {
  Emitter &b = kernel.b;
  auto [batches, rows, columns] = order.turned(order.extents);
  Number count = lesser({b, kernel.scalarOf(used, constantI32(b, 0))}, {b, emitSize(b, batches)});
  auto limits = order.turned<Value>({nullptr, (count * rows).value, emitSize(b, columns)});
  auto [batch, row, column] =
      order.turned(kernel.enterGrid(order.turned<Size>({1, batches * rows, columns}), order.band));
  tile::gridOf(kernel.target).getLimitsMutable().assign({limits[1], limits[2]});
  return {(Number{b, row} / rows).value, (Number{b, row} % rows).value, column};
}

/// A unit is a workgroup, or a cluster that works on neighbouring rows of tiles. Only the first and
/// the last tile of a unit's share can be cut, so it has two slots for partial sums.
class StreamKEmitter {
public:
  StreamKEmitter(KernelBuilder &kernel, const TiledSums &sums, const DotPlan &plan,
                 const TileOrder &order)
      : kernel(kernel), b(kernel.b), sums(sums), order(order), cluster(plan.schedule.getCluster()),
        extents(order.extents), shares((extents[0] * extents[1] / cluster * extents[2]).value(),
                                       sums.steps, plan.streamK / cluster),
        scratch(kernel.bufferOf(scratchOf(kernel.source))) {
    extents[1] /= cluster;
  }

  void emit() {
    std::array<Value, 3> place = kernel.enterGrid({1, cluster, shares.units}, cluster);
    rank = cluster > 1 ? place[1] : constantI32(b, 0);
    Number unit{b, place[2]};
    Number begin = unit * shares.sharedSteps() / shares.units;
    Number end = (unit + 1) * shares.sharedSteps() / shares.units;
    Number firstTile = begin / sums.steps;
    Number sharedRounds = (end - 1) / sums.steps - firstTile + 1;

    Value rounds = (sharedRounds + shares.wholeRounds).value;
    emitLoop(b, constantI32(b, 0), rounds, {}, [&](Value index, ValueRange) {
      Number round = inOrderOfTime({b, index}, sharedRounds);
      Value isShared = round.isUnder(sharedRounds);
      Number ownTile = (round - sharedRounds) * shares.units + unit + shares.sharedTiles;
      Number tile = choose(isShared, firstTile + round, ownTile);
      Number start = tile * sums.steps, steps = round.constant(sums.steps);
      Number from = choose(round.isUnder(1), begin - start, round.constant(0));
      Number to = choose((round + 1 - sharedRounds).isUnder(1), end - start, steps);

      std::array<Value, 3> block =
          tileAt(tile, extents, llvm::divideCeilSigned(order.band, cluster));
      block[1] = (Number{b, block[1]} * cluster + Number{b, rank}).value;
      Window window = sums.window;
      window.block = order.turned(block);
      SmallVector<Value> own =
          sums.accumulate(window.block, Steps{(steps - to).value, (to - from).value});

      Number firstUnit = choose(isShared, unitWith(start), unit);
      Number lastUnit = choose(isShared, unitWith(start + (sums.steps - 1)), unit);
      merge(window, own, {firstUnit, unit - firstUnit, lastUnit - firstUnit + 1});
      return SmallVector<Value>();
    });
  }

private:
  /// A tile is cut into `count` parts, of which `firstUnit` has part 0 and this unit has `own`.
  struct Parts {
    Number firstUnit, own, count;
  };

  /// Workgroups share what they read only if they are at the same step. So a tile's steps are dealt
  /// from its end, and a unit runs first a whole tile if it has one, then the start of a K loop,
  /// and last the end of another.
  static Number inOrderOfTime(const Number &index, const Number &sharedRounds) {
    Number next = index + 1, last = sharedRounds - 1;
    return choose(index.isUnder(last), choose(next.isUnder(last), next, index.constant(0)), index);
  }

  Number unitWith(const Number &step) const {
    return ((step + 1) * shares.units - 1) / shares.sharedSteps();
  }

  /// Part 0 ends its unit's share, so it is usually the last to be ready. It then keeps its sums in
  /// registers. Any other workgroup that is the last reads all the parts, its own too.
  void merge(const Window &window, ValueRange own, const Parts &parts) {
    Value yes = constantLike(b, b.getI1Type(), 1), no = constantLike(b, b.getI1Type(), 0);
    Value isFirst = parts.own.isUnder(1);
    auto arrive = [&](bool ifLast) -> Value {
      return tile::ArriveOp::create(b, scratch, workgroupOf(parts.firstUnit).value,
                                    parts.count.value, ifLast, Value());
    };
    Value keeps = select(
        parts.count.isUnder(2), [&] { return yes; },
        [&] {
          return select(isFirst, [&] { return arrive(/*ifLast=*/true); }, [&] { return no; });
        });
    Value isLast = select(
        keeps, [&] { return yes; },
        [&] {
          for (auto [number, sum] : llvm::enumerate(own))
            accessSlot<tile::StoreOp>(parts, parts.own, number, own.size(),
                                      bitcast(sum, b.getI32Type()));
          return arrive(/*ifLast=*/false);
        });

    emitIf(b, isLast, [&] {
      Value skipped = arith::ExtUIOp::create(b, b.getI32Type(), isFirst);
      auto start = llvm::map_to_vector(own, [&](Value sum) { return neutralUnless(skipped, sum); });
      auto addPart = [&](Value part, ValueRange before) {
        SmallVector<Value> after;
        for (auto [number, sum] : llvm::enumerate(before)) {
          Value bits = accessSlot<tile::LoadOp>(parts, {b, part}, number, own.size(),
                                                RankedTensorType::get(window.tile, b.getI32Type()));
          after.push_back(addTiles(b, {sum, bitcast(bits, getElementTypeOrSelf(sum))}));
        }
        return after;
      };
      sums.finish(window, emitLoop(b, skipped, parts.count.value, start, addPart));
    });
  }

  Number workgroupOf(const Number &unit) const { return unit * cluster + Number{b, rank}; }

  /// A slot holds a tile in panels of 8 columns, so that the lanes of any matrix instruction's
  /// accumulator reach whole cache lines together.
  template <typename Op, typename Tile>
  Op accessSlot(const Parts &parts, const Number &part, size_t number, size_t count, Tile tile) {
    auto [rows, columns] = sums.window.tile;
    Number slot = workgroupOf(parts.firstUnit + part) * 2 +
                  choose(part.isUnder(1), part.constant(1), part.constant(0));
    Extents shape{2 * shares.units * cluster * int64_t(count), rows, columns};
    SmallVector<Index> at = Index::variables(shape);
    Index offset = (at[0] * columns + at[2] / 8 * 8) * rows + at[1] * 8 + at[2] % 8;
    Value zero = constantI32(b, 0);
    return Op::create(
        b, tile, scratch, (slot * int64_t(count) + int64_t(number)).value, zero, zero,
        tile::AccessAttr::get(b.getContext(), {shape, {offset + rock::mostStreamKWorkgroups}}));
  }

  Value select(Value condition, function_ref<Value()> ifTrue, function_ref<Value()> ifFalse) {
    auto branch = scf::IfOp::create(b, b.getI1Type(), condition, /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    for (auto [region, emit] : llvm::zip(branch->getRegions(), std::array{ifTrue, ifFalse})) {
      b.setInsertionPointToStart(&region.front());
      scf::YieldOp::create(b, emit());
    }
    return branch.getResult(0);
  }

  Value bitcast(Value tile, Type element) {
    return mapTiles(b, tile, [&](Emitter &body, ValueRange x) {
      return body.createOrFold<arith::BitcastOp>(element, x[0]);
    });
  }

  /// The tile if `kept` is 1, and otherwise what changes no sum: for floats that is -0.
  Value neutralUnless(Value kept, Value tile) {
    return mapTiles(b, {tile, kept}, [](Emitter &body, ValueRange x) -> Value {
      Value neutral =
          x[0].getType().isInteger() ? constantI32(body, 0) : numberLike(body, x[0], -0.0);
      return arith::SelectOp::create(body, arith::TruncIOp::create(body, body.getI1Type(), x[1]),
                                     x[0], neutral);
    });
  }

  KernelBuilder &kernel;
  Emitter &b;
  const TiledSums &sums;
  const TileOrder &order;
  int64_t cluster;
  /// Of the grid of tiles, where a cluster's count as one.
  Extents extents;
  StreamKShares shares;
  Value scratch, rank;
};

} // namespace

void emitTiledSums(KernelBuilder &kernel, const DotPlan &plan, const Machine &machine,
                   const TiledSums &sums) {
  TileOrder order(sums.window, plan, machine);
  if (plan.streamK)
    return StreamKEmitter(kernel, sums, plan, order).emit();
  if (int64_t parts = plan.schedule.getCluster(); parts > 1 && plan.clusterAxis == ClusterAxis::K)
    return emitClusterSplit(kernel, sums, parts, order.band);
  Window window = sums.window;
  window.block = sums.used ? enterUsedBatches(kernel, order, sums.used)
                           : order.turned(kernel.enterGrid(order.extents, order.band));
  sums.finish(window, sums.accumulate(window.block, std::nullopt));
}

} // namespace chert
