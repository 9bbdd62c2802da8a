// A value that is stored lies in the order of its axes. So this pass gives the maps and reductions
// after a convolution the order in which convolutions read and write:
//
//   %c = conv ...          : 8x64x56x56        %t = view %c        : 8x56x56x64
//   %r = map relu %c       : 8x64x56x56   ->   %u = map relu %t    : 8x56x56x64
//                                              %r = view %u        : 8x64x56x56
//
// The last view cancels against the first of the next op. Axes that a reshape has joined are taken
// apart for this: GroupNorm's [8, 32, 2 x 3136] becomes [8, 3136, 32, 2].
//
// The same happens after a matmul whose rows are a transpose, as those of PyTorch's multi-head
// attention are. It first gets them in their order in memory.
#include "passes/analysis/MemoryOrder.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rows.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_ORDERAXESPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Where a value's elements would best lie.
struct Order {
  /// In terms of the variables of its shape.
  Index offset;
  /// How many different elements it reaches.
  int64_t elements = 0;
};

Order orderAlong(Value tensor, ArrayRef<unsigned> axes) {
  Sizes shape = shapeOf(tensor);
  Index offset;
  for (unsigned axis : axes)
    offset = offset * shape[axis] + Index::variable(axis, shape[axis]);
  return {offset, shape.product().typical()};
}

Order rowMajor(Value tensor) {
  return orderAlong(tensor, llvm::to_vector(llvm::seq<unsigned>(shapeOf(tensor).size())));
}

/// A tensor's axes, or digits of them, in another order.
class Reordering {
public:
  Reordering(const Sizes &old, const Index &offset) : old(old) {
    Digitized space(old, offset);
    // A digit that only repeats elements, as in an upsampled image, stays behind its neighbour.
    SmallVector<int64_t> steps;
    for (unsigned digit : llvm::seq<unsigned>(space.shape.size())) {
      int64_t step =
          std::abs(stepAlong(offset.substitute(space.coordinates), digit, space.shape.size()));
      steps.push_back(step ? step : digit ? steps.back() : INT64_MAX);
    }
    auto order = llvm::to_vector(llvm::seq<unsigned>(steps.size()));
    llvm::stable_sort(order, [&](unsigned a, unsigned b) { return steps[a] > steps[b]; });
    movesAxes = !llvm::is_sorted(order);
    repeats = llvm::any_of(order, [&](unsigned digit) {
      return digit ? steps[digit] == steps[digit - 1] : steps[0] == INT64_MAX;
    });
    for (auto [number, digit] : llvm::enumerate(order)) {
      unsigned parent = space.parents[digit];
      if (number == 0 || order[number - 1] + 1 != digit || parents.back() != parent) {
        parents.push_back(parent);
        shape.push_back(1);
        places.emplace_back();
      }
      shape.back() *= space.shape[digit];
      places.back() = 1;
      for (unsigned later = digit + 1; later < steps.size() && space.parents[later] == parent;
           ++later)
        places.back() *= space.shape[later];
    }
  }

  SmallVector<Index> oldPosition(ArrayRef<Index> at) const {
    SmallVector<Index> position(old.size());
    for (auto [digit, parent, place] : llvm::zip(at, parents, places))
      position[parent] = position[parent] + digit * place;
    return position;
  }

  SmallVector<Index> newPosition(ArrayRef<Index> at) const {
    SmallVector<Index> position;
    for (auto [length, parent, place] : llvm::zip(shape, parents, places))
      position.push_back(at[parent] / place % length);
    return position;
  }

  /// `like` is the old shape, with length 1 on any axes that have been reduced.
  Sizes reduced(const Sizes &like) const {
    Sizes kept = shape;
    for (auto [length, parent] : llvm::zip(kept, parents))
      length = like[parent] == 1 ? 1 : length;
    return kept;
  }

  bool movesAxes = false, repeats = false;
  Sizes shape;

private:
  Sizes old;
  /// For each new axis, the old one that it is a digit of, and its place value there.
  Axes parents;
  Sizes places;
};

class Reorderer {
public:
  explicit Reorderer(Block &block) : hasConvolutions(!block.getOps<ConvOp>().empty()) {
    for (Operation &op : llvm::reverse(block))
      if (llvm::any_of(op.getUsers(), [&](Operation *user) {
            return isa<ConvOp, GemmOp, ReduceOp>(user) || betweenKernels.contains(user);
          }))
        betweenKernels.insert(&op);
  }

  void visit(Operation *op) {
    if (auto conv = dyn_cast<ConvOp>(op);
        conv && conv.getDirection() != Direction::BackwardWeight) {
      auto axes = llvm::to_vector(llvm::seq<unsigned>(shapeOf(conv).size()));
      std::rotate(axes.begin() + 1, axes.begin() + 3, axes.end());
      orders[conv] = orderAlong(conv, axes);
    } else if (auto gemm = dyn_cast<GemmOp>(op); gemm && shapeOf(gemm)[0] == 1) {
      if (sortRows(gemm) || hasConvolutions)
        orders[gemm] = rowMajor(gemm);
    } else if (isa<MapOp, ReduceOp>(op) && op->getNumOperands() > 0) {
      reorder(op);
    }
  }

private:
  /// Whether they were out of order.
  static bool sortRows(GemmOp gemm) {
    Sizes left = shapeOf(gemm.getA()), shape = shapeOf(gemm);
    Position position{{0, Index::variable(1, left[1]), 0}};
    Value source = lookThroughViews(gemm.getA(), position);
    Reordering rows(left[1], linearize(position.coordinates, shapeOf(source))
                                 .substitute({0, Index::variable(0, left[1]), 0}));
    if (!rows.movesAxes || rows.repeats || !position.bounds.empty() || gemm.getScaleA() ||
        !source.getDefiningOp())
      return false;
    ImplicitLocOpBuilder b(gemm.getLoc(), gemm);
    SmallVector<Index> at = Index::variables(left);
    at[1] = rows.oldPosition(delinearize(at[1], rows.shape))[0];
    gemm.getAMutable().set(createView(b, b.getLoc(), gemm.getA(), left, at));
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(gemm->getUses()));
    b.setInsertionPointAfter(gemm);
    at = Index::variables(shape);
    at[1] = linearize(rows.newPosition(at[1]), rows.shape);
    Value restored = createView(b, b.getLoc(), gemm, shape, at);
    for (OpOperand *use : uses)
      use->set(restored);
    return true;
  }

  /// It has no elements unless the value comes from a matmul or a convolution.
  Order orderOf(Value tensor) const {
    Position position{Index::variables(shapeOf(tensor))};
    Order order = orders.lookup(lookThroughViews(tensor, position));
    return {order.offset.substitute(position.coordinates), order.elements};
  }

  void reorder(Operation *op) {
    // Against a smaller input, such as a scale for each channel, the op keeps its own order.
    constexpr int64_t mostRepeats = 16;
    Value result = op->getResult(0), first = op->getOperand(0);
    auto all = llvm::map_to_vector(op->getOperands(), [&](Value input) { return orderOf(input); });
    Order order = *llvm::max_element(
        all, [](const Order &a, const Order &b) { return a.elements < b.elements; });
    if (order.elements * mostRepeats < numElements(result).typical() || order.elements == 0)
      return;
    Reordering reordering(shapeOf(first), order.offset);
    if (reordering.movesAxes && (isa<ReduceOp>(op) || betweenKernels.contains(op))) {
      ImplicitLocOpBuilder b(op->getLoc(), op);
      auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value input) {
        return createView(b, b.getLoc(), input, reordering.shape,
                          reordering.oldPosition(Index::variables(reordering.shape)));
      });
      Value moved = cloneMap(b, op, inputs);
      moved.setType(tensorType(reordering.reduced(shapeOf(result)), getElementTypeOrSelf(result)));
      result.replaceAllUsesWith(
          createView(b, b.getLoc(), moved, shapeOf(result),
                     reordering.newPosition(Index::variables(shapeOf(result)))));
      result = moved;
    }
    orders[result] = rowMajor(result);
  }

  bool hasConvolutions;
  DenseSet<Operation *> betweenKernels;
  DenseMap<Value, Order> orders;
};

struct OrderAxes : impl::OrderAxesPassBase<OrderAxes> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (function.isExternal() || asksForOneLaunch(function))
        continue;
      eraseDeadOps(function);
      Reorderer reorderer(function.front());
      for (Operation *op : llvm::to_vector(llvm::make_pointer_range(function.front())))
        reorderer.visit(op);
      eraseDeadOps(function);
    }
  }
};

} // namespace
} // namespace chert
