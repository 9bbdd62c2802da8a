#include "passes/analysis/Hazards.h"
#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_INSERTBARRIERSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

LogicalResult insertBarriers(TileKernel &kernel) {
  if (failed(checkAllocated(kernel)))
    return failure();
  FailureOr<SmallVector<Operation *>> places = findBarrierPlaces(kernel.op);
  if (failed(places))
    return failure();
  for (Operation *op : *places) {
    Emitter b(op->getLoc(), op);
    tile::BarrierOp::create(b, /*pinned=*/false);
  }
  return success();
}

struct InsertBarriers
    : TileKernelPass<impl::InsertBarriersPassBase<InsertBarriers>, withLayouts<insertBarriers>> {};

} // namespace
} // namespace chert
