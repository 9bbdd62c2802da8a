#include "passes/schedule/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_INSERTMMAWAITSPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// Whether a result that is still in flight reaches only waits, and instructions that add to it.
bool isAwaited(Value started, DenseSet<Value> &seen) {
  if (!seen.insert(started).second)
    return true;
  return llvm::all_of(started.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto mma = dyn_cast<tile::MmaOp>(user))
      return mma.isAsync() && mma.getA() != started;
    if (auto loop = dyn_cast<scf::ForOp>(user->getParentOp()); loop && isa<scf::YieldOp>(user))
      return isAwaited(loop.getRegionIterArg(use.getOperandNumber()), seen) &&
             isAwaited(loop.getResult(use.getOperandNumber()), seen);
    return isa<tile::MmaWaitOp>(user);
  });
}

LogicalResult insertMmaWaits(TileKernel &kernel) {
  // Waits that later passes have moved stay where they are.
  bool hasWaits = tile::contains<tile::MmaWaitOp>(kernel.op);
  for (auto mma : tile::collect<tile::MmaOp>(kernel.op)) {
    if (DenseSet<Value> seen; !mma.isAsync() || (hasWaits && isAwaited(mma, seen)))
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
