#include "harness/reference/numeric/Convolution.h"

#include <numeric>

using llvm::ArrayRef;

namespace chert::reference {
namespace {

ArrayRef<int64_t> spatial(const Shape &shape) { return ArrayRef(shape).drop_front(3); }

int64_t area(const Shape &shape) { return elementCount(spatial(shape)); }

/// For each point of the box `over`, the position in a plane of shape `in` whose index on each
/// axis is `indexOn(axis, the point's index)`, or -1 if that is outside the plane.
template <typename IndexOn>
void locatePlane(ArrayRef<int64_t> over, ArrayRef<int64_t> in, int64_t *positions,
                 IndexOn indexOn) {
  positions[0] = 0;
  int64_t count = 1;
  for (size_t axis = 0; axis < over.size(); count *= over[axis++])
    for (int64_t known = count; known-- > 0;) {
      int64_t outer = positions[known];
      for (int64_t i = 0; i < over[axis]; ++i) {
        int64_t index = indexOn(axis, i);
        bool inside = outer >= 0 && index >= 0 && index < in[axis];
        positions[known * over[axis] + i] = inside ? outer * in[axis] + index : -1;
      }
    }
}

/// Repeats the `size` positions within a plane for `count` planes, `step` apart from `first` on.
void repeatPlane(int64_t *positions, int64_t size, int64_t first, int64_t count, int64_t step) {
  for (int64_t plane = count; plane-- > 0;)
    for (int64_t i = 0; i < size; ++i)
      positions[plane * size + i] = positions[i] < 0 ? -1 : positions[i] + first + plane * step;
}

void wholePlanes(int64_t *positions, int64_t size, int64_t first, int64_t count, int64_t step) {
  std::iota(positions, positions + size, 0);
  repeatPlane(positions, size, first, count, step);
}

/// From `[G, channels, N * area]` to `[N, G, channels, area...]`.
Tensor batchFirst(Graph &graph, const Tensor &sums, const Shape &shape) {
  Tensor split = sums.reshaped({shape[1] * shape[2], shape[0], area(shape)});
  return graph.transpose(split, {1, 0, 2}).reshaped(shape);
}

int64_t imageIndex(const Convolution &c, size_t axis, int64_t output, int64_t tap) {
  return output * c.strides[axis] + tap * c.dilations[axis] - c.padding[axis];
}

} // namespace

Tensor Convolution::forward(Graph &graph, const Tensor &images, const Tensor &filters,
                            ElementType type) const {
  int64_t groups = filter[0], outs = filter[1], ins = filter[2], taps = area(filter);
  int64_t pixels = area(image), points = area(output);
  auto weights = [=](int64_t g, int64_t k, int64_t *positions) {
    wholePlanes(positions, taps, (g * outs + k) * ins * taps, ins, taps);
  };
  auto window = [=, c = *this](int64_t g, int64_t line, int64_t *positions) {
    Shape o = indicesAt(line % points, spatial(c.output));
    locatePlane(spatial(c.filter), spatial(c.image), positions,
                [&](size_t axis, int64_t t) { return imageIndex(c, axis, o[axis], t); });
    repeatPlane(positions, taps, (line / points * groups + g) * ins * pixels, ins, pixels);
  };
  Product product{outs, output[0] * points, ins * taps, {weights, window}};
  return batchFirst(graph, graph.multiply(product, groups, filters, images, type), output);
}

Tensor Convolution::backwardData(Graph &graph, const Tensor &outputs, const Tensor &filters,
                                 ElementType type) const {
  int64_t groups = filter[0], outs = filter[1], ins = filter[2], taps = area(filter);
  int64_t pixels = area(image), points = area(output);
  auto weights = [=](int64_t g, int64_t channel, int64_t *positions) {
    wholePlanes(positions, taps, (g * outs * ins + channel) * taps, outs, ins * taps);
  };
  auto meeting = [=, c = *this](int64_t g, int64_t line, int64_t *positions) {
    Shape i = indicesAt(line % pixels, spatial(c.image));
    locatePlane(spatial(c.filter), spatial(c.output), positions, [&](size_t axis, int64_t t) {
      int64_t distance = i[axis] - imageIndex(c, axis, 0, t);
      return distance % c.strides[axis] == 0 ? distance / c.strides[axis] : -1;
    });
    repeatPlane(positions, taps, (line / pixels * groups + g) * outs * points, outs, points);
  };
  Product product{ins, image[0] * pixels, outs * taps, {weights, meeting}};
  return batchFirst(graph, graph.multiply(product, groups, filters, outputs, type), image);
}

Tensor Convolution::backwardWeight(Graph &graph, const Tensor &outputs, const Tensor &images,
                                   ElementType type) const {
  int64_t groups = filter[0], outs = filter[1], ins = filter[2], taps = area(filter);
  int64_t batch = image[0], pixels = area(image), points = area(output);
  auto gradients = [=](int64_t g, int64_t k, int64_t *positions) {
    wholePlanes(positions, points, (g * outs + k) * points, batch, groups * outs * points);
  };
  auto swept = [=, c = *this](int64_t g, int64_t line, int64_t *positions) {
    Shape t = indicesAt(line % taps, spatial(c.filter));
    locatePlane(spatial(c.output), spatial(c.image), positions,
                [&](size_t axis, int64_t o) { return imageIndex(c, axis, o, t[axis]); });
    repeatPlane(positions, points, (g * ins + line / taps) * pixels, batch, groups * ins * pixels);
  };
  Product product{outs, ins * taps, batch * points, {gradients, swept}};
  return graph.multiply(product, groups, outputs, images, type).reshaped(filter);
}

} // namespace chert::reference
