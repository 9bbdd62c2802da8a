#include "passes/schedule/StageTransfers.h"

#include "passes/analysis/Dependences.h"
#include "passes/analysis/Transfers.h"
#include "passes/schedule/Builders.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {
namespace {

/// Computes the values of a stage anew, for one step.
struct Recomputer {
  Recomputer(Emitter &b, tile::StageOp stage, scf::ForOp loop, Value step)
      : b(b), scope(loop ? loop.getOperation() : stage.getOperation()) {
    if (loop)
      mapping.map(loop.getInductionVar(), step);
  }

  Value operator()(Value value) { return recompute(b, value, scope, mapping); }

  Emitter &b;
  Operation *scope;
  IRMapping mapping;
};

Value keepRows(Emitter &b, Value tile, Value begin, Value end) {
  Pair column{tile::tileShape(tile)[0], 1};
  Access rows{{1, column[0], 1}, {Index::variable(1, column[0])}};
  Value zero = constantI32(b, 0);
  Value numbers =
      tile::IndexOp::create(b,
                            tile::withLayout(RankedTensorType::get(column, b.getI32Type()),
                                             tile::layoutOf(tile).fitted(column)),
                            zero, zero, zero, tile::AccessAttr::get(b.getContext(), rows));
  MapBuilder map(b);
  auto compare = [&](arith::CmpIPredicate predicate, Value limit) -> Value {
    Value row = map.input(numbers);
    return arith::CmpIOp::create(map.body, predicate, row, map.input(limit));
  };
  Value isKept = compare(arith::CmpIPredicate::slt, end);
  if (std::optional<int64_t> first = getConstantIntValue(begin); !first || *first > 0)
    isKept = arith::AndIOp::create(map.body, isKept, compare(arith::CmpIPredicate::sge, begin));
  Value kept = map.finish(map.zeroUnless(isKept, map.input(tile)), tile::tileShape(tile),
                          getElementTypeOrSelf(tile));
  kept.setType(tile.getType());
  return kept;
}

} // namespace

void StageTransfers::add(tile::StageOp stage, int64_t buffers, bool byAsyncCopy) {
  Transfer &transfer = transfers.emplace_back(stage, buffers, byAsyncCopy);
  if (tile::inSharedMemory(stage))
    transfer.allocation = allocate(b, stage.getType(), buffers);
  if (!byAsyncCopy)
    llvm::append_range(transfer.loads, stage.getOps<tile::LoadOp>());
}

bool StageTransfers::hasCopies() const {
  return llvm::any_of(transfers, std::mem_fn(&Transfer::byAsyncCopy));
}

SmallVector<Value> StageTransfers::load(Value step) {
  SmallVector<Value> loaded;
  for (Transfer &transfer : transfers) {
    Recomputer again(b, transfer.stage, loop, step);
    for (Value load : transfer.loads)
      loaded.push_back(again(load));
  }
  return loaded;
}

void StageTransfers::store(Value step, ValueRange loaded, Value turn) {
  for (Transfer &transfer : transfers) {
    if (transfer.byAsyncCopy)
      continue;
    Recomputer again(b, transfer.stage, loop, step);
    again.mapping.map(transfer.loads, loaded);
    loaded = loaded.drop_front(transfer.loads.size());
    Value tile = again(transfer.stage.getYielded());
    if (auto rows = llvm::map_to_vector(transfer.stage.getRows(), std::ref(again)); !rows.empty())
      tile = keepRows(b, tile, rows[0], rows[1]);
    if (transfer.allocation)
      tile::SharedStoreOp::create(b, tile, bufferOf(transfer, turn));
    else
      transfer.stage.replaceAllUsesWith(tile);
  }
}

void StageTransfers::copyAhead(Value from, int64_t distance) {
  if (!hasCopies())
    return;
  auto [turn, step] = stepsAhead(b, loop, from, distance);
  // Past the end, a deep pipeline would load the last tile again and again, so its copies are
  // predicated.
  Value condition;
  if (turn != step && llvm::any_of(transfers, [](const Transfer &t) { return t.buffers > 2; }))
    condition = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, turn, step);
  for (Transfer &transfer : transfers) {
    if (!transfer.byAsyncCopy)
      continue;
    tile::LoadOp load = tile::plainLoad(transfer.stage);
    Recomputer again(b, transfer.stage, loop, step);
    auto at = llvm::map_to_vector(load.getBlock(), std::ref(again));
    tile::AsyncCopyOp::create(b, load.getBuffer(), bufferOf(transfer, turn), condition, at[0],
                              at[1], at[2], load.getAccess());
  }
  tile::AsyncCommitOp::create(b);
}

void StageTransfers::wait(int64_t pending, Value turn) {
  SmallVector<Value> completed;
  for (Transfer &transfer : transfers)
    if (transfer.byAsyncCopy)
      completed.push_back(bufferOf(transfer, turn));
  tile::AsyncWaitOp::create(b, uint64_t(pending), completed);
}

void StageTransfers::replaceUses(Value turn) {
  for (Transfer &transfer : transfers)
    if (transfer.allocation)
      transfer.stage.replaceAllUsesWith(bufferOf(transfer, turn));
}

void StageTransfers::eraseStages() {
  for (Transfer &transfer : transfers)
    transfer.stage.erase();
}

Value StageTransfers::bufferOf(const Transfer &transfer, Value turn) {
  if (transfer.buffers == 1 || !turn)
    return transfer.allocation;
  return tile::SharedIndexOp::create(
      b, transfer.allocation,
      b.createOrFold<arith::RemUIOp>(turn, constantI32(b, transfer.buffers)));
}

Route routeOf(const TileKernel &kernel, tile::StageOp stage) {
  int64_t depth = kernel.schedule.getStages();
  if (kernel.schedule.getLoads() == rock::LoadPath::AsyncCopy && !tile::inRegisters(stage)) {
    tile::LoadOp load = tile::plainLoad(stage);
    if (load && stage.getRows().empty() &&
        asyncCopyFor(load.getAccess().getValue(), load.getBuffer(), stage.getType(), kernel.chip()))
      return {depth, true};
    emitRemark(stage.getLoc(),
               "an operand goes through registers: it is computed, transposed or misaligned");
  }
  // Registers hold only one step, so more than two buffers would gain them nothing.
  return {std::min<int64_t>(depth, 2), false};
}

SmallVector<tile::StageOp> prefetchableStages(scf::ForOp loop) {
  if (!isNonEmpty(loop) || !isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()))
    return {};
  return llvm::filter_to_vector(loop.getOps<tile::StageOp>(),
                                [&](tile::StageOp stage) { return canRunAhead(stage, loop); });
}

std::pair<Value, Value> stepsAhead(Emitter &b, scf::ForOp loop, Value from, int64_t distance) {
  if (distance == 0)
    return {from, from};
  Value turn = b.createOrFold<arith::AddIOp>(from, constantI32(b, distance));
  Value last = b.createOrFold<arith::SubIOp>(loop.getUpperBound(), constantI32(b, 1));
  return {turn, b.createOrFold<arith::MinSIOp>(turn, last)};
}

} // namespace chert
