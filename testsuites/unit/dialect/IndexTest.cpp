#include "dialect/rock/Index.h"

#include "mlir/IR/MLIRContext.h"

#include <gtest/gtest.h>

#include <random>

using namespace chert;

namespace {

/// An Index beside the plain arithmetic that it must equal.
struct Sample {
  Index index;
  std::function<int64_t(llvm::ArrayRef<int64_t>)> value;
};

Sample draw(std::mt19937 &random, llvm::ArrayRef<int64_t> shape, int depth) {
  if (depth == 0) {
    unsigned id = random() % shape.size();
    return {Index::variable(id, shape[id]), [id](auto point) { return point[id]; }};
  }
  Sample a = draw(random, shape, depth - 1);
  int64_t c = std::array{1, 2, 3, 4, 6, 8, 12}[random() % 7];
  switch (random() % 6) {
  case 0:
    return {a.index / c, [=](auto p) { return llvm::divideFloorSigned(a.value(p), c); }};
  case 1:
    return {a.index % c, [=](auto p) { return llvm::mod(a.value(p), c); }};
  case 2:
    return {Index(c) - a.index, [=](auto p) { return c - a.value(p); }};
  case 3:
    return {a.index / c * c + a.index % c, a.value};
  default:
    Sample b = draw(random, shape, random() % depth);
    return {a.index * c + b.index, [=](auto p) { return a.value(p) * c + b.value(p); }};
  }
}

TEST(Index, SimplifyingKeepsEveryValueAndItsBounds) {
  std::mt19937 random(1);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  for (int round = 0; round < 3000; ++round) {
    std::array<int64_t, 2> shape{int64_t(1 + random() % 24), int64_t(1 + random() % 8)};
    Sample sample = draw(random, shape, 5);
    Index stored = Index::fromAffine(sample.index.toAffine(&context), Index::variables(shape));
    for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
      std::array point{i / shape[1], i % shape[1]};
      int64_t value = sample.value(point);
      ASSERT_EQ(sample.index.evaluate(point), value) << "round " << round;
      ASSERT_EQ(stored.evaluate(point), value) << "round " << round;
      ASSERT_GE(value, sample.index.min());
      ASSERT_LE(value, sample.index.max());
    }
  }
}

TEST(Index, ReshapesCancel) {
  Index x = Index::variable(0, 360);
  for (llvm::SmallVector<int64_t> shape : {llvm::SmallVector<int64_t>{6, 60}, {3, 4, 1, 5, 6}}) {
    EXPECT_EQ(linearize(delinearize(x, shape), shape), x);
    auto axes = Index::variables(shape);
    EXPECT_EQ(delinearize(linearize(axes, shape), shape), axes);
  }
}

} // namespace
