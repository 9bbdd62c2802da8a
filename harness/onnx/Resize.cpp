// Resize, one axis at a time. Each new element is a weighted sum of a few old ones, whose places
// and weights are worked out here. Doubling [a, b] linearly gives
//
//   places   [0 0]       [0 1]       [0 1]       [1 1]
//   weights  [0.25 0.75] [0.75 0.25] [0.25 0.75] [0.75 0.25]
#include "harness/onnx/Call.h"
#include "harness/onnx/Cubic.h"

using namespace mlir;

namespace chert::onnx {
namespace {

/// The tables are part of the program's text.
constexpr int64_t mostEntries = 1 << 20;

struct Axis {
  int64_t number;
  Size from, to;
  double scale;
  /// The part of the input that is kept, as fractions of it.
  double start = 0, end = 1;
};

class Resizer {
public:
  explicit Resizer(const Call &call)
      : call(call), b(call.b), isEarly(call.opset < 11 || call.node.op == "Upsample"),
        mode(call.choice("mode", {"nearest", "linear", "cubic"})),
        transform(isEarly ? "asymmetric"
                          : call.choice("coordinate_transformation_mode",
                                        {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                         "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                                         "tf_crop_and_resize"})),
        rounding(isEarly ? "floor"
                         : call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil",
                                                        "floor", "ceil"})) {}

  Tensor run() const {
    Tensor x = mode == "nearest" ? call[0] : b.widened(call[0]);
    require(mode == "nearest" || x.isFloat(), "it interpolates only floats");
    for (const Axis &axis : axes())
      if (axis.scale != 1 || axis.to != axis.from || axis.start != 0 || axis.end != 1)
        x = repeats(axis) ? repeat(x, axis) : interpolate(x, axis);
    return b.cast(x, call[0].type);
  }

private:
  std::vector<Axis> axes() const {
    Tensor x = call[0];
    std::vector<Axis> all;
    for (int64_t axis :
         axesIn(call.attribute<Shape>("axes").value_or(axesFrom(0, x.rank())), x.rank()))
      all.push_back({axis, x.shape[axis]});
    if (!isEarly && call.has(3))
      takeSizes(all);
    else
      takeScales(all);
    if (transform == "tf_crop_and_resize") {
      std::vector<double> box = call.reals(1);
      require(box.size() == 2 * all.size(), "its roi needs two numbers for each axis");
      for (auto [number, axis] : llvm::enumerate(all))
        std::tie(axis.start, axis.end) = std::pair(box[number], box[number + all.size()]);
    }
    return all;
  }

  void takeScales(std::vector<Axis> &all) const {
    std::optional<std::vector<double>> scales = call.attribute<std::vector<double>>("scales");
    scales = scales ? scales : call.reals(isEarly ? 1 : 2);
    require(scales->size() == all.size(), "it needs a scale for each axis");
    for (auto [axis, scale] : llvm::zip(all, *scales)) {
      require(scale > 0 && scale < mostEntries, "it cannot scale by {0}", scale);
      axis.scale = scale;
      axis.to = scale == std::floor(scale) ? axis.from * int64_t(scale)
                                           : int64_t(float(double(fixed(axis.from)) * scale));
    }
  }

  void takeSizes(std::vector<Axis> &all) const {
    Sizes sizes = call.sizes(3);
    require(sizes.size() == all.size() && !call[0].isEmpty(), "it needs a size for each axis");
    for (auto [axis, size] : llvm::zip(all, sizes)) {
      require(size.sample() >= 0 && size.sample() < INT32_MAX, "{0} is no length", size.str());
      axis.to = size;
      Size factor = size / axis.from;
      axis.scale = factor.isStatic() && factor * axis.from == size
                       ? double(factor.value())
                       : double(fixed(size)) / double(fixed(axis.from));
    }
    StringRef policy =
        call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    if (policy == "stretch")
      return;
    auto [least, most] = std::ranges::minmax(all, {}, &Axis::scale);
    for (Axis &axis : all) {
      axis.scale = (policy == "not_larger" ? least : most).scale;
      axis.to = std::llround(std::fmin(axis.scale * double(fixed(axis.from)), 1e15));
    }
  }

  /// Whether each element is only repeated, whatever the length.
  bool repeats(const Axis &axis) const {
    if (mode != "nearest" || axis.scale != std::floor(axis.scale) ||
        axis.to != axis.from * int64_t(axis.scale))
      return false;
    return transform == "asymmetric"
               ? rounding == "floor" || (rounding == "round_prefer_floor" && axis.scale == 2)
               : transform.contains("half_pixel") && !transform.starts_with("tf") &&
                     rounding.starts_with("round");
  }

  Tensor repeat(const Tensor &x, const Axis &axis) const {
    Sizes shape = x.shape;
    shape[axis.number] = axis.to;
    Coordinates at = b.loops(x.rank());
    at[axis.number] = at[axis.number].floorDiv(std::max<int64_t>(int64_t(axis.scale), 1));
    return b.view(x, shape, at);
  }

  /// Where in the input an element of the result lies.
  double sourceOf(const Axis &axis, double position) const {
    auto from = double(fixed(axis.from)), to = double(fixed(axis.to));
    // The length before it was rounded down.
    double exact = from * axis.scale;
    if (transform == "asymmetric")
      return position / axis.scale;
    if (transform == "tf_half_pixel_for_nn")
      return (position + 0.5) / axis.scale;
    if (transform == "align_corners")
      return exact == 1 ? 0 : position * (from - 1) / (exact - 1);
    if (transform == "tf_crop_and_resize")
      return axis.start * (from - 1) +
             (axis.end - axis.start) * (from - 1) * (exact == 1 ? 0.5 : position / (exact - 1));
    if (transform == "pytorch_half_pixel" && to == 1)
      return 0;
    return (position + 0.5) / axis.scale - 0.5 +
           (transform == "half_pixel_symmetric" ? from / 2 * (1 - to / exact) : 0);
  }

  double nearest(double x) const {
    return rounding == "floor"                ? std::floor(x)
           : rounding == "ceil"               ? std::ceil(x)
           : rounding == "round_prefer_floor" ? std::ceil(x - 0.5)
                                              : std::floor(x + 0.5);
  }

  double weightAt(double distance) const {
    double x = std::abs(distance), a = call.real("cubic_coeff_a", usualCubicCoefficient);
    if (mode == "linear")
      return std::max(1 - x, 0.0);
    return x <= 1 ? nearCubicWeight(x, a) : x < 2 ? farCubicWeight(x, a) : 0;
  }

  Tensor interpolate(const Tensor &x, const Axis &axis) const {
    int64_t from = fixed(axis.from), to = fixed(axis.to);
    // Against aliasing, the filter widens as the image shrinks.
    double width = call.integer("antialias", 0) ? std::max(1 / axis.scale, 1.0) : 1;
    double reach = std::ceil((mode == "cubic" ? 2 : 1) * width),
           taps = mode == "nearest" ? 1 : 2 * reach;
    require(from > 0 && double(to) * taps <= mostEntries, "it cannot resize {0} elements to {1}",
            from, to);
    Sizes places;
    SmallVector<Attribute> weights, areInside;
    for (int64_t position : llvm::seq(to)) {
      double source = sourceOf(axis, double(position)), last = double(from - 1);
      areInside.push_back(b.b.getBoolAttr(source >= 0 && source <= last));
      SmallVector<double> own;
      for (int64_t tap : llvm::seq(int64_t(taps))) {
        double place =
            mode == "nearest" ? nearest(source) : std::floor(source) + 1 - reach + double(tap);
        bool isLeftOut = call.integer("exclude_outside", 0) && (place < 0 || place > last);
        own.push_back(isLeftOut ? 0 : weightAt((place - source) / width));
        places.push_back(int64_t(std::fmin(std::fmax(place, 0), last)));
      }
      for (double weight : mode == "nearest" ? ArrayRef<double>() : own)
        weights.push_back(b.b.getFloatAttr(x.type, weight / llvm::sum_of(own)));
    }
    auto column = [&](Sizes shape) {
      shape.append(x.rank() - axis.number - 1, 1);
      return shape;
    };
    Tensor y = gather(call, x, b.reshape(b.vector(places), {to, int64_t(taps)}), axis.number);
    if (mode != "nearest")
      y = b.sum(b.map({y, b.constant(x.type, column({to, int64_t(taps)}), weights)}, x.type,
                      [](Terms e) { return e[0] * e[1]; }),
                axis.number + 1);
    y = b.reshape(y, withoutAxes(y.shape, axis.number + 1));
    if (transform != "tf_crop_and_resize")
      return y;
    return b.map({b.constant(b.b.getI1Type(), column(to), areInside), y}, y.type, [&](Terms e) {
      return select(e[0], e[1], y.isFloat() ? call.real("extrapolation_value", 0) : 0);
    });
  }

  const Call &call;
  Builder &b;
  bool isEarly;
  StringRef mode, transform, rounding;
};

Tensor resize(const Call &call) { return Resizer(call).run(); }

} // namespace

Lowerings resizeOps() {
  return {
      {"Resize", resize,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
       "extrapolation_value "
       "keep_aspect_ratio_policy mode nearest_mode"},
      {"Upsample", resize, "mode scales"},
  };
}

} // namespace chert::onnx
