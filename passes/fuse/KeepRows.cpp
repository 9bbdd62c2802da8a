// A reduction that is broadcast back over its own rows need not leave the chip. In RMSNorm:
//
//   %s = reduce sum (map square %x)        %h = hold_rows %x
//   %r = map rsqrt %s                 ->   %s = all_reduce sum (map square %h)
//   %y = map mul %x, (broadcast %r)        %y = map mul %h, (map rsqrt %s)
//
// The maps between the reduction and its broadcast now have the whole shape. Each of their elements
// is the same along a row, so the back end computes it once. Any other user of the totals, such as
// a result, reads the first element of each row.
#include "passes/analysis/StoredTensors.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/fuse/Rows.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_KEEPROWSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

using Values = llvm::SetVector<Value>;
using Coordinates = SmallVector<Index>;

/// A map, or a view that only moves elements.
bool isElementwise(Operation *op) {
  return isa_and_present<MapOp, ViewOp>(op) &&
         (isa<MapOp>(op) || numElements(op->getOperand(0)) == numElements(op->getResult(0)));
}

/// Adds all that is computed from the values element by element.
Values withUsers(Values values) {
  for (size_t next = 0; next < values.size(); ++next)
    for (Operation *user : values[next].getUsers())
      if (isElementwise(user))
        values.insert(user->getResult(0));
  return values;
}

/// Adds all that the values are computed from element by element.
Values withInputs(Values values) {
  for (size_t next = 0; next < values.size(); ++next)
    if (Operation *op = values[next].getDefiningOp(); isElementwise(op))
      values.insert_range(op->getOperands());
  return values;
}

class RowKeeper {
public:
  explicit RowKeeper(ReduceOp reduce)
      : reduce(reduce), shape(shapeOf(reduce.getSource())), axes(reducedAxes(reduce)) {}

  void run(const Costs &costs) {
    if (axes.empty() || reduce.getType().getElementTypeBitWidth() < 8 ||
        !RowOrder(reduce.getSource(), axes).canHold(costs))
      return;
    findBroadcasts();
    SmallVector<ReduceOp> siblings = siblingsOf(reduce);
    Values needed;
    for (ReduceOp sibling : siblings)
      needed.insert(sibling.getSource());
    needed = withInputs(needed);
    Values fromTotals = withUsers({llvm::from_range, broadcasts.keys()});
    // Totals that never meet their rows again would be stored at the size of the whole tensor.
    if (llvm::set_intersection(withUsers(needed), fromTotals).empty()) {
      broadcasts.clear();
      if (siblings.size() == 1 && llvm::none_of(needed, [&](Value v) { return isHeld(v); }))
        return;
    }
    needed.set_union(withInputs(fromTotals));
    hold(rowsBehind(reduce), needed, siblings);
    replaceTotals();
  }

private:
  /// Where each of the totals is read for one element of the source.
  using Path = DenseMap<Value, Coordinates>;

  bool isHeld(Value value) const {
    auto rows = value.getDefiningOp<RowOpInterface>();
    return rows && shapeOf(value) == shape && rows.getAxes() == ArrayRef(axes);
  }

  /// Follows the totals through maps and views, up to those views that have the size of the source.
  void findBroadcasts() {
    totals.insert(reduce);
    Values whole;
    for (size_t next = 0; next < totals.size(); ++next)
      for (Operation *user : totals[next].getUsers())
        if (isa<MapOp, ViewOp>(user) &&
            numElements(user->getResult(0)).typical() <= numElements(reduce.getSource()).typical())
          (numElements(user->getResult(0)) == numElements(reduce.getSource()) ? whole : totals)
              .insert(user->getResult(0));
    SmallVector<Value> ordered = totals.takeVector();
    llvm::sort(ordered, [](Value a, Value b) {
      return a != b && a.getDefiningOp()->isBeforeInBlock(b.getDefiningOp());
    });
    totals.insert_range(ordered);
    for (Value view : whole)
      if (std::optional<Path> path = pathFrom(view.getDefiningOp<ViewOp>());
          path && llvm::all_of(view.getUsers(), [&](Operation *op) { return canJoin(op); }))
        broadcasts.insert({view, *path});
  }

  /// A map that also reads a later matmul belongs in that one's epilogue, and wants the totals
  /// alone.
  bool canJoin(Operation *user) const {
    return isa<MapOp>(user) && llvm::none_of(sourcesOf(user->getResult(0)), [&](Value source) {
             auto matmul = source.getDefiningOp<MatmulOpInterface>();
             return matmul && reduce->isBeforeInBlock(matmul);
           });
  }

  /// Nothing unless the view, in the shape of the source, gives every element the total of its own
  /// row.
  std::optional<Path> pathFrom(ViewOp broadcast) const {
    Coordinates own = Index::variables(shape);
    Path path{{broadcast, delinearize(linearize(own, shape), shapeOf(broadcast))}};
    auto goBack = [&](Operation *op) {
      Position at{path.at(op->getResult(0))};
      if (auto view = dyn_cast<ViewOp>(op))
        at = sourcePosition(view, at);
      return at.bounds.empty() && llvm::all_of(op->getOperands(), [&](Value input) {
               return !totals.contains(input) ||
                      path.try_emplace(input, at.coordinates).first->second == at.coordinates;
             });
    };
    if (!goBack(broadcast))
      return std::nullopt;
    for (Value value : llvm::reverse(totals.getArrayRef().drop_front()))
      if (path.contains(value) && !goBack(value.getDefiningOp()))
        return std::nullopt;
    for (int64_t axis : axes)
      own[axis] = 0;
    return path.at(totals[0]) == own ? std::optional(path) : std::nullopt;
  }

  /// The maps on the way from the rows to a reduction, or to a user of the totals, read the held
  /// rows. Any other user reads them from memory, unless they are yet to be stored there.
  void hold(Value rows, const Values &needed, ArrayRef<ReduceOp> siblings) {
    if (isHeld(rows))
      return;
    bool storesRows = rows.getDefiningOp<MapOp>() && !isStored(rows);
    SmallVector<OpOperand *> uses;
    Operation *first = reduce;
    for (OpOperand &use : rows.getUses())
      if (Operation *user = use.getOwner();
          storesRows || llvm::is_contained(siblings, dyn_cast<ReduceOp>(user)) ||
          (isa<MapOp>(user) && needed.contains(user->getResult(0)))) {
        uses.push_back(&use);
        first = user->isBeforeInBlock(first) ? user : first;
      }
    OpBuilder b(first);
    Value held = HoldRowsOp::create(b, reduce.getLoc(), rows, axes);
    for (OpOperand *use : uses)
      use->set(held);
  }

  void replaceTotals() {
    OpBuilder b(reduce);
    Location loc = reduce.getLoc();
    Value all = AllReduceOp::create(b, loc, reduce.getCombiner(), reduce.getSource(), axes);
    for (auto &[broadcast, path] : broadcasts) {
      Operation *view = broadcast.getDefiningOp();
      b.setInsertionPoint(view);
      IRMapping whole;
      whole.map(totals[0], all);
      for (Value value : llvm::drop_begin(totals))
        if (path.contains(value))
          whole.map(value, atWholeShape(b, value.getDefiningOp(), path[value], whole));
      broadcast.replaceAllUsesWith(
          createReshape(b, loc, whole.lookup(view->getOperand(0)), shapeOf(broadcast)));
      view->erase();
    }
    for (Value value : llvm::reverse(totals.getArrayRef().drop_front()))
      if (value.use_empty())
        value.getDefiningOp()->erase();
    if (!reduce->use_empty()) {
      b.setInsertionPoint(reduce);
      Value firsts = createView(b, loc, all, shapeOf(reduce), Index::variables(shapeOf(reduce)));
      // Values are stored before their views, so it takes a map to keep the buffer small.
      reduce.replaceAllUsesWith(createMap(b, loc, firsts, [](ValueRange x) { return x[0]; }));
    }
    reduce.erase();
  }

  Value atWholeShape(OpBuilder &b, Operation *op, ArrayRef<Index> at,
                     const IRMapping &whole) const {
    if (isa<ViewOp>(op))
      return whole.lookup(op->getOperand(0));
    return cloneMap(b, op, llvm::map_to_vector(op->getOperands(), [&](Value input) {
                      return whole.contains(input) ? whole.lookup(input)
                                                   : createView(b, op->getLoc(), input, shape, at);
                    }));
  }

  ReduceOp reduce;
  Sizes shape;
  SmallVector<int64_t> axes;
  /// The reduction, and the values smaller than its source that follow from it.
  Values totals;
  llvm::MapVector<Value, Path> broadcasts;
};

void keepRows(ReduceOp reduce, const Machine &machine) {
  if (!reduce.getAtomic())
    RowKeeper(reduce).run(machine.chip.costs);
}

struct KeepRows : RewritePass<impl::KeepRowsPassBase<KeepRows>, ReduceOp, keepRows> {};

} // namespace
} // namespace chert
