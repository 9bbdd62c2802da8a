// A reduction that is only broadcast back over its own rows need not leave the chip. In RMSNorm:
//
//   %s = reduce sum (map square %x)        %h = hold_rows %x
//   %r = map rsqrt %s                 ->   %s = all_reduce sum (map square %h)
//   %y = map mul %x, (broadcast %r)        %y = map mul %h, (map rsqrt %s)
//
// The maps between the reduction and its broadcast now have the whole shape. Each of their elements
// is the same along a row, so the back end computes it once.
#include "dialect/rock/Views.h"
#include "passes/analysis/Epilogues.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"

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

int64_t bitsIn(Value tensor) { return getElementTypeOrSelf(tensor).getIntOrFloatBitWidth(); }

/// Adds all that maps compute from the values.
Values withMapUsers(Values values) {
  for (size_t next = 0; next < values.size(); ++next)
    for (Operation *user : values[next].getUsers())
      if (isa<MapOp>(user))
        values.insert(user->getResult(0));
  return values;
}

/// Adds all that maps compute the values from.
Values withMapInputs(Values values) {
  for (size_t next = 0; next < values.size(); ++next)
    if (auto map = values[next].getDefiningOp<MapOp>())
      values.insert_range(map.getInputs());
  return values;
}

/// The tensor that a kernel should load for a reduction of `source`: the earliest that unary maps
/// lead from, as long as none is wider.
Value rowsBehind(Value source) {
  for (auto map = source.getDefiningOp<MapOp>();
       map && !map.getInputs().empty() && llvm::all_equal(map.getInputs());
       map = source.getDefiningOp<MapOp>()) {
    Value input = map.getInputs()[0];
    if (bitsIn(input) > bitsIn(source) || bitsIn(input) < 8)
      break;
    source = input;
  }
  return source;
}

/// Whether some buffer that the tensor is computed from is contiguous along one of the axes.
bool isContiguousAlong(Value tensor, ArrayRef<int64_t> axes) {
  ArrayRef<int64_t> shape = shapeOf(tensor);
  llvm::MapVector<Value, Position> reached;
  reached.insert({tensor, {Index::variables(shape)}});
  for (size_t next = 0; next < reached.size(); ++next) {
    auto [value, position] = *(reached.begin() + next);
    value = lookThroughViews(value, position);
    if (Operation *op = value.getDefiningOp(); isa_and_present<MapOp, RowOpInterface>(op)) {
      for (Value input : op->getOperands())
        reached.insert({input, position});
      continue;
    }
    // A broadcast says nothing about the order in which the tensor is best read.
    if (cast<ShapedType>(value.getType()).getNumElements() < ShapedType::getNumElements(shape))
      continue;
    Index offset = linearize(position.coordinates, shapeOf(value));
    return llvm::any_of(axes, [&](int64_t axis) {
      SmallVector<int64_t> at(shape.size(), 0);
      int64_t first = offset.evaluate(at);
      at[axis] = 1;
      return offset.evaluate(at) == first + 1;
    });
  }
  return true;
}

class RowKeeper {
public:
  explicit RowKeeper(ReduceOp reduce) : reduce(reduce), shape(shapeOf(reduce.getSource())) {
    for (auto [axis, extent] : llvm::enumerate(shapeOf(reduce)))
      if (extent != shape[axis])
        axes.push_back(int64_t(axis));
  }

  void run() {
    if (!isWorthwhile() || !findBroadcasts())
      return;
    Values toReduction = withMapInputs({llvm::from_range, ValueRange(reduce.getSource())});
    Values fromTotals = withMapUsers(broadcasts);
    // Totals that never meet their rows again would be stored at the size of the whole tensor.
    if (llvm::set_intersection(withMapUsers(toReduction), fromTotals).empty())
      return;
    toReduction.set_union(withMapInputs(fromTotals));
    hold(rowsBehind(reduce.getSource()), toReduction);
    replaceBroadcasts();
  }

private:
  bool isWorthwhile() {
    // For so few elements, a launch costs more than reads that are not coalesced.
    constexpr int64_t fewElements = 1 << 16;
    int64_t elements = ShapedType::getNumElements(shape);
    return !axes.empty() && bitsIn(reduce) >= 8 &&
           elements / reduce.getType().getNumElements() <= longestHeldRow &&
           (elements <= fewElements || isContiguousAlong(reduce.getSource(), axes));
  }

  /// Follows the totals through maps and reshapes. Fails unless each path ends in a view that gives
  /// every element the total of its own row.
  bool findBroadcasts() {
    Position own{Index::variables(shape)};
    for (int64_t axis : axes)
      own.coordinates[axis] = 0;
    totals.insert({reduce, own});
    for (size_t next = 0; next < totals.size(); ++next) {
      auto [value, position] = *(totals.begin() + next);
      for (Operation *user : value.getUsers()) {
        auto view = dyn_cast<ViewOp>(user);
        if (view && shapeOf(view) == shape &&
            sourcePosition(view, {Index::variables(shape)}) == position) {
          broadcasts.insert(view);
          continue;
        }
        std::optional<Position> moved = isa<MapOp>(user) ? position
                                        : view           ? resultPosition(view, position)
                                                         : std::nullopt;
        if (!moved || !moved->bounds.empty() ||
            totals.insert({user->getResult(0), *moved}).first->second != *moved)
          return false;
      }
    }
    return true;
  }

  /// The maps on the way from the rows to the reduction, or to a user of its totals, read the held
  /// rows. Any other user reads them from memory, unless they are yet to be stored there.
  void hold(Value rows, const Values &needed) {
    bool storesRows = rows.getDefiningOp<MapOp>() && !isStored(rows);
    SmallVector<OpOperand *> uses;
    Operation *first = reduce;
    for (OpOperand &use : rows.getUses())
      if (Operation *user = use.getOwner();
          storesRows || user == reduce ||
          (isa<MapOp>(user) && needed.contains(user->getResult(0)))) {
        uses.push_back(&use);
        first = user->isBeforeInBlock(first) ? user : first;
      }
    OpBuilder b(first);
    Value held = HoldRowsOp::create(b, reduce.getLoc(), rows, axes);
    for (OpOperand *use : uses)
      use->set(held);
  }

  void replaceBroadcasts() {
    auto ops = llvm::map_to_vector(totals.keys(), [](Value v) { return v.getDefiningOp(); });
    llvm::sort(ops, [](Operation *a, Operation *b) { return a != b && a->isBeforeInBlock(b); });
    IRMapping whole;
    for (Operation *op : ops)
      whole.map(op->getResult(0), atWholeShape(op, whole));
    for (Value broadcast : broadcasts) {
      broadcast.replaceAllUsesWith(whole.lookup(broadcast.getDefiningOp()->getOperand(0)));
      broadcast.getDefiningOp()->erase();
    }
    for (Operation *op : llvm::reverse(ops))
      op->erase();
  }

  Value atWholeShape(Operation *op, const IRMapping &whole) {
    OpBuilder b(op);
    if (op == reduce)
      return AllReduceOp::create(b, op->getLoc(), reduce.getCombiner(), reduce.getSource(), axes);
    if (isa<ViewOp>(op))
      return whole.lookup(op->getOperand(0));
    auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value input) {
      return whole.contains(input)
                 ? whole.lookup(input)
                 : createView(b, op->getLoc(), input, shape, totals[op->getResult(0)].coordinates);
    });
    Operation *map = b.clone(*op);
    map->setOperands(inputs);
    map->getResult(0).setType(RankedTensorType::get(shape, getElementTypeOrSelf(op->getResult(0))));
    return map->getResult(0);
  }

  ReduceOp reduce;
  ArrayRef<int64_t> shape;
  SmallVector<int64_t> axes;
  /// The values with one element for each row, and which of them an element of the source has.
  llvm::MapVector<Value, Position> totals;
  Values broadcasts;
};

void keepRows(ReduceOp reduce, const Machine &) { RowKeeper(reduce).run(); }

struct KeepRows : RewritePass<impl::KeepRowsPassBase<KeepRows>, ReduceOp, keepRows> {};

} // namespace
} // namespace chert
