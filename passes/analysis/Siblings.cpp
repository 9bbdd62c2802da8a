#include "passes/analysis/Siblings.h"

using namespace mlir;

namespace chert {

Siblings::Siblings(Operation *leader) : ops{leader} {
  for (Operation *user : leader->getUsers())
    if (auto sibling = dyn_cast<rock::SiblingGemmOp>(user);
        sibling && sibling.getLeader().getDefiningOp() == leader) {
      ops.push_back(sibling);
      axis = sibling.getA() == leader->getOperand(0);
      shareTiles = sibling.getSameTile();
    }
  llvm::sort(ops, [](Operation *a, Operation *b) { return a != b && a->isBeforeInBlock(b); });
}

} // namespace chert
