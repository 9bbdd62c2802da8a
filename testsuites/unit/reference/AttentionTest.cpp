// An online softmax passes with all its roundings, and fails with any planted fault.
#include "testsuites/unit/reference/Trial.h"

#include <cmath>
#include <numbers>

namespace chert {
namespace {

constexpr int64_t head = 32, keyBlock = 64;

enum class Fault : uint8_t { None, MaskOffByOne, DroppedBlock, MissingRescale };

struct Kernel {
  Fault fault = Fault::None;
  bool roundsScores = false;
  int64_t splits = 1;
};

constexpr const char *asOneOp = R"(
  func.func @f(%q: tensor<1x$mx32x$t>, %k: tensor<1x32x$nx$t>, %v: tensor<1x$nx32x$t>,
               %last: tensor<1xi32> {chert.values = dense<$last> : tensor<1xi32>})
      -> (tensor<1x$mx32x$t>, tensor<1x$mxf32>) {
    %o, %lse = rock.attention %q, %k, %v last(%last : tensor<1xi32>)
        : tensor<1x$mx32x$t>, tensor<1x32x$nx$t>, tensor<1x$nx32x$t> -> tensor<1x$mx32x$t>, tensor<1x$mxf32> {
    ^bb0(%s: $t):
      rock.yield %s : $t
    }
    return %o, %lse : tensor<1x$mx32x$t>, tensor<1x$mxf32>
  })";

constexpr const char *speltOut = R"(
  !q = !migraphx.shaped<$mx32x$t, 32x1>
  !k = !migraphx.shaped<32x$nx$t, $nx1>
  !v = !migraphx.shaped<$nx32x$t, 32x1>
  !p = !migraphx.shaped<$mx$nx$t, $nx1>
  !s = !migraphx.shaped<$mx$nxf32, $nx1>
  !row = !migraphx.shaped<$mx1xf32, 1x1>
  !last = !migraphx.shaped<1x1xsi32, 1x1>
  !ramp = !migraphx.shaped<1x$nxsi32, $nx1>
  !mask = !migraphx.shaped<1x$nxsi8, $nx1>
  func.func @f(%q: !q, %k: !k, %v: !v, %last: !last {chert.values = [$last]}) -> (!q, !row) {
    %ramp = migraphx.literal(dense<[[$ramp]]> : tensor<1x$nxsi32>) : !ramp
    %never = migraphx.literal(dense<0xFF800000> : tensor<1xf32>) : !s
    %past = migraphx.greater %ramp, %last : !ramp, !last -> !ramp
    %mask = migraphx.convert %past : !ramp to !mask
    %qk = migraphx.dot %q, %k : !q, !k -> !p
    %wide = migraphx.convert %qk : !p to !s
    %s = migraphx.where %mask, %never, %wide : !mask, !s, !s -> !s
    %max = migraphx.reduce_max %s {axes = [1]} : !s -> !row
    %maxes = migraphx.multibroadcast %max : !row -> !s
    %d = migraphx.sub %s, %maxes : !s, !s -> !s
    %e = migraphx.exp %d : !s -> !s
    %sum = migraphx.reduce_sum %e {axes = [1]} : !s -> !row
    %inverse = migraphx.recip %sum : !row -> !row
    %n = migraphx.mul %inverse, %e : !row, !s -> !s
    %p = migraphx.convert %n : !s to !p
    %o = migraphx.dot %p, %v : !p, !v -> !q
    %log = migraphx.log %sum : !row -> !row
    %lse = migraphx.add %max, %log : !row, !row -> !row
    return %o, %lse : !q, !row
  })";

std::string attention(const char *form, const char *type, int keys, int last, int queries = 8) {
  std::string ramp = "0";
  for (int key = 1; key < keys; ++key)
    ramp += "," + std::to_string(key);
  return filled(form, {{"t", type},
                       {"m", std::to_string(queries)},
                       {"n", std::to_string(keys)},
                       {"last", std::to_string(last)},
                       {"ramp", ramp}});
}

/// In powers of two.
std::vector<float> scoresOf(const Trial &trial, int64_t row, const Kernel &kernel) {
  std::vector<float> q = floatsOf(trial.arg(0)), scores;
  int64_t keys = trial.arg(1).shape.back();
  for (int64_t key = 0; double(key) <= trial.arg(3).at(0) + (kernel.fault == Fault::MaskOffByOne);
       ++key) {
    float score = 0;
    for (int64_t d = 0; d < head; ++d)
      score += q[row * head + d] * float(trial.arg(1).at(d * keys + key));
    scores.push_back(float(kernel.roundsScores ? trial.arg(0).type.round(score) : score) *
                     std::numbers::log2e_v<float>);
  }
  return scores;
}

struct Partial {
  float max = -INFINITY, sum = 0;
  std::array<float, head> out{};

  void raiseTo(float top, bool rescales = true) {
    float factor = top == -INFINITY ? 1 : std::exp2(max - top);
    max = top;
    sum *= factor;
    for (float &value : out)
      value *= rescales ? factor : 1;
  }
};

Trial &attend(Trial &trial, const Kernel &kernel) {
  std::vector<float> v = floatsOf(trial.arg(2));
  for (int64_t row = 0; row < trial.result(1).size(); ++row) {
    std::vector<float> scores = scoresOf(trial, row, kernel);
    std::vector<Partial> parts(kernel.splits);
    for (int64_t first = 0; first < std::ssize(scores); first += keyBlock) {
      if (kernel.fault == Fault::DroppedBlock && first == keyBlock)
        continue;
      Partial &part = parts[first * kernel.splits / std::ssize(scores)];
      auto block = llvm::ArrayRef(scores).drop_front(first).take_front(keyBlock);
      part.raiseTo(std::max(part.max, *llvm::max_element(block)),
                   kernel.fault != Fault::MissingRescale);
      for (auto [key, score] : llvm::enumerate(block)) {
        float weight = std::exp2(score - part.max);
        part.sum += weight;
        for (int64_t d = 0; d < head; ++d)
          part.out[d] += float(trial.arg(2).type.round(weight)) * v[(first + key) * head + d];
      }
    }
    Partial all;
    for (Partial &part : parts) {
      all.raiseTo(std::max(all.max, part.max));
      part.raiseTo(all.max);
      all.sum += part.sum;
      for (int64_t d = 0; d < head; ++d)
        all.out[d] += part.out[d];
    }
    for (int64_t d = 0; d < head; ++d)
      trial.result(0).set(row * head + d, all.sum == 0 ? 0 : all.out[d] / all.sum);
    trial.result(1).set(row, (all.max + std::log2(all.sum)) * std::numbers::ln2_v<float>);
  }
  return trial;
}

TEST(Attention, AnOnlineSoftmaxPasses) {
  for (const char *form : {asOneOp, speltOut})
    for (const char *type : {"f32", "f16", "bf16"})
      for (int keys : {2, 3, 40, 1000}) {
        Trial trial(attention(form, type, keys, keys - 1 - keys / 8));
        for (Kernel kernel :
             {Kernel(), Kernel{Fault::None, true, 1}, Kernel{Fault::None, false, 4}})
          EXPECT_TRUE(attend(trial, kernel).passes()) << type << " " << keys;
      }
}

TEST(Attention, PlantedFaultsFailTheOutputItself) {
  for (const char *form : {asOneOp, speltOut})
    for (const char *type : {"f32", "f16", "bf16"}) {
      Trial trial(attention(form, type, 256, 200, /*queries=*/64));
      for (Fault fault : {Fault::MaskOffByOne, Fault::DroppedBlock, Fault::MissingRescale})
        EXPECT_EQ(attend(trial, {fault}).verdict().outcome, Outcome::Failed)
            << type << " " << int(fault);
    }
}

TEST(Attention, OneBlockOfALongRowIsMissed) {
  Trial trial(attention(asOneOp, "bf16", 16384, 16383));
  EXPECT_TRUE(attend(trial, {Fault::None, true, 8}).passes());
  EXPECT_EQ(attend(trial, {Fault::DroppedBlock}).verdict().outcome, Outcome::Failed);
}

TEST(Attention, AFullyMaskedRowIsZero) {
  for (const char *form : {asOneOp, speltOut}) {
    Trial trial(attention(form, "f16", 4, -1));
    assign(trial.result(1), {-INFINITY});
    EXPECT_TRUE(trial.passes());
    assign(trial.result(0), {NAN});
    EXPECT_TRUE(trial.fails());
  }
}

TEST(Attention, UnusedCacheEntriesDoNotCount) {
  for (const char *form : {asOneOp, speltOut}) {
    Trial trial(attention(form, "f16", 8, 2));
    attend(trial, {});
    for (int64_t d = 0; d < head; ++d) {
      trial.arg(1).set(d * 8 + 5, NAN);
      trial.arg(2).set(6 * head + d, NAN);
    }
    EXPECT_TRUE(trial.passes());
  }
}

TEST(Attention, KeysPastTheCacheLengthAreNeverRead) {
  Trial trial(attention(asOneOp, "f16", 8, 2));
  attend(trial, {});
  trial.arg(2).set(6 * head, INFINITY);
  trial.result().set(0, NAN);
  EXPECT_EQ(trial.verdict().wrong, 1);
}

/// Two queries and two keys with equal scores. `$mask` makes `%m` of the scores `%s` and `%bias`.
Trial twoKeys(const std::string &type, const std::string &mask) {
  return Trial(filled(R"(
    !m = !migraphx.shaped<2x2x$t, 2x1>
    !c = !migraphx.shaped<2x2xsi8, 2x1>
    func.func @f(%q: !m, %k: !m {chert.values = [1]}, %v: !m {chert.values = [1, 2, 3, 6]},
                 %bias: !m {chert.values = [0]}) -> !m {
      %s = migraphx.dot %q, %k : !m, !m -> !m
      $mask
      %p = migraphx.softmax %m {axis = 1} : !m -> !m
      %o = migraphx.dot %p, %v : !m, !m -> !m
      %r = migraphx.add %o, %o : !m, !m -> !m
      return %r : !m })",
                      {{"t", type}, {"mask", mask}}));
}

constexpr const char *biasOnly = "%m = migraphx.add %s, %bias : !m, !m -> !m";
constexpr const char *causalThenBias = R"(
  %later = migraphx.literal(dense<[[0, 1], [0, 0]]> : tensor<2x2xsi8>) : !c
  %never = migraphx.literal(dense<0xFF800000> : tensor<2x2xf32>) : !m
  %w = migraphx.where %later, %never, %s : !c, !m, !m -> !m
  %m = migraphx.add %w, %bias : !m, !m -> !m)";

TEST(Attention, AHiddenValueThatIsNotFiniteGivesNaNOrNothing) {
  Trial trial = twoKeys("f32", causalThenBias);
  trial.arg(2).set(3, INFINITY);
  for (double got : {4.0, double(NAN), double(INFINITY), 4.1, 0.0}) {
    assign(trial.result(), {2, got, 4, INFINITY});
    EXPECT_TRUE(trial.ends(got == 4 || std::isnan(got) ? Outcome::Passed : Outcome::Failed)) << got;
  }
  assign(trial.result(), {NAN, 4, 4, NAN});
  EXPECT_EQ(trial.verdict().wrong, 2) << "in the other column, and where the key is visible";
}

TEST(Attention, AHiddenBiasNeedNotCount) {
  Trial trial = twoKeys("f32", causalThenBias);
  for (double bias : {NAN, INFINITY}) {
    trial.arg(3).set(1, bias);
    assign(trial.result(), {2, 4, 4, 8});
    EXPECT_TRUE(trial.passes());
    assign(trial.result(), {4, 8, 4, 8});
    EXPECT_TRUE(trial.fails());
  }
}

TEST(Attention, HugeScoresPickOneKey) {
  Trial trial = twoKeys("f32", biasOnly);
  assign(trial.arg(0), {1.1e15, 0.7e15, -1.3e15, 0.1e15});
  assign(trial.arg(1), {0.3e15, 0.9e15});
  assign(trial.result(), {6, 12, 2, 4});
  EXPECT_TRUE(trial.passes());
  assign(trial.result(), {5.9, 11.9, 2.1, 4.1});
  EXPECT_EQ(trial.verdict().wrong, 4);
}

TEST(Attention, AHugeMaskOnEveryKeyLeavesTheMean) {
  for (const char *type : {"f32", "bf16"})
    for (double mask : {-1e9, -1e30, -3e38}) {
      Trial trial = twoKeys(type, biasOnly);
      assign(trial.arg(1), {1, -1});
      assign(trial.arg(3), {mask});
      assign(trial.result(), {4, 8});
      EXPECT_TRUE(trial.passes()) << type << " " << mask;
      assign(trial.result(), {4.4, 8.8});
      EXPECT_EQ(trial.verdict().wrong, 4) << type << " " << mask;
    }
}

TEST(Attention, ScoresMayStayInF32BesideAMaskThatF16WouldLoseThemTo) {
  Trial trial = twoKeys("f16", biasOnly);
  assign(trial.arg(0), {1, 0});
  assign(trial.arg(1), {0, std::log(3.0)});
  for (double mask : {-10000, -65504}) {
    assign(trial.arg(3), {mask});
    assign(trial.result(), {5, 10});
    EXPECT_TRUE(trial.passes());
    assign(trial.result(), {5.9, 11.8});
    EXPECT_FALSE(trial.passes());
  }
}

TEST(Attention, ASampleEvaluatesWholeRows) {
  for (const char *form : {asOneOp, speltOut}) {
    Trial trial(attention(form, "f16", 1000, 900));
    trial.options.workLimit = 5e6;
    EXPECT_TRUE(attend(trial, {}).passes());
    EXPECT_LT(trial.verdict().compared, trial.result().size());
    EXPECT_TRUE(attend(trial, {Fault::DroppedBlock}).fails());
  }
}

TEST(Inputs, SoftmaxIsNeitherFlatNorOneHot) {
  for (const char *form : {asOneOp, speltOut}) {
    Trial trial(attention(form, "f16", 256, 255));
    double squares = 0;
    for (int64_t row = 0; row < trial.result(1).size(); ++row)
      for (float score : scoresOf(trial, row, {}))
        squares += std::pow(score * std::numbers::ln2, 2);
    EXPECT_NEAR(std::sqrt(squares / (8 * 256)), 1.5, 0.5);
  }
}

TEST(Inputs, ALoneScaleSuitsScoresThatAreMostlyMasked) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Trial trial(R"(
      func.func @f(%q: tensor<1x2x128xi8>, %k: tensor<1x128x512xi8>, %v: tensor<1x512x8xf16>,
                   %scale: tensor<1xf32>, %last: tensor<1xi32> {chert.values = [1]})
          -> tensor<1x2x8xf16> {
        %wide = rock.view %scale by (d0, d1, d2) -> (0) : tensor<1xf32> to tensor<1x2x512xf32>
        %o = rock.attention %q, %k, %v extras(%wide : tensor<1x2x512xf32>) last(%last : tensor<1xi32>)
            : tensor<1x2x128xi8>, tensor<1x128x512xi8>, tensor<1x512x8xf16> -> tensor<1x2x8xf16> {
        ^bb0(%sum: i32, %factor: f32):
          %real = arith.sitofp %sum : i32 to f32
          %score = arith.mulf %real, %factor : f32
          rock.yield %score : f32
        }
        return %o : tensor<1x2x8xf16>
      })",
                seed);
    auto size = [&](int index) {
      double squares = 0;
      for (float value : floatsOf(trial.arg(index)))
        squares += double(value) * value;
      return std::sqrt(squares / double(trial.arg(index).size()));
    };
    EXPECT_NEAR(std::sqrt(128.0) * size(0) * size(1) * size(3), 2, 1.25) << "seed " << seed;
  }
}

} // namespace
} // namespace chert
