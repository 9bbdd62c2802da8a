#include "dialect/rock/Scalars.h"
#include "dialect/rock/Views.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/import/Functions.h"
#include "passes/import/Import.h"
#include "passes/import/Masks.h"
#include "passes/import/Passes.h"
#include "passes/import/Scalars.h"
#include "passes/import/Softmax.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_RECOGNIZEATTENTIONPASS
#include "passes/import/Passes.h.inc"

namespace {

using rock::GemmOp;
using rock::shapeOf;

bool isViewOrMap(Operation *op) { return isa<rock::ViewOp, rock::MapOp>(op); }

/// A candidate for attention's second matmul, P times V. Its left operand, `[batch, queries,
/// keys]`, is traced back through views and maps in search of the first matmul, Q times K.
class SecondMatmul {
public:
  explicit SecondMatmul(GemmOp second)
      : second(second), b(second.getLoc(), second), graph(second.getLoc()),
        shape(shapeOf(second.getA())), at(Index::variables(shape)) {}

  static bool canBe(GemmOp gemm) {
    Type type = getElementTypeOrSelf(gemm.getB());
    return !gemm.getScaleA() && shapeOf(gemm)[2].isStatic() &&
           type == getElementTypeOrSelf(gemm.getA()) &&
           isa<Float32Type, Float16Type, BFloat16Type>(type);
  }

  void joinThroughSoftmax() {
    Value element = graph.trace(second.getA(), at);
    std::optional<Softmax> softmax = matchSoftmax(graph, element, shape);
    if (!softmax)
      return;
    Masks masks = extractMasks(graph, softmax->score, shape);
    SmallVector<Value> leaves = graph.leavesOf(masks.score);
    auto *matmul = llvm::find_if(leaves, [&](Value leaf) { return isScore(leaf); });
    if (matmul == leaves.end())
      return;
    if (softmax->sink)
      return addSink(join(*matmul, masks, /*withLogSumExp=*/true), softmax->sink);
    SmallVector<LogSumExp> logSumExps =
        findLogSumExps(graph, *softmax, shape, graph.asLeaf(*matmul)->tensor);
    llvm::erase_if(logSumExps, [&](const LogSumExp &x) { return feedsValues(x.tensor); });
    rock::AttentionOp attention = join(*matmul, masks, !logSumExps.empty());
    for (auto &[tensor, row] : logSumExps) {
      Value rows = rock::createView(b, b.getLoc(), attention.getLse(), shapeOf(tensor),
                                    delinearize(row, shape.drop_back()));
      if (Type type = getElementTypeOrSelf(tensor); !type.isF32())
        rows = rock::createMap(b, b.getLoc(), rows,
                               [&](ValueRange e) { return narrow(b, e[0], type); });
      tensor.replaceAllUsesWith(rows);
    }
    // Users of the log-sum-exp may stand before the new op that now defines it.
    if (!logSumExps.empty())
      sortTopologically(second->getBlock());
  }

  /// Fuses two matmuls with no softmax between them. `firsts` are those that only this one uses.
  void joinDirectly(ArrayRef<Operation *> firsts) {
    // An earlier kernel can store a residual. Traced, it would be summed again from all its terms.
    graph.stopAt([earliest = firsts.back()](Value map) {
      return map.getDefiningOp()->isBeforeInBlock(earliest) && isStored(map);
    });
    Value element = graph.trace(second.getA(), at);
    SmallVector<Value> leaves = graph.leavesOf(element);
    for (Value leaf : leaves) {
      Value matmul = graph.asLeaf(leaf)->tensor;
      if (!isScore(leaf) || !llvm::is_contained(firsts, matmul.getDefiningOp()))
        continue;
      auto readsIt = [&](Value other) { return graph.asLeaf(other)->tensor == matmul; };
      if (llvm::count_if(leaves, readsIt) > 1 || !isWhollyTraced(matmul) ||
          !rock::numElements(matmul).isAtLeast(shape.product()))
        continue;
      join(leaf, {.score = element}, /*withLogSumExp=*/false).setNoSoftmax(true);
      return;
    }
  }

private:
  void addSink(rock::AttentionOp attention, Value sink) {
    Value result = attention.getResult();
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
    ElementGraph::Indices own = Index::variables(shapeOf(result));
    Value lse =
        rock::createView(b, b.getLoc(), attention.getLse(), shapeOf(result), {own[0], own[1]});
    Value sinks = graph.materialize(b, sink, shapeOf(result), own);
    Value weighed = rock::createMap(b, b.getLoc(), {result, lse, sinks}, [&](ValueRange e) {
      return rock::weighAgainstSink(b, b.getLoc(), e[0], e[1], e[2]);
    });
    for (OpOperand *use : uses)
      use->set(weighed);
  }

  /// Whether the queries run along the first matmul's columns instead of its rows.
  static bool isTransposed(ArrayRef<Index> position) {
    return position[1].dependsOn(KeyAxis) || position[2].dependsOn(QueryAxis);
  }

  /// Whether the leaf is an element of a matmul whose row depends only on the query and whose
  /// column only on the key, or the other way round.
  bool isScore(Value leaf) const {
    const auto &[tensor, position] = *graph.asLeaf(leaf);
    auto first = tensor ? tensor.getDefiningOp<GemmOp>() : nullptr;
    if (!first || first.getScaleA() || !shapeOf(first.getA())[2].isStatic())
      return false;
    const Index &row = position[isTransposed(position) ? 2 : 1];
    const Index &column = position[isTransposed(position) ? 1 : 2];
    auto follows = [&](const Index &index, ScoreAxis axis, ScoreAxis other) {
      return (shape[axis] == 1 || index.dependsOn(axis)) && !index.dependsOn(other) &&
             !position[0].dependsOn(axis);
    };
    return follows(row, QueryAxis, KeyAxis) && follows(column, KeyAxis, QueryAxis);
  }

  bool isWhollyTraced(Value matmul) const {
    llvm::SetVector<Operation *> users;
    users.insert_range(matmul.getUsers());
    for (size_t next = 0; next < users.size(); ++next) {
      if (users[next] == second)
        continue;
      if (!graph.hasTraced(users[next]))
        return false;
      users.insert_range(users[next]->getUsers());
    }
    return true;
  }

  bool feedsValues(Value tensor) {
    Operation *source = tensor.getDefiningOp();
    BackwardSliceOptions options([&](Operation *op) { return !op->isBeforeInBlock(source); });
    options.inclusive = true;
    options.omitBlockArguments = true;
    llvm::SetVector<Operation *> slice;
    return failed(getBackwardSlice(second.getB(), &slice, options)) || slice.contains(source);
  }

  /// The queries and the keys.
  std::pair<Value, Value> factorsOf(GemmOp first, ArrayRef<Index> position) {
    Size depth = shapeOf(first.getA())[2];
    auto view = [&](bool isLhs, const Sizes &viewShape, unsigned depthAxis) {
      Index d = Index::variable(depthAxis, depth);
      if (isLhs)
        return rock::createView(b, b.getLoc(), first.getA(), viewShape,
                                {position[0], position[1], d});
      return rock::createView(b, b.getLoc(), first.getB(), viewShape,
                              {position[0], d, position[2]});
    };
    return {view(!isTransposed(position), {shape[BatchAxis], shape[QueryAxis], depth}, KeyAxis),
            view(isTransposed(position), {shape[BatchAxis], depth, shape[KeyAxis]}, QueryAxis)};
  }

  rock::AttentionOp join(Value matmul, const Masks &masks, bool withLogSumExp) {
    auto first = graph.asLeaf(matmul)->tensor.getDefiningOp<GemmOp>();
    auto [queries, keys] = factorsOf(first, graph.asLeaf(matmul)->coordinates);
    SmallVector<Value> arguments{matmul}, extras;
    for (Value leaf : graph.leavesOf(masks.score)) {
      if (leaf == matmul)
        continue;
      arguments.push_back(leaf);
      extras.push_back(graph.materialize(b, leaf, shape, at));
    }
    auto bounds = llvm::map_to_vector(std::array{masks.first, masks.last}, [&](Value x) {
      return x ? graph.materialize(b, x, shape[BatchAxis], at) : nullptr;
    });
    Value mask = masks.mask ? graph.materialize(b, masks.mask, shape, at) : nullptr;
    Type lse = withLogSumExp ? rock::tensorType(shape.drop_back(), b.getF32Type()) : nullptr;
    auto attention = rock::AttentionOp::create(
        b, second.getType(), lse, queries, keys, second.getB(), extras, bounds[0], bounds[1],
        /*diagonal=*/Value(), /*no_softmax=*/false,
        second.getPerfConfig() ? second.getPerfConfigAttr() : first.getPerfConfigAttr());
    if (mask)
      attention.getMaskMutable().assign(mask);

    OpBuilder inside(b.getContext());
    Block *body = inside.createBlock(&attention.getRegion(), {}, ValueRange(arguments).getTypes(),
                                     SmallVector<Location>(arguments.size(), b.getLoc()));
    body->getArgument(0).setLoc(first.getLoc());
    rock::YieldOp::create(inside, b.getLoc(),
                          ElementGraph::emit(inside, masks.score, arguments, body->getArguments()));
    second.replaceAllUsesWith(attention.getResult());
    return attention;
  }

  GemmOp second;
  ImplicitLocOpBuilder b;
  ElementGraph graph;
  Sizes shape;
  ElementGraph::Indices at;
};

/// For each matmul, the earlier matmuls whose results reach nothing but its left operand, through
/// views and maps.
DenseMap<Operation *, SmallVector<Operation *>> findFeeders(Block &body) {
  DenseMap<Operation *, Operation *> sinks;
  DenseMap<Operation *, SmallVector<Operation *>> feeders;
  for (Operation &op : llvm::reverse(body)) {
    auto ends = llvm::map_to_vector(op.getUses(), [&](OpOperand &use) {
      Operation *user = use.getOwner();
      return isa<GemmOp>(user) && use.getOperandNumber() == 0 ? user : sinks.lookup(user);
    });
    Operation *sink = !ends.empty() && llvm::all_equal(ends) ? ends[0] : nullptr;
    if (sink && isViewOrMap(&op))
      sinks[&op] = sink;
    else if (sink && isa<GemmOp>(op))
      feeders[sink].push_back(&op);
  }
  return feeders;
}

/// Gathered weights are those of experts, whose matmuls --rock-sort-by-index must find apart.
bool mayEndChain(GemmOp gemm) {
  return shapeOf(gemm).back().most() <= widestChain &&
         llvm::none_of(sourcesOf(gemm.getB()),
                       [](Value x) { return x.getDefiningOp<rock::GatherOp>(); });
}

LogicalResult recognize(func::FuncOp function) {
  if (failed(verifyFunction(function)))
    return failure();
  llvm::for_each(function.getOps<rock::AttentionOp>(), expandDiagonal);
  eraseDeadOps(function);
  auto matmuls = [&] {
    return llvm::filter_to_vector(function.getOps<GemmOp>(), SecondMatmul::canBe);
  };
  for (GemmOp gemm : matmuls())
    if (mayBeSoftmax(gemm.getA()))
      SecondMatmul(gemm).joinThroughSoftmax();
  eraseDeadOps(function);

  auto feeders = findFeeders(function.front());
  for (GemmOp gemm : matmuls())
    if (feeders.contains(gemm) && mayEndChain(gemm))
      SecondMatmul(gemm).joinDirectly(feeders[gemm]);
  eraseDeadOps(function);
  return success();
}

struct RecognizeAttention : impl::RecognizeAttentionPassBase<RecognizeAttention> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), recognize)))
      signalPassFailure();
  }
};

} // namespace
} // namespace chert
