#include "dialect/rock/Views.h"
#include "passes/fuse/Passes.h"

#include "mlir/IR/TypeUtilities.h"

#include "llvm/ADT/StringExtras.h"
#include <numeric>

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_CONVTOGEMMPASS
#include "passes/fuse/Passes.h.inc"

namespace {

using Indices = SmallVector<Index>;

template <typename T>
SmallVector<T> join(std::initializer_list<ArrayRef<T>> parts) {
  SmallVector<T> all;
  for (ArrayRef<T> part : parts)
    llvm::append_range(all, part);
  return all;
}

int64_t modularInverse(int64_t value, int64_t modulus) {
  if (modulus == 1)
    return 0;
  value %= modulus;
  return value == 1 ? 1 : (1 + modulus * (value - modularInverse(modulus, value))) / value;
}

/// Each of a matmul's three axes stands for a list of a convolution's axes.
using Groups = std::array<Sizes, 3>;
using GroupIndices = std::array<Indices, 3>;

class ConvRewriter {
public:
  explicit ConvRewriter(rock::ConvOp conv)
      : conv(conv), b(conv), loc(conv.getLoc()), batch(conv.getImageShape()[0]),
        groups(conv.getFilterShape()[0]), filters(conv.getFilterShape()[1]),
        channels(conv.getFilterShape()[2]), taps(conv.getFilterShape().drop_front(3)),
        pixels(join<Size>({batch, conv.getOutputShape().drop_front(3)})) {}

  Value rewrite() {
    switch (conv.getDirection()) {
    case rock::Direction::Forward:
      return forward();
    case rock::Direction::BackwardData:
      return backwardData();
    case rock::Direction::BackwardWeight:
      return backwardWeight();
    }
    llvm_unreachable("three directions");
  }

private:
  /// `source` as a batch of matrices. `at` maps the indices within each group to its coordinates.
  Value matrices(Value source, const Groups &axes, function_ref<Indices(const GroupIndices &)> at) {
    Sizes shape;
    GroupIndices indices;
    for (auto [axis, group] : llvm::enumerate(axes)) {
      shape.push_back(group.product());
      indices[axis] = delinearize(Index::variable(axis, shape.back()), group);
    }
    return rock::createView(b, loc, source, shape, at(indices));
  }

  /// The matmul of `lhs` and `rhs`, viewed in this shape. `at` maps coordinates in that shape to
  /// the indices within each group.
  Value matmul(Value lhs, Value rhs, const Sizes &shape, const Groups &axes,
               function_ref<GroupIndices(ArrayRef<Index>)> at) {
    auto gemm = rock::GemmOp::create(b, loc, lhs, rhs, getElementTypeOrSelf(conv.getType()));
    gemm.setPerfConfigAttr(conv.getPerfConfigAttr());
    GroupIndices indices = at(Index::variables(shape));
    Indices coordinates;
    for (auto [index, group] : llvm::zip(indices, axes))
      coordinates.push_back(linearize(index, group));
    return rock::createView(b, loc, gemm, shape, coordinates);
  }

  /// The image as `[G, pixels, taps x channels]`.
  Value windows(Value image) {
    return matrices(image, {Sizes{groups}, pixels, join<Size>({taps, channels})},
                    [&](const GroupIndices &i) {
                      Indices at{i[1][0], i[0][0], i[2].back()};
                      for (size_t d = 0; d < taps.size(); ++d)
                        at.push_back(i[1][d + 1] * conv.getStrides()[d] +
                                     i[2][d] * conv.getDilations()[d] - conv.getPadding()[d]);
                      return at;
                    });
  }

  Value forward() {
    Sizes window = join<Size>({taps, channels});
    Value weights =
        matrices(conv.getRhs(), {Sizes{groups}, window, Sizes{filters}}, [](const GroupIndices &i) {
          return join<Index>({i[0], i[2], i[1].back(), ArrayRef(i[1]).drop_back()});
        });
    return matmul(windows(conv.getLhs()), weights, rock::shapeOf(conv),
                  {Sizes{groups}, pixels, Sizes{filters}}, [](ArrayRef<Index> o) -> GroupIndices {
                    return {Indices{o[1]}, join<Index>({o[0], o.drop_front(3)}), Indices{o[2]}};
                  });
  }

  Value backwardWeight() {
    Value gradient =
        matrices(conv.getLhs(), {Sizes{groups}, Sizes{filters}, pixels}, [](const GroupIndices &i) {
          return join<Index>({i[2][0], i[0], i[1], ArrayRef(i[2]).drop_front()});
        });
    return matmul(gradient, windows(conv.getRhs()), rock::shapeOf(conv),
                  {Sizes{groups}, Sizes{filters}, join<Size>({taps, channels})},
                  [](ArrayRef<Index> f) -> GroupIndices {
                    return {Indices{f[0]}, Indices{f[1]}, join<Index>({f.drop_front(3), f[2]})};
                  });
  }

  /// Image position `i` has phase `r = i % stride`. Only the taps `t` with
  /// `t * dilation = r + padding` modulo the stride reach it, and they are `stride / gcd` apart.
  Value backwardData() {
    ArrayRef<int64_t> strides = conv.getStrides();
    ArrayRef<int64_t> padding = conv.getPadding();
    SmallVector<int64_t> common, period, inverse;
    Sizes rows{batch};
    Sizes window;
    for (auto [d, stride] : llvm::enumerate(strides)) {
      common.push_back(std::gcd(stride, conv.getDilations()[d]));
      period.push_back(stride / common[d]);
      inverse.push_back(modularInverse(conv.getDilations()[d] / common[d], period[d]));
      rows.push_back(ceilDiv(conv.getImageShape()[d + 3], stride));
      window.push_back(ceilDiv(taps[d], period[d]));
    }
    window.push_back(filters);
    Sizes phases = join<Size>({groups, Sizes(strides)});
    // A phase that no tap reaches gets a tap beyond the filter, which reads as zero.
    auto tap = [&](size_t d, const Index &phase, const Index &step) {
      Index shifted = (phase + padding[d]) % strides[d];
      return shifted / common[d] * inverse[d] % period[d] + step * period[d] +
             shifted % common[d] * taps[d];
    };

    // The gradient is cut off at the same taps, so that an infinity never meets such a zero.
    Sizes perTap = join<Size>({rock::shapeOf(conv.getLhs()), taps});
    Value repeated = rock::createView(b, loc, conv.getLhs(), perTap,
                                      Index::variables(rock::shapeOf(conv.getLhs())));
    Value gradient = matrices(repeated, {phases, rows, window}, [&](const GroupIndices &i) {
      Indices at{i[1][0], i[0][0], i[2].back()};
      Indices atTaps;
      for (size_t d = 0; d < taps.size(); ++d) {
        atTaps.push_back(tap(d, i[0][d + 1], i[2][d]));
        at.push_back(i[1][d + 1] + (i[0][d + 1] + padding[d]) / strides[d] -
                     atTaps[d] * conv.getDilations()[d] / strides[d]);
      }
      return join<Index>({at, atTaps});
    });
    Value weights =
        matrices(conv.getRhs(), {phases, window, Sizes{channels}}, [&](const GroupIndices &i) {
          Indices at{i[0][0], i[1].back(), i[2][0]};
          for (size_t d = 0; d < taps.size(); ++d)
            at.push_back(tap(d, i[0][d + 1], i[1][d]));
          return at;
        });
    // Two views, whole strides and then a slice of them, so that each can be inverted and go into
    // the matmul's epilogue.
    Sizes whole(rock::shapeOf(conv));
    for (auto [d, stride] : llvm::enumerate(strides))
      whole[d + 3] = rows[d + 1] * stride;
    Value image =
        matmul(gradient, weights, whole, {phases, rows, Sizes{channels}}, [&](ArrayRef<Index> x) {
          GroupIndices i{Indices{x[1]}, Indices{x[0]}, Indices{x[2]}};
          for (auto [d, stride] : llvm::enumerate(strides)) {
            i[0].push_back(x[d + 3] % stride);
            i[1].push_back(x[d + 3] / stride);
          }
          return i;
        });
    return rock::createView(b, loc, image, rock::shapeOf(conv),
                            Index::variables(rock::shapeOf(conv)));
  }

  rock::ConvOp conv;
  OpBuilder b;
  Location loc;
  Size batch, groups, filters, channels;
  Sizes taps;
  /// The batch, then the output's spatial axes.
  Sizes pixels;
};

struct ConvToGemm : impl::ConvToGemmPassBase<ConvToGemm> {
  void runOnOperation() override {
    getOperation().walk([](rock::ConvOp conv) {
      conv.replaceAllUsesWith(ConvRewriter(conv).rewrite());
      conv.erase();
    });
  }
};

} // namespace
} // namespace chert
