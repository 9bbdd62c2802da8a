// An access can look an index up only in a buffer, and a scatter can update only a buffer.
#include "passes/analysis/StoredTensors.h"
#include "passes/fuse/FunctionPass.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/FusionCosts.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_STOREINDICESPASS
#include "passes/fuse/Passes.h.inc"

namespace {

void storeIndex(OpOperand &use) {
  Position position{Index::variables(shapeOf(use.get()))};
  Value table = lookThroughViews(use.get(), position);
  if (isBuffer(table) && position.bounds.empty())
    return;
  emitRemark(use.get().getLoc(), "these indices are computed, so they are stored first");
  OpBuilder b(use.getOwner());
  use.set(position.bounds.empty() ? withSource(b, use.get(), readBack(table))
                                  : readBack(use.get()));
}

/// Has whatever reads the old contents, and does not need the new ones, run before the update. That
/// then needs no copy.
void readFirst(ScatterOp scatter, Value buffer) {
  if (buffer.hasOneUse() && scatter.getDest().hasOneUse())
    return;
  DenseSet<Operation *> later{scatter}, readers;
  auto follows = [](Operation &op, const DenseSet<Operation *> &ops) {
    return llvm::any_of(op.getOperands(), [&](Value x) { return ops.contains(x.getDefiningOp()); });
  };
  Block &block = *scatter->getBlock();
  for (Operation &op : block.without_terminator()) {
    if (&op == scatter || follows(op, later))
      later.insert(&op);
    else if (llvm::is_contained(op.getOperands(), buffer) || follows(op, readers))
      readers.insert(&op);
  }
  for (Value result : llvm::to_vector(block.getTerminator()->getOperands()))
    if (readers.contains(result.getDefiningOp()) && !isBuffer(result) &&
        bytesOf(result) >= elementsOf(result))
      readBack(result);
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block.without_terminator())))
    if (later.contains(op))
      op->moveBefore(block.getTerminator());
}

void storeAround(ScatterOp scatter) {
  OpBuilder b(scatter);
  auto store = [&](OpOperand &use) {
    use.set(MaterializeOp::create(b, scatter.getLoc(), use.get()));
  };
  Value buffer = beforeReshapes(scatter.getDest());
  if (!isBuffer(scatter)) {
    b.setInsertionPointAfter(scatter);
    auto stored = MaterializeOp::create(b, scatter.getLoc(), scatter);
    scatter.getResult().replaceAllUsesExcept(stored, stored);
  } else if (!isBuffer(buffer)) {
    store(scatter.getDestMutable());
  } else {
    // One thread could read what another has replaced.
    if (sourcesOf(scatter.getUpdates()).contains(buffer))
      store(scatter.getUpdatesMutable());
    readFirst(scatter, buffer);
  }
}

struct IndexStorer {
  void run() {
    for (auto op : llvm::to_vector(function.getOps<IndexedOpInterface>())) {
      for (OpOperand &use : op.getIndicesMutable())
        storeIndex(use);
      if (auto scatter = dyn_cast<ScatterOp>(*op))
        storeAround(scatter);
      else
        limitNesting(cast<GatherOp>(*op));
    }
  }

  /// Lookups nest where a gather reads a gather, and each level can multiply their number.
  void limitNesting(GatherOp gather) {
    constexpr int deepest = 2;
    int depth = 0;
    for (Value source : sourcesOf(gather.getSource()))
      depth = std::max(depth, depths.lookup(source));
    if (depth >= deepest && bytesOf(gather.getSource()) >= elementsOf(gather.getSource())) {
      gather.getSourceMutable().set(readBack(gather.getSource()));
      depth = 0;
    }
    depths[gather] = depth + 1;
  }

  func::FuncOp function;
  const Machine &machine;
  DenseMap<Value, int> depths;
};

struct StoreIndices : FunctionPass<impl::StoreIndicesPassBase<StoreIndices>, IndexStorer> {};

} // namespace
} // namespace chert
