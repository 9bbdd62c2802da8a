// Convolutions and pooling.
#include "dialect/rock/Scalars.h"
#include "harness/onnx/Call.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace chert::onnx {
namespace {

/// An attribute with so many numbers, none of them less than the usual one.
Integers numbers(const Call &call, StringRef name, size_t count, int64_t usual) {
  Integers given = call.attribute<Shape>(name).value_or(Integers(count, usual));
  require(given.size() == count &&
              llvm::all_of(given, [&](int64_t x) { return x >= usual && x < 1 << 20; }),
          "its {0} must be {1} numbers from {2} on, and not {3}", name, count, usual,
          describe(given));
  return given;
}

/// A node's windows, for an image whose first two axes are the batch and the channels.
struct Window : migraphx::Window {
  Window(const Call &call, const Sizes &image, const Sizes &kernel)
      : mode(call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})),
        inputs(image.drop_front(2)), taps(llvm::map_to_vector(kernel, fixed)) {
    size_t rank = inputs.size();
    require(rank >= 1 && rank <= 6 && taps.size() == rank,
            "the window {0} does not fit the shape {1}", describe(kernel), describe(image));
    strides = numbers(call, "strides", rank, 1);
    dilations = numbers(call, "dilations", rank, 1);
    Integers pads = mode == "NOTSET" ? numbers(call, "pads", 2 * rank, 0) : Integers(2 * rank, 0);
    lowPadding.assign(pads.begin(), pads.begin() + rank);
    highPadding.assign(pads.begin() + rank, pads.end());
    groups = call.integer("group", 1);
    require(groups > 0 && image[1] % groups == 0, "{0} groups do not divide its channels", groups);
    for (int64_t count : taps)
      require(count > 0 && count < 1 << 20, "it cannot have {0} taps", count);
  }

  int64_t reach(size_t d) const { return (taps[d] - 1) * dilations[d] + 1; }

  void share(size_t d, int64_t padding) {
    lowPadding[d] = mode == "SAME_UPPER" ? padding / 2 : padding - padding / 2;
    highPadding[d] = padding - lowPadding[d];
  }

  /// The places of the window on each axis. This settles the padding that `auto_pad` asks for.
  Sizes slide(bool roundsUp = false) {
    Sizes places;
    for (auto [d, length, stride] : llvm::enumerate(inputs, strides)) {
      if (mode.starts_with("SAME"))
        share(d, std::max<int64_t>(reach(d) - 1 - fixed((length - 1) % stride), 0));
      Size room = length + lowPadding[d] + highPadding[d] - reach(d), count = room / stride + 1;
      // A further window must start within the image or its low padding. With little high padding,
      // it does so at any length.
      if (roundsUp && mode == "NOTSET" && room % stride != 0) {
        if (reach(d) - highPadding[d] >= stride && room.most() >= 0)
          count = ceilDiv(room, stride) + 1;
        else if (fixed(count) * stride < fixed(length) + lowPadding[d])
          count += 1;
      }
      require(count.most() > 0, "its window is larger than its input");
      places.push_back(count);
    }
    return places;
  }

  StringRef mode;
  Sizes inputs;
  Integers taps;
};

/// With one axis taken apart into the groups and the rest.
Sizes grouped(Sizes shape, int64_t axis, int64_t groups) {
  shape[axis] /= groups;
  shape.insert(shape.begin() + axis, groups);
  return shape;
}

Tensor convolveGroups(Builder &b, const Tensor &x, const Tensor &filter, const Window &window,
                      const Size &channels, const Sizes &places, bool isTransposed) {
  require(x.type == filter.type, "it convolves {0} with {1}", x.type, filter.type);
  Sizes shape{x.shape[0], fixed(channels)};
  shape.append(places);
  Tensor input = b.reshape(x, grouped(x.shape, 1, window.groups));
  Tensor weights = b.reshape(filter, grouped(filter.shape, 0, window.groups));
  agreed(input.shape[2], weights.shape[isTransposed ? 1 : 2]);
  auto function = isTransposed ? &LinalgBuilder::convolveTransposed : &LinalgBuilder::convolve;
  return b.reshape(b.create(rock::accumulatorTypeOf(x.type), grouped(shape, 1, window.groups),
                            [&](RankedTensorType type) {
                              return (b.linalg.*function)(b.valueOf(input), b.valueOf(weights),
                                                          window, type.getShape());
                            }),
                   shape);
}

Tensor withBias(const Call &call, const Tensor &sums) {
  Builder &b = call.b;
  if (!call.has(2))
    return b.cast(sums, call[0].type);
  return b.mapWide({sums, b.along(call[2], 1, sums.rank())}, call[0].type,
                   [](Terms e) { return e[0] + e[1]; });
}

Tensor transposedConvolution(const Call &call) {
  Tensor x = call.ranked(0, 3), filter = call.ranked(1, 3);
  requireFloats(x);
  Window window(call, x.shape, filter.shape.drop_front(2));
  size_t rank = window.taps.size();
  Integers extra = numbers(call, "output_padding", rank, 0);
  Sizes places;
  for (auto [d, length, stride] : llvm::enumerate(window.inputs, window.strides)) {
    int64_t whole = (fixed(length) - 1) * stride + window.reach(d) + extra[d];
    std::optional<int64_t> wanted;
    if (call.attribute<Shape>("output_shape"))
      wanted = numbers(call, "output_shape", rank, 1)[d];
    else if (window.mode.starts_with("SAME"))
      wanted = fixed(length) * stride;
    if (wanted)
      window.share(d, std::max<int64_t>(whole - *wanted, 0));
    places.push_back(wanted.value_or(whole - window.lowPadding[d] - window.highPadding[d]));
  }
  return withBias(call, convolveGroups(call.b, x, filter, window, filter.shape[1] * window.groups,
                                       places, true));
}

class Pool {
public:
  explicit Pool(const Call &call)
      : b(call.b), window(call, call.ranked(0, 3).shape, call.required<Shape>("kernel_shape")),
        roundsUp(call.integer("ceil_mode", 0) != 0), places(window.slide(roundsUp)) {}

  /// The taps are further axes. `inside` fills the padding, and `beyond` what a last window needs
  /// past that.
  Tensor windowsOf(Tensor x, const Tensor &inside, const Tensor &beyond) const {
    int64_t rank = x.rank();
    Integers none(rank, 0), low = none;
    Sizes high = none, further = none, windows = x.shape.take_front(2);
    windows.append(places);
    Coordinates at = b.loops(rank);
    for (auto [d, count] : llvm::enumerate(places)) {
      low[d + 2] = window.lowPadding[d];
      high[d + 2] = window.highPadding[d];
      Size over = (count - 1) * window.strides[d] + window.reach(d) - x.shape[d + 2] - low[d + 2] -
                  high[d + 2];
      further[d + 2] = over.isStatic() ? std::max<int64_t>(over.value(), 0)
                       : roundsUp      ? window.strides[d] - 1
                                       : 0;
      at[d + 2] = at[d + 2] * window.strides[d] + b.loop(rank + int64_t(d)) * window.dilations[d];
      windows.push_back(window.taps[d]);
    }
    return b.view(b.pad(b.pad(x, low, high, inside), none, further, beyond), windows, at);
  }

  Tensor reduce(const Tensor &windows, arith::AtomicRMWKind kind) const {
    int64_t rank = windows.rank() - std::ssize(places);
    return b.reshape(b.reduce(windows, axesFrom(rank, windows.rank()), kind),
                     windows.shape.take_front(rank));
  }

  Tensor sum(const Tensor &x, double padding = 0) const {
    return reduce(windowsOf(x, b.number(x.type, padding), b.number(x.type, 0)),
                  arith::AtomicRMWKind::addf);
  }

  /// The elements in each window.
  Tensor counts(Type type, bool countsPadding) const {
    bool areAllFull = true;
    for (auto [d, count] : llvm::enumerate(places))
      areAllFull &= (countsPadding || window.lowPadding[d] + window.highPadding[d] == 0) &&
                    (window.inputs[d] + window.lowPadding[d] + window.highPadding[d])
                        .isAtLeast((count - 1) * window.strides[d] + window.reach(d));
    if (areAllFull)
      return b.number(type, llvm::product_of(window.taps, 1.0));
    Sizes image{1, 1};
    image.append(window.inputs);
    return sum(b.broadcast(b.number(type, 1), image), countsPadding ? 1 : 0);
  }

private:
  Builder &b;
  Window window;
  bool roundsUp;
  Sizes places;
};

/// Where the first maximum of each window lies in the flattened input.
Tensor placesOfMaxima(const Call &call, const Pool &pool, const Tensor &windows, Tensor maxima) {
  Builder &b = call.b;
  Sizes shape = call[0].shape, image = shape.drop_front(2), spread = maxima.shape;
  spread.resize(windows.rank(), 1);
  Type i64 = b.b.getI64Type();
  Tensor nowhere = b.identity(arith::AtomicRMWKind::mins, i64);
  Tensor places = b.reshape(b.positions(shape.product()), shape);
  Tensor found = pool.reduce(
      b.map({windows, b.reshape(maxima, spread), pool.windowsOf(places, nowhere, nowhere), nowhere},
            i64, [](Terms e) { return select(isSameOrNaN(e[0], e[1]), e[2], e[3]); }),
      arith::AtomicRMWKind::mins);
  if (!call.integer("storage_order", 0))
    return found;
  // The image's axes count in the opposite order.
  return b.map(found, i64, [&](Terms e) {
    Term rest = e[0], pixel = e[0].like(0);
    for (const Size &size : llvm::reverse(image)) {
      Term length = b.integer(b.length(size));
      pixel = pixel * length + rest.apply<arith::RemSIOp>(length);
      rest = rest.apply<arith::DivSIOp>(length);
    }
    return rest * b.integer(b.length(image.product())) + pixel;
  });
}

Items maxPool(const Call &call) {
  Pool pool(call);
  Tensor x = call[0];
  arith::AtomicRMWKind kind = extreme(x.type, /*isMax=*/true);
  Tensor least = call.b.identity(kind, x.type), windows = pool.windowsOf(x, least, least);
  Tensor maxima = pool.reduce(windows, kind);
  return {maxima, call.wants(1) ? placesOfMaxima(call, pool, windows, maxima) : Tensor()};
}

Tensor averagePool(const Call &call) {
  Builder &b = call.b;
  Pool pool(call);
  Tensor x = b.widened(call[0]);
  requireFloats(x);
  return b.mapWide({pool.sum(x), pool.counts(x.type, call.integer("count_include_pad", 0) != 0)},
                   call[0].type, [](Terms e) { return e[0] / e[1]; });
}

Tensor lpPool(const Call &call) {
  Builder &b = call.b;
  Tensor x = b.widened(call[0]);
  auto raised = [&](const Tensor &base, double exponent, Type type) {
    return b.mapWide(base, type,
                     [&](Terms e) { return abs(e[0]).apply<math::PowFOp>(e[0].like(exponent)); });
  };
  auto p = double(call.integer("p", 2));
  return raised(Pool(call).sum(raised(x, p, x.type)), 1 / p, call[0].type);
}

} // namespace

Tensor convolve(const Call &call, const Tensor &image, const Tensor &filter) {
  require(image.rank() >= 3 && filter.rank() == image.rank(),
          "the filter {0} does not fit the image {1}", describe(filter.shape),
          describe(image.shape));
  Window window(call, image.shape, filter.shape.drop_front(2));
  Sizes places = window.slide();
  return convolveGroups(call.b, image, filter, window, filter.shape[0], places, false);
}

Lowerings windowOps() {
  return {
      {"Conv", [](const Call &call) { return withBias(call, convolve(call, call[0], call[1])); },
       convolutionAttributes},
      {"ConvTranspose", transposedConvolution,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
      {"MaxPool", maxPool, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
      {"AveragePool", averagePool,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
      {"LpPool", lpPool, "auto_pad ceil_mode dilations kernel_shape p pads strides"},
  };
}

} // namespace chert::onnx
