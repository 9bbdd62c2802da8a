#include "passes/analysis/Divergence.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace chert {

bool canDiverge(tile::MayExceedOp vote) {
  const Digits &waves = tile::layoutOf(vote.getSource()).waves;
  auto hasSameRows = [&](Value result) {
    return tile::inRegisters(result) && tile::layoutOf(result).waves == waves;
  };
  if (Layout{.waves = waves}.extent()[1] > 1)
    return false;

  // The scalars that may differ between waves.
  llvm::SetVector<Value> divergent(llvm::from_range, vote->getResults());
  for (size_t next = 0; next < divergent.size(); ++next)
    for (OpOperand &use : Value(divergent[next]).getUses()) {
      Operation *user = use.getOwner();
      if (isa<arith::ArithDialect>(user->getDialect())) {
        divergent.insert_range(user->getResults());
      } else if (isa<scf::YieldOp>(user)) {
        divergent.insert(user->getParentOp()->getResult(use.getOperandNumber()));
        if (auto loop = dyn_cast<scf::ForOp>(user->getParentOp()))
          divergent.insert(loop.getRegionIterArg(use.getOperandNumber()));
      } else if (auto loop = dyn_cast<scf::ForOp>(user); loop && loop.getTiedLoopResult(&use)) {
        divergent.insert(loop.getTiedLoopResult(&use));
        divergent.insert(loop.getTiedLoopRegionIterArg(&use));
      } else if (!isa<scf::IfOp>(user) || !isMemoryEffectFree(user) ||
                 !llvm::all_of(user->getResults(), hasSameRows)) {
        return false;
      }
    }
  return true;
}

} // namespace chert
