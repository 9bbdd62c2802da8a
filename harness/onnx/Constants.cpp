// The ops whose results follow from shapes, attributes and positions.
#include "harness/onnx/Call.h"

using namespace mlir;

namespace chert::onnx {
namespace {

Tensor constant(const Call &call) {
  Builder &b = call.b;
  if (auto real = call.attribute<double>("value_float"))
    return b.number(b.b.getF32Type(), *real);
  if (auto integer = call.attribute<int64_t>("value_int"))
    return b.reshape(b.vector(*integer), {});
  if (auto integers = call.attribute<Shape>("value_ints"))
    return b.vector(*integers);
  if (auto reals = call.attribute<std::vector<double>>("value_floats"))
    return b.constant(b.b.getF32Type(), std::ssize(*reals),
                      b.b.getF32ArrayAttr(llvm::to_vector_of<float>(*reals)).getValue());
  return call.context.stored(call.required<TensorName>("value"));
}

Tensor constantOfShape(const Call &call) {
  Builder &b = call.b;
  std::optional<TensorName> name = call.attribute<TensorName>("value");
  Tensor value = name ? call.context.stored(*name) : b.number(b.b.getF32Type(), 0);
  return b.view(b.reshape(value, {}), call.sizes(0), {});
}

Tensor shape(const Call &call) {
  int64_t rank = call[0].rank();
  auto position = [&](int64_t given) {
    return std::clamp<int64_t>(given < 0 ? given + rank : given, 0, rank);
  };
  Sizes front = call[0].shape.take_front(position(call.integer("end", rank)));
  return call.b.vector(
      front.drop_front(std::min<size_t>(position(call.integer("start", 0)), front.size())));
}

Tensor range(const Call &call) {
  Builder &b = call.b;
  Type type = call[0].type;
  for (const Tensor &each : {call[0], call[1], call[2]})
    require(each.type == type && each.shape.product() == 1, "it needs three numbers of one type");
  double delta = call.reals(2)[0];
  require(delta != 0, "its step is 0");
  Size count;
  if (call[0].isFloat() || (call.sizes(0).isStatic() && call.sizes(1).isStatic())) {
    double steps = std::ceil((call.reals(1)[0] - call.reals(0)[0]) / delta);
    count = int64_t(std::fmin(std::fmax(steps, 0), 1e18));
  } else {
    Size span = call.sizes(1)[0] - call.sizes(0)[0];
    count = ceilDiv(delta > 0 ? span : -span, int64_t(std::fmin(std::abs(delta), 1e9)));
  }
  Tensor start = b.reshape(call[0], {}), step = b.reshape(call[2], {});
  Tensor positions = b.generate(
      count, type, [&](Terms i) { return b.convert(b.integer(i[0]), b.b.getI64Type(), type); });
  return b.map({positions, step, start}, type, [](Terms e) { return e[0] * e[1] + e[2]; });
}

/// How far each element of these matrices lies above the diagonal.
Tensor diagonals(Builder &b, const Sizes &shape) {
  return b.generate(shape.drop_front(shape.size() - 2), b.b.getI64Type(),
                    [&](Terms i) { return b.integer(i[1]) - b.integer(i[0]); });
}

Tensor eyeLike(const Call &call) {
  Builder &b = call.b;
  Type type = call.type("dtype", call[0].type);
  return b.map(diagonals(b, call.ranked(0, 2, 2).shape), type, [&](Terms e) {
    return b.convert(equals(e[0], e[0].likeBits(call.integer("k", 0))), b.b.getI1Type(), type);
  });
}

Tensor triangle(const Call &call) {
  Builder &b = call.b;
  Tensor x = call.ranked(0, 2);
  Tensor k = call.has(1) ? b.cast(b.reshape(call[1], {}), b.b.getI64Type())
                         : b.number(b.b.getI64Type(), 0);
  bool isUpper = call.integer("upper", 1) != 0;
  return b.map({x, diagonals(b, x.shape), k}, x.type,
               [&](Terms e) { return select(isUpper ? e[1] >= e[2] : e[2] >= e[1], e[0], 0); });
}

Tensor oneHot(const Call &call) {
  Builder &b = call.b;
  require(call[1].shape.product() == 1 && call[2].shape == Sizes(2),
          "it needs one depth and two values");
  auto depth = int64_t(std::fmin(std::fmax(call.reals(1)[0], -1), 1e18));
  Tensor indices = b.cast(call[0], b.b.getI64Type());
  int64_t axis = axisIn(call.integer("axis", -1), indices.rank() + 1);
  Sizes shape = indices.shape;
  shape.insert(shape.begin() + axis, depth);
  return b.generate(shape, call[2].type, [&](Terms i) {
    SmallVector<Term> at(i);
    at.erase(at.begin() + axis);
    Term index = b.element(indices, at), own = b.integer(i[axis]);
    return select(equals(index, own) | equals(index + double(depth), own),
                  b.element(call[2], b.length(1)), b.element(call[2], b.length(0)));
  });
}

} // namespace

Lowerings constantOps() {
  return {
      {"Constant", constant, "value value_float value_floats value_int value_ints"},
      {"ConstantOfShape", constantOfShape, "value"},
      {"Shape", shape, "start end"},
      {"Size",
       [](const Call &call) { return call.b.reshape(call.b.vector(call[0].shape.product()), {}); }},
      {"Range", range},
      {"EyeLike", eyeLike, "dtype k"},
      {"Trilu", triangle, "upper"},
      {"OneHot", oneHot, "axis"},
  };
}

} // namespace chert::onnx
