#include "dialect/rock/Size.h"
#include <numeric>

#include <gtest/gtest.h>

#include <functional>
#include <random>

using namespace chert;

namespace {

const Size n(Symbol{.name = "n"}), k(Symbol{.name = "k", .least = 16, .most = 96, .divisor = 16});

/// A Size beside the plain arithmetic that it must equal.
struct Sample {
  Size size;
  std::function<int64_t(int64_t, int64_t)> value;
};

Sample draw(std::mt19937 &random, int depth) {
  if (depth == 0) {
    int64_t c = std::array{1, 2, 3, 8, 16, 63}[random() % 6];
    return std::array<Sample, 3>{{{n, [](auto x, auto) { return x; }},
                                  {k, [](auto, auto y) { return y; }},
                                  {c, [=](auto, auto) { return c; }}}}[random() % 3];
  }
  Sample a = draw(random, depth - 1), b = draw(random, random() % depth);
  auto with = [&](const Size &size, auto plain) -> Sample {
    return {size, [=](auto x, auto y) { return plain(a.value(x, y), b.value(x, y)); }};
  };
  switch (random() % 6) {
  case 0:
    return with(a.size + b.size, std::plus());
  case 1:
    return with(a.size - b.size, std::minus());
  case 2:
    return with(a.size * b.size, std::multiplies());
  case 3:
    return with(a.size / Size::max(b.size, 1), [](int64_t x, int64_t y) {
      return llvm::divideFloorSigned(x, std::max<int64_t>(y, 1));
    });
  case 4:
    return with(Size::max(a.size, b.size), std::ranges::max);
  default:
    return with(Size::min(a.size, b.size), std::ranges::min);
  }
}

TEST(Size, WhatIsProvedHoldsForAllValues) {
  std::mt19937 random(1);
  for (int round = 0; round < 4000; ++round) {
    Sample a = draw(random, 3), b = draw(random, 2);
    SCOPED_TRACE(a.size.str() + " and " + b.size.str());
    bool isOrdered = a.size.isAtLeast(b.size);
    for (int64_t x : {0, 1, 2, 7, 16, 65})
      for (int64_t y : {16, 48, 96}) {
        int64_t value = a.value(x, y);
        ASSERT_EQ(a.size.substitute({{"n", x}, {"k", y}}), Size(value));
        ASSERT_GE(value, a.size.least());
        ASSERT_LE(value, a.size.most());
        ASSERT_EQ(std::gcd(value, a.size.divisor()), a.size.divisor());
        ASSERT_TRUE(!isOrdered || value >= b.value(x, y));
      }
  }
}

TEST(Size, DividesWithoutNewAtomsWhereItCan) {
  EXPECT_EQ((n * 64 + 63) / 64, n);
  EXPECT_EQ((n * k - 1) / k, n - 1);
  EXPECT_EQ(k % 8, Size(0));
  EXPECT_NE(k % 32, Size(0));
  EXPECT_TRUE(roundUp(n, 64).isAtLeast(n));
  EXPECT_EQ(Size::cover(n * 2, n + k), n * 2 + k);
}

} // namespace
