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

/// `hits` tells whether the update at a position goes to a place, and what its value is.
using Hit = function_ref<std::pair<Term, Term>(Terms place, Terms position)>;

/// A scatter with a reduction. Each place looks through all the `positions` that may update it, so
/// the order of a sum is fixed, but the work is the product of the two counts.
Tensor scatterAndReduce(const Call &call, const Sizes &positions, Hit hits) {
  using enum arith::AtomicRMWKind;
  Builder &b = call.b;
  Tensor x = b.widened(call[0]);
  StringRef name = call.choice("reduction", {"add", "mul", "max", "min"});
  auto kind = name == "add"   ? (x.isFloat()           ? addf
                                 : x.type.isInteger(1) ? maxu
                                                       : addi)
              : name == "mul" ? (x.isFloat() ? mulf : muli)
                              : extreme(x.type, name == "max");
  Tensor nothing = b.identity(kind, x.type);
  Sizes pairs = x.shape;
  pairs.append(positions);
  Tensor terms = b.generate(pairs, x.type, [&](Terms i) {
    auto [isHit, value] = hits(i.take_front(x.rank()), i.drop_front(x.rank()));
    return select(isHit, b.convert(value, call[2].type, x.type), b.element(nothing, {}));
  });
  Tensor totals = b.reshape(b.reduce(terms, axesFrom(x.rank(), terms.rank()), kind), x.shape);
  return b.cast(
      b.map({x, totals}, x.type,
            [&](Terms e) { return arith::getReductionOp(kind, b.b, b.b.getLoc(), e[0], e[1]); }),
      call[0].type);
}

bool reduces(const Call &call) {
  return call.attribute<std::string>("reduction").value_or("none") != "none";
}

void checkUpdates(const Call &call, const Sizes &shape) {
  require(call[2].type == call[0].type && call[2].rank() == std::ssize(shape),
          "its updates do not fit its indices");
  for (auto [own, wanted] : llvm::zip(call[2].shape, shape))
    agreed(own, wanted);
}

/// `placeOf` gives the first `count` coordinates that each position of `outer` updates.
Tensor scatter(const Call &call, const Sizes &outer, int64_t count,
               function_ref<Term(Terms position, int64_t axis)> placeOf) {
  Builder &b = call.b;
  Tensor x = call[0], updates = call[2];
  Sizes listed = outer;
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
  Builder &b = call.b;
  std::vector<Indices> columns = tuples(call, 0);
  Sizes outer = call[1].shape.drop_back(), shape = outer;
  shape.append(call[0].shape.drop_front(columns.size()));
  checkUpdates(call, shape);
  if (call[2].isEmpty())
    return call[0];
  if (!reduces(call))
    return scatter(call, outer, std::ssize(columns),
                   [&](Terms position, int64_t axis) { return columns[axis].at(position); });
  return scatterAndReduce(call, outer, [&](Terms place, Terms position) {
    Term isHit = b.b.integer(1, 1);
    for (auto [column, own] : llvm::zip(columns, place))
      isHit = isHit & equals(b.integer(column.at(position)), b.integer(own));
    SmallVector<Term> at(position);
    llvm::append_range(at, place.drop_front(columns.size()));
    return std::pair(isHit, b.element(call[2], at));
  });
}

Tensor scatterElements(const Call &call) {
  Builder &b = call.b;
  int64_t rank = call[0].rank(), chosen = axisIn(call.integer("axis", 0), rank);
  Sizes shape = call.ranked(1, rank, rank).shape;
  Indices indices(call, call[1], call[0].shape[chosen]);
  checkUpdates(call, shape);
  if (call[2].isEmpty())
    return call[0];
  if (!reduces(call))
    return scatter(call, shape, rank, [&](Terms position, int64_t axis) {
      return axis == chosen ? indices.at(position) : position[axis];
    });
  return scatterAndReduce(call, shape[chosen], [&](Terms place, Terms position) {
    SmallVector<Term> at(place);
    at[chosen] = position[0];
    Term isHit = equals(b.integer(indices.at(at)), b.integer(place[chosen]));
    // On the other axes, the updates may cover only a part of the tensor.
    for (auto [own, length, whole] : llvm::zip(at, shape, call[0].shape))
      if (length != whole)
        isHit = isHit & (b.integer(own) < b.integer(b.length(length)));
    return std::pair(isHit, b.element(call[2], at));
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
