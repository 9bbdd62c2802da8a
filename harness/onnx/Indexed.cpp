// Gathers and scatters.
#include "harness/onnx/Call.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace chert::onnx {
namespace {

/// A tensor of indices into an axis of some length. Exporters write plain views as gathers too, so
/// known indices that rise evenly become arithmetic on positions.
class Indices {
public:
  Indices(const Call &call, const Tensor &tensor, const Size &length)
      : b(call.b), tensor(tensor), length(length) {
    require(tensor.type.isSignlessInteger() && !tensor.type.isInteger(1), "its indices are of {0}",
            tensor.type);
    const Elements *known = call.context.known(tensor);
    if (!known || known->empty())
      return;
    Sizes values = llvm::map_range(*known, std::mem_fn(&Element::integer));
    bool mayBeNegative = false;
    for (Size &value : values) {
      require(value.most() >= -length.most() && value.least() < length.most(),
              "its index {0} lies outside a length of {1}", value.str(), length.str());
      mayBeNegative |= !value.isAtLeast(0);
      value = Size(-1).isAtLeast(value) ? value + length : value;
    }
    if (!mayBeNegative)
      this->length = 0;
    findSteps(values);
  }

  Term at(Terms position) const {
    if (!start) {
      Term index = b.convert(b.element(tensor, position), tensor.type, b.b.getI64Type());
      return length == 0 ? index : select(index < 0, index + b.integer(b.length(length)), index);
    }
    Term index = b.length(*start);
    for (auto [own, step] : llvm::zip(position, steps))
      index = step == 0 ? index : index + own * b.length(step);
    return index;
  }

private:
  void findSteps(const Sizes &values) {
    Integers shape = tensor.shape.values();
    for (auto [extent, stride] : llvm::zip(shape, rowMajorStrides(shape)))
      steps.push_back(extent == 1 ? 0 : values[stride] - values[0]);
    for (auto [position, value] : llvm::enumerate(values)) {
      Size expected = values[0];
      for (auto [index, step] : llvm::zip(indicesAt(int64_t(position), shape), steps))
        expected += step * index;
      if (expected != value)
        return;
    }
    start = values[0];
  }

  Builder &b;
  Tensor tensor;
  /// What a negative index needs added. It is 0 if there is none.
  Size length;
  std::optional<Size> start;
  Sizes steps;
};

Tensor gatherElements(const Call &call) {
  Builder &b = call.b;
  Tensor x = call[0];
  int64_t axis = axisIn(call.integer("axis", 0), x.rank());
  Indices indices(call, call.ranked(1, x.rank(), x.rank()), x.shape[axis]);
  return b.generate(call[1].shape, x.type, [&](Terms i) {
    SmallVector<Term> at(i);
    at[axis] = indices.at(i);
    return b.element(x, at);
  });
}

/// The last axis of the second input lists an index for each axis of the first, from `first` on.
std::vector<Indices> tuples(const Call &call, int64_t first) {
  Tensor x = call[0], all = call.ranked(1, 1);
  int64_t count = fixed(all.shape.back());
  require(first >= 0 && first < all.rank() && count >= 1 && first + count <= x.rank(),
          "indices of shape {0} do not fit {1}", describe(all.shape), describe(x.shape));
  std::vector<Indices> columns;
  for (int64_t k : llvm::seq(count))
    columns.emplace_back(
        call, call.b.reshape(call.b.slice(all, all.rank() - 1, k, 1), all.shape.drop_back()),
        x.shape[first + k]);
  return columns;
}

Tensor gatherND(const Call &call) {
  Builder &b = call.b;
  Tensor x = call[0];
  int64_t batches = call.integer("batch_dims", 0);
  std::vector<Indices> columns = tuples(call, batches);
  Sizes outer = call[1].shape.drop_back(), shape = outer;
  shape.append(x.shape.drop_front(batches + columns.size()));
  return b.generate(shape, x.type, [&](Terms i) {
    SmallVector<Term> at(i.take_front(batches));
    for (const Indices &column : columns)
      at.push_back(column.at(i.take_front(outer.size())));
    llvm::append_range(at, i.drop_front(outer.size()));
    return b.element(x, at);
  });
}

/// `placeOf` gives the first `count` coordinates that each position of `outer` updates.
Tensor scatter(const Call &call, const Sizes &outer, int64_t count,
               function_ref<Term(Terms position, int64_t axis)> placeOf) {
  Builder &b = call.b;
  call.choice("reduction", {"none"});
  Tensor x = call[0], updates = call[2];
  Sizes shape = outer, listed = outer;
  shape.append(x.shape.drop_front(count));
  require(updates.type == x.type && updates.rank() == std::ssize(shape),
          "its updates do not fit its indices");
  for (auto [own, wanted] : llvm::zip(updates.shape, shape))
    agreed(own, wanted);
  if (updates.isEmpty())
    return x;
  listed.push_back(1);
  Tensors columns;
  for (int64_t axis : llvm::seq(count))
    columns.push_back(b.generate(listed, b.b.getI64Type(),
                                 [&](Terms i) { return b.integer(placeOf(i.drop_back(), axis)); }));
  Tensor places = b.concat(columns, std::ssize(outer));
  return b.create(x.type, x.shape, [&](RankedTensorType type) {
    return tensor::ScatterOp::create(b.b, type, updates.value, x.value, b.valueOf(places),
                                     axesFrom(0, count), /*unique=*/true);
  });
}

Tensor scatterND(const Call &call) {
  std::vector<Indices> columns = tuples(call, 0);
  return scatter(call, call[1].shape.drop_back(), std::ssize(columns),
                 [&](Terms position, int64_t axis) { return columns[axis].at(position); });
}

Tensor scatterElements(const Call &call) {
  int64_t rank = call[0].rank(), chosen = axisIn(call.integer("axis", 0), rank);
  Indices indices(call, call.ranked(1, rank, rank), call[0].shape[chosen]);
  return scatter(call, call[1].shape, rank, [&](Terms position, int64_t axis) {
    return axis == chosen ? indices.at(position) : position[axis];
  });
}

} // namespace

Tensor gather(const Call &call, const Tensor &x, const Tensor &chosen, int64_t axis) {
  Indices indices(call, chosen, x.shape[axis]);
  Sizes shape = x.shape.take_front(axis);
  shape.append(chosen.shape);
  shape.append(x.shape.drop_front(axis + 1));
  return call.b.generate(shape, x.type, [&](Terms i) {
    SmallVector<Term> at(i.take_front(axis));
    at.push_back(indices.at(i.slice(axis, chosen.rank())));
    llvm::append_range(at, i.drop_front(axis + chosen.rank()));
    return call.b.element(x, at);
  });
}

Lowerings indexedOps() {
  return {
      {"Gather",
       [](const Call &call) {
         return gather(call, call[0], call[1], axisIn(call.integer("axis", 0), call[0].rank()));
       },
       "axis"},
      {"GatherElements", gatherElements, "axis"},
      {"GatherND", gatherND, "batch_dims"},
      {"ScatterND", scatterND, "reduction"},
      {"ScatterElements", scatterElements, "axis reduction"},
      {"Scatter", scatterElements, "axis"},
  };
}

} // namespace chert::onnx
