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

Sample draw(std::mt19937 &random, const Sizes &shape, const Sizes &factors, int depth) {
  if (depth == 0) {
    unsigned id = random() % shape.size();
    return {Index::variable(id, shape[id]), [id](auto point) { return point[id]; }};
  }
  Sample a = draw(random, shape, factors, depth - 1);
  Size factor = factors[random() % factors.size()];
  int64_t c = factor.typical();
  switch (random() % 6) {
  case 0:
    return {a.index / factor, [=](auto p) { return llvm::divideFloorSigned(a.value(p), c); }};
  case 1:
    return {a.index % factor, [=](auto p) { return llvm::mod(a.value(p), c); }};
  case 2:
    return {Index(factor) - a.index, [=](auto p) { return c - a.value(p); }};
  case 3:
    return {a.index / factor * factor + a.index % factor, a.value};
  default:
    Sample b = draw(random, shape, factors, random() % depth);
    return {a.index * factor + b.index, [=](auto p) { return a.value(p) * c + b.value(p); }};
  }
}

/// Evaluates at the typical sizes, which no rule may rely on.
void expectSameValues(const Sample &sample, const Sizes &shape, mlir::MLIRContext *context) {
  llvm::SmallVector<Index> symbols;
  mlir::AffineExpr expr = sample.index.toAffine(context, symbols);
  Index stored = Index::fromAffine(expr, Index::variables(shape), symbols);
  llvm::SmallVector<int64_t> extents = shape.typical();
  for (int64_t i = 0; i < extents[0] * extents[1]; ++i) {
    std::array point{i / extents[1], i % extents[1]};
    int64_t value = sample.value(point);
    ASSERT_EQ(sample.index.evaluate(point), value);
    ASSERT_EQ(stored.evaluate(point), value);
    ASSERT_GE(value, sample.index.lowest().sample());
    ASSERT_LE(value, sample.index.highest().sample());
    ASSERT_GE(value, sample.index.min());
    ASSERT_LE(value, sample.index.max());
  }
}

TEST(Index, SimplifyingKeepsEveryValueAndItsBounds) {
  std::mt19937 random(1);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  for (int round = 0; round < 3000 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    Sizes shape{int64_t(1 + random() % 24), int64_t(1 + random() % 8)};
    expectSameValues(draw(random, shape, {1, 2, 3, 4, 6, 8, 12}, 5), shape, &context);
  }
}

TEST(Index, SimplifyingHoldsForSizesKnownAtRunTime) {
  std::mt19937 random(2);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  for (int round = 0; round < 3000 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    Size m(Symbol{.name = "m", .typical = int64_t(1 + random() % 12)});
    Size n(Symbol{.name = "n", .divisor = 2, .typical = int64_t(2 + random() % 4 * 2)});
    Sizes extents{m, n, m * n, n + 3, ceilDiv(m, 4), 6};
    Sizes shape{extents[random() % extents.size()], extents[random() % extents.size()]};
    expectSameValues(draw(random, shape, {2, 3, 4, m, n, n * 2, m * n, n + 3}, 4), shape, &context);
  }
}

TEST(Index, ReshapesCancel) {
  Size m(Symbol{.name = "m"}), n(Symbol{.name = "n"});
  for (const Sizes &shape : {Sizes{6, 60}, Sizes{3, 4, 1, 5, 6}, Sizes{m, n}, Sizes{m, 8, n, 3}}) {
    Index x = Index::variable(0, shape.product());
    EXPECT_EQ(linearize(delinearize(x, shape), shape), x);
    auto axes = Index::variables(shape);
    EXPECT_EQ(delinearize(linearize(axes, shape), shape), axes);
  }
}

} // namespace
