// A kernel that starts while the launch before it ends must wait for that one before it touches
// memory. It may ask the last cache for its first tiles, though, since that cache is coherent. The
// memory then stays busy between the two launches.
#include "passes/distribute/Thread.h"
#include "targets/Costs.h"

using namespace mlir;

namespace chert {
namespace {

/// Of one lane. More would take longer to issue than the wait lasts.
constexpr size_t mostPrefetches = 24;

/// Emits a scalar ahead of its place, as it is in the first step of any loop. Fails if it depends
/// on memory.
bool emitAhead(Thread &thread, Value scalar, DenseSet<Value> &done) {
  if (done.contains(scalar))
    return true;
  if (scf::ForOp loop = scf::getForInductionVarOwner(scalar)) {
    if (!emitAhead(thread, loop.getLowerBound(), done))
      return false;
    thread.define(scalar, thread.valueOf(loop.getLowerBound()));
  } else {
    Operation *op = scalar.getDefiningOp();
    if (!op || !(isa<tile::IdOp, tile::SizeOp>(op) || isa<arith::ArithDialect>(op->getDialect())) ||
        !llvm::all_of(op->getOperands(), [&](Value x) { return emitAhead(thread, x, done); }))
      return false;
    thread.emitOp(*op);
  }
  return done.insert(scalar).second;
}

/// A load's vectors, and the conditions under which it runs.
struct Prefetch {
  tile::LoadOp load;
  SmallVector<Value> conditions;
  std::vector<VectorAccess> vectors;
};

/// Nothing for a load of a literal, one whose place depends on memory, or one in a loop that may be
/// empty.
std::optional<Prefetch> prefetchFor(Thread &thread, tile::LoadOp load, DenseSet<Value> &done) {
  if (load.getBuffer().getDefiningOp<tile::ConstantOp>() || !load.getAccess().getLookups().empty())
    return std::nullopt;
  Prefetch prefetch{load};
  for (Region *region = load->getParentRegion(); region->getParentOp() != thread.kernel.op;
       region = region->getParentRegion()) {
    auto branch = dyn_cast<scf::IfOp>(region->getParentOp());
    auto loop = dyn_cast<scf::ForOp>(region->getParentOp());
    if (branch && region == &branch.getThenRegion())
      prefetch.conditions.push_back(branch.getCondition());
    else if (!loop || loop.getStaticTripCount().value_or(APInt()).isZero())
      return std::nullopt;
  }
  auto isKnown = [&](Value scalar) { return emitAhead(thread, scalar, done); };
  if (!llvm::all_of(prefetch.conditions, isKnown) || !llvm::all_of(load.getBlock(), isKnown))
    return std::nullopt;
  prefetch.vectors = vectorsOf(thread, load, tile::layoutOf(load.getType()));
  return prefetch;
}

/// A prefetch passes the first cache by. If all workgroups asked for the same few lines, such as a
/// bias, they would queue for them.
bool isWidelyShared(const Thread &thread, tile::LoadOp load) {
  constexpr int64_t mostSharers = 8;
  return rock::bufferSize(load.getBuffer().getType()).typical() * mostSharers <
         tile::tileBytes(load.getType()) * thread.launch.grid.typical();
}

/// Waits for the launch before this one, and lets the one after it start. Behind a launch of very
/// few workgroups, such as the one that clears stream-K's counters, that can get ready before
/// either has run.
void joinEarlierLaunch(Thread &thread) {
  constexpr int64_t fewWorkgroups = 8;
  bool admitsFirst = thread.launch.grid.typical() <= fewWorkgroups;
  if (admitsFirst)
    thread.target.admitNextLaunch(thread.b);
  thread.target.joinEarlierLaunch(thread.b);
  if (!admitsFirst)
    thread.target.admitNextLaunch(thread.b);
}

} // namespace

void prefetchStreams(Thread &thread, tile::WarpSpecializeOp op) {
  auto streams = llvm::filter_to_vector(tile::collect<tile::TmaLoadOp>(op), [](auto load) {
    return isStreamed(load) && load.getAccess().getLookups().empty();
  });
  if (streams.empty())
    return;
  auto loop = cast<scf::ForOp>(streams[0]->getParentOp());
  llvm::erase_if(streams, [&](Operation *load) { return load->getParentOp() != loop; });
  int64_t bytes = 0;
  for (tile::TmaLoadOp load : streams)
    bytes += tile::tileBytes(load.getTarget().getType());
  // What stands before the op has been emitted, and must not be defined anew under a condition.
  DenseSet<Value> done;
  for (Operation &earlier : llvm::make_range(op->getBlock()->begin(), op->getIterator()))
    done.insert_range(earlier.getResults());
  if (!emitAhead(thread, loop.getLowerBound(), done) ||
      !emitAhead(thread, loop.getUpperBound(), done))
    return;

  Emitter &b = thread.b;
  Value first = thread.valueOf(loop.getLowerBound());
  Value steps = constantI32(b, thread.chip.costs.bytesInFlight / bytes);
  // Later steps would lie outside the tensor, and the copies would queue behind them.
  Value end = arith::MinSIOp::create(b, arith::AddIOp::create(b, first, steps),
                                     thread.valueOf(loop.getUpperBound()));
  auto ahead = scf::ForOp::create(b, first, end, constantI32(b, 1));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(ahead.getBody());
  thread.define(loop.getInductionVar(), ahead.getInductionVar());
  done.insert(loop.getInductionVar());
  for (tile::TmaLoadOp load : streams)
    if (llvm::all_of(load.getBlock(), [&](Value x) { return emitAhead(thread, x, done); }))
      emitPrefetch(thread, load);
}

void emitEarlyStart(Thread &thread) {
  Emitter &b = thread.b;
  std::vector<Prefetch> prefetches;
  DenseSet<Value> done;
  size_t count = 0;
  int64_t bytes = 0;
  for (auto load : tile::collect<tile::LoadOp>(thread.kernel.op)) {
    std::optional<Prefetch> one =
        isWidelyShared(thread, load) ? std::nullopt : prefetchFor(thread, load, done);
    count += one ? one->vectors.size() : 0;
    if (count > mostPrefetches)
      break;
    if (one) {
      bytes += tile::tileBytes(load.getType());
      prefetches.push_back(std::move(*one));
    }
  }

  // Later workgroups start when there is no more wait to fill.
  for (Prefetch &one : prefetches) {
    int64_t early = thread.kernel.machine.computeUnits *
                    llvm::divideCeilSigned(thread.chip.costs.bytesInFlight, bytes);
    Value runs = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, thread.target.workgroupId(b),
                                       constantI32(b, early));
    for (Value condition : one.conditions)
      runs = arith::AndIOp::create(b, runs, thread.valueOf(condition));
    emitIf(b, runs, [&] {
      IndexEmitter indices = thread.indices(one.load.getBlock());
      for (const VectorAccess &vector : one.vectors)
        thread.target.prefetch(b,
                               emitAddress(thread, indices, one.load.getBuffer(), vector.address));
    });
  }
  joinEarlierLaunch(thread);
}

} // namespace chert
