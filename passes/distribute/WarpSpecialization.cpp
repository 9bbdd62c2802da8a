// Producers, consumers, and the mbarrier pipelines between them.
//
// Each thread counts its own stage and phase. With two stages, the parity that it waits for is:
//
//   step                           0  1  2  3  4
//   stage                          0  1  0  1  0
//   producer, on the empty one     1  1  0  0  1
//   consumer, on the full one      0  0  1  1  0
#include "passes/distribute/Thread.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using arith::CmpIPredicate;

namespace chert {
namespace {

/// The named barrier of all the consumers. Number 0 is the workgroup's, and the next ones are for
/// ping-pong, one for each warpgroup.
constexpr int64_t consumerBarrier = mostConsumerWarpgroups + 1;

Value compare(Emitter &b, CmpIPredicate predicate, Value value, int64_t constant) {
  return arith::CmpIOp::create(b, predicate, value, constantI32(b, constant));
}

/// A pipeline has a full mbarrier for each stage, then an empty one for each. A thread's place in
/// it lives in variables, which LLVM turns into loop-carried values.
class Pipeline {
public:
  Pipeline(Thread &thread, Value pipeline)
      : thread(thread), b(thread.b), op(pipeline.getDefiningOp<tile::PipelineOp>()),
        stages(int64_t(op.getStages())), variables(thread.cursors.at(pipeline)) {}

  enum Variable : uint8_t { Next, Phase, Oldest };
  Value get(Variable which) { return LLVM::LoadOp::create(b, b.getI32Type(), variables[which]); }
  void set(Variable which, Value value) { LLVM::StoreOp::create(b, value, variables[which]); }

  Value full(Value stage) { return barrier(0, stage); }
  Value empty(Value stage) { return barrier(stages, stage); }

  /// Moves the cursor to the next stage, and gives the stage that it was at.
  Value advance(Variable cursor) {
    Value stage = get(cursor);
    Value wraps = compare(b, CmpIPredicate::eq, stage, stages - 1);
    set(cursor, arith::SelectOp::create(b, wraps, constantI32(b, 0),
                                        arith::AddIOp::create(b, stage, constantI32(b, 1))));
    if (cursor == Next)
      flipPhase(arith::ExtUIOp::create(b, b.getI32Type(), wraps));
    return stage;
  }

  /// A new mbarrier counts the phase before its first as complete, so the first round does not
  /// wait.
  void waitUntilEmpty(Value stage, Value phase) {
    thread.tma().waitForPhase(b, empty(stage), arith::XOrIOp::create(b, phase, constantI32(b, 1)));
  }

  void flipPhase(Value bit) { set(Phase, arith::XOrIOp::create(b, get(Phase), bit)); }

  int64_t receivers() { return op.getMulticast() ? thread.launch.cluster : 1; }

  Thread &thread;
  Emitter &b;
  tile::PipelineOp op;
  int64_t stages;

private:
  Value barrier(int64_t first, Value stage) {
    return offsetPointer(b, thread.sharedPointer(int64_t(*op.getOffset()) + first * mbarrierBytes),
                         arith::MulIOp::create(b, stage, constantI32(b, mbarrierBytes)));
  }

  std::array<Value, 3> variables;
};

/// Of the loads in `scope` through the pipeline, or through any if that is null.
int64_t mostWavesToIssue(const Thread &thread, Operation *scope, Value pipeline) {
  int64_t waves = 1;
  for (auto load : tile::collect<tile::TmaLoadOp>(scope))
    if (!pipeline || load.getPipeline() == pipeline)
      waves = std::max(waves, wavesToIssue(thread, load));
  return waves;
}

/// A warpgroup waits at its own barrier until the one before it arrives there.
void pingPongBarrier(Thread &thread, Value warpgroup, bool waits) {
  Emitter &b = thread.b;
  thread.tma().namedBarrier(b, b.createOrFold<arith::AddIOp>(warpgroup, constantI32(b, 1)),
                            2 * wavesPerWarpgroup * thread.chip.waveSize, waits);
}

Value warpgroupAhead(Thread &thread, int64_t distance) {
  return thread.indices().emit((thread.waveIndex() / wavesPerWarpgroup + distance) %
                               thread.kernel.consumerWarpgroups());
}

/// Has the tile computed by here. LLVM would sink each element to its store, and keep all the
/// inputs in registers until then.
void pin(Thread &thread, Value tile) {
  Emitter &b = thread.b;
  SmallVector<Value> holders = holdersOf(b, thread.tileOf(tile));
  for (Value &holder : holders) {
    auto type = dyn_cast<VectorType>(holder.getType());
    if (!type || type.getRank() != 1 || type.getElementTypeBitWidth() != 32)
      continue;
    auto words = VectorType::get(type.getShape(), b.getI32Type());
    ValueRange each = vector::ToElementsOp::create(b, reinterpret(b, holder, words)).getElements();
    auto pinned = llvm::map_to_vector(each, [&](Value word) { return thread.target.pin(b, word); });
    holder = reinterpret(b, vector::FromElementsOp::create(b, words, pinned), type);
  }
  ValueRange rest = holders;
  thread.define(tile, inOtherHolders(b, thread.tileOf(tile), rest));
}

} // namespace

void emitConsumerBarrier(Thread &thread) {
  thread.tma().namedBarrier(thread.b, constantI32(thread.b, consumerBarrier),
                            thread.workingWaves * thread.chip.waveSize, /*waits=*/true);
}

Value fullMbarrier(Thread &thread, Value pipeline, Value stage) {
  return Pipeline(thread, pipeline).full(stage);
}

void emit(Thread &thread, tile::WarpSpecializeOp op) {
  Emitter &b = thread.b;
  const Tma &tma = thread.tma();
  auto warpgroups = int64_t(op.getWarpgroups());
  int64_t consumers = thread.workingWaves = warpgroups * wavesPerWarpgroup;
  tma.publishMbarriers(b, llvm::any_of(op->getBlock()->getOps<tile::PipelineOp>(),
                                       [](auto pipeline) { return pipeline.getMulticast(); }));
  if (thread.launch.mayStartEarly) {
    emitIf(b, compare(b, CmpIPredicate::eq, thread.wave, consumers),
           [&] { emitIf(b, tma.electLane(b), [&] { prefetchStreams(thread, op); }); });
    thread.target.joinEarlierLaunch(b);
  }
  Warpgroups groups{warpgroups, /*hasBusyProducer=*/tile::contains<tile::ArriveOp>(op)};

  auto branch = scf::IfOp::create(b, compare(b, CmpIPredicate::uge, thread.wave, consumers),
                                  /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  thread.partition = Thread::Partition::Producer;
  tma.redistributeRegisters(b, groups, /*isProducer=*/true, thread.chip);
  if (mostWavesToIssue(thread, op, /*pipeline=*/nullptr) > 1)
    thread.producerWave = arith::SubIOp::create(b, thread.wave, constantI32(b, consumers));
  emitIf(b, thread.producerWave ? Value() : compare(b, CmpIPredicate::eq, thread.wave, consumers),
         [&] {
           emitIf(b, tma.electLane(b), [&] {
             thread.emitBlock(op.getProducer().front());
             // Workgroups of the next launch that came sooner would crowd onto the few idle compute
             // units.
             if (thread.launch.mayStartEarly)
               emitIf(b, thread.isProducerBelow(1), [&] { thread.target.admitNextLaunch(b); });
           });
         });
  // A cluster's barrier counts every thread.
  for (auto barrier : op.getConsumer().getOps<tile::ClusterBarrierOp>())
    emit(thread, barrier);

  b.setInsertionPointToStart(branch.elseBlock());
  thread.partition = Thread::Partition::Consumer;
  tma.redistributeRegisters(b, groups, /*isProducer=*/false, thread.chip);
  // The last warpgroup arrives once in advance, so that the first can start.
  if (tile::contains<tile::PingPongWaitOp>(op))
    emitIf(b, compare(b, CmpIPredicate::uge, thread.wave, consumers - wavesPerWarpgroup),
           [&] { pingPongBarrier(thread, constantI32(b, 0), /*waits=*/false); });
  thread.emitBlock(op.getConsumer().front());
  // Shared memory must outlive the stores that read it.
  emitIf(b, thread.isFirstLane(), [&] { tma.waitForBoxStores(b, 0); });
  b.setInsertionPointAfter(branch);
  thread.partition = Thread::Partition::None;
}

void emit(Thread &thread, tile::PipelineOp op) {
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
  Pipeline pipeline(thread, op);
  emitIf(b, compare(b, CmpIPredicate::eq, thread.target.threadId(b), 0), [&] {
    for (int64_t stage = 0; stage < pipeline.stages; ++stage) {
      thread.tma().initMbarrier(b, pipeline.full(constantI32(b, stage)), 1);
      thread.tma().initMbarrier(b, pipeline.empty(constantI32(b, stage)),
                                thread.kernel.waves() * pipeline.receivers());
    }
  });
}

void emit(Thread &thread, tile::ProducerAcquireOp op) {
  Emitter &b = thread.b;
  Pipeline pipeline(thread, op.getPipeline());
  Value parity = pipeline.get(Pipeline::Phase);
  Value stage = pipeline.advance(Pipeline::Next);
  // A wave that adds nothing to the stage could fall a whole round behind, so it must not wait.
  emitIf(b, thread.isProducerBelow(mostWavesToIssue(thread, op->getParentOp(), op.getPipeline())),
         [&] { pipeline.waitUntilEmpty(stage, parity); });
  emitIf(b, thread.isProducerBelow(1),
         [&] { thread.tma().arriveExpecting(b, pipeline.full(stage), int64_t(op.getBytes())); });
  thread.define(op, stage);
}

void emit(Thread &thread, tile::ConsumerWaitOp op) {
  Pipeline pipeline(thread, op.getPipeline());
  Value parity = pipeline.get(Pipeline::Phase);
  Value stage = pipeline.advance(Pipeline::Next);
  if (op.getAfterRelease())
    pipeline.waitUntilEmpty(stage, parity);
  thread.tma().waitForPhase(thread.b, pipeline.full(stage), parity);
  thread.define(op, stage);
}

/// Lane `i` arrives at the empty mbarrier of workgroup `i` of the cluster.
void emit(Thread &thread, tile::ConsumerReleaseOp op) {
  Emitter &b = thread.b;
  Pipeline pipeline(thread, op.getPipeline());
  if (op.getAfterLoads()) {
    if (auto map = dyn_cast_if_present<tile::MapOp>(op->getPrevNode()))
      pin(thread, map);
    thread.target.fenceAsyncProxy(b);
    thread.tma().waveBarrier(b);
  }
  Value stage = pipeline.advance(Pipeline::Oldest);
  Value tells = compare(b, CmpIPredicate::ult, thread.lane, pipeline.receivers());
  if (op.getCondition()) {
    Value condition = thread.valueOf(op.getCondition());
    pipeline.set(Pipeline::Oldest,
                 arith::SelectOp::create(b, condition, pipeline.get(Pipeline::Oldest), stage));
    tells = arith::AndIOp::create(b, tells, condition);
  }
  Value rank = pipeline.receivers() > 1
                   ? thread.indices().emit(thread.laneIndex() % pipeline.receivers())
                   : Value();
  thread.tma().arrive(b, pipeline.empty(stage), rank, tells);
}

void emit(Thread &thread, tile::ConsumerSkipOp op) {
  Emitter &b = thread.b;
  Pipeline pipeline(thread, op.getPipeline());
  Value ahead =
      arith::AddIOp::create(b, pipeline.get(Pipeline::Next), thread.valueOf(op.getCount()));
  Value stages = constantI32(b, pipeline.stages);
  Value stage = arith::RemUIOp::create(b, ahead, stages);
  pipeline.set(Pipeline::Next, stage);
  pipeline.set(Pipeline::Oldest, stage);
  pipeline.flipPhase(
      arith::AndIOp::create(b, arith::DivUIOp::create(b, ahead, stages), constantI32(b, 1)));
}

void emit(Thread &thread, tile::PingPongWaitOp) {
  pingPongBarrier(thread, warpgroupAhead(thread, 0), /*waits=*/true);
}

void emit(Thread &thread, tile::PingPongArriveOp) {
  pingPongBarrier(thread, warpgroupAhead(thread, 1), /*waits=*/false);
}

} // namespace chert
