#include "passes/analysis/Epilogues.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_STOREOPERANDSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

void storeOperands(func::FuncOp function) {
  EpilogueAnalysis epilogues(function.front());
  DenseMap<Value, Value> stored;
  for (auto op : function.getOps<rock::MatmulOpInterface>()) {
    if (!op.getPlanAttr() || op.getPlanAttr().getSchedule().getLoads() != rock::LoadPath::Tma)
      continue;
    for (OpOperand &matrices : op.getMatrices()) {
      OpOperand *use = &matrices;
      while (auto view = use->get().getDefiningOp<rock::ViewOp>())
        use = &view.getSourceMutable();
      Value root = use->get();
      if (!root.getDefiningOp<rock::MapOp>() || epilogues.originOf(root))
        continue;
      OpBuilder b(root.getDefiningOp()->getNextNode());
      Value &buffer = stored[root];
      if (!buffer)
        buffer = rock::MaterializeOp::create(b, root.getLoc(), root);
      use->set(buffer);
    }
  }
}

struct StoreOperands : impl::StoreOperandsPassBase<StoreOperands> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal())
        storeOperands(function);
  }
};

} // namespace
} // namespace chert
