// An epilogue need not store every value that later kernels read: they can compute some again.
// In a rotary embedding,
//
//   %q = gemm ...
//   %a = map mul %q, %cos
//   %b = map neg (view %q)           the upper half of each head
//   %r = map ... %a, %b, (view %q)   needs two elements of %q, so a later kernel computes it
//
// that kernel reads %a, %b and %q, but storing %q is enough. The cheapest set is a minimum cut, as
// in AOTAutograd's rematerialisation. Each value is a pair of nodes. Cutting the edge between them
// stores the value, and cutting the edge from the source to the first computes it again.
#include "passes/analysis/Epilogues.h"
#include "passes/analysis/MemoryOrder.h"
#include "passes/analysis/MinCut.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/fuse/FunctionPass.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/FusionCosts.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_CUTEPILOGUESPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Whether the op reads each element of its operand many times.
bool rereads(Operation *op) {
  auto view = dyn_cast<ViewOp>(op);
  return view ? repeats(view) || llvm::any_of(view->getUsers(), rereads)
              : isa<MatmulOpInterface, SiblingGemmOp, GatherOp>(op);
}

/// The axis along which an index moves by one, if there is one.
std::optional<unsigned> movedAxis(ArrayRef<Index> coordinates, unsigned variable, size_t rank) {
  const auto *found = llvm::find_if(
      coordinates, [&](const Index &index) { return stepAlong(index, variable, rank) == 1; });
  return found == coordinates.end() ? std::nullopt : std::optional(found - coordinates.begin());
}

/// The last axis that is longer than 1.
unsigned innerAxisOf(Value tensor) {
  Sizes shape = shapeOf(tensor);
  unsigned axis = shape.size() - 1;
  while (axis > 0 && shape[axis] == 1)
    --axis;
  return axis;
}

/// The axis of an anchor's result along which neighbouring lanes of its kernel lie.
unsigned laneAxisOf(Value root) {
  auto reduce = root.getDefiningOp<ReduceOp>();
  if (!reduce)
    return innerAxisOf(root);
  RowOrder order(reduce.getSource(), reducedAxes(reduce));
  return order.kept.empty() ? innerAxisOf(root) : order.space.parents[order.kept.back()];
}

class EpilogueCutter {
public:
  EpilogueCutter(func::FuncOp function, const Machine &machine)
      : block(function.front()), costs{machine}, epilogues(block) {}

  void run() {
    // In the order of the kernels, since one's epilogue may read another's.
    llvm::MapVector<Value, SmallVector<OpOperand *>> exits;
    for (Operation &op : block)
      for (Value result : op.getResults())
        if (Value root = rootOf(result))
          llvm::copy_if(llvm::make_pointer_range(result.getUses()), std::back_inserter(exits[root]),
                        [&](OpOperand *use) { return leaves(*use, root); });
    for (auto &[root, uses] : exits)
      cut(root, uses);
  }

private:
  struct Nodes {
    MinCut::Node computed, available;
  };

  Value rootOf(Value value) const {
    const Origin *origin = epilogues.originOf(value);
    return origin ? origin->root : Value();
  }

  bool leaves(OpOperand &use, Value root) const {
    Operation *user = use.getOwner();
    if (auto sibling = dyn_cast<SiblingGemmOp>(user))
      return &use != &sibling.getLeaderMutable();
    return !isa<func::ReturnOp, MaterializeOp, ScatterOp, ReduceTilesOp, BroadcastLseOp>(user) &&
           rootOf(user->getResult(0)) != root;
  }

  /// A slice is written by as many instructions as the whole, under a mask.
  double costToStore(Value value, Value root) const {
    return findBuffer(value)
               ? 0
               : costs.toMove(bytesOf(value) * (1 + elementsOf(root) / elementsOf(value)));
  }

  double costToRecompute(Value value, Value root) const {
    auto map = value.getDefiningOp<MapOp>();
    if (!map)
      return MinCut::uncuttable;
    double cost = costs.toCompute(double(costOf(map.getRegion())) * elementsOf(value));
    for (Value input : map.getInputs())
      if (rootOf(input) != root)
        cost += costs.toMove(std::min(bytesOf(input), bytesOf(beforeViews(input))));
    return cost;
  }

  /// A value may be in NCHW only by name, as it is between a convolution of an image in NHWC and a
  /// LayerNorm of the channels. Its buffer then takes the order that both kernels work in.
  Value store(Value value, ArrayRef<OpOperand *> exits) const {
    const Origin &origin = *epilogues.originOf(value);
    if (findBuffer(value) || shapeOf(value).empty() || shapeOf(origin.root).empty())
      return readBack(value);
    std::optional<unsigned> written = movedAxis(
        origin.position.coordinates, laneAxisOf(origin.root), shapeOf(origin.root).size());
    auto agrees = [&](OpOperand *use) {
      Position at{Index::variables(shapeOf(use->get()))};
      size_t rank = at.coordinates.size();
      return lookThroughViews(use->get(), at) != value ||
             (rank > 0 && movedAxis(at.coordinates, innerAxisOf(use->get()), rank) == written);
    };
    auto reads = [&](OpOperand *use) { return beforeViews(use->get()) == value; };
    if (!written || *written == innerAxisOf(value) || llvm::none_of(exits, reads) ||
        !llvm::all_of(exits, agrees))
      return readBack(value);
    OpBuilder b(value.getDefiningOp()->getNextNode());
    return repacked(b, value.getLoc(), value, *written, /*alignsRows=*/false);
  }

  void cut(Value root, ArrayRef<OpOperand *> exits) {
    MinCut graph;
    llvm::MapVector<Value, Nodes> nodes;
    auto nodesOf = [&](Value viewed) {
      auto [entry, isNew] = nodes.try_emplace(beforeViews(viewed));
      if (isNew)
        entry->second = {graph.addNode(), graph.addNode()};
      return entry->second;
    };
    for (OpOperand *use : exits) {
      graph.addEdge(nodesOf(use->get()).available, MinCut::sink, MinCut::uncuttable);
      if (rereads(use->getOwner()))
        graph.addEdge(MinCut::source, nodesOf(use->get()).computed, MinCut::uncuttable);
    }
    for (size_t next = 0; next < nodes.size(); ++next) {
      auto [value, own] = *(nodes.begin() + next);
      graph.addEdge(own.computed, own.available, costToStore(value, root));
      graph.addEdge(MinCut::source, own.computed, costToRecompute(value, root));
      if (auto map = value.getDefiningOp<MapOp>())
        for (Value input : map.getInputs())
          if (rootOf(input) == root)
            graph.addEdge(nodesOf(input).available, own.computed, MinCut::uncuttable);
    }
    // Values of 4 bits pass between kernels only as --rock-legalize-storage arranges it.
    if (llvm::any_of(nodes.keys(), [](Value value) {
          return getElementTypeOrSelf(value).getIntOrFloatBitWidth() == 4 ||
                 value.getDefiningOp<ExpandStridesOp>();
        }))
      return;

    llvm::BitVector isOutside = graph.solve();
    SmallVector<Value> values(nodes.keys());
    llvm::sort(values, [](Value a, Value b) {
      return a != b && a.getDefiningOp()->isBeforeInBlock(b.getDefiningOp());
    });
    DenseMap<Value, Value> outside;
    DenseMap<std::pair<Operation *, Value>, Value> views;
    auto redirect = [&](OpOperand &use) {
      // Siblings must go on sharing an operand, and need theirs before their leader.
      auto sibling = dyn_cast<SiblingGemmOp>(use.getOwner());
      Operation *reader = sibling ? sibling.getLeader().getDefiningOp() : use.getOwner();
      OpBuilder b(reader);
      Value &view = views[{reader, use.get()}];
      if (!view)
        view = withSource(b, use.get(), outside.at(beforeViews(use.get())));
      use.set(view);
    };
    for (Value value : values) {
      if (!isOutside[nodes[value].available])
        continue;
      if (!isOutside[nodes[value].computed]) {
        outside[value] = store(value, exits);
        continue;
      }
      Operation *map = value.getDefiningOp();
      Operation *copy = OpBuilder(map).clone(*map);
      for (OpOperand &use : copy->getOpOperands())
        if (rootOf(use.get()) == root)
          redirect(use);
      outside[value] = copy->getResult(0);
    }
    for (OpOperand *use : exits)
      redirect(*use);
  }

  Block &block;
  FusionCosts costs;
  EpilogueAnalysis epilogues;
};

struct CutEpilogues : FunctionPass<impl::CutEpiloguesPassBase<CutEpilogues>, EpilogueCutter> {};

} // namespace
} // namespace chert
