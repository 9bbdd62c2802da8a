#include "harness/reference/numeric/Dots.h"

#include "support/Vectorized.h"

#include <algorithm>

namespace chert::reference {
namespace {

/// 4 by 3 sums of 4 lanes fill AVX2's registers, and 7 lines of 512 values fit the first cache.
constexpr int64_t lanes = 4, height = 4, width = 3, runLength = 512, linesInCache = 64;
using Lanes [[clang::ext_vector_type(lanes), gnu::aligned(8), gnu::may_alias]] = double;

template <int64_t Height, int64_t Width>
[[gnu::always_inline]] inline void addBlock(const double *a, const double *b, int64_t depth,
                                            int64_t count, double *sums, int64_t stride) {
#pragma clang fp contract(fast)
  Lanes partial[Height][Width] = {};
  int64_t k = 0;
  for (; k + lanes <= count; k += lanes)
#pragma unroll
    for (int64_t i = 0; i < Height; ++i)
#pragma unroll
      for (int64_t j = 0; j < Width; ++j)
        partial[i][j] += *reinterpret_cast<const Lanes *>(a + i * depth + k) *
                         *reinterpret_cast<const Lanes *>(b + j * depth + k);
#pragma unroll
  for (int64_t i = 0; i < Height; ++i)
#pragma unroll
    for (int64_t j = 0; j < Width; ++j) {
      double sum = (partial[i][j].x + partial[i][j].y) + (partial[i][j].z + partial[i][j].w);
      for (int64_t rest = k; rest < count; ++rest)
        sum += a[i * depth + rest] * b[j * depth + rest];
      sums[j * stride + i] += sum;
    }
}

template <int64_t Width>
[[gnu::always_inline]] inline void addColumns(const double *a, int64_t aLines, const double *b,
                                              int64_t depth, int64_t count, double *sums,
                                              int64_t stride) {
  int64_t i = 0;
  for (; i + height <= aLines; i += height)
    addBlock<height, Width>(a + i * depth, b, depth, count, sums + i, stride);
  for (; i < aLines; ++i)
    addBlock<1, Width>(a + i * depth, b, depth, count, sums + i, stride);
}

CHERT_VECTORIZED void addRun(const double *a, int64_t aLines, const double *b, int64_t bLines,
                             int64_t depth, int64_t count, double *sums, int64_t stride) {
  int64_t j = 0;
  for (; j + width <= bLines; j += width)
    addColumns<width>(a, aLines, b + j * depth, depth, count, sums + j * stride, stride);
  for (; j < bLines; ++j)
    addColumns<1>(a, aLines, b + j * depth, depth, count, sums + j * stride, stride);
}

} // namespace

void addDots(const double *a, int64_t aLines, const double *b, int64_t bLines, int64_t depth,
             double *sums) {
  for (int64_t k = 0; k < depth; k += runLength)
    for (int64_t i = 0; i < aLines; i += linesInCache)
      addRun(a + i * depth + k, std::min(linesInCache, aLines - i), b + k, bLines, depth,
             std::min(runLength, depth - k), sums + i, aLines);
}

} // namespace chert::reference
