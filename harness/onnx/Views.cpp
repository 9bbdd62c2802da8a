// The ops that only move elements, to places that are known.
#include "harness/onnx/Call.h"

using namespace mlir;

namespace chert::onnx {
namespace {

/// No length comes near it, so arithmetic on anything below cannot overflow.
constexpr int64_t far = int64_t(1) << 50;

Sizes lengths(const Call &call, size_t number) {
  Sizes sizes = call.sizes(number);
  for (const Size &size : sizes)
    require(size.sample() > -far && size.sample() < far, "{0} is too large", size.str());
  return sizes;
}

Tensor reshape(const Call &call) {
  Tensor x = call[0];
  Sizes shape = lengths(call, 1);
  double elements = 1;
  for (auto [axis, length] : llvm::enumerate(shape)) {
    if (length == 0 && !call.integer("allowzero", 0))
      length = x.shape[axisIn(int64_t(axis), x.rank())];
    elements *= std::max<double>(double(length.sample()), 1);
  }
  require(llvm::count(shape, -1) <= 1 && elements < double(far), "{0} is no shape",
          describe(shape));
  if (Size *rest = llvm::find(shape, -1); rest != shape.end())
    *rest = x.shape.product() / -shape.product();
  return call.b.reshape(x, shape);
}

Tensor flatten(const Call &call) {
  Tensor x = call[0];
  int64_t axis = call.integer("axis", 1);
  axis = axis == x.rank() ? axis : axisIn(axis, x.rank());
  return call.b.reshape(x,
                        {x.shape.take_front(axis).product(), x.shape.drop_front(axis).product()});
}

Tensor squeeze(const Call &call) {
  Tensor x = call[0];
  std::optional<Integers> axes = call.list("axes", 1);
  Sizes shape = axes ? withoutAxes(x.shape, axesIn(*axes, x.rank())) : x.shape;
  if (!axes)
    llvm::erase(shape, 1);
  return call.b.reshape(x, shape);
}

Tensor unsqueeze(const Call &call) {
  Tensor x = call[0];
  Integers axes = call.list("axes", 1).value_or(Integers());
  axes = axesIn(axes, x.rank() + std::ssize(axes));
  llvm::sort(axes);
  Sizes shape = x.shape;
  for (int64_t axis : axes)
    shape.insert(shape.begin() + axis, 1);
  return call.b.reshape(x, shape);
}

Tensor transpose(const Call &call) {
  Integers reversed(llvm::reverse(axesFrom(0, call[0].rank())));
  return call.b.transpose(call[0], call.attribute<Shape>("perm").value_or(reversed));
}

Tensor tile(const Call &call) {
  Builder &b = call.b;
  Tensor x = call[0];
  Sizes repeats = lengths(call, 1);
  require(std::ssize(repeats) == x.rank(), "it needs a count for each of {0} axes", x.rank());
  for (auto [axis, count] : llvm::enumerate(repeats)) {
    if (count == 1)
      continue;
    Sizes shape = x.shape, repeated = shape;
    repeated.insert(repeated.begin() + axis, count);
    Coordinates at = b.loops(x.rank() + 1);
    at.erase(at.begin() + axis);
    x = b.view(x, repeated, at);
    shape[axis] *= count;
    x = b.reshape(x, shape);
  }
  return x;
}

Items split(const Call &call) {
  Tensor x = call[0];
  int64_t axis = axisIn(call.integer("axis", 0), x.rank()), count = std::ssize(call.node.outputs);
  Size whole = x.shape[axis], start;
  Sizes parts =
      call.has(1) ? lengths(call, 1) : Sizes(call.attribute<Shape>("split").value_or(Shape()));
  if (parts.empty() && count > 0) {
    parts.assign(count - 1, ceilDiv(whole, count));
    parts.push_back(whole - ceilDiv(whole, count) * (count - 1));
  }
  Items results;
  for (const Size &part : parts) {
    require(part.most() >= 0 && part.least() <= whole.most() &&
                !(start + part).isAtLeast(whole + 1),
            "the parts {0} do not fit a length of {1}", describe(parts), whole.str());
    results.emplace_back(call.b.slice(x, axis, start, part));
    start += part;
  }
  agreed(start, whole);
  return results;
}

/// A position as Slice reads it: from the end if it is negative, and kept between the limits. One
/// that only some sizes would move is taken as it is, and those sizes are then refused.
Size clamped(Size position, const Size &length, const Size &low, const Size &high) {
  if (position.isStatic() && std::abs(double(position.value())) >= Symbol::usualMost &&
      !length.isStatic())
    return position.value() < 0 ? low : high;
  if (position.isStatic())
    position = std::clamp(position.value(), -far, far);
  if (Size(-1).isAtLeast(position))
    position += length;
  return low.isAtLeast(position) ? low : position.isAtLeast(high) ? high : position;
}

Tensor slice(const Call &call) {
  Tensor x = call[0];
  bool hasAttributes = call.opset < 10;
  Sizes starts = hasAttributes ? Sizes(call.required<Shape>("starts")) : call.sizes(1);
  Sizes ends = hasAttributes ? Sizes(call.required<Shape>("ends")) : call.sizes(2);
  Integers axes = axesIn(call.list("axes", 3).value_or(axesFrom(0, std::ssize(starts))), x.rank());
  Integers steps = call.has(4) ? call.integers(4) : Integers(axes.size(), 1);
  require(llvm::all_equal({starts.size(), ends.size(), axes.size(), steps.size()}) &&
              !llvm::is_contained(steps, 0),
          "it needs a start, an end and a step other than 0 for each axis");
  for (auto [start, end, axis, step] : llvm::zip(starts, ends, axes, steps)) {
    Size length = x.shape[axis];
    step = std::clamp(step, -far, far);
    Size high = step > 0 ? length : length - 1;
    Size first = clamped(start, length, 0, high),
         past = clamped(end, length, step > 0 ? 0 : -1, high);
    Size count = ceilDiv(step > 0 ? past - first : first - past, std::abs(step));
    count = length == 0 || Size(0).isAtLeast(count) ? 0 : count;
    x = call.b.slice(x, axis, first, count, count == 1 ? 1 : step);
  }
  return x;
}

/// The position within an axis that stands for one outside it.
Term folded(Builder &b, StringRef mode, const Term &index, const Size &length, int64_t before) {
  auto number = [&](const Size &size) { return b.integer(b.length(size)); };
  Term position = b.integer(index) - number(before);
  if (mode == "edge" || length == 1)
    return position.apply<arith::MaxSIOp>(number(0)).apply<arith::MinSIOp>(number(length - 1));
  Size period = mode == "wrap" ? length : 2 * length - 2;
  // Whole periods make it positive.
  Term phase = (position + number(period) * number(before)).apply<arith::RemSIOp>(number(period));
  return mode == "wrap" ? phase : phase.apply<arith::MinSIOp>(number(period) - phase);
}

Tensor pad(const Call &call) {
  Builder &b = call.b;
  Tensor x = call[0];
  Sizes pads = call.opset < 11 ? Sizes(call.required<Shape>("pads")) : lengths(call, 1);
  Integers axes = call.has(3) ? axesIn(call.integers(3), x.rank()) : axesFrom(0, x.rank());
  require(pads.size() == 2 * axes.size(), "it needs two amounts for each of {0} axes", axes.size());
  Integers low(x.rank(), 0);
  Sizes high(x.rank(), 0);
  for (auto [axis, before, after] : llvm::zip(axes, pads, pads.drop_front(axes.size()))) {
    require(std::abs(double(fixed(before))) < far && std::abs(double(after.sample())) < far,
            "it pads by too much");
    low[axis] = std::max<int64_t>(fixed(before), 0);
    high[axis] = Size(0).isAtLeast(after) ? 0 : after;
    Size cut = low[axis] - before;
    x = b.slice(x, axis, cut, x.shape[axis] - cut - (high[axis] - after));
  }
  StringRef mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode == "constant")
    return b.pad(x, low, high,
                 call.has(2) ? call[2] : b.number(x.type, x.isFloat() ? call.real("value", 0) : 0));
  Sizes shape = x.shape;
  for (auto [length, before, after] : llvm::zip(shape, low, high))
    length += after + before;
  return b.generate(shape, x.type, [&](Terms i) {
    SmallVector<Term> at(i);
    for (int64_t axis : axes)
      if (shape[axis] != x.shape[axis])
        at[axis] = folded(b, mode, i[axis], x.shape[axis], low[axis]);
    return b.element(x, at);
  });
}

int64_t blockSize(const Call &call) {
  auto block = call.required<int64_t>("blocksize");
  require(block > 0 && block < 1 << 10, "{0} is no size of a block", block);
  return block;
}

Tensor depthToSpace(const Call &call) {
  Builder &b = call.b;
  Tensor x = call.ranked(0, 4, 4);
  int64_t block = blockSize(call);
  Size n = x.shape[0], c = x.shape[1] / (block * block), h = x.shape[2], w = x.shape[3];
  x = call.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? b.transpose(b.reshape(x, {n, block, block, c, h, w}), {0, 3, 4, 1, 5, 2})
          : b.transpose(b.reshape(x, {n, c, block, block, h, w}), {0, 1, 4, 2, 5, 3});
  return b.reshape(x, {n, c, h * block, w * block});
}

Tensor spaceToDepth(const Call &call) {
  Builder &b = call.b;
  Tensor x = call.ranked(0, 4, 4);
  int64_t block = blockSize(call);
  Size n = x.shape[0], c = x.shape[1], h = x.shape[2] / block, w = x.shape[3] / block;
  x = b.transpose(b.reshape(x, {n, c, h, block, w, block}), {0, 3, 5, 1, 2, 4});
  return b.reshape(x, {n, c * block * block, h, w});
}

} // namespace

Lowerings viewOps() {
  using C = const Call &;
  return {
      {"Reshape", reshape, "allowzero"},
      {"Flatten", flatten, "axis"},
      {"Squeeze", squeeze, "axes"},
      {"Unsqueeze", unsqueeze, "axes"},
      {"Transpose", transpose, "perm"},
      {"Expand", [](C call) { return call.b.broadcast(call[0], lengths(call, 1)); }},
      {"Tile", tile},
      {"Concat",
       [](C call) {
         return call.b.concat(call.all(), axisIn(call.required<int64_t>("axis"), call[0].rank()));
       },
       "axis"},
      {"Split", split, "axis split num_outputs"},
      {"Slice", slice, "starts ends axes"},
      {"Pad", pad, "mode pads value"},
      {"DepthToSpace", depthToSpace, "blocksize mode"},
      {"SpaceToDepth", spaceToDepth, "blocksize"},
  };
}

} // namespace chert::onnx
