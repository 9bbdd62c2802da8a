// Reductions along axes.
#include "harness/onnx/Call.h"
#include "passes/import/Scalars.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using Kind = arith::AtomicRMWKind;

namespace chert::onnx {
namespace {

using Axes = ArrayRef<int64_t>;
using Reduction = Tensor (*)(Builder &, const Tensor &, Axes);

Tensor applied(Builder &b, StringRef function, const Tensor &x) {
  return b.mapWide(
      x, x.type, [&](Terms e) { return computeLike(b.b, function, e[0].element(), Value(e[0])); });
}

Tensor sum(Builder &b, const Tensor &x, Axes axes) { return b.sum(x, axes); }
Tensor mean(Builder &b, const Tensor &x, Axes axes) { return b.mean(x, axes); }
Tensor maximum(Builder &b, const Tensor &x, Axes axes) {
  return b.reduce(x, axes, extreme(x.type, true));
}
Tensor minimum(Builder &b, const Tensor &x, Axes axes) {
  return b.reduce(x, axes, extreme(x.type, false));
}
Tensor product(Builder &b, const Tensor &x, Axes axes) {
  return b.reduce(x, axes, x.isFloat() ? Kind::mulf : Kind::muli);
}
Tensor logSum(Builder &b, const Tensor &x, Axes axes) { return applied(b, "log", b.sum(x, axes)); }

Tensor sumOfSquares(Builder &b, const Tensor &x, Axes axes) {
  return b.sum(b.map(x, x.type, [](Terms e) { return e[0] * e[0]; }), axes);
}

Tensor normL1(Builder &b, const Tensor &x, Axes axes) {
  return b.sum(
      b.map(x, x.type, [&](Terms e) { return computeLike(b.b, "abs", x.type, Value(e[0])); }),
      axes);
}

Tensor normL2(Builder &b, const Tensor &x, Axes axes) {
  return applied(b, "sqrt", sumOfSquares(b, x, axes));
}

/// The differences from each row's maximum, the logarithm of the sum of their exponentials, and
/// that maximum. An infinite one counts as 0.
std::array<Tensor, 3> shiftedLogSumExp(Builder &b, const Tensor &x, Axes axes) {
  Tensor most = b.mapWide(maximum(b, x, axes), x.type,
                          [](Terms e) { return select(abs(e[0]) < INFINITY, e[0], 0); });
  Tensor shifted = b.mapWide({x, most}, x.type, [](Terms e) { return e[0] - e[1]; });
  return {shifted, logSum(b, applied(b, "exp", shifted), axes), most};
}

Tensor logSumExp(Builder &b, const Tensor &x, Axes axes) {
  auto [shifted, logarithm, most] = shiftedLogSumExp(b, x, axes);
  return b.mapWide({logarithm, most}, x.type, [](Terms e) { return e[0] + e[1]; });
}

Tensor withKeptAxes(const Call &call, const Tensor &x, Axes axes) {
  return call.integer("keepdims", 1) ? x : call.b.reshape(x, withoutAxes(x.shape, axes));
}

Lowering reduction(StringRef op, Reduction reduce) {
  auto lower = [=](const Call &call) {
    Tensor x = call[0];
    Integers axes = axesIn(call.list("axes", 1).value_or(Integers()), x.rank());
    if (axes.empty() && !call.integer("noop_with_empty_axes", 0))
      axes = axesFrom(0, x.rank());
    return withKeptAxes(call, call.b.cast(reduce(call.b, call.b.widened(x), axes), x.type), axes);
  };
  return {op, lower, "axes keepdims noop_with_empty_axes"};
}

Lowering global(StringRef op, Reduction reduce) {
  return {op, [=](const Call &call) {
            Tensor x = call.ranked(0, 2);
            return call.b.cast(reduce(call.b, call.b.widened(x), axesFrom(2, x.rank())), x.type);
          }};
}

Lowering position(StringRef op, bool isMax) {
  auto lower = [=](const Call &call) {
    int64_t axis = axisIn(call.integer("axis", 0), call[0].rank());
    return withKeptAxes(call, argExtreme(call, call[0], axis, isMax), axis);
  };
  return {op, lower, "axis keepdims select_last_index"};
}

/// Before opset 13, a row is all the axes from the given one on.
Lowering ofRows(StringRef op, Tensor (*function)(const Call &, const Tensor &, int64_t)) {
  auto lower = [=](const Call &call) {
    Tensor x = call[0];
    int64_t axis = axisIn(call.integer("axis", call.opset < 13 ? 1 : -1), x.rank());
    Sizes rows = call.opset < 13 ? x.shape.take_front(axis) : x.shape;
    if (call.opset < 13)
      rows.push_back(x.shape.drop_front(axis).product());
    return call.b.reshape(function(call, call.b.reshape(x, rows), axis), x.shape);
  };
  return {op, lower, "axis"};
}

Tensor softmax(const Call &call, const Tensor &x, int64_t axis) { return call.b.softmax(x, axis); }

Tensor logSoftmax(const Call &call, const Tensor &x, int64_t axis) {
  auto [shifted, logarithm, most] = shiftedLogSumExp(call.b, call.b.widened(x), axis);
  return call.b.mapWide({shifted, logarithm}, x.type, [](Terms e) { return e[0] - e[1]; });
}

Tensor positions(Builder &b, const Size &length, int64_t axis, int64_t rank) {
  return b.along(b.positions(length), axis, rank);
}

Tensor hardmax(const Call &call, const Tensor &x, int64_t axis) {
  Builder &b = call.b;
  return b.map({argExtreme(call, x, axis, true), positions(b, x.shape[axis], axis, x.rank())},
               x.type,
               [&](Terms e) { return b.convert(equals(e[0], e[1]), b.b.getI1Type(), x.type); });
}

/// Each element is a sum of its own, so the work grows with the square of the axis's length.
Tensor cumulativeSum(const Call &call) {
  Builder &b = call.b;
  Tensor x = call[0];
  int64_t rank = x.rank(), axis = axisIn(call.scalar(1), rank);
  Sizes square = x.shape;
  square.push_back(x.shape[axis]);
  Coordinates at = b.loops(rank);
  at[axis] = b.loop(rank);
  Tensor terms = b.map({b.view(x, square, at), positions(b, square.back(), axis, rank + 1),
                        b.positions(square.back())},
                       x.type, [&](Terms e) {
                         Term behind = call.integer("reverse", 0) ? e[2] - e[1] : e[1] - e[2];
                         return select(behind >= (call.integer("exclusive", 0) != 0), e[0], 0);
                       });
  return b.cast(b.reshape(b.sum(terms, rank), x.shape), x.type);
}

} // namespace

Tensor argExtreme(const Call &call, const Tensor &x, int64_t axis, bool isMax) {
  Builder &b = call.b;
  Type i64 = b.b.getI64Type();
  Sizes shape = x.shape;
  shape[axis] = 1;
  bool takesLast = call.integer("select_last_index", 0) != 0;
  // An argmax of up to 32 bits is one reduction. A wider one first finds the value.
  if (x.type.getIntOrFloatBitWidth() > 32) {
    Tensor places = b.map(
        {x, b.reduce(x, axis, extreme(x.type, isMax)), positions(b, x.shape[axis], axis, x.rank())},
        i64, [&](Terms e) { return select(isSameOrNaN(e[0], e[1]), e[2], takesLast ? 0 : 1e18); });
    return b.reduce(places, axis, extreme(i64, takesLast));
  }
  // With the sign bit flipped, unsigned integers keep their order as signed ones.
  Tensor values = x.isFloat() ? b.widened(x)
                              : b.map(b.cast(x, b.b.getI32Type()), b.b.getI32Type(), [&](Terms e) {
                                  return e[0] ^ (x.type.isUnsignedInteger() ? INT32_MIN : 0);
                                });
  Kind kind = extreme(values.type, isMax);
  Sizes kept = withoutAxes(shape, axis);
  Tensor found = b.create(i64, kept, [&](RankedTensorType) {
    SmallVector<Value> inits{b.filled(kept, identityOf(b.b, kind, values.type)),
                             b.filled(kept, b.b.getI64IntegerAttr(0))};
    AffineMap all = b.b.getMultiDimIdentityMap(x.rank()), row = all.dropResult(axis);
    SmallVector iterators(x.rank(), utils::IteratorType::parallel);
    iterators[axis] = utils::IteratorType::reduction;
    auto body = [&](OpBuilder &, Location loc, ValueRange e) {
      Term high = b.term(e[isMax ? 0 : 1]), low = b.term(e[isMax ? 1 : 0]);
      Term place = b.integer(b.term(linalg::IndexOp::create(b.b, axis)));
      Value best = arith::getReductionOp(kind, b.b, loc, e[0], e[1]);
      linalg::YieldOp::create(
          b.b, ValueRange{best, select(takesLast ? high >= low : high > low, place, b.term(e[2]))});
    };
    return linalg::GenericOp::create(b.b, ValueRange(inits).getTypes(), b.valueOf(values), inits,
                                     ArrayRef{all, row, row}, iterators, body)
        .getResult(1);
  });
  return b.reshape(found, shape);
}

Lowerings reductionOps() {
  return {
      reduction("ReduceSum", sum),       reduction("ReduceMean", mean),
      reduction("ReduceMax", maximum),   reduction("ReduceMin", minimum),
      reduction("ReduceProd", product),  reduction("ReduceL1", normL1),
      reduction("ReduceL2", normL2),     reduction("ReduceSumSquare", sumOfSquares),
      reduction("ReduceLogSum", logSum), reduction("ReduceLogSumExp", logSumExp),
      global("GlobalAveragePool", mean), global("GlobalMaxPool", maximum),
      position("ArgMax", true),          position("ArgMin", false),
      ofRows("Softmax", softmax),        ofRows("LogSoftmax", logSoftmax),
      ofRows("Hardmax", hardmax),        {"CumSum", cumulativeSum, "exclusive reverse"},
  };
}

} // namespace chert::onnx
