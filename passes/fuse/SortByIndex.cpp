// A mixture of experts multiplies each token by the weights of its expert. As written, every token
// reads those for itself. Sorted by expert, a group of tokens shares them, and a tile is full:
//
//   expert of each token    1 0 1 1 2            with groups of 2
//   slot of each token      2 0 3 4 6
//   the groups              [t1 .] [t0 t2] [t3 .] [t4 .]     with the experts 0 1 1 2
//
// The counting sort is itself made of reductions, so it is stable and needs no atomics. The rows of
// empty slots hold anything, and no result reads them. There is room for the most groups that any
// indices could need, and those that are left over are not computed.
#include "passes/analysis/ElementGraph.h"
#include "passes/analysis/MemoryOrder.h"
#include "passes/fuse/FunctionPass.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"
#include "passes/import/Indexing.h"
#include "passes/planning/FusionCosts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

#include <map>

using namespace mlir;
using namespace chert::rock;
using arith::CmpIPredicate;
using llvm::divideCeilSigned;

namespace chert {

#define GEN_PASS_DEF_SORTBYINDEXPASS
#include "passes/fuse/Passes.h.inc"

namespace {

constexpr int64_t fewestRows = 16, mostRows = 128, launchesOfSort = 5;
/// So few tokens are counted in one go.
constexpr int64_t fewTokens = 512;

/// How the B of a matmul is chosen: by one node, which depends on the batch alone.
struct Routing {
  Value index;
  int64_t experts;

  bool operator==(const Routing &) const = default;
};

/// The tensors that put `tokens` batches into `groups` groups of `size`.
struct Order {
  Size tokens, groups;
  int64_t size, typicalUsed;
  Value slotOfToken, expertOfGroup, used;
};

/// How many groups an expert needs on average, if its tokens come by chance. Their number is about
/// normal, with a variance that equals its mean.
double groupsOfExpert(double tokens, int64_t size) {
  double groups = 1 - std::exp(-tokens);
  if (tokens > 16 * double(size))
    return tokens / double(size) + 0.5;
  for (int64_t full = 1; full < 32; ++full)
    groups += std::erfc((double(full * size) + 0.5 - tokens) / std::sqrt(2 * tokens)) / 2;
  return groups;
}

class Sorter {
public:
  Sorter(func::FuncOp function, const Machine &machine)
      : function(function), costs{machine}, b(function.getLoc(), function.getContext()) {}

  void run() {
    for (Operation &op : llvm::make_early_inc_range(function.front())) {
      b.setInsertionPoint(&op);
      b.setLoc(op.getLoc());
      if (auto gemm = dyn_cast<GemmOp>(op); gemm && !gemm.getScaleA() && !gemm.getPlanAttr())
        group(withIndexOfBatch(gemm));
      else if (auto map = dyn_cast<MapOp>(op); map && !sorted.empty())
        keepSorted(map);
    }
  }

private:
  /// The leaf's coordinates in the source of its gather, without the index.
  static SmallVector<Index> restOf(const ElementGraph::Leaf &leaf) {
    return applyMap(leaf.tensor.getDefiningOp<GatherOp>().getMap(), leaf.coordinates);
  }

  static std::optional<Routing> routingOf(ElementGraph &graph, const ElementGraph::Leaf &leaf) {
    auto gather = leaf.tensor ? leaf.tensor.getDefiningOp<GatherOp>() : nullptr;
    if (!gather || gather.getIndices().size() != 1)
      return std::nullopt;
    SmallVector<Index> rest = restOf(leaf);
    int64_t axis = gather.getAxes()[0], step = gather.getSteps()[0];
    Value index = graph.trace(gather.getIndices()[0], leaf.coordinates);
    if (graph.variablesOf(index) != 1 || !rest[axis].isWithin(step) ||
        !shapeOf(gather.getSource())[axis].isStatic() ||
        llvm::any_of(rest, [](const Index &i) { return i.dependsOn(0); }))
      return std::nullopt;
    return Routing{index, divideCeilSigned(shapeOf(gather.getSource())[axis].value(), step)};
  }

  /// If the indices that gather these matrices change from batch to batch, and within one only
  /// after whole runs along `axis`, the length of those. Otherwise 0.
  static Size runOfIndex(Value matrices, unsigned axis) {
    ElementGraph graph(matrices.getLoc());
    Sizes shape = shapeOf(matrices);
    SmallVector<Index> places;
    for (Value leaf : graph.leavesOf(graph.trace(matrices, Index::variables(shape))))
      if (const auto &[tensor, at] = *graph.asLeaf(leaf);
          tensor && tensor.getDefiningOp<GatherOp>())
        for (Value indices : tensor.getDefiningOp<GatherOp>().getIndices())
          for (Value entry : graph.leavesOf(graph.trace(indices, at)))
            llvm::append_range(places, graph.asLeaf(entry)->coordinates);
    Digitized digits(shape, places);
    uint64_t varying = 0;
    for (const Index &place : places)
      varying |= place.substitute(digits.coordinates).variableMask();
    Size run = shape[axis];
    bool isRouted = false, hasRun = false;
    for (auto [digit, parent] : llvm::enumerate(digits.parents)) {
      if ((varying >> digit & 1) == 0)
        hasRun |= parent == axis;
      else if (parent == 0)
        isRouted = true;
      else if (parent == axis && !hasRun)
        run /= digits.shape[digit];
      else
        return 0;
    }
    return isRouted && hasRun ? run : 0;
  }

  /// The same matmul with the chosen weights as its B, and one expert in each batch. An einsum may
  /// have them as A, and the experts of one token side by side.
  GemmOp withIndexOfBatch(GemmOp gemm) {
    Size run = runOfIndex(gemm.getB(), 2);
    if (run == 0 && shapeOf(gemm)[2].typical() < fewestRows)
      if (run = runOfIndex(gemm.getA(), 1); run != 0)
        gemm = transpose(gemm);
    if (run != 0 && run != shapeOf(gemm)[2] && run.typical() >= mostRows)
      gemm = batchColumns(gemm, run);
    b.setInsertionPoint(gemm);
    return gemm;
  }

  void group(GemmOp gemm) {
    ElementGraph graph(gemm.getLoc());
    Sizes shape(shapeOf(gemm.getB()));
    Value weight = graph.trace(gemm.getB(), Index::variables(shape));
    auto chosen = llvm::filter_to_vector(graph.leavesOf(weight),
                                         [&](Value x) { return graph.variablesOf(x) & 1; });
    auto routings =
        llvm::map_to_vector(chosen, [&](Value x) { return routingOf(graph, *graph.asLeaf(x)); });
    if (routings.empty() || !routings[0] || !llvm::all_equal(routings))
      return;
    const Order *order = orderFor(gemm, graph, *routings[0]);
    if (!order)
      return;

    shape[0] = order->groups;
    SmallVector<Index> at = Index::variables(shape);
    Value experts = createView(b, b.getLoc(), order->expertOfGroup, shape, at[0]);
    IRMapping regrouped;
    for (Value leaf : chosen) {
      auto old = graph.asLeaf(leaf)->tensor.getDefiningOp<GatherOp>();
      Value gather =
          GatherOp::create(b, tensorType(shape, getElementTypeOrSelf(old)), old.getSource(),
                           experts, toIndexMap(restOf(*graph.asLeaf(leaf)), 3, b.getContext()),
                           old.getAxes(), old.getSteps());
      regrouped.map(leaf, graph.leaf(gather, at));
    }
    Value weights = graph.materialize(b, graph.substitute(weight, regrouped), shape, at);
    auto grouped = GemmOp::create(b, sortedRows(gemm.getA(), *order), weights,
                                  gemm.getType().getElementType());
    grouped.setPerfConfigAttr(gemm.getPerfConfigAttr());
    grouped.getUsedMutable().assign(order->used);
    grouped.setTypicalUsed(order->typicalUsed);
    replace(gemm, shapeOf(gemm), grouped, *order);
  }

  /// Null if sorting does not pay. Matmuls with the same indices share one order.
  const Order *orderFor(GemmOp gemm, ElementGraph &graph, const Routing &routing) {
    Size all = shapeOf(gemm)[0];
    int64_t tokens = all.typical(), rows = shapeOf(gemm)[1].typical();
    const ElementGraph::Leaf *leaf = graph.asLeaf(routing.index);
    auto key = std::tuple(
        leaf && leaf->tensor ? leaf->tensor.getAsOpaquePointer() : gemm.getAsOpaquePointer(),
        leaf ? leaf->coordinates : ElementGraph::Indices(), Index(all), routing.experts);
    if (auto known = orders.find(key); known != orders.end())
      return &known->second;
    // A little room lets most experts fit one group.
    auto usual = int64_t(llvm::bit_ceil(uint64_t(5 * tokens * rows / (4 * routing.experts))));
    int64_t size = std::max<int64_t>(std::clamp(usual, fewestRows, mostRows) / rows, 1);
    auto experts = double(routing.experts);
    double groups = std::ceil(experts * groupsOfExpert(double(tokens) / experts, size));
    double saved = bytesOf(gemm.getB()) * (1 - groups / double(tokens));
    if (!llvm::isInt<31>(tokens + (routing.experts + 1) * size) ||
        bytesOf(gemm.getA()) < elementsOf(gemm.getA()) ||
        costs.toMove(saved) < launchesOfSort * costs.toLaunch() +
                                  costs.toMove(2 * (bytesOf(gemm.getA()) + bytesOf(gemm))))
      return nullptr;
    emitRemark(gemm.getLoc()) << "the " << all
                              << " batches are sorted by their index into groups of " << size;
    Order &order = orders[key] = {all, all / size + routing.experts + 1, size, int64_t(groups)};
    sort(order, graph, routing);
    return &order;
  }

  /// The sums along the last axis of `shape`, of `value` where `counts`.
  Value sum(ElementGraph &graph, const Sizes &shape, Value counts, Value value) {
    Value term = graph.create<arith::SelectOp>(counts, value, graph.index(0, b.getI32Type()));
    Sizes kept(shape);
    kept.back() = 1;
    Value totals =
        b.createOrFold<ReduceOp>(tensorType(kept, b.getI32Type()), Combiner::Sum,
                                 graph.materialize(b, term, shape, Index::variables(shape)));
    return createReshape(b, b.getLoc(), totals, shape.drop_back());
  }

  /// Tokens are counted in chunks. Those whose index is out of range have a last bucket of their
  /// own.
  void sort(Order &order, ElementGraph &graph, const Routing &routing) {
    int64_t buckets = routing.experts + 1;
    int64_t chunk = order.tokens.most() <= fewTokens
                        ? order.tokens.most()
                        : int64_t(llvm::bit_ceil(uint64_t(
                              std::cbrt(2.0 * double(order.tokens.typical()) * double(buckets)))));
    Size chunks = ceilDiv(order.tokens, chunk);
    auto number = [&](const Index &index) { return graph.index(index, b.getI32Type()); };
    auto test = [&](CmpIPredicate predicate, Value x, Value y) {
      return graph.create<arith::CmpIOp>(predicate, x, y);
    };
    auto add = [&](Value x, Value y) { return graph.create<arith::AddIOp>(x, y); };
    auto stored = [&](Value tensor) { return MaterializeOp::create(b, tensor).getResult(); };
    auto v = [](unsigned id, const Size &extent) { return Index::variable(id, extent); };

    // Buckets count from 1, since the last chunk is padded with 0.
    Value valid = graph.create<arith::MinUIOp>(graph.resizeInteger(routing.index, b.getI64Type()),
                                               graph.index(routing.experts, b.getI64Type()));
    Value own = graph.materialize(b, add(graph.resizeInteger(valid, b.getI32Type()), number(1)),
                                  order.tokens, v(0, order.tokens));
    Value bucket =
        createView(b, b.getLoc(), own, {chunks, chunk}, v(0, chunks) * chunk + v(1, chunk));
    auto bucketAt = [&](unsigned id) { return graph.leaf(bucket, {v(0, chunks), v(id, chunk)}); };

    Value counts =
        stored(sum(graph, {chunks, buckets, chunk},
                   test(CmpIPredicate::eq, bucketAt(2), number(v(1, buckets) + 1)), number(1)));
    Value before =
        chunks == 1
            ? createView(b, b.getLoc(), counts, {2, buckets}, {v(0, 2) - 1, v(1, buckets)})
            : stored(sum(graph, {chunks + 1, buckets, chunks},
                         test(CmpIPredicate::slt, number(v(2, chunks)), number(v(0, chunks + 1))),
                         graph.leaf(counts, {v(2, chunks), v(1, buckets)})));
    Value groups = graph.create<arith::DivUIOp>(
        add(graph.leaf(before, {chunks, v(1, buckets)}), number(order.size - 1)),
        number(order.size));
    Value firstGroup = stored(
        sum(graph, {buckets + 1, buckets},
            test(CmpIPredicate::slt, number(v(1, buckets)), number(v(0, buckets + 1))), groups));
    order.used = createView(b, b.getLoc(), firstGroup, {1}, Index(buckets));
    order.expertOfGroup =
        stored(sum(graph, {order.groups, buckets},
                   test(CmpIPredicate::sle, graph.leaf(firstGroup, v(1, buckets) + 1),
                        number(v(0, order.groups))),
                   number(1)));

    Value isAhead = graph.create<arith::AndIOp>(
        test(CmpIPredicate::eq, bucketAt(1), bucketAt(2)),
        test(CmpIPredicate::slt, number(v(2, chunk)), number(v(1, chunk))));
    Value rank = graph.readTable(sum(graph, {chunks, chunk, chunk}, isAhead, number(1)));
    // Read at the index as it is stored, a table needs no launch that computes where.
    Value given = graph.materialize(b, routing.index, order.tokens, v(0, order.tokens));
    Value mine = graph.trace(given, (v(0, chunks) * chunk + v(1, chunk)) % order.tokens);
    auto lookUp = [&](Value table, SmallVector<Index> row) {
      auto at = llvm::map_to_vector(row, number);
      at.push_back(mine);
      row.push_back(routing.experts);
      return graph.create<arith::SelectOp>(
          test(CmpIPredicate::eq, bucketAt(1), number(buckets)), graph.leaf(table, row),
          graph.readTable(Indexing(b, graph, at, {chunks, chunk}).gather(table)));
    };
    Value start = graph.create<arith::MulIOp>(lookUp(firstGroup, {}), number(order.size));
    if (chunks != 1)
      start = add(start, lookUp(before, {v(0, chunks)}));
    Value slot = add(start, rank);
    order.slotOfToken = createReshape(
        b, b.getLoc(), stored(graph.tabulate(b, slot, {chunks, chunk})), chunks * chunk);
  }

  /// For a tensor `[tokens, rows, columns]`, its places in one of `[slots, rows, columns]`.
  Indexing placesOf(const Sizes &shape, const Order &order) {
    ElementGraph graph(b.getLoc());
    SmallVector<Index> at = Index::variables(shape);
    return {b,
            graph,
            {graph.leaf(order.slotOfToken, at[0]), graph.index(at[1], b.getI64Type()),
             graph.index(at[2], b.getI64Type())},
            shape};
  }

  static Sizes groupedShape(const Sizes &shape, const Order &order) {
    return {order.groups, order.size * shape[1], shape[2]};
  }

  Value sortedRows(Value tensor, const Order &order) {
    if (auto [known, own] = inSortedOrder(tensor, shapeOf(tensor)); own == &order)
      return known;
    Sizes shape = shapeOf(tensor);
    Position position{Index::variables(shape)};
    Value source = lookThroughViews(tensor, position);
    Value &stored = scattered[{(position.bounds.empty() ? source : tensor).getAsOpaquePointer(),
                               position.coordinates, Index(shape[2]), &order}];
    if (!stored) {
      auto type =
          tensorType({order.groups * order.size, shape[1], shape[2]}, getElementTypeOrSelf(tensor));
      stored = placesOf(shape, order).scatter(tensor, UnwrittenOp::create(b, type));
    }
    return createReshape(b, b.getLoc(), stored, groupedShape(shape, order));
  }

  /// If each row of the tensor, reshaped to `whole`, follows from the same row of grouped results,
  /// it need not leave their order.
  std::pair<Value, const Order *> inSortedOrder(Value tensor, const Sizes &whole) {
    ElementGraph graph(b.getLoc());
    SmallVector<Index> at = Index::variables(whole);
    Value element = graph.trace(tensor, delinearize(linearize(at, whole), shapeOf(tensor)));
    const Order *order = nullptr;
    SmallVector<Value> leaves = graph.leavesOf(element);
    llvm::erase_if(leaves, [&](Value x) { return (graph.variablesOf(x) & 3) == 0; });
    for (Value leaf : leaves) {
      const auto &[source, place] = *graph.asLeaf(leaf);
      const Order *own = sorted.lookup(source).second;
      if (!own || (order && own != order) || shapeOf(source).drop_back() != whole.drop_back() ||
          place[0] != at[0] || place[1] != at[1] || (place[2].variableMask() & 3) != 0)
        return {};
      order = own;
    }
    if (!order)
      return {};
    Sizes shape = groupedShape(whole, *order);
    at = Index::variables(shape);
    IRMapping grouped;
    for (Value leaf : leaves)
      grouped.map(leaf, graph.leaf(sorted.lookup(graph.asLeaf(leaf)->tensor).first,
                                   {at[0], at[1], graph.asLeaf(leaf)->coordinates[2]}));
    return {graph.materialize(b, graph.substitute(element, grouped), shape, at), order};
  }

  /// Moves a map before the gather that undoes the sort, unless that would then read more bytes.
  void keepSorted(MapOp map) {
    ElementGraph graph(b.getLoc());
    for (Value leaf : graph.leavesOf(graph.trace(map, Index::variables(shapeOf(map))))) {
      Value source = graph.asLeaf(leaf)->tensor;
      if (!sorted.contains(source))
        continue;
      Sizes shape = shapeOf(source);
      shape[2] = numElements(map) / (shape[0] * shape[1]);
      if (shape.product() != numElements(map) || bytesOf(map) > bytesOf(source))
        return;
      if (auto [tensor, order] = inSortedOrder(map, shape); tensor)
        replace(map, shape, tensor, *order);
      return;
    }
  }

  /// `shape` is that of `old` as `[tokens, rows, columns]`.
  void replace(Value old, const Sizes &shape, Value grouped, const Order &order) {
    Value slots =
        createReshape(b, b.getLoc(), grouped, {order.groups * order.size, shape[1], shape[2]});
    Value unsorted = placesOf(shape, order).gather(slots);
    sorted[unsorted] = {grouped, &order};
    old.replaceAllUsesWith(createReshape(b, b.getLoc(), unsorted, shapeOf(old)));
  }

  func::FuncOp function;
  FusionCosts costs;
  ImplicitLocOpBuilder b;
  /// By the indices, and the numbers of tokens and of experts.
  std::map<std::tuple<const void *, ElementGraph::Indices, Index, int64_t>, Order> orders;
  /// For each gather that undoes a sort, what it reads.
  DenseMap<Value, std::pair<Value, const Order *>> sorted;
  /// By the elements that were scattered, and the length of their rows.
  std::map<std::tuple<const void *, ElementGraph::Indices, Index, const Order *>, Value> scattered;
};

struct SortByIndex : FunctionPass<impl::SortByIndexPassBase<SortByIndex>, Sorter> {};

} // namespace
} // namespace chert
