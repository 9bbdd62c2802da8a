// GridSample. As in Resize, a new element is a weighted sum of a few taps along each axis, but here
// data says where they lie.
#include "harness/onnx/Call.h"
#include "harness/onnx/Cubic.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace chert::onnx {
namespace {

class Sampler {
public:
  explicit Sampler(const Call &call)
      : b(call.b), x(call.ranked(0, 3)), grid(b.widened(call.ranked(1, x.rank(), x.rank()))),
        mode(call.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})),
        padding(call.choice("padding_mode", {"zeros", "border", "reflection"})),
        alignsCorners(call.integer("align_corners", 0) != 0), rank(x.rank() - 2),
        taps(mode == "nearest"         ? 1
             : mode.ends_with("cubic") ? 4
                                       : 2) {
    requireFloats(x);
    requireFloats(grid);
    agreed(grid.shape.back(), rank);
  }

  Tensor run() const {
    Sizes shape{agreed(x.shape[0], grid.shape[0]), x.shape[1]};
    shape.append(grid.shape.drop_front().drop_back());
    Sizes withTaps = shape;
    withTaps.append(rank, taps);
    Tensors places, factors;
    for (int64_t axis : llvm::seq(rank))
      addTaps(axis, places, factors);
    Tensor terms = b.generate(withTaps, x.type, [&](Terms i) {
      SmallVector<Term> at(i.take_front(2));
      for (auto [axis, own] : llvm::enumerate(places)) {
        SmallVector<Term> tap(own.rank(), b.length(0));
        llvm::copy(i.take_front(x.rank()), tap.begin());
        tap[1] = b.length(0);
        tap[x.rank() + axis] = i[x.rank() + axis];
        at.push_back(b.element(own, tap));
      }
      return b.element(x, at);
    });
    terms = b.widened(terms);
    for (const Tensor &factor : factors)
      terms = b.mapWide({terms, factor}, terms.type, [](Terms e) { return e[0] * e[1]; });
    return b.cast(b.reshape(b.sum(terms, axesFrom(x.rank(), terms.rank())), shape), x.type);
  }

private:
  /// Both have the result's axes, with one channel, and then those of the taps.
  void addTaps(int64_t axis, Tensors &places, Tensors &weights) const {
    Sizes shape{grid.shape[0], 1};
    shape.append(grid.shape.drop_front().drop_back());
    shape.append(rank, 1);
    // The grid lists the last axis first.
    Tensor given = b.reshape(b.slice(grid, rank + 1, rank - 1 - axis, 1), shape);
    Tensor steps = b.along(b.cast(b.positions(taps), grid.type), axis, rank);
    Type i64 = b.b.getI64Type();
    auto length = [&] { return b.convert(b.integer(b.length(x.shape[axis + 2])), i64, grid.type); };
    Tensor source = b.map(given, grid.type, [&](Terms e) {
      return alignsCorners ? (e[0] + 1) * (length() - 1) * 0.5 : ((e[0] + 1) * length() - 1) * 0.5;
    });
    Tensor tap = taps == 1 ? source : b.map({source, steps}, grid.type, [&](Terms e) {
      return e[0].apply<math::FloorOp>() + e[1] - (taps == 4 ? 1 : 0);
    });
    places.push_back(b.map(tap, i64, [&](Terms e) {
      return b.convert(confined(e[0], length()).apply<math::RoundEvenOp>(), grid.type, i64);
    }));
    if (taps > 1)
      weights.push_back(
          b.map({source, tap}, grid.type, [&](Terms e) { return weightAt(abs(e[0] - e[1])); }));
  }

  /// With zeros as padding, it may stay one step outside, where a read gives zero.
  Term confined(Term place, const Term &length) const {
    double margin = padding == "zeros" ? 1 : 0;
    if (padding == "reflection") {
      double edge = alignsCorners ? 0 : -0.5;
      Term period = (length - 1 - 2 * edge).apply<arith::MaxNumFOp>(length.like(1)) * 2;
      Term from = place - edge;
      place = abs(from - (from / period).apply<math::RoundEvenOp>() * period) + edge;
    }
    return place.apply<arith::MaxNumFOp>(place.like(-margin))
        .apply<arith::MinNumFOp>(length - 1 + margin);
  }

  Term weightAt(const Term &distance) const {
    if (taps == 2)
      return -distance + 1;
    return select(distance < 1, nearCubicWeight(distance, usualCubicCoefficient),
                  farCubicWeight(distance, usualCubicCoefficient));
  }

  Builder &b;
  Tensor x, grid;
  StringRef mode, padding;
  bool alignsCorners;
  /// The image's axes, and the taps along each.
  int64_t rank, taps;
};

} // namespace

Lowerings gridSampleOps() {
  return {{"GridSample", [](const Call &call) { return Sampler(call).run(); },
           "align_corners mode padding_mode"}};
}

} // namespace chert::onnx
