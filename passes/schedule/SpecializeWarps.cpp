// Warp specialisation: the backward slice of the TMA loads is cloned into a producer region.
//
//   before     for k { acquire; tma_load k; wait; mma; release }
//   producer   for k { acquire; tma_load k }
//   consumer   for k { wait; mma; release }
#include "passes/analysis/Dependences.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_SPECIALIZEWARPSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// Clones the ops of the slice. Loops and branches lose their iter_args and results, on which no
/// TMA load may depend.
void cloneSlice(OpBuilder &b, Region &from, const BackwardSlice &slice, IRMapping &mapping) {
  auto cloneInto = [&](Region &to, Region &source) {
    if (source.empty())
      return;
    OpBuilder inside = OpBuilder::atBlockTerminator(&to.front());
    cloneSlice(inside, source, slice, mapping);
  };
  for (Operation &op : from.getOps()) {
    if (!slice.contains(&op))
      continue;
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      auto copy = scf::ForOp::create(b, op.getLoc(), mapping.lookupOrDefault(loop.getLowerBound()),
                                     mapping.lookupOrDefault(loop.getUpperBound()),
                                     mapping.lookupOrDefault(loop.getStep()));
      mapping.map(loop.getInductionVar(), copy.getInductionVar());
      cloneInto(copy.getRegion(), loop.getRegion());
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      auto copy = scf::IfOp::create(b, op.getLoc(), mapping.lookupOrDefault(branch.getCondition()),
                                    /*withElseRegion=*/!branch.getElseRegion().empty());
      cloneInto(copy.getThenRegion(), branch.getThenRegion());
      cloneInto(copy.getElseRegion(), branch.getElseRegion());
    } else {
      b.clone(op, mapping);
    }
  }
}

LogicalResult specializeWarps(TileKernel &kernel) {
  if (!tile::contains<tile::PipelineOp>(kernel.op) ||
      tile::contains<tile::WarpSpecializeOp>(kernel.op))
    return success();
  if (tile::gridOf(kernel.op))
    return kernel.op.emitError("still has its grid: run --tile-map-grid first");

  // All that follows the pipelines and their buffers becomes the consumers' program.
  Block *body = kernel.op.getBody();
  Operation *lastShared = tile::collect<tile::PipelineOp>(kernel.op).back();
  while (isa_and_present<tile::SharedAllocOp>(lastShared->getNextNode()))
    lastShared = lastShared->getNextNode();
  Emitter b(kernel.op.getLoc(), kernel.op.getContext());
  b.setInsertionPointAfter(lastShared);
  auto split = tile::WarpSpecializeOp::create(b, uint64_t(kernel.consumerWarpgroups()));
  Block *consumer = b.createBlock(&split.getConsumer());
  consumer->getOperations().splice(consumer->end(), body->getOperations(),
                                   std::next(split->getIterator()), body->end());

  auto loads = tile::collect<tile::TmaLoadOp>(split);
  auto acquires = tile::collect<tile::ProducerAcquireOp>(split);
  BackwardSlice slice(split);
  for (tile::TmaLoadOp load : loads)
    slice.add(load);
  b.createBlock(&split.getProducer());
  IRMapping mapping;
  cloneSlice(b, split.getConsumer(), slice, mapping);

  for (tile::TmaLoadOp load : loads)
    load.erase();
  eraseDeadOps(kernel.op);
  for (tile::ProducerAcquireOp acquire : acquires)
    if (acquire->use_empty())
      acquire.erase();
  return success();
}

struct SpecializeWarps
    : TileKernelPass<impl::SpecializeWarpsPassBase<SpecializeWarps>, specializeWarps> {};

} // namespace
} // namespace chert
