#include "passes/analysis/Dependences.h"
#include "passes/schedule/Passes.h"
#include "passes/schedule/StageTransfers.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_LOWERSTAGESPASS
#include "passes/schedule/Passes.h.inc"

namespace {

/// All the loads of a group start before the first is waited for.
void lower(ArrayRef<tile::StageOp> group) {
  Emitter b(group.back()->getLoc(), group.back());
  StageTransfers transfers(b, /*loop=*/nullptr);
  for (tile::StageOp stage : group)
    transfers.add(stage, 1);
  transfers.store(Value(), transfers.load(Value()), Value());
  transfers.replaceUses(Value());
  transfers.eraseStages();
}

LogicalResult lowerStages(TileKernel &kernel) {
  SmallVector<SmallVector<tile::StageOp>> groups;
  kernel.op.walk([&](Block *block) {
    groups.append(stageGroups(*block, [](tile::StageOp) { return true; }));
  });
  llvm::for_each(groups, lower);
  return success();
}

struct LowerStages
    : TileKernelPass<impl::LowerStagesPassBase<LowerStages>, withLayouts<lowerStages>> {};

} // namespace
} // namespace chert
