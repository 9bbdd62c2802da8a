#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_INSERTMMAWAITSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

LogicalResult insertMmaWaits(TileKernel &kernel) {
  if (tile::contains<tile::MmaWaitOp>(kernel.op))
    return success();
  for (auto mma : tile::collect<tile::MmaOp>(kernel.op)) {
    if (!mma.isAsync())
      continue;
    Emitter b(mma.getLoc(), mma.getContext());
    b.setInsertionPointAfter(mma);
    auto wait = tile::MmaWaitOp::create(b, mma.getType(), uint64_t(0), mma.getResult());
    mma.getResult().replaceAllUsesExcept(wait.getResult(0), wait);
  }
  return success();
}

struct InsertMmaWaits
    : TileKernelPass<impl::InsertMmaWaitsPassBase<InsertMmaWaits>, insertMmaWaits> {};

} // namespace
} // namespace chert
