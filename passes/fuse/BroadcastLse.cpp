// Attention sinks weigh each row of the result by a function of its log-sum-exp:
//
//   %factor = map %lse, %sink                    %all = broadcast_lse %lse over %result
//   %y = map %result, broadcast(%factor)   =>    %y = map %result, map(%all, broadcast(%sink))
//
// On the left both results pass through memory to a second launch. On the right it is one epilogue,
// whose work for a row the back end does once.
#include "passes/analysis/ElementGraph.h"
#include "passes/analysis/Epilogues.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_BROADCASTLSEPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// `tensor` has the shape of the root of `model`'s epilogue. This puts it behind the same views.
Value viewedLike(OpBuilder &b, Value tensor, Value model, const EpilogueAnalysis &epilogues) {
  Value root = epilogues.originOf(model)->root;
  SmallVector<ViewOp> views;
  while (isa<ViewOp, MapOp>(model.getDefiningOp())) {
    if (auto view = model.getDefiningOp<ViewOp>())
      views.push_back(view);
    model = *llvm::find_if(model.getDefiningOp()->getOperands(), [&](Value input) {
      return epilogues.originOf(input) && epilogues.originOf(input)->root == root;
    });
  }
  for (ViewOp view : llvm::reverse(views))
    tensor = ViewOp::create(b, view.getLoc(), view.getType().clone(getElementTypeOrSelf(tensor)),
                            tensor, view.getMap());
  return tensor;
}

/// `beside` is another input of the same map, in the epilogue. False if nothing has changed.
bool joinEpilogue(AttentionOp attention, OpOperand &input, Value beside,
                  const EpilogueAnalysis &epilogues) {
  Sizes shape = shapeOf(attention.getResult());
  SmallVector<Index> at = Index::variables(shape);
  const Position &position = epilogues.originOf(beside)->position;
  ElementGraph graph(attention.getLoc());
  Value element = graph.trace(input.get(), position.coordinates);
  Value lse = graph.leaf(attention.getLse(), {at[0], at[1]});
  SmallVector<Value> leaves = graph.leavesOf(element);
  if (!position.bounds.empty() || !llvm::is_contained(leaves, lse) ||
      !llvm::all_of(leaves, [&](Value leaf) {
        Value tensor = graph.asLeaf(leaf)->tensor;
        return leaf == lse || !tensor || isReadyBefore(tensor, attention);
      }))
    return false;
  OpBuilder b(input.getOwner());
  Value all = BroadcastLseOp::create(b, attention.getLoc(), tensorType(shape, lse.getType()),
                                     attention.getResult(), attention.getLse());
  IRMapping inside;
  inside.map(lse, graph.leaf(all, at));
  input.set(viewedLike(b, graph.materialize(b, graph.substitute(element, inside), shape, at),
                       beside, epilogues));
  return true;
}

void broadcastLse(AttentionOp attention, const Machine &) {
  for (bool changed = attention.getLse() && !attention.hasLseTerms(); changed;) {
    changed = false;
    EpilogueAnalysis epilogues(*attention->getBlock());
    auto isInside = [&](Value x) {
      return epilogues.originOf(x) && epilogues.originOf(x)->root == attention.getResult();
    };
    for (auto map : attention->getBlock()->getOps<MapOp>())
      if (auto beside = llvm::find_if(map.getInputs(), isInside);
          !changed && !isInside(map) && beside != map.getInputs().end())
        for (OpOperand &input : map->getOpOperands())
          if (Value own = *beside; !changed && !isInside(input.get()))
            changed = joinEpilogue(attention, input, own, epilogues);
  }
}

struct BroadcastLse
    : RewritePass<impl::BroadcastLsePassBase<BroadcastLse>, AttentionOp, broadcastLse> {};

} // namespace
} // namespace chert
