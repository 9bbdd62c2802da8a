// Finds the keys that each tile of queries can see, and those that need no mask.
//
// A condition on positions is solved for the key, which costs no launch. One that reads data for
// each key, such as `document[query] == document[key]`, is tested for each block of keys instead:
// small launches take the least and the greatest entry of each tile and block, and then find the
// first and the last block whose entries overlap the tile's.
#include "passes/analysis/MaskRanges.h"
#include "passes/analysis/MemoryOrder.h"
#include "passes/fuse/FunctionPass.h"
#include "passes/fuse/Passes.h"
#include "passes/planning/FusionCosts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace chert::rock;
using arith::CmpIPredicate;

namespace chert {

#define GEN_PASS_DEF_BOUNDKEYSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// A kernel must take as long as so many launches for three more to be worth their risk.
constexpr double leastLaunches = 16;
/// The vector ops that a score costs, its dots included.
constexpr double opsPerScore = 16;

/// The same condition as comparisons of 32 bits between what depends on the key and what does not.
/// Null if it reads data for each key.
Value cheapForm(ElementGraph &graph, const Predicate &predicate) {
  if (predicate.kind != Predicate::Kind::NotNegative) {
    Value a = cheapForm(graph, predicate.parts[0]), b = cheapForm(graph, predicate.parts[1]);
    if (!a || !b)
      return nullptr;
    return predicate.kind == Predicate::Kind::All ? graph.create<arith::AndIOp>(a, b)
                                                  : graph.create<arith::OrIOp>(a, b);
  }
  LinearForm part = predicate.form.partWith(graph, 1 << KeyAxis);
  if (!part.isIndex() || !llvm::isInt<31>(part.index.min()) || !llvm::isInt<31>(part.index.max()))
    return nullptr;
  int64_t sign = part.index.min() < 0 ? -1 : 1;
  Index key = part.index * sign;
  Value limit = ((part - predicate.form) * sign).narrowNode(graph, key.min() - 1, key.max() + 1);
  return graph.create<arith::CmpIOp>(sign < 0 ? CmpIPredicate::sle : CmpIPredicate::sge,
                                     graph.index(key, limit.getType()), limit);
}

Value cheapMask(OpBuilder &b, Value mask) {
  ElementGraph graph(mask.getLoc());
  SmallVector<Index> at = Index::variables(shapeOf(mask));
  Value all = graph.index(1, b.getI1Type());
  for (Condition conjunct : traceMask(graph, mask, at)) {
    Value cheap = cheapForm(graph, Predicate::of(graph, conjunct));
    all = graph.create<arith::AndIOp>(all, cheap ? cheap : conjunct.asNode(graph));
  }
  return graph.materialize(b, all, shapeOf(mask), at);
}

/// The batch as the digits that the mask takes it apart into, so that heads can share what is
/// found.
Digitized batchDigits(Value mask) {
  ElementGraph graph(mask.getLoc());
  SmallVector<Index> indices;
  for (Condition conjunct : traceMask(graph, mask, Index::variables(shapeOf(mask))))
    for (Value leaf : graph.leavesOf(conjunct.node))
      llvm::append_range(indices, graph.asLeaf(leaf)->coordinates);
  return {shapeOf(mask).take_front(), indices};
}

class KeyBounder {
public:
  KeyBounder(AttentionOp attention, const Machine &machine)
      : attention(attention), b(attention.getLoc(), attention), graph(b.getLoc()),
        shape(shapeOf(attention.getMask())), tile(attention.getPlanAttr().getTile()),
        batch(batchDigits(attention.getMask())), extents(batch.shape) {
    FusionCosts costs{machine};
    mayLaunch = costs.toCompute(opsPerScore * elementsOf(attention.getMask())) >
                leastLaunches * costs.toLaunch();
    rowBlock = addVariable(ceilDiv(shape[QueryAxis], tile[0]));
    row = addVariable(std::min(tile[0], shape[QueryAxis].most()));
    key = addVariable(shape[KeyAxis]);
    keyBlock = addVariable(ceilDiv(shape[KeyAxis], tile[1]));
    column = addVariable(std::min(tile[1], shape[KeyAxis].most()));
    addVariable(1);
  }

  void run() {
    MaskRanges ranges = rangesOver(row.variableMask());
    SmallVector<Predicate> unsolved;
    for (Condition conjunct : traceAt(key)) {
      Predicate predicate = Predicate::of(graph, conjunct);
      auto some = ranges.keys(predicate, key, /*always=*/false);
      auto all = some ? ranges.keys(predicate, key, /*always=*/true) : std::nullopt;
      if (all)
        narrow(*some, *all);
      else
        unsolved.push_back(predicate);
    }
    if (mayLaunch && llvm::any_of(unsolved, std::mem_fn(&Predicate::readsData)))
      testBlocks();
    else if (!unsolved.empty())
      ofAll = {.last = LinearForm{-1}};

    SmallVector<Value> bounds;
    for (const KeyRange &range : {ofAny, ofAll}) {
      bounds.push_back(forEachTile(range.first.value_or(LinearForm{0})));
      bounds.push_back(forEachTile(range.last.value_or(LinearForm{shape[KeyAxis] - 1})));
    }
    attention.getBoundsMutable().assign(bounds);
    attention.getMaskMutable().assign(cheapMask(b, attention.getMask()));
  }

private:
  Index addVariable(const Size &extent) {
    extents.push_back(extent);
    return Index::variable(extents.size() - 1, extent);
  }

  SmallVector<Condition, 4> traceAt(const Index &keys) {
    return traceMask(graph, attention.getMask(),
                     {batch.coordinates[0], rowBlock * tile[0] + row, keys});
  }

  MaskRanges rangesOver(uint64_t varying) {
    return {graph, varying, [this, varying](Value node, bool greatest) {
              return extremeOf(node, greatest, varying);
            }};
  }

  void narrow(const KeyRange &some, const KeyRange &all) {
    ofAny = intersection(graph, ofAny, some);
    ofAll = intersection(graph, ofAll, all);
  }

  /// The greatest value of each node, all in one launch. There are two or four, of one type.
  SmallVector<Value> maxima(ArrayRef<Value> nodes, uint64_t varying) {
    extents.back() = std::ssize(nodes);
    Value number = graph.index(Index::variable(extents.size() - 1, extents.back()), b.getI32Type());
    Value chosen = nodes[0];
    for (auto [own, node] : llvm::drop_begin(llvm::enumerate(nodes)))
      chosen = graph.create<arith::SelectOp>(
          graph.create<arith::CmpIOp>(CmpIPredicate::eq, number,
                                      graph.index(int64_t(own), b.getI32Type())),
          node, chosen);
    Value terms = graph.tabulate(b, chosen, extents);
    Sizes kept(shapeOf(terms));
    for (auto [variable, extent] : llvm::enumerate(kept))
      extent = varying >> variable & 1 ? 1 : extent;
    Value totals = MaterializeOp::create(
        b, b.createOrFold<ReduceOp>(tensorType(kept, chosen.getType()), Combiner::Max, terms));
    SmallVector<Index> at = Index::variables(kept);
    return llvm::map_to_vector(llvm::seq(std::ssize(nodes)), [&](int64_t own) {
      at.back() = own % kept.back();
      return graph.leaf(totals, at);
    });
  }

  Value complement(Value x) { return graph.create<arith::XOrIOp>(x, graph.index(-1, x.getType())); }

  /// The least integer for the rows or columns by which the last tile overhangs. They read zeros,
  /// which would put them in the first document, and have that tile visit every key.
  Value withinScores(Value node, uint64_t varying) {
    bool isRow = varying == row.variableMask();
    Index place = isRow ? rowBlock * tile[0] + row : keyBlock * tile[1] + column;
    const Size &length = shape[isRow ? QueryAxis : KeyAxis];
    if (varying == 0 || length % tile[isRow ? 0 : 1] == 0)
      return node;
    Value exists =
        graph.create<arith::CmpIOp>(CmpIPredicate::slt, graph.index(place, b.getI32Type()),
                                    graph.index(length, b.getI32Type()));
    int64_t least = llvm::minIntN(node.getType().getIntOrFloatBitWidth());
    return graph.create<arith::SelectOp>(exists, node, graph.index(least, node.getType()));
  }

  /// Null for a node that would have to be computed for every score.
  Value extremeOf(Value node, bool greatest, uint64_t varying) {
    varying &= graph.variablesOf(node);
    if (!mayLaunch || llvm::popcount(varying) > 1)
      return nullptr;
    SmallVector<Value> &both = extremes[node];
    if (both.empty()) {
      Value wide = node.getType().isInteger(64) ? node : graph.resizeInteger(node, b.getI32Type());
      both =
          maxima({withinScores(wide, varying), withinScores(complement(wide), varying)}, varying);
    }
    return greatest ? both[0] : complement(both[1]);
  }

  /// The blocks that need no mask may lie in several runs, of which this takes the last.
  void testBlocks() {
    MaskRanges ranges = rangesOver(row.variableMask() | column.variableMask());
    Value isSeen = graph.index(1, b.getI1Type()), isWhole = isSeen;
    for (Condition conjunct : traceAt(keyBlock * tile[1] + column)) {
      Predicate predicate = Predicate::of(graph, conjunct);
      isSeen = graph.create<arith::AndIOp>(isSeen, ranges.holds(predicate, /*always=*/false));
      isWhole = graph.create<arith::AndIOp>(isWhole, ranges.holds(predicate, /*always=*/true));
    }
    // A view is false before the first block.
    Sizes blocks = extents.drop_back(2);
    for (auto [variable, extent] : llvm::enumerate(blocks))
      extent = (graph.variablesOf(isWhole) | keyBlock.variableMask()) >> variable & 1 ? extent : 1;
    SmallVector<Index> before = Index::variables(blocks);
    Value wholes = graph.materialize(b, isWhole, blocks, before);
    before.back() = before.back() - 1;
    Value follows = graph.readTable(createView(b, b.getLoc(), wholes, blocks, before));
    Value starts = graph.create<arith::AndIOp>(isWhole, complement(follows));

    auto where = [&](Value condition, const Index &value) {
      return graph.create<arith::SelectOp>(condition, graph.index(value, b.getI32Type()),
                                           graph.index(-1, b.getI32Type()));
    };
    Index left = keyBlock * tile[1], right = left + (tile[1] - 1);
    LinearForm end{shape[KeyAxis]};
    auto found = llvm::map_to_vector(maxima({where(isSeen, end.index - left), where(isSeen, right),
                                             where(starts, left), where(isWhole, right)},
                                            keyBlock.variableMask()),
                                     [&](Value node) { return LinearForm::of(graph, node); });
    narrow({end - found[0], found[1]}, {found[2], found[3]});
  }

  Value forEachTile(const LinearForm &bound) {
    Sizes tiles{shape[BatchAxis], extents[batch.shape.size()]};
    SmallVector<Index> at = Index::variables(tiles), values = delinearize(at[0], batch.shape);
    values.push_back(at[1]);
    return graph.materialize(b, bound.narrowNode(graph, -1, shape[KeyAxis]), tiles, values);
  }

  AttentionOp attention;
  ImplicitLocOpBuilder b;
  ElementGraph graph;
  Sizes shape;
  ArrayRef<int64_t> tile;
  Digitized batch;
  /// Of the variables: the batch's digits, those below, and one that chooses among several maxima.
  Sizes extents;
  Index rowBlock, row, key, keyBlock, column;
  bool mayLaunch;
  DenseMap<Value, SmallVector<Value>> extremes;
  /// The keys that any query of a tile may see, and those that all do.
  KeyRange ofAny, ofAll;
};

struct Bounder {
  void run() {
    for (auto attention : function.getOps<AttentionOp>())
      if (attention.getMask() && attention.getPlanAttr() && attention.getBounds().empty())
        KeyBounder(attention, machine).run();
  }

  func::FuncOp function;
  const Machine &machine;
};

struct BoundKeys : FunctionPass<impl::BoundKeysPassBase<BoundKeys>, Bounder> {};

} // namespace
} // namespace chert
