// A value that is stored lies in the order of its axes. So this pass gives the maps and reductions
// after a convolution the order in which convolutions read and write:
//
//   %c = conv ...          : 8x64x56x56        %t = view %c        : 8x56x56x64
//   %r = map relu %c       : 8x64x56x56   ->   %u = map relu %t    : 8x56x56x64
//                                              %r = view %u        : 8x64x56x56
//
// The last view cancels against the first of the next op. Axes that a reshape has joined are taken
// apart for this: GroupNorm's [8, 32, 2 x 3136] becomes [8, 3136, 32, 2].
#include "passes/analysis/MemoryOrder.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rows.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_CHANNELSLASTPASS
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
    movesInnermost = !order.empty() && order.back() + 1 != order.size();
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

  Value apply(ImplicitLocOpBuilder &b, Value tensor) const {
    SmallVector<Index> at(old.size());
    for (auto [variable, parent, place] : llvm::zip(Index::variables(shape), parents, places))
      at[parent] = at[parent] + variable * place;
    return createView(b, b.getLoc(), tensor, shape, at);
  }

  /// `like` is the old shape, with length 1 on any axes that have been reduced.
  Value undo(ImplicitLocOpBuilder &b, Value tensor, const Sizes &like) const {
    SmallVector<Index> at;
    for (auto [length, parent, place] : llvm::zip(shape, parents, places))
      at.push_back(Index::variable(parent, like[parent]) / place % length);
    return createView(b, b.getLoc(), tensor, like, at);
  }

  Sizes reduced(const Sizes &like) const {
    Sizes kept = shape;
    for (auto [length, parent] : llvm::zip(kept, parents))
      length = like[parent] == 1 ? 1 : length;
    return kept;
  }

  bool movesInnermost = false;

private:
  Sizes old, shape;
  /// For each new axis, the old one that it is a digit of, and its place value there.
  Axes parents;
  Sizes places;
};

class Reorderer {
public:
  explicit Reorderer(Block &block) {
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
      orders[gemm] = rowMajor(gemm);
    } else if (isa<MapOp, ReduceOp>(op) && op->getNumOperands() > 0) {
      reorder(op);
    }
  }

private:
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
    if (reordering.movesInnermost && (isa<ReduceOp>(op) || betweenKernels.contains(op))) {
      ImplicitLocOpBuilder b(op->getLoc(), op);
      auto inputs = llvm::map_to_vector(op->getOperands(),
                                        [&](Value input) { return reordering.apply(b, input); });
      Value moved = cloneMap(b, op, inputs);
      moved.setType(tensorType(reordering.reduced(shapeOf(result)), getElementTypeOrSelf(result)));
      result.replaceAllUsesWith(reordering.undo(b, moved, shapeOf(result)));
      result = moved;
    }
    orders[result] = rowMajor(result);
  }

  DenseSet<Operation *> betweenKernels;
  DenseMap<Value, Order> orders;
};

struct ChannelsLast : impl::ChannelsLastPassBase<ChannelsLast> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (function.isExternal() || function.getOps<ConvOp>().empty() || asksForOneLaunch(function))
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
