// A matched copy, carried out as the CUDA driver's manual describes, fetches what its access says.
#include "targets/nvptx/TensorCopy.h"

#include <gtest/gtest.h>

namespace chert::nvptx {
namespace {

constexpr int64_t bytes = 2;
/// The offset of an element, or none where zero is read.
using Source = std::optional<int64_t>;

Source sourceOf(const Access &access, Triple element) {
  for (const Bound &bound : access.address.bounds)
    if (uint64_t(bound.index.evaluate(element)) >= uint64_t(bound.extent.value()))
      return std::nullopt;
  return access.address.offset.evaluate(element);
}

/// Row `row` of a box, and element `column` in that.
Source fetch(const TmaCopy &copy, Triple block, int64_t row, int64_t column) {
  std::array<int64_t, 5> corner{block[0], block[1], block[2]};
  auto at =
      llvm::map_to_vector(copy.coordinates, [&](const Index &i) { return i.evaluate(corner); });
  const TensorMap &map = copy.map;
  at[0] += column;
  if (copy.taps.empty())
    at[1] += row;
  for (; !copy.taps.empty() && row > 0; --row) {
    size_t axis = 1;
    for (; axis <= copy.taps.size() && (at[axis] += map.elementStrides[axis]) >=
                                           (map.sizes[axis] + map.upperCorner[axis - 1]).value();
         ++axis)
      at[axis] = map.lowerCorner[axis - 1].value();
    at.back() += axis > copy.taps.size();
  }
  for (auto [axis, tap] : llvm::enumerate(copy.taps))
    at[axis + 1] += tap.evaluate(corner);
  int64_t offset = map.base.offset.value() / bytes;
  for (auto [axis, coordinate] : llvm::enumerate(at)) {
    if (coordinate < 0 || coordinate >= map.sizes[axis].value())
      return std::nullopt;
    offset += coordinate * (axis == 0 ? 1 : map.strides[axis - 1].value() / bytes);
  }
  return offset;
}

void expectCopied(const Access &access, Pair tile) {
  std::optional<TmaCopy> copy = matchTensorLoad(access, tile, bytes);
  ASSERT_TRUE(copy);
  for (int64_t batch = 0; batch < access.shape[0].value(); ++batch)
    for (int64_t row = 0; row < access.shape[1].value(); ++row)
      for (int64_t column = 0; column < access.shape[2].value(); ++column) {
        Pair place{row % tile[0], column % tile[1]};
        ASSERT_EQ(fetch(*copy, {batch, row / tile[0], column / tile[1]}, place[copy->inner ^ 1],
                        place[copy->inner]),
                  sourceOf(access, {batch, row, column}))
            << batch << ", " << row << ", " << column;
      }
}

using Element = llvm::function_ref<Position(const Index &, const Index &, const Index &)>;

Access accessOf(const Extents &shape, llvm::ArrayRef<int64_t> tensor, Element element) {
  llvm::SmallVector<Index> at = Index::variables(shape);
  Position position = element(at[0], at[1], at[2]);
  for (auto [coordinate, extent] : llvm::zip(position.coordinates, tensor))
    position.require(coordinate, extent);
  return Access::of(shape, position, tensor);
}

constexpr std::array<int64_t, 4> image{3, 9, 11, 32};

/// A 3x3 window with padding 1, over an image in NHWC.
Position window(const Index &pixel, const Index &depth, int64_t stride) {
  auto p = delinearize(pixel, {3, 8 / stride + 1, 10 / stride + 1});
  auto t = delinearize(depth, {3, 3, 32});
  Position position{{p[0], p[1] * stride + t[0] - 1, p[2] * stride + t[1] - 1, t[2]}};
  position.require(pixel, 3 * (8 / stride + 1) * (10 / stride + 1));
  return position;
}

TEST(TensorCopy, FetchesMatricesInEitherOrder) {
  expectCopied(accessOf({2, 70, 40}, {2, 70, 48},
                        [](auto g, auto m, auto k) { return Position{{g, m, k + 8}}; }),
               {64, 32});
  expectCopied(accessOf({2, 72, 41}, {2, 41, 72},
                        [](auto g, auto m, auto k) { return Position{{g, k, m}}; }),
               {64, 32});
}

TEST(TensorCopy, FetchesZeroBeyondTheLastPartOfK) {
  expectCopied(accessOf({3, 20, 64}, {20, 168},
                        [](auto g, auto m, auto k) { return Position{{m, g * 64 + k}}; }),
               {16, 32});
}

TEST(TensorCopy, WalksWindows) {
  expectCopied(accessOf({1, 297, 288}, image, [](auto, auto m, auto k) { return window(m, k, 1); }),
               {64, 32});
  expectCopied(accessOf({1, 90, 288}, image, [](auto, auto m, auto k) { return window(m, k, 2); }),
               {64, 16});
}

TEST(TensorCopy, WalksWindowsInParts) {
  expectCopied(accessOf({3, 297, 96}, image,
                        [](auto g, auto m, auto k) { return window(m, g * 96 + k, 1); }),
               {64, 32});
  expectCopied(accessOf({3, 128, 288}, image,
                        [](auto g, auto k, auto n) { return window(g * 128 + k, n, 1); }),
               {64, 32});
}

TEST(TensorCopy, RefusesRowsThatAreNotAligned) {
  Access odd =
      accessOf({1, 64, 33}, {64, 33}, [](auto, auto m, auto k) { return Position{{m, k}}; });
  EXPECT_FALSE(matchTensorLoad(odd, {64, 32}, bytes));
  EXPECT_FALSE(matchTensorStore(odd, {64, 32}, bytes));
}

} // namespace
} // namespace chert::nvptx
