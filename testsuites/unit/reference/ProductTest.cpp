// The bounds of products admit each way that a right kernel sums, and no planted fault.
#include "testsuites/unit/reference/Trial.h"

#include <cmath>

namespace chert {
namespace {

using Terms = std::vector<double>;
using Summation = double (*)(Terms);

double truncated(double value, int bits, double beside) {
  if (beside == 0)
    return value;
  double step = std::ldexp(1.0, std::ilogb(beside) + 1 - bits);
  return std::trunc(value / step) * step;
}

double inOrder(Terms terms) {
  float sum = 0;
  for (double term : terms)
    sum += float(term);
  return sum;
}

double sortedFirst(Terms terms) {
  llvm::sort(terms);
  return inOrder(terms);
}

double truncating(Terms terms) {
  double sum = 0;
  for (double term : terms)
    sum = truncated(sum + term, 24, sum + term);
  return sum;
}

double splitInFour(Terms terms) {
  std::array<Terms, 4> parts;
  for (auto [k, term] : llvm::enumerate(terms))
    parts[k * 4 / terms.size()].push_back(term);
  return inOrder({inOrder(parts[0]), inOrder(parts[1]), inOrder(parts[2]), inOrder(parts[3])});
}

/// 32 terms and the sum so far are cut to 14 bits of the largest; runs of 128 are added in f32.
double likeHopperFp8(Terms terms) {
  Terms runs;
  for (size_t first = 0; first < terms.size(); first += 32) {
    if (first % 128 == 0)
      runs.push_back(0);
    Terms block = llvm::ArrayRef(terms).drop_front(first).take_front(32).vec();
    block.push_back(runs.back());
    double largest = 0, sum = 0;
    for (double term : block)
      largest = std::max(largest, std::abs(term));
    for (double term : block)
      sum += truncated(term, 14, largest);
    runs.back() = truncated(sum, 14, sum);
  }
  return inOrder(runs);
}

template <size_t count>
double dropping(Terms terms) {
  terms.resize(terms.size() - count);
  return inOrder(terms);
}

double inHalfPrecision(Terms terms) {
  ElementType half = ElementType::named("f16");
  double sum = 0;
  for (double term : terms)
    sum = half.round(sum + term);
  return sum;
}

Trial &multiply(Trial &trial, Summation sum) {
  int64_t m = trial.arg(0).shape[1], depth = trial.arg(0).shape[2], n = trial.arg(1).shape[2];
  std::vector<float> a = floatsOf(trial.arg(0)), b = floatsOf(trial.arg(1));
  Terms terms(depth);
  for (int64_t at = 0; at < m * n; ++at) {
    for (int64_t k = 0; k < depth; ++k)
      terms[k] = double(a[at / n * depth + k]) * b[k * n + at % n];
    trial.result().set(at, sum(terms));
  }
  return trial;
}

const std::pair<const char *, const char *> typePairs[] = {
    {"f32", "f32"},      {"f16", "f32"},           {"f16", "f16"},      {"bf16", "bf16"},
    {"f8E4M3FN", "f32"}, {"f8E5M2FNUZ", "f8E5M2"}, {"f4E2M1FN", "f32"}, {"i8", "i32"}};

TEST(Product, AnyOrderOfSummingPasses) {
  for (auto [in, out] : typePairs)
    for (int k : {1, 7, 769, 8192}) {
      Trial trial(gemm(5, 9, k, in, out));
      for (Summation sum : {inOrder, truncating, splitInFour})
        EXPECT_TRUE(multiply(trial, sum).passes()) << in << " " << k;
    }
  Trial trial(gemm(5, 9, 8192, "f32", "f32"));
  EXPECT_TRUE(multiply(trial, sortedFirst).passes());
  assign(trial.arg(0), {0.3, 0.7, 0.9});
  assign(trial.arg(1), {0.1, 0.6});
  EXPECT_TRUE(multiply(trial, truncating).passes());
}

TEST(Product, OneDroppedTermFails) {
  for (auto [in, out] : typePairs)
    for (int k : {2, 769, 8192, 100000}) {
      Trial trial(gemm(k > 8192 ? 4 : 12, 12, k, in, k > 8192 && in[0] != 'i' ? "f32" : out));
      EXPECT_TRUE(multiply(trial, dropping<1>).fails()) << in << " " << k;
    }
}

TEST(Product, LessPrecisionThanPromisedFails) {
  Trial half(gemm(16, 16, 512, "f16", "f16"));
  EXPECT_TRUE(multiply(half, inHalfPrecision).fails());

  Trial single(gemm(16, 16, 256, "f32", "f32"));
  std::vector<float> exact = floatsOf(single.arg(0));
  for (auto [at, value] : llvm::enumerate(exact))
    single.arg(0).set(int64_t(at), truncated(value, 11, value));
  multiply(single, inOrder);
  assign(single.arg(0), Terms(exact.begin(), exact.end()));
  EXPECT_TRUE(single.fails()) << "TF32";
}

TEST(Product, ShortFp8SumsPassOnHopperAlone) {
  for (int k : {32, 128, 4096}) {
    Trial trial(gemm(24, 24, k, "f8E4M3FN", "f32"));
    multiply(trial, likeHopperFp8).run.arch = "gfx950";
    // In a long sum, f32's own roundings could add up to as much.
    EXPECT_TRUE(k > 128 || trial.fails());
    trial.run.arch = "sm_90";
    EXPECT_TRUE(trial.passes());
    EXPECT_TRUE(multiply(trial, dropping<16>).fails());
  }
  Trial trial(gemm(1, 1, 4096, "f8E4M3FN", "f32"));
  trial.run.arch = "sm_90";
  for (int operand : {0, 1}) {
    assign(trial.arg(operand), {1});
    trial.arg(operand).set(0, 256);
  }
  EXPECT_TRUE(multiply(trial, likeHopperFp8).passes());
  EXPECT_LT(trial.result().at(0), 69631);
}

TEST(Product, SumsThatCannotRoundMustBeExact) {
  Trial trial(gemm(1, 1, 4096, "f16", "f32"));
  assign(trial.arg(0), {1});
  assign(trial.arg(1), {1});
  for (double got : {2048.0, 4095.999, 4096.0}) {
    assign(trial.result(), {got});
    EXPECT_TRUE(trial.ends(got == 4096 ? Outcome::Passed : Outcome::Failed));
  }
}

TEST(Product, SeededSumsOfMillionsOfTermsAreExact) {
  Trial trial(gemm(1, 2, 4300000, "bf16", "f32"));
  EXPECT_TRUE(multiply(trial, inOrder).passes());
  trial.result().set(1, trial.result().at(1) + 1);
  EXPECT_TRUE(trial.fails());
}

TEST(Product, LongSumsMayHaveLargePartialSums) {
  constexpr int k = 200000;
  Trial trial(gemm(1, 1, k, "f32", "f32"));
  assign(trial.arg(1), {1});
  for (int at = 0; at < k; ++at)
    trial.arg(0).set(at, at < k / 2 ? 0.3 : -0.1);
  EXPECT_TRUE(multiply(trial, inOrder).passes());
  assign(trial.arg(0), {0.3, -0.1});
  EXPECT_TRUE(multiply(trial, [](Terms terms) {
                llvm::sort(terms); // As two lanes would add them.
                return inOrder(terms);
              }).passes());
  EXPECT_TRUE(multiply(trial, dropping<k / 20>).fails());
}

TEST(Product, PaddingTimesInfinityIsNaNOrLeftOut) {
  // Outputs 0 and 1 meet image positions 0, 1 and 2, 3. Position 4 meets none.
  Trial trial(
      R"(func.func @f(%y: tensor<1x1x1x2xf32>, %w: tensor<1x1x1x2xf32>) -> tensor<1x1x1x5xf32> {
    %x = rock.conv backward_data %y, %w strides [2] dilations [1] padding [0]
        : tensor<1x1x1x2xf32>, tensor<1x1x1x2xf32> -> tensor<1x1x1x5xf32>
    return %x : tensor<1x1x1x5xf32> })");
  assign(trial.arg(0), {1, -2});
  assign(trial.arg(1), {3, INFINITY});
  assign(trial.result(), {3, INFINITY, -6, -INFINITY, 0});
  EXPECT_TRUE(trial.passes());
  assign(trial.result(), {NAN, INFINITY, NAN, -INFINITY, NAN});
  EXPECT_TRUE(trial.passes());
  assign(trial.result(), {INFINITY, NAN, 6, NAN, 1});
  EXPECT_EQ(trial.verdict().wrong, 5);
}

TEST(Verdict, OneWrongElementFailsAndIsShown) {
  Trial trial(gemm(70, 130, 33, "f16", "f16"));
  constexpr int64_t at = 41 * 130 + 77;
  double right = multiply(trial, inOrder).result().at(at);
  for (double wrong : {right * 2, right * (1 + 0x1p-8), double(NAN), double(INFINITY)}) {
    trial.result().set(at, wrong);
    Verdict verdict = trial.verdict();
    EXPECT_EQ(verdict.summary,
              "result0 1x70x130xf16: FAILED, 1 of 9100 elements outside their bounds");
    EXPECT_NE(verdict.details.find("[0, 41, 77]"), std::string::npos);
    EXPECT_NE(verdict.details.find("40 |...................x.............|"), std::string::npos)
        << verdict.details;
  }
}

TEST(Verdict, InfinitiesAndNaNsMustMatch) {
  Trial trial(gemm(2, 1, 2, "f16", "f16"));
  assign(trial.arg(0), {INFINITY, 1, NAN, 1});
  assign(trial.arg(1), {1});
  assign(trial.result(), {INFINITY, NAN});
  EXPECT_TRUE(trial.passes());
  assign(trial.result(), {65504, 1});
  EXPECT_EQ(trial.verdict().wrong, 2);
}

TEST(Verdict, ASampleHoldsTheEdgesAndTheWildestValues) {
  Trial trial(gemm(300, 200, 16, "f16", "f32"));
  trial.options.workLimit = 1e6;
  Verdict verdict = multiply(trial, inOrder).verdict();
  EXPECT_EQ(verdict.outcome, Outcome::Passed);
  EXPECT_GT(verdict.compared, 1000);
  EXPECT_NE(verdict.summary.find("sampled from 60000"), std::string::npos) << verdict.summary;
  for (auto [at, wrong] :
       {std::pair(0, 0.0), {199, 0}, {299 * 200, 0}, {59999, 0}, {31234, NAN}, {777, 1e6}}) {
    double right = trial.result().at(at);
    trial.result().set(at, wrong);
    EXPECT_EQ(trial.verdict().wrong, 1) << at;
    trial.result().set(at, right);
  }
}

TEST(Verdict, AFaultOfTheRunFailsRightValues) {
  Trial trial(gemm(2, 2, 2, "f32", "f32"));
  multiply(trial, inOrder).run.faults["arg1"] = "this input was overwritten";
  EXPECT_TRUE(trial.fails());
}

TEST(Verdict, WhatCannotBeJudgedIsNotAPass) {
  Trial vague(R"(func.func @f(%x: tensor<64xf32>) -> tensor<64xf32> {
    %a = math.exp %x : tensor<64xf32>
    %b = math.exp %x : tensor<64xf32>
    %d = arith.subf %a, %b : tensor<64xf32>
    %r = arith.divf %x, %d : tensor<64xf32>
    return %r : tensor<64xf32> })");
  EXPECT_TRUE(vague.ends(Outcome::Unchecked));
  Trial unknown(R"(func.func @f(%x: tensor<8xi4>) -> tensor<4xi8> {
    %r = rock.pack %x : tensor<8xi4> to tensor<4xi8>
    return %r : tensor<4xi8> })");
  EXPECT_TRUE(unknown.ends(Outcome::Unchecked));
}

TEST(Verdict, ABoundThatHoldsWrongValuesIsNoPassAtAnySizeOrScale) {
  for (int elements : {1, 7, 100})
    for (double scale : {0x1p-40, 1.0, 0x1p40}) {
      // Each sum nearly cancels.
      Trial trial(gemm(elements, 1, 3, "f32", "f32"));
      assign(trial.arg(0), {0.3 * scale, 1e-6 * scale, -0.3 * scale});
      assign(trial.arg(1), {0.7});
      EXPECT_TRUE(multiply(trial, inOrder).ends(Outcome::Unchecked)) << elements << " " << scale;
    }
}

TEST(Verdict, CertainZerosDoNotVouchForTheRest) {
  Trial trial(gemm(100, 1, 2, "f32", "f32"));
  assign(trial.arg(0), {0});
  assign(trial.arg(1), {0.7});
  EXPECT_TRUE(trial.passes());
  trial.arg(0).set(0, 0.3);
  trial.arg(0).set(1, -0.3000001);
  EXPECT_TRUE(trial.ends(Outcome::Unchecked));
}

TEST(Verdict, NamesAnUninitialisedAccumulator) {
  Trial trial(R"(func.func @f(%a: tensor<3x5xf32>) -> tensor<3xf32> {
    %e = tensor.empty() : tensor<3xf32>
    %r = linalg.reduce { arith.addf } ins(%a : tensor<3x5xf32>) outs(%e : tensor<3xf32>) dimensions = [1]
    return %r : tensor<3xf32> })");
  EXPECT_EQ(trial.verdict().outcome, Outcome::Unchecked);
  EXPECT_NE(trial.verdict().cause.find("uninitialised contents of tensor.empty at trial:2:10"),
            std::string::npos)
      << trial.verdict().cause;
}

} // namespace
} // namespace chert
