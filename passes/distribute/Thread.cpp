#include "passes/distribute/Thread.h"

#include "support/Check.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert {
namespace {

/// Adds a variable beside the function, and gives its address.
Value addGlobal(Thread &thread, StringRef suffix, Type type, Attribute value,
                unsigned addressSpace) {
  OpBuilder outside(thread.function);
  std::string name = (thread.function.getName() + "$" + suffix).str();
  bool isSizedAtLaunch = !value && cast<LLVM::LLVMArrayType>(type).getNumElements() == 0;
  auto global =
      LLVM::GlobalOp::create(outside, thread.b.getLoc(), type, /*isConstant=*/bool(value),
                             isSizedAtLaunch ? LLVM::Linkage::External : LLVM::Linkage::Internal,
                             name, value, value ? 16 : 1024, addressSpace);
  return LLVM::AddressOfOp::create(thread.b, global);
}

void emit(Thread &thread, tile::ConstantOp op) {
  ElementsAttr value = op.getValue();
  auto type = LLVM::LLVMArrayType::get(value.getElementType(), value.getNumElements());
  size_t number = std::distance(op->getBlock()->begin(), op->getIterator());
  thread.define(op, addGlobal(thread, std::to_string(number), type, value, globalAddressSpace));
}

void emit(Thread &thread, tile::ScalarOp op) {
  Value value = gather(thread.b, thread.tileOf(op.getSource())[0]);
  thread.define(op, thread.partition == Thread::Partition::Producer
                        ? value
                        : thread.target.makeUniform(thread.b, value));
}

void emit(Thread &thread, tile::SizeOp op) {
  thread.define(op, thread.indices().emit(op.getValue()));
}

void emit(Thread &thread, tile::IdOp op) {
  thread.define(op, op.getUnit() == tile::Unit::Wave ? thread.wave
                                                     : thread.target.workgroupId(thread.b));
}

void emit(Thread &thread, tile::SharedAllocOp op) {
  thread.define(op, thread.sharedPointer(int64_t(*op.getOffset())));
}

void emit(Thread &thread, tile::SharedIndexOp op) {
  Emitter &b = thread.b;
  Value bytes = arith::MulIOp::create(b, thread.valueOf(op.getIndex()),
                                      constantI32(b, tile::bufferBytes(op.getType())));
  thread.define(op, offsetPointer(b, thread.valueOf(op.getFirst()), bytes));
}

/// The layout is transposed with the tile, so each element stays where it is.
void emit(Thread &thread, tile::TransposeOp op) {
  thread.define(op, Cells(thread.tileOf(op.getSource())));
}

void emit(Thread &thread, tile::BarrierOp op) {
  Emitter &b = thread.b;
  if (thread.asyncMma)
    thread.target.fenceAsyncProxy(b);
  if (op.getPinned())
    thread.target.schedulingBarrier(b);
  thread.barrier();
  if (op.getPinned())
    thread.target.schedulingBarrier(b);
}

void emit(Thread &thread, tile::SetPriorityOp op) {
  thread.target.setPriority(thread.b, int64_t(op.getLevel()));
}

void emit(Thread &thread, tile::AsyncCommitOp) { thread.target.commitCopies(thread.b); }

} // namespace

Thread::Thread(const TileKernel &kernel, LLVM::LLVMFuncOp function, Launch launch)
    : b(function.getLoc(), function.getContext()), kernel(kernel), chip(kernel.chip()),
      target(Target::of(chip)), function(function), launch(std::move(launch)),
      workingWaves(this->launch.block / chip.waveSize) {
  b.setInsertionPointToStart(function.addEntryBlock(b));
  values.map(kernel.op->getRegion(0).getArguments(), function.getArguments());
  Value id = target.threadId(b);
  lane = arith::RemUIOp::create(b, id, constantI32(b, chip.waveSize));
  wave = target.makeUniform(b, arith::DivUIOp::create(b, id, constantI32(b, chip.waveSize)));
  // The mask changes no value. It restores the range, which LLVM cannot see through `makeUniform`.
  wave = arith::AndIOp::create(b, wave,
                               constantI32(b, int64_t(llvm::bit_ceil(uint64_t(workingWaves))) - 1));
  if (int64_t bytes = this->launch.sharedBytes) {
    bool atLaunch = target.sizesSharedMemoryAtLaunch();
    sharedBase =
        addGlobal(*this, "shared", LLVM::LLVMArrayType::get(b.getI8Type(), atLaunch ? 0 : bytes),
                  Attribute(), sharedAddressSpace);
    this->launch.sharedBytes = atLaunch ? bytes : 0;
  }
  for (auto mma : tile::collect<tile::MmaOp>(kernel.op))
    if (mma.isAsync())
      asyncMma = kernel.instructions().find(mma.getInstruction())->async;
}

IndexPair Thread::placeIn(const Layout &layout) const {
  IndexPair ofLane = placeOf(layout.lanes, laneIndex());
  IndexPair ofWave = placeOf(layout.waves, waveIndex());
  return {ofLane[0] + ofWave[0], ofLane[1] + ofWave[1]};
}

IndexEmitter Thread::indices(ArrayRef<Value> block, ValueRange others) {
  SmallVector<Value> variables =
      llvm::map_to_vector(block, [&](Value old) { return valueOf(old); });
  variables.resize(waveVariable);
  variables.append({wave, lane});
  llvm::append_range(variables, others);
  return {b, variables,
          [this](IndexEmitter &indices, unsigned number, const Index &position) {
            BlockArgument table = kernel.op->getRegion(0).getArgument(number);
            Position entry{{position}};
            entry.require(position, rock::shapeOf(table)[0]);
            Type type = getElementTypeOrSelf(table);
            GlobalAddress address = emitAddress(*this, indices, table, {position, entry.bounds});
            return reinterpret(b, target.load(b, bitsType(b, bytesOf(type)), address, chip), type);
          },
          std::bind_front(&Thread::parameterFor, this)};
}

Value Thread::parameterFor(const Size &size) {
  unsigned number = llvm::find(launch.scalars, size) - launch.scalars.begin();
  unsigned place = kernel.op->getRegion(0).getNumArguments() + number;
  if (number < launch.scalars.size())
    return function.getArgument(place);
  launch.scalars.push_back(size);
  return insertParameter(function, place, b.getI64Type());
}

Value Thread::sharedPointer(int64_t offset) {
  check(bool(sharedBase), "the launch has shared memory");
  return offsetPointer(b, sharedBase, constantI32(b, offset));
}

Value Thread::isFirstLane() {
  return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, lane, constantI32(b, 0));
}

Value Thread::isProducerBelow(int64_t waves) {
  if (!producerWave || waves == wavesPerWarpgroup)
    return nullptr;
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, producerWave, constantI32(b, waves));
}

Value Thread::rankAmong(int64_t workgroups) {
  return arith::RemUIOp::create(b, target.workgroupId(b), constantI32(b, workgroups));
}

void Thread::barrier() {
  if (partition == Partition::Consumer)
    emitConsumerBarrier(*this);
  else
    target.barrier(b);
}

SmallVector<Type> Thread::flatTypes(TypeRange types) {
  SmallVector<Type> flat;
  for (Type type : types)
    flat.append(isa<TensorType>(type) ? carrierTypes(b, type) : SmallVector<Type>{type});
  return flat;
}

SmallVector<Value> Thread::flatten(ValueRange old) {
  SmallVector<Value> flat;
  for (Value value : old)
    flat.append(isa<TensorType>(value.getType()) ? toCarriers(b, tileOf(value), value.getType())
                                                 : SmallVector<Value>{valueOf(value)});
  return flat;
}

ValueRange Thread::unflatten(ValueRange old, ValueRange flat) {
  for (Value value : old) {
    size_t count = flatTypes(value.getType()).size();
    if (isa<TensorType>(value.getType()))
      define(value, fromCarriers(b, flat.take_front(count), value.getType()));
    else
      define(value, flat[0]);
    flat = flat.drop_front(count);
  }
  return flat;
}

void Thread::emitLoop(scf::ForOp old) {
  // A prefetched tile is carried in the registers that it was loaded into. Repacking it into
  // fragments would wait for the loads.
  auto isPrefetched = [&](size_t number) {
    auto first = old.getInitArgs()[number].getDefiningOp<tile::LoadOp>();
    auto next = old.getYieldedValues()[number].getDefiningOp<tile::LoadOp>();
    return first && next && first.getAccess() == next.getAccess();
  };
  auto send = [&](ValueRange carried) {
    SmallVector<Value> flat;
    for (auto [number, value] : llvm::enumerate(carried))
      flat.append(isPrefetched(number) ? holdersOf(b, tileOf(value)) : flatten(value));
    return flat;
  };
  auto receive = [&](ValueRange carried, ValueRange flat) {
    for (auto [number, value] : llvm::enumerate(carried))
      if (isPrefetched(number))
        define(value, inOtherHolders(b, tileOf(old.getInitArgs()[number]), flat));
      else
        flat = unflatten(value, flat);
  };

  auto loop = scf::ForOp::create(b, valueOf(old.getLowerBound()), valueOf(old.getUpperBound()),
                                 valueOf(old.getStep()), send(old.getInitArgs()),
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  b.setInsertionPointToStart(loop.getBody());
  define(old.getInductionVar(), loop.getInductionVar());
  receive(old.getRegionIterArgs(), loop.getRegionIterArgs());
  for (Operation &op : old.getBody()->without_terminator())
    emitOp(op);
  scf::YieldOp::create(b, send(old.getYieldedValues()));
  b.setInsertionPointAfter(loop);
  receive(old.getResults(), loop.getResults());
  for (auto [result, yielded] : llvm::zip(old.getResults(), old.getYieldedValues()))
    if (auto mma = yielded.getDefiningOp<tile::MmaOp>())
      define(result, detachAccumulator(*this, mma, tileOf(result)));
}

void Thread::emitBranch(scf::IfOp old) {
  auto branch = scf::IfOp::create(b, flatTypes(old.getResultTypes()), valueOf(old.getCondition()),
                                  /*addThenBlock=*/false, /*addElseBlock=*/false);
  for (auto [from, to] : llvm::zip(old->getRegions(), branch->getRegions()))
    if (!from.empty()) {
      b.createBlock(&to);
      emitBlock(from.front());
    }
  b.setInsertionPointAfter(branch);
  unflatten(old.getResults(), branch.getResults());
}

/// A tile that a branch narrows leaves it narrow. LLVM would rather convert after the branches have
/// joined, and keep the wide tile alive until then.
void Thread::emitYield(scf::YieldOp old) {
  SmallVector<Value> flat;
  for (Value value : old.getOperands()) {
    auto map = value.getDefiningOp<tile::MapOp>();
    bool narrows = map && map->getBlock() == old->getBlock() &&
                   map.getType().getElementTypeBitWidth() < 32 && !map.getInputs().empty();
    for (Value carrier : flatten(value)) {
      if (narrows && getElementTypeOrSelf(carrier).isInteger(32)) {
        auto pin = [&](Value word) { return target.pin(b, word); };
        carrier = gather(b, cellsOf(llvm::map_to_vector(wordsOf(b, carrier), pin)));
      }
      flat.push_back(carrier);
    }
  }
  scf::YieldOp::create(b, flat);
}

void Thread::emitOp(Operation &op) {
  using namespace tile;
  b.setLoc(op.getLoc());
  TypeSwitch<Operation *>(&op)
      .Case<ConstantOp, SizeOp, ScalarOp, IdOp, MapOp, TransposeOp, ReduceOp, MayExceedOp, IndexOp,
            InsideOp, ExtractSliceOp, ConvertLayoutOp, LoadOp, StoreOp, AtomicAddOp, MmaOp,
            MmaWaitOp, SetPriorityOp, SharedAllocOp, SharedIndexOp, SharedLoadOp, SharedStoreOp,
            BarrierOp, AsyncCopyOp, AsyncCommitOp, AsyncWaitOp, WarpSpecializeOp, PipelineOp,
            ProducerAcquireOp, TmaLoadOp, ConsumerWaitOp, ConsumerReleaseOp, ConsumerSkipOp,
            ClearRowsOp, PingPongWaitOp, PingPongArriveOp, TmaStoreOp, ArriveOp, ClusterBarrierOp,
            ClusterLoadOp>([&](auto known) { emit(*this, known); })
      .Case([&](scf::ForOp loop) { emitLoop(loop); })
      .Case([&](scf::IfOp branch) { emitBranch(branch); })
      .Case([&](scf::YieldOp yield) { emitYield(yield); })
      .Default([&](Operation *) { b.clone(op, values); });
}

void Thread::emitBlock(Block &block) {
  for (Operation &op : block)
    emitOp(op);
}

} // namespace chert
