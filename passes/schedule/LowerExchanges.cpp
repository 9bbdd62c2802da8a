#include "passes/schedule/Builders.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_LOWEREXCHANGESPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// The axis along which a lane's vectors run, or else its neighbours' elements.
unsigned contiguousAxis(const Layout &layout) {
  for (const Digit &digit : llvm::concat<const Digit>(layout.elements, layout.lanes))
    if (digit.size > 1 && digit.stride == 1)
      return digit.axis;
  return 1;
}

/// Exchanges that follow each other share one barrier.
void lower(ArrayRef<tile::AllToAllOp> group, const Chip &chip) {
  Emitter b(group.back()->getLoc(), group.back());
  auto buffers = llvm::map_to_vector(group, [&](tile::AllToAllOp op) {
    return storeToShared(b, op.getSource(), contiguousAxis(tile::layoutOf(op.getResult(0))), chip);
  });
  tile::ClusterBarrierOp::create(b);
  for (auto [op, buffer] : llvm::zip(group, buffers))
    for (OpResult slice : op->getResults())
      slice.replaceAllUsesWith(
          tile::ClusterLoadOp::create(b, slice.getType(), buffer, slice.getResultNumber()));
  for (tile::AllToAllOp op : group)
    op.erase();
}

LogicalResult lowerExchanges(TileKernel &kernel) {
  for (auto arrive : tile::collect<tile::ArriveOp>(kernel.op))
    if (Emitter b(arrive.getLoc(), arrive); !arrive.getFlag())
      arrive.getFlagMutable().assign(
          allocate(b, tile::sharedType({1, 4}, b.getI32Type(), kernel.chip().bankBytes)));

  SmallVector<tile::AllToAllOp> group;
  for (auto op : tile::collect<tile::AllToAllOp>(kernel.op)) {
    if (op.getNumResults() != kernel.schedule.getCluster() || op.getNumResults() == 1 ||
        kernel.schedule.getPingPong())
      return op.emitOpError("needs a schedule without ping-pong, and with a cluster of as many "
                            "workgroups as it has results");
    group.push_back(op);
    auto next = dyn_cast_if_present<tile::AllToAllOp>(op->getNextNode());
    if (!next || llvm::is_contained(group, next.getSource().getDefiningOp<tile::AllToAllOp>()))
      lower(std::exchange(group, {}), kernel.chip());
  }
  return success();
}

struct LowerExchanges
    : TileKernelPass<impl::LowerExchangesPassBase<LowerExchanges>, withLayouts<lowerExchanges>> {};

} // namespace
} // namespace chert
