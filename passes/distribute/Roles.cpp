// Producers, consumers, the rings between them, and the copy engine.
#include "passes/config/Plan.h"
#include "passes/distribute/Thread.h"
#include "targets/nvptx/Nvptx.h"
#include "targets/nvptx/TensorCopy.h"

using namespace mlir;
using arith::CmpIPredicate;
using chert::tile::layoutOf;
using chert::tile::tileShape;

namespace chert {
namespace {

constexpr int64_t teamWaves = 4;
constexpr int64_t barrierBytes = 8;

Value compare(Emitter &b, CmpIPredicate predicate, Value value, int64_t constant) {
  return arith::CmpIOp::create(b, predicate, value, constantI32(b, constant));
}

Value isFirstLane(Thread &thread) { return compare(thread.b, CmpIPredicate::eq, thread.lane, 0); }

/// A ring has a full barrier for each slot, then an empty one for each. A thread's place in it
/// lives in variables, which LLVM turns into loop-carried values.
class Ring {
public:
  Ring(Thread &thread, Value ring)
      : thread(thread), b(thread.b), op(ring.getDefiningOp<tile::RingOp>()),
        slots(int64_t(op.getSlots())), variables(thread.cursors.at(ring)) {}

  enum Variable : uint8_t { Next, Phase, Oldest };
  Value get(Variable which) { return LLVM::LoadOp::create(b, b.getI32Type(), variables[which]); }
  void set(Variable which, Value value) { LLVM::StoreOp::create(b, value, variables[which]); }

  Value full(Value slot) { return barrier(0, slot); }
  Value empty(Value slot) { return barrier(slots, slot); }

  /// Gives the slot that the cursor was at.
  Value advance(Variable cursor) {
    Value slot = get(cursor);
    Value wraps = compare(b, CmpIPredicate::eq, slot, slots - 1);
    set(cursor, arith::SelectOp::create(b, wraps, constantI32(b, 0),
                                        arith::AddIOp::create(b, slot, constantI32(b, 1))));
    if (cursor == Next)
      flipPhase(arith::ExtUIOp::create(b, b.getI32Type(), wraps));
    return slot;
  }

  void flipPhase(Value bit) { set(Phase, arith::XOrIOp::create(b, get(Phase), bit)); }

  int64_t receivers() { return op.getMulticast() ? thread.launch.cluster : 1; }

  Thread &thread;
  Emitter &b;
  tile::RingOp op;
  int64_t slots;

private:
  Value barrier(int64_t first, Value slot) {
    return offsetPointer(b, thread.sharedPointer(int64_t(op.getOffset()) + first * barrierBytes),
                         arith::MulIOp::create(b, slot, constantI32(b, barrierBytes)));
  }

  std::array<Value, 3> variables;
};

/// Turns use the barriers after the workgroup's own.
Value turnBarrier(Thread &thread, int64_t ahead) {
  return thread.indices().emit((thread.waveIndex() / teamWaves + ahead) % thread.teams + 1);
}

int64_t turnThreads(Thread &thread) { return 2 * teamWaves * thread.chip.waveSize; }

/// Gives the kernel a parameter for the map.
Value addTensorMap(Thread &thread, Value buffer, TensorMap map) {
  Emitter &b = thread.b;
  map.base.argument = cast<BlockArgument>(buffer).getArgNumber();
  thread.launch.tensorMaps.push_back(std::move(map));
  Value parameter = nvptx::addTensorMapParameter(thread.function);
  // Fetching it early saves a trip to memory at its first use.
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(thread.wave);
  emitIf(b, compare(b, CmpIPredicate::eq, thread.wave, 0),
         [&] { nvptx::prefetchTensorMap(b, parameter); });
  return parameter;
}

SmallVector<Value> emitAtCorner(IndexEmitter &indices, ArrayRef<Index> expressions, Triple blocks,
                                const IndexPair &corner) {
  SmallVector<Index> variables = Index::variables(blocks);
  llvm::append_range(variables, corner);
  return llvm::map_to_vector(
      expressions, [&](const Index &index) { return indices.emit(index.substitute(variables)); });
}

} // namespace

void emit(Thread &thread, tile::RolesOp op) {
  Emitter &b = thread.b;
  thread.teams = int64_t(op.getTeams());
  int64_t consumers = thread.workingWaves = thread.teams * teamWaves;
  nvptx::publishBarriers(b, thread.launch.cluster > 1);
  if (thread.launch.mayStartEarly)
    nvptx::joinEarlierLaunch(b);
  int64_t own = consumerRegisters(thread.teams);
  int64_t atStart = thread.chip.registersPerSimd / (thread.teams + 1) / 8 * 8;
  bool trades = own > atStart;

  auto branch = scf::IfOp::create(b, compare(b, CmpIPredicate::uge, thread.wave, consumers),
                                  /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  if (trades)
    nvptx::setRegisterCount(b, atStart - thread.teams * (own - atStart), /*grows=*/false);
  emitIf(b, compare(b, CmpIPredicate::eq, thread.wave, consumers), [&] {
    emitIf(b, nvptx::electLane(b), [&] {
      thread.isAlone = true;
      thread.emitBlock(op.getProducer().front());
      thread.isAlone = false;
    });
  });

  b.setInsertionPointToStart(branch.elseBlock());
  if (trades)
    nvptx::setRegisterCount(b, own, /*grows=*/true);
  if (op.walk([](tile::TakeTurnOp) { return WalkResult::interrupt(); }).wasInterrupted())
    emitIf(b, compare(b, CmpIPredicate::uge, thread.wave, consumers - teamWaves), [&] {
      nvptx::namedBarrier(b, constantI32(b, 1), turnThreads(thread), /*waits=*/false);
    });
  thread.emitBlock(op.getConsumer().front());
  // Shared memory must outlive the stores that read it, and the arrivals of the other workgroups.
  emitIf(b, isFirstLane(thread), [&] { nvptx::waitForBoxStores(b, 0); });
  b.setInsertionPointAfter(branch);
  if (thread.launch.cluster > 1)
    nvptx::clusterBarrier(b);
}

void emit(Thread &thread, tile::RingOp op) {
  Emitter &b = thread.b;
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(&thread.function.front());
    for (Value &variable : thread.cursors[op]) {
      variable = LLVM::AllocaOp::create(b, LLVM::LLVMPointerType::get(b.getContext()),
                                        b.getI32Type(), constantI32(b, 1));
      LLVM::StoreOp::create(b, constantI32(b, 0), variable);
    }
  }
  Ring ring(thread, op);
  emitIf(b, compare(b, CmpIPredicate::ult, thread.target.threadId(b), ring.slots), [&] {
    nvptx::initBarrier(b, ring.full(thread.lane), 1);
    nvptx::initBarrier(b, ring.empty(thread.lane), int64_t(op.getConsumers()) * ring.receivers());
  });
}

void emit(Thread &thread, tile::AcquireOp op) {
  Emitter &b = thread.b;
  Ring ring(thread, op.getRing());
  // A new barrier counts the phase before its first as complete, so the first round does not wait.
  Value parity = arith::XOrIOp::create(b, ring.get(Ring::Phase), constantI32(b, 1));
  Value slot = ring.advance(Ring::Next);
  nvptx::waitForPhase(b, ring.empty(slot), parity);
  nvptx::arriveExpecting(b, ring.full(slot), int64_t(op.getBytes()));
  thread.define(op, slot);
}

void emit(Thread &thread, tile::AwaitOp op) {
  Ring ring(thread, op.getRing());
  Value parity = ring.get(Ring::Phase);
  Value slot = ring.advance(Ring::Next);
  nvptx::waitForPhase(thread.b, ring.full(slot), parity);
  thread.define(op, slot);
}

/// Lane `i` tells workgroup `i` of the cluster.
void emit(Thread &thread, tile::ReleaseOp op) {
  Emitter &b = thread.b;
  Ring ring(thread, op.getRing());
  if (op.getAfterReads()) {
    nvptx::fenceEngines(b);
    nvptx::waveBarrier(b);
  }
  Value slot = ring.advance(Ring::Oldest);
  Value tells = compare(b, CmpIPredicate::ult, thread.lane, ring.receivers());
  if (op.getCondition()) {
    Value condition = thread.valueOf(op.getCondition());
    ring.set(Ring::Oldest, arith::SelectOp::create(b, condition, ring.get(Ring::Oldest), slot));
    tells = arith::AndIOp::create(b, tells, condition);
  }
  Value rank =
      ring.receivers() > 1 ? thread.indices().emit(thread.laneIndex() % ring.receivers()) : Value();
  nvptx::arrive(b, ring.empty(slot), rank, tells);
}

void emit(Thread &thread, tile::SkipOp op) {
  Emitter &b = thread.b;
  Ring ring(thread, op.getRing());
  Value ahead = arith::AddIOp::create(b, ring.get(Ring::Next), thread.valueOf(op.getCount()));
  Value slots = constantI32(b, ring.slots);
  Value slot = arith::RemUIOp::create(b, ahead, slots);
  ring.set(Ring::Next, slot);
  ring.set(Ring::Oldest, slot);
  ring.flipPhase(
      arith::AndIOp::create(b, arith::DivUIOp::create(b, ahead, slots), constantI32(b, 1)));
}

void emit(Thread &thread, tile::TakeTurnOp) {
  nvptx::namedBarrier(thread.b, turnBarrier(thread, 0), turnThreads(thread), /*waits=*/true);
}

void emit(Thread &thread, tile::PassTurnOp) {
  nvptx::namedBarrier(thread.b, turnBarrier(thread, 1), turnThreads(thread), /*waits=*/false);
}

void emit(Thread &thread, tile::TensorLoadOp op) {
  Emitter &b = thread.b;
  Type shared = op.getTarget().getType();
  Access access = op.getAccess().getValue();
  Pair shape = tileShape(shared);
  int64_t bytes = tile::elementBytes(shared);
  nvptx::TensorCopy copy = *nvptx::matchTensorLoad(access, shape, bytes);
  unsigned outer = copy.inner ^ 1;
  int64_t sharers = op.getMulticast() ? thread.launch.cluster : 1;
  Pair box = tile::panelShape(shared);
  box[outer] /= sharers;
  Value map = addTensorMap(thread, op.getBuffer(), copy.withBox(box));

  Value rank = arith::RemUIOp::create(b, thread.target.workgroupId(b), constantI32(b, sharers));
  IndexEmitter indices = thread.indices(op.getBlock(), rank);
  Value barrier = Ring(thread, op.getRing()).full(thread.valueOf(op.getSlot()));
  IndexPair corner;
  corner[outer] = Index::variable(Thread::laneVariable + 1, sharers) * box[outer];
  for (int64_t first = 0; first < shape[copy.inner]; first += box[copy.inner]) {
    corner[copy.inner] = first;
    Value target = offsetPointer(b, thread.valueOf(op.getTarget()),
                                 indices.emit(layoutOf(shared).addressOf(corner) * bytes));
    SmallVector<Value> coordinates =
        emitAtCorner(indices, copy.coordinates, access.blocks(shape), corner);
    nvptx::loadBox(b, target, map, coordinates,
                   emitAtCorner(indices, copy.taps, access.blocks(shape), corner), barrier,
                   sharers);
  }
}

/// No wave waits for another: each sends its own rows, in the widest boxes that fit.
void emit(Thread &thread, tile::TensorStoreOp op) {
  Emitter &b = thread.b;
  MemRefType staging = op.getStaging().getType();
  auto slots = int64_t(op.getStaging().getDefiningOp<tile::AllocOp>().getSlots());
  const Layout &whole = layoutOf(op.getValue());
  Pair shape = tileShape(op.getValue());
  Access access = op.getAccess().getValue();
  nvptx::TensorCopy copy = *nvptx::matchTensorStore(access, shape, tile::elementBytes(staging));
  Value share = offsetPointer(
      b, thread.valueOf(op.getStaging()),
      thread.indices().emit(thread.waveIndex() * (tile::tileBytes(staging) / thread.workingWaves)));
  IndexPair ofWave = placeOf(whole.waves, thread.waveIndex());
  auto [fragmentsInRow, axis, fragmentColumns] = whole.registers[0];
  std::map<int64_t, Value> maps;

  for (int64_t done = 0, number = 0; done < whole.fragmentCount(); ++number) {
    int64_t fragments =
        std::min<int64_t>(tileShape(staging)[1] / fragmentColumns,
                          llvm::bit_floor(uint64_t(fragmentsInRow - done % fragmentsInRow)));
    Pair box{tileShape(staging)[0] / thread.workingWaves, fragments * fragmentColumns};
    Value &map = maps[box[1]];
    if (!map)
      map = addTensorMap(thread, op.getBuffer(), copy.withBox(box));
    if (number == 0 || number >= slots) {
      emitIf(b, isFirstLane(thread),
             [&] { nvptx::waitForBoxStores(b, number == 0 ? 0 : slots - 1); });
      nvptx::waveBarrier(b);
    }
    Value slot = offsetPointer(b, share, constantI32(b, number % slots * tile::slotBytes(staging)));
    writeShared(thread,
                ArrayRef(thread.tileOf(op.getValue()))
                    .slice(done * whole.fragmentSize(), fragments * whole.fragmentSize()),
                {whole.elements, {{fragments, axis, fragmentColumns}}, whole.lanes}, slot,
                tile::rowMajorShared(box, staging.getElementType(), thread.chip.bankBytes));
    nvptx::fenceEngines(b);
    nvptx::waveBarrier(b);
    IndexEmitter indices = thread.indices(op.getBlock());
    Pair place = placeOf(whole.registers, done);
    SmallVector<Value> coordinates = emitAtCorner(indices, copy.coordinates, access.blocks(shape),
                                                  {ofWave[0] + place[0], ofWave[1] + place[1]});
    emitIf(b, isFirstLane(thread), [&] { nvptx::storeBox(b, slot, map, coordinates); });
    done += fragments;
  }
}

} // namespace chert
