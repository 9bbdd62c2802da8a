// Schedules in which every wave both loads and multiplies. One step of each, for tile k:
//
//   single    barrier; write k; load k+1; barrier; multiply k
//   double             write k; load k+1; barrier; multiply k      in two slots by turns
//   direct             wait for k;        barrier; copy k+1; multiply k
//   pingpong  load k+1; (read a slice; barrier; multiply it; barrier)...; write k+1 on the way
//
// In ping-pong half of the waves are one barrier ahead, so one half reads while the other
// multiplies.
#include "passes/schedule/Schedules.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;

namespace chert {
namespace {

/// Such a tile stays in registers.
bool isReadAsWritten(tile::StageOp stage) {
  auto read = stage->hasOneUse() ? dyn_cast<tile::ReadOp>(*stage->user_begin()) : nullptr;
  return read && read.getType() == stage.getYielded().getType() &&
         isa<tile::WaitDotsOp>((*read->user_begin())->getNextNode());
}

/// A stage, cut in two where its loads end.
class Transfer {
public:
  Transfer(Emitter &b, tile::StageOp stage, Operation *scope, int64_t slots, bool isDirect)
      : stage(stage), isDirect(isDirect), b(b), scope(scope), slots(slots),
        room(isReadAsWritten(stage) ? Value() : allocate(b, stage.getType(), slots)) {
    if (!isDirect)
      llvm::append_range(loads, stage.getOps<tile::LoadOp>());
  }

  SmallVector<Value> load(Value step) {
    IRMapping mapping = at(step);
    return llvm::map_to_vector(loads, [&](Value value) { return recompute(value, mapping); });
  }

  void write(Value step, ValueRange loaded, Value turn) {
    if (isDirect)
      return;
    IRMapping mapping = at(step);
    mapping.map(loads, loaded);
    Value values = recompute(stage.getYielded(), mapping);
    if (room) {
      tile::WriteOp::create(b, values, slot(turn));
      return;
    }
    Operation *read = *stage->user_begin();
    read->replaceAllUsesWith(ValueRange(values));
    read->erase();
  }

  void copy(Value step, Value turn) {
    if (!isDirect)
      return;
    IRMapping mapping = at(step);
    tile::LoadOp load = tile::plainLoad(stage);
    auto block =
        llvm::map_to_vector(load.getBlock(), [&](Value v) { return recompute(v, mapping); });
    tile::CopyOp::create(b, load.getBuffer(), slot(turn), block[0], block[1], block[2],
                         load.getAccess());
  }

  Value slot(Value turn) {
    if (slots == 1 || !room)
      return room;
    return tile::SlotOp::create(b, room, b.createOrFold<arith::AndIOp>(turn, constantI32(b, 1)));
  }

  tile::StageOp stage;
  bool isDirect;
  SmallVector<Value> loads;

private:
  IRMapping at(Value step) const {
    IRMapping mapping;
    if (auto loop = dyn_cast<scf::ForOp>(scope))
      mapping.map(loop.getInductionVar(), step);
    return mapping;
  }

  /// Clones what the value needs from inside the scope.
  Value recompute(Value value, IRMapping &mapping) {
    Operation *op = value.getDefiningOp();
    if (!mapping.contains(value) && op && scope->isProperAncestor(op)) {
      for (Value operand : op->getOperands())
        recompute(operand, mapping);
      b.clone(*op, mapping);
    }
    return mapping.lookupOrDefault(value);
  }

  Emitter &b;
  Operation *scope;
  int64_t slots;
  Value room;
};

class LoopPipeliner {
public:
  LoopPipeliner(Workgroup &group, scf::ForOp loop)
      : group(group), loop(loop), b(loop.getLoc(), loop), schedule(*group.config.schedule),
        dots(loop.getOps<tile::DotOp>()) {
    if (schedule == Schedule::Specialized ||
        (schedule == Schedule::PingPong && group.isAsynchronous()))
      schedule = Schedule::Double;
    slots = schedule == Schedule::Single || (schedule == Schedule::PingPong && !group.fitsTwice())
                ? 1
                : 2;
    if (schedule == Schedule::PingPong && slots == 1 && dots.size() < 2 && !canHalveLastSlice())
      schedule = Schedule::Single;
    for (auto stage : loop.getOps<tile::StageOp>())
      transfers.emplace_back(b, stage, loop, slots, goesDirectly(stage));
  }

  void run() {
    // Waves may still be reading the slots from an earlier run of this loop.
    if (slots == 2 && loop->getParentOfType<scf::ForOp>())
      barrier();
    if (schedule == Schedule::PingPong)
      pingPong();
    else
      inStep();
    for (Transfer &transfer : transfers)
      transfer.stage.erase();
  }

private:
  bool goesDirectly(tile::StageOp stage) const {
    if (schedule != Schedule::Direct)
      return false;
    tile::LoadOp load = tile::plainLoad(stage);
    if (load && directLoadBytes(load.getAccess().getValue(), load.getBuffer().getType(),
                                stage.getType(), group.chip()))
      return true;
    emitRemark(stage.getLoc(),
               "an operand goes through registers: it is computed, transposed or misaligned");
    return false;
  }

  void barrier() { tile::BarrierOp::create(b, schedule == Schedule::PingPong); }

  SmallVector<Value> loadAll(Value step) {
    SmallVector<Value> loaded;
    for (Transfer &transfer : transfers)
      loaded.append(transfer.load(step));
    return loaded;
  }

  void writeAll(Value step, ValueRange loaded, Value turn) {
    for (Transfer &transfer : transfers) {
      transfer.write(step, loaded.take_front(transfer.loads.size()), turn);
      loaded = loaded.drop_front(transfer.loads.size());
    }
  }

  void copyAll(Value step, Value turn) {
    for (Transfer &transfer : transfers)
      transfer.copy(step, turn);
  }

  void useSlots() {
    for (Transfer &transfer : transfers)
      transfer.stage.replaceAllUsesWith(transfer.slot(loop.getInductionVar()));
  }

  /// The next turn, and the step that it loads. The last step is loaded twice, which needs no
  /// branch.
  std::pair<Value, Value> next() {
    Value turn = arith::AddIOp::create(b, loop.getInductionVar(), constantI32(b, 1));
    Value last = b.createOrFold<arith::SubIOp>(loop.getUpperBound(), constantI32(b, 1));
    return {turn, arith::MinSIOp::create(b, turn, last)};
  }

  void inStep() {
    bool copies = llvm::any_of(transfers, [](const Transfer &t) { return t.isDirect; });
    copyAll(loop.getLowerBound(), loop.getLowerBound());
    SmallVector<Value> first = loadAll(loop.getLowerBound());

    // The loads are carried round the loop. Until it has been rebuilt, the first ones stand in.
    b.setInsertionPointToStart(loop.getBody());
    Operation *rest = &*b.getInsertionPoint();
    if (slots == 1)
      barrier();
    writeAll(loop.getInductionVar(), first, loop.getInductionVar());
    if (copies)
      tile::WaitCopiesOp::create(b);
    auto [turn, step] = next();
    SmallVector<Value> loaded = loadAll(step);
    tile::WaitDotsOp wait = slots == 2 ? waitForCarriedSum(loop) : nullptr;
    if (wait)
      waitForPreviousStep(wait, rest);
    barrier();
    copyAll(step, turn);
    useSlots();

    IRRewriter rewriter(b);
    auto yieldLoaded = [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return loaded; };
    loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(rewriter, first, true, yieldLoaded));
    b.setInsertionPointAfter(loop);
    if (copies)
      tile::WaitCopiesOp::create(b);
  }

  /// The product runs on while the next tile is written to the other slot.
  void waitForPreviousStep(tile::WaitDotsOp wait, Operation *before) {
    auto dot = wait.getStarted().getDefiningOp<tile::DotOp>();
    wait.replaceAllUsesWith(dot.getResult());
    wait->moveBefore(before);
    wait.getStartedMutable().assign(dot.getSum());
    dot.getSumMutable().assign(wait);
    waitBehind(loop);
  }

  bool canHalveLastSlice() {
    return tile::tileShape(dots.back().getA())[1] >= 2 * group.instruction->k;
  }

  /// A single slot can be overwritten only once all waves have read all of it, so the last product
  /// must need no reads of its own.
  void finishReadingEarly() {
    tile::DotOp last = dots.back();
    if (!canHalveLastSlice()) {
      for (Value operand : last->getOperands())
        if (auto read = operand.getDefiningOp<tile::ReadOp>())
          read->moveBefore(dots[dots.size() - 2]);
      return;
    }
    b.setInsertionPoint(last);
    auto first = cast<tile::DotOp>(b.clone(*last));
    first.setHalf(0);
    last.setHalf(1);
    last.getSumMutable().assign(first);
    dots.insert(dots.end() - 1, first);
  }

  void pingPong() {
    Value begin = loop.getLowerBound();
    writeAll(begin, loadAll(begin), begin);
    barrier();
    Value wave = tile::IdOp::create(b, tile::Unit::Wave);
    auto barrierFor = [&](arith::CmpIPredicate half) {
      emitIf(b, arith::CmpIOp::create(b, half, wave, constantI32(b, group.waves / 2)),
             [&] { barrier(); });
    };
    barrierFor(arith::CmpIPredicate::uge);

    b.setInsertionPointToStart(loop.getBody());
    auto [turn, step] = next();
    SmallVector<Value> loaded = loadAll(step);
    useSlots();
    if (slots == 1)
      finishReadingEarly();
    b.setInsertionPoint(dots.back());
    writeAll(step, loaded, turn);
    for (tile::DotOp dot : dots) {
      b.setInsertionPoint(dot);
      barrier();
      tile::PriorityOp::create(b, uint64_t(1));
      b.setInsertionPointAfter(dot);
      tile::PriorityOp::create(b, uint64_t(0));
      barrier();
    }
    b.setInsertionPointAfter(loop);
    barrierFor(arith::CmpIPredicate::ult);
  }

  Workgroup &group;
  scf::ForOp loop;
  Emitter b;
  Schedule schedule;
  SmallVector<tile::DotOp> dots;
  int64_t slots;
  std::vector<Transfer> transfers;
};

/// Stages outside any loop have nothing to run ahead of but each other.
void transferOnce(func::FuncOp kernel) {
  auto stages = llvm::to_vector(kernel.getOps<tile::StageOp>());
  if (stages.empty())
    return;
  Emitter b(kernel.getLoc(), stages.back());
  std::vector<Transfer> transfers;
  SmallVector<SmallVector<Value>> loaded;
  for (tile::StageOp stage : stages)
    loaded.push_back(transfers.emplace_back(b, stage, stage, 1, false).load(nullptr));
  for (auto [transfer, values] : llvm::zip(transfers, loaded))
    transfer.write(nullptr, values, nullptr);
  tile::BarrierOp::create(b, false);
  for (Transfer &transfer : transfers) {
    transfer.stage.replaceAllUsesWith(transfer.slot(nullptr));
    transfer.stage.erase();
  }
  // What has been read into registers leaves its room to the loop.
  auto loops = kernel.getOps<scf::ForOp>();
  if (!loops.empty() && !kernel.getOps<tile::ReadOp>().empty()) {
    b.setInsertionPoint(*loops.begin());
    tile::BarrierOp::create(b, false);
  }
}

} // namespace

int64_t directLoadBytes(const Access &access, Type buffer, Type shared, const Chip &chip) {
  unsigned inner = tile::innerAxis(shared);
  int64_t element = tile::elementBytes(shared);
  for (int64_t bytes : {16, 4}) {
    int64_t run = bytes / element;
    if ((bytes == 4 || chip.has(Capability::WideDirectToLds)) && run > 0 &&
        tile::panelShape(shared)[inner] % run == 0 && access.shape[inner + 1] % run == 0 &&
        access.step(inner) == 1 && access.run(inner, run, /*aligned=*/true) == run &&
        tile::tileBytes(shared) % (bytes * chip.waveSize) == 0 &&
        llvm::isInt<30>(tile::tileBytes(buffer)) &&
        llvm::isInt<30>(access.at(tile::tileShape(shared), {}).offset.max() * element))
      return bytes;
  }
  return 0;
}

Launch scheduleStaged(Workgroup &group) {
  int64_t pieces = piecesOf(group.grid);
  Emitter b(group.grid.getLoc(), group.grid->getNextNode());
  Value number = tile::IdOp::create(b, tile::Unit::Workgroup);
  if (group.instruction && !group.grid.getUneven())
    number = spreadOverChiplets(b, number, pieces, group.machine);
  inlineGrid(b, group.grid, pieceOf(b, group.grid, number));

  // A product of one step needs no pipeline.
  IRRewriter rewriter(b);
  for (auto loop : llvm::to_vector(group.kernel.getOps<scf::ForOp>()))
    if (loop.getOps<scf::ForOp>().empty() && group.kernel.getOps<tile::StageOp>().empty())
      std::ignore = loop.promoteIfSingleIteration(rewriter);
  waitAfterProducts(group);
  transferOnce(group.kernel);
  SmallVector<scf::ForOp> loops;
  group.kernel.walk([&](scf::ForOp loop) {
    if (!loop.getOps<tile::StageOp>().empty())
      loops.push_back(loop);
  });
  for (scf::ForOp loop : loops)
    LoopPipeliner(group, loop).run();

  auto resident = group.kernel->getAttrOfType<IntegerAttr>(residentAttrName);
  return {.grid = pieces,
          .block = group.waves * group.chip().waveSize,
          .resident = resident ? resident.getInt() : 1};
}

} // namespace chert
