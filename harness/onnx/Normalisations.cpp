// Normalisations. Their statistics are in f32 or wider, whatever `stash_type` asks.
#include "harness/onnx/Call.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace chert::onnx {
namespace {

using Axes = ArrayRef<int64_t>;

Tensor times(Builder &b, const Tensor &x, const Tensor &y) {
  return b.mapWide({x, y}, x.type, [](Terms e) { return e[0] * e[1]; });
}

Tensor inverseRoot(const Call &call, const Tensor &x) {
  return call.b.mapWide(x, x.type, [&](Terms e) {
    return (e[0] + call.real("epsilon", 1e-5)).apply<math::RsqrtOp>();
  });
}

/// `x * scale + bias` in the type of the node's input. The bias may be null.
Tensor affine(const Call &call, const Tensor &x, const Tensor &scale, const Tensor &bias) {
  Tensors operands{x, scale};
  if (bias)
    operands.push_back(bias);
  Tensor y = call.b.mapWide(operands, call[0].type,
                            [&](Terms e) { return bias ? e[0] * e[1] + e[2] : e[0] * e[1]; });
  require(y.rank() == x.rank(), "its scale or its bias has too many axes");
  return y;
}

struct Statistics {
  Statistics(Builder &b, const Tensor &x, Axes axes) {
    Tensor wide = b.widened(x);
    mean = b.mean(wide, axes);
    centred = b.mapWide({wide, mean}, wide.type, [](Terms e) { return e[0] - e[1]; });
    variance = b.mean(times(b, centred, centred), axes);
  }

  Tensor mean, centred, variance;
};

Tensor perChannel(const Call &call, size_t number) {
  return call.b.along(call[number], 1, call[0].rank());
}

/// The scale and the shift depend only on weights, and so are computed once.
Tensor withStoredStatistics(const Call &call) {
  Builder &b = call.b;
  Tensor x = call[0], scale = times(b, inverseRoot(call, b.widened(call[4])), call[1]);
  Tensor shift =
      b.mapWide({scale, call[2], call[3]}, scale.type, [](Terms e) { return e[1] - e[2] * e[0]; });
  return affine(call, x, b.along(scale, 1, x.rank()), b.along(shift, 1, x.rank()));
}

/// Networks that standardise their weights use the training mode for inference too.
Items batchNorm(const Call &call) {
  Builder &b = call.b;
  Tensor x = call.ranked(0, 2);
  require(call.integer("spatial", 1), "statistics for each pixel are not supported");
  if (!call.integer("training_mode", 0)) {
    require(!call.wants(1), "its further outputs need training_mode");
    return {withStoredStatistics(call)};
  }
  Integers axes = axesFrom(1, x.rank());
  axes[0] = 0;
  Statistics batch(b, x, axes);
  auto running = [&](const Tensor &own, const Tensor &old) {
    double momentum = call.real("momentum", 0.9);
    return b.mapWide({b.reshape(own, x.shape[1]), old}, old.type,
                     [&](Terms e) { return e[0] * (1 - momentum) + e[1] * momentum; });
  };
  return {affine(call, times(b, batch.centred, inverseRoot(call, batch.variance)),
                 perChannel(call, 1), perChannel(call, 2)),
          running(batch.mean, call[3]), running(batch.variance, call[4])};
}

Tensor standardised(const Call &call, const Tensor &x) {
  Statistics rows(call.b, x, axesFrom(2, x.rank()));
  return times(call.b, rows.centred, inverseRoot(call, rows.variance));
}

Tensor instanceNorm(const Call &call) {
  return affine(call, standardised(call, call.ranked(0, 2)), perChannel(call, 1),
                perChannel(call, 2));
}

Tensor groupNorm(const Call &call) {
  Builder &b = call.b;
  Tensor x = call.ranked(0, 2);
  auto groups = call.required<int64_t>("num_groups");
  require(groups > 0 && x.shape[1] % groups == 0, "{0} groups do not divide its channels", groups);
  Tensor y = standardised(
      call, b.reshape(x, {x.shape[0], groups, x.shape.drop_front().product() / groups}));
  // Before opset 21 it has a scale for each group.
  if (call[1].shape != Sizes(x.shape[1]))
    return b.reshape(affine(call, y, b.along(call[1], 1, 3), b.along(call[2], 1, 3)), x.shape);
  return affine(call, b.reshape(y, x.shape), perChannel(call, 1), perChannel(call, 2));
}

Integers lastAxes(const Call &call) {
  return axesFrom(axisIn(call.integer("axis", -1), call[0].rank()), call[0].rank());
}

Items layerNorm(const Call &call) {
  Builder &b = call.b;
  Statistics rows(b, call[0], lastAxes(call));
  Tensor inverse = inverseRoot(call, rows.variance);
  Type stash = call.type("stash_type", b.b.getF32Type());
  return {affine(call, times(b, rows.centred, inverse), call[1], call.optional(2)),
          b.cast(rows.mean, stash), b.cast(inverse, stash)};
}

Tensor rmsNorm(const Call &call) {
  Builder &b = call.b;
  Tensor x = b.widened(call[0]);
  Tensor y = times(b, x, inverseRoot(call, b.mean(times(b, x, x), lastAxes(call))));
  return b.mapWide({y, call[1]}, call[1].type, [](Terms e) { return e[0] * e[1]; });
}

Tensor meanVarianceNorm(const Call &call) {
  Statistics rows(call.b, call[0],
                  axesIn(call.attribute<Shape>("axes").value_or(Shape{0, 2, 3}), call[0].rank()));
  return call.b.mapWide({rows.centred, rows.variance}, call[0].type,
                        [](Terms e) { return e[0] / (e[1].apply<math::SqrtOp>() + 1e-9); });
}

Tensor lpNorm(const Call &call) {
  Builder &b = call.b;
  Tensor x = b.widened(call[0]);
  int64_t p = call.integer("p", 2);
  require(p == 1 || p == 2, "its p is {0}, and not 1 or 2", p);
  Tensor terms = b.mapWide(x, x.type, [&](Terms e) { return p == 1 ? abs(e[0]) : e[0] * e[0]; });
  return b.mapWide({x, b.sum(terms, axisIn(call.integer("axis", -1), x.rank()))}, call[0].type,
                   [&](Terms e) {
                     return select(equals(e[1], 0), e[0].like(0),
                                   e[0] / (p == 1 ? e[1] : e[1].apply<math::SqrtOp>()));
                   });
}

Tensor localResponseNorm(const Call &call) {
  Builder &b = call.b;
  Tensor x = b.widened(call.ranked(0, 2));
  auto size = call.required<int64_t>("size");
  require(size > 0 && size < INT32_MAX, "{0} is no size of a window", size);
  Integers low(x.rank(), 0), high = low;
  low[1] = (size - 1) / 2;
  high[1] = size / 2;
  Sizes windows = x.shape;
  windows.push_back(size);
  Coordinates at = b.loops(x.rank());
  at[1] = at[1] + b.loop(x.rank());
  Tensor squares = b.view(b.pad(times(b, x, x), low, high, b.number(x.type, 0)), windows, at);
  return b.mapWide({x, b.reshape(b.sum(squares, x.rank()), x.shape)}, call[0].type, [&](Terms e) {
    Term base = e[1] * (call.real("alpha", 1e-4) / double(size)) + call.real("bias", 1);
    return e[0] / base.apply<math::PowFOp>(base.like(call.real("beta", 0.75)));
  });
}

} // namespace

Lowerings normalisationOps() {
  return {
      {"BatchNormalization", batchNorm, "epsilon momentum spatial training_mode is_test"},
      {"InstanceNormalization", instanceNorm, "epsilon"},
      {"GroupNormalization", groupNorm, "epsilon num_groups stash_type"},
      {"LayerNormalization", layerNorm, "axis epsilon stash_type"},
      {"RMSNormalization", rmsNorm, "axis epsilon stash_type"},
      {"MeanVarianceNormalization", meanVarianceNorm, "axes"},
      {"LpNormalization", lpNorm, "axis p"},
      {"LRN", localResponseNorm, "alpha beta bias size"},
  };
}

} // namespace chert::onnx
