// What the bounds admit for operands that stay narrow, and where they admit no more than before.
#include "testsuites/unit/reference/Trial.h"

#include <cmath>

namespace chert {
namespace {

/// Attention over two keys, whose values of type `stored` are widened to f32.
std::string widenedValues(const std::string &stored, const std::string &out) {
  return filled(R"(
    func.func @f(%q: tensor<1x1x1xf32>, %k: tensor<1x1x2xf32>, %v: tensor<1x2x1x$stored>)
        -> (tensor<1x1x1x$out>, tensor<1x1x1xf32>) {
      %wide = arith.extf %v : tensor<1x2x1x$stored> to tensor<1x2x1xf32>
      %o = rock.attention %q, %k, %wide
          : tensor<1x1x1xf32>, tensor<1x1x2xf32>, tensor<1x2x1xf32> -> tensor<1x1x1xf32> {
      ^bb0(%s: f32):
        rock.yield %s : f32
      }
      %r = arith.truncf %o : tensor<1x1x1xf32> to tensor<1x1x1x$out>
      return %r, %o : tensor<1x1x1x$out>, tensor<1x1x1xf32> })",
                {{"stored", stored}, {"out", out}});
}

/// The second key's weight lies nearly halfway between two bf16 values. The values are `first` and
/// -1, so with 1 they mostly cancel, and the weight's rounding outweighs the result's own.
Trial &attend(Trial &trial, const char *weights, double first = 1) {
  assign(trial.arg(0), {1});
  assign(trial.arg(1), {0, std::log(0.8125 + 0.95 * 0x1p-9)});
  assign(trial.arg(2), {first, -1});
  double weight = std::exp(trial.arg(1).at(1));
  double sum = first - ElementType::named(weights).round(weight);
  for (int result : {0, 1})
    assign(trial.result(result), {sum / (1 + weight)});
  return trial;
}

TEST(NarrowOperands, WeightsMayBeRoundedOnlyForAResultOfTheValuesType) {
  Trial same(widenedValues("bf16", "bf16"));
  EXPECT_TRUE(attend(same, "f32").passes());
  EXPECT_EQ(attend(same, "bf16").verdict(0).outcome, Outcome::Passed);
  EXPECT_EQ(same.verdict(1).outcome, Outcome::Failed);

  Trial finer(widenedValues("bf16", "f16"));
  EXPECT_TRUE(attend(finer, "f32").passes());
  EXPECT_EQ(attend(finer, "bf16").verdict(0).outcome, Outcome::Failed);

  Trial half(widenedValues("f16", "f16"));
  EXPECT_EQ(attend(half, "f16").verdict(0).outcome, Outcome::Passed);
  EXPECT_EQ(attend(half, "bf16", 0).verdict(0).outcome, Outcome::Failed);
}

/// A row of `depth` elements times a column. The row's scale is read at `index`, in terms of K.
std::string scaledRow(const std::string &in, const std::string &index, int depth = 2) {
  return filled(R"(
    func.func @f(%x: tensor<1x1x$depthx$in>, %y: tensor<1x$depthx1x$in>, %s: tensor<2xf32>) -> tensor<1x1x1xf32> {
      %wide = arith.extf %x : tensor<1x1x$depthx$in> to tensor<1x1x$depthxf32>
      %each = rock.view %s by (g, m, k) -> ($index) : tensor<2xf32> to tensor<1x1x$depthxf32>
      %a = arith.mulf %wide, %each : tensor<1x1x$depthxf32>
      %b = arith.extf %y : tensor<1x$depthx1x$in> to tensor<1x$depthx1xf32>
      %c = rock.gemm %a, %b : tensor<1x1x$depthxf32>, tensor<1x$depthx1xf32> -> tensor<1x1x1xf32>
      return %c : tensor<1x1x1xf32> })",
                {{"in", in}, {"index", index}, {"depth", std::to_string(depth)}});
}

Outcome outcomeOf(const std::string &text, const char *arch, llvm::ArrayRef<double> row,
                  double scale, double result) {
  Trial trial(text);
  trial.run.arch = arch;
  assign(trial.arg(0), row);
  assign(trial.arg(1), {1});
  assign(trial.arg(2), {scale});
  assign(trial.result(), {result});
  return trial.verdict().outcome;
}

TEST(NarrowOperands, TheUnitMayFlushOnlyBehindAScaleThatCanMove) {
  const std::array row{0x1p-14, 0x1p-18};
  EXPECT_EQ(outcomeOf(scaledRow("f16", "0"), "gfx90a", row, 0x1p14, 1), Outcome::Passed);
  EXPECT_EQ(outcomeOf(scaledRow("f16", "0"), "gfx90a", row, 0x1p14, 1.0625), Outcome::Passed);
  EXPECT_EQ(outcomeOf(scaledRow("f16", "0"), "gfx942", row, 0x1p14, 1), Outcome::Failed);
  EXPECT_EQ(outcomeOf(scaledRow("f16", "k"), "gfx90a", row, 0x1p14, 1), Outcome::Failed);
}

TEST(NarrowOperands, Fp8SumsMayBeShortOnlyBehindAScaleThatCanMove) {
  const std::array row{256.0, 0x1p-7};
  EXPECT_EQ(outcomeOf(scaledRow("f8E4M3FN", "0"), "sm_90", row, 3, 768), Outcome::Passed);
  EXPECT_EQ(outcomeOf(scaledRow("f8E4M3FN", "0"), "gfx950", row, 3, 768), Outcome::Failed);
  EXPECT_EQ(outcomeOf(scaledRow("f8E4M3FN", "k"), "sm_90", row, 3, 768), Outcome::Failed);
}

TEST(NarrowOperands, ScalesMoveOnlyForFp8BlocksOf32) {
  auto outcome = [](const char *in, const char *index, const char *arch, double large,
                    double small) {
    std::vector<double> row(64);
    row[0] = large;
    row[1] = small;
    return outcomeOf(scaledRow(in, index, 64), arch, row, 3, 3 * large);
  };
  EXPECT_EQ(outcome("f8E4M3FN", "k floordiv 32", "sm_90", 256, 0x1p-7), Outcome::Passed);
  EXPECT_EQ(outcome("f8E4M3FN", "k floordiv 16 mod 2", "sm_90", 256, 0x1p-7), Outcome::Failed);
  EXPECT_EQ(outcome("f16", "k floordiv 32", "gfx90a", 0x1p-14, 0x1p-18), Outcome::Failed);
}

TEST(NarrowOperands, PaddingWithZerosKeepsAnOperandNarrow) {
  auto outcome = [](const std::string &border) {
    std::string text = filled(R"(
      func.func @f(%x: tensor<1x1x2xf16>, %y: tensor<1x3x1xf16>, %unused: tensor<1xf32>) -> tensor<1x1x1xf32> {
        %wide = arith.extf %x : tensor<1x1x2xf16> to tensor<1x1x2xf32>
        %border = arith.constant $border : f32
        %a = tensor.pad %wide low[0, 0, 0] high[0, 0, 1] {
        ^bb0(%g: index, %m: index, %k: index):
          tensor.yield %border : f32
        } : tensor<1x1x2xf32> to tensor<1x1x3xf32>
        %c = rock.gemm %a, %y : tensor<1x1x3xf32>, tensor<1x3x1xf16> -> tensor<1x1x1xf32>
        return %c : tensor<1x1x1xf32> })",
                              {{"border", border}});
    return outcomeOf(text, "gfx90a", {0x1p-14, 0x1p-18}, 1, 0x1p-14);
  };
  EXPECT_EQ(outcome("0.0"), Outcome::Passed);
  EXPECT_EQ(outcome("1.0e-20"), Outcome::Failed);
}

TEST(NarrowOperands, AnInfiniteScaleMayGiveNaNButNotHideOne) {
  constexpr double inf = std::numeric_limits<double>::infinity();
  double nan = std::nan("");
  std::string movable = scaledRow("f16", "0");
  EXPECT_EQ(outcomeOf(movable, "gfx942", {2, 1}, inf, nan), Outcome::Passed);
  EXPECT_EQ(outcomeOf(movable, "gfx942", {2, -1}, inf, inf), Outcome::Failed);
  EXPECT_EQ(outcomeOf(movable, "gfx942", {inf, 1}, 2, nan), Outcome::Failed);
  EXPECT_EQ(outcomeOf(scaledRow("f16", "k"), "gfx942", {2, 1}, inf, nan), Outcome::Failed);
}

} // namespace
} // namespace chert
