// A kernel that starts early must wait for the launch before it ends, and memory would be idle for
// that time. So the producer first goes through its loads for one turn of its pipelines:
//
//   for k < stages { tma_prefetch k }
//   join_earlier_launch
//   for tile { for k { acquire; tma_load k } }
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_PREFETCHEARLYPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// Cuts the loop short: an outer one to its first step, and an inner one to a step for each stage.
void shorten(scf::ForOp loop) {
  int64_t steps = 1;
  for (auto acquire : loop.getOps<tile::ProducerAcquireOp>())
    if (tile::collect<scf::ForOp>(loop).size() == 1)
      steps = int64_t(acquire.getPipeline().getDefiningOp<tile::PipelineOp>().getStages());
  Emitter b(loop.getLoc(), loop);
  Value span = b.createOrFold<arith::MulIOp>(loop.getStep(), constantI32(b, steps));
  loop.setUpperBound(b.createOrFold<arith::MinSIOp>(
      loop.getUpperBound(), b.createOrFold<arith::AddIOp>(loop.getLowerBound(), span)));
}

/// Whether at most a pair of workgroups loads each of its tiles. If many asked for the same lines
/// at once, they would queue for them.
bool isStreamed(tile::TmaLoadOp load, int64_t workgroups) {
  auto loop = load->getParentOfType<scf::ForOp>();
  std::optional<APInt> steps = loop ? loop.getStaticTripCount() : std::nullopt;
  Triple tiles = load.getAccess().getValue().blocks(tile::tileShape(load.getTarget()));
  return workgroups * (steps ? steps->getSExtValue() : 1) <=
         (getenv("PF") ? atoi(getenv("PF")) : 2) * llvm::product_of(tiles); // TEMP
}

void turnIntoPrefetches(Operation *root, int64_t workgroups) {
  for (auto load : tile::collect<tile::TmaLoadOp>(root)) {
    Emitter b(load.getLoc(), load);
    if (isStreamed(load, workgroups))
      tile::TmaPrefetchOp::create(b, load.getBuffer(), tile::allocationOf(load.getTarget()),
                                  load.getMulticast(), load.getBatch(), load.getRow(),
                                  load.getColumn(), load.getAccess());
    load.erase();
  }
  llvm::for_each(tile::collect<scf::ForOp>(root), shorten);
  eraseDeadOps(root);
  for (auto acquire : tile::collect<tile::ProducerAcquireOp>(root))
    acquire.erase();
}

LogicalResult prefetchEarly(TileKernel &kernel) {
  if (!kernel.chip().has(Capability::EarlyLaunch) ||
      tile::contains<tile::JoinEarlierLaunchOp>(kernel.op))
    return success();
  for (auto split : kernel.op.getOps<tile::WarpSpecializeOp>()) {
    // An address that is read from memory cannot be known that early.
    Block &producer = split.getProducer().front();
    if (llvm::any_of(producer, [](Operation &op) { return tile::contains<tile::LoadOp>(&op); }))
      continue;
    auto workgroups = int64_t(kernel.op.getWorkgroups().value_or(1));
    if (llvm::none_of(tile::collect<tile::TmaLoadOp>(split),
                      [&](tile::TmaLoadOp load) { return isStreamed(load, workgroups); }))
      continue;
    Emitter b(split.getLoc(), split);
    auto copy = cast<tile::WarpSpecializeOp>(b.cloneWithoutRegions(*split));
    IRMapping mapping;
    split.getProducer().cloneInto(&copy.getProducer(), mapping);
    turnIntoPrefetches(copy, workgroups);
    b.setInsertionPointToStart(&producer);
    auto join = tile::JoinEarlierLaunchOp::create(b);
    producer.getOperations().splice(join->getIterator(),
                                    copy.getProducer().front().getOperations());
    copy.erase();
  }
  return success();
}

struct PrefetchEarly : TileKernelPass<impl::PrefetchEarlyPassBase<PrefetchEarly>, prefetchEarly> {};

} // namespace
} // namespace chert
