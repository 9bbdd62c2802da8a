// Faults that kernel compilers keep having, on inputs whose results can be worked out by hand.
// Outputs, workspaces and the bytes around each buffer start as NaN, and the emulator reports any
// stray access, race or missing wait, so one run says what a thousand would on hardware.
#include "harness/problems/Problem.h"
#include "harness/run/Runner.h"
#include "support/Failure.h"

#include <gtest/gtest.h>

#include <cmath>

namespace chert {
namespace {

using Values = std::vector<double>;
/// An argument's element, from its indices.
using Fill = std::function<double(llvm::ArrayRef<int64_t>)>;

Fill all(double value) {
  return [=](llvm::ArrayRef<int64_t>) { return value; };
}

Fill indexOn(unsigned axis) {
  return [=](llvm::ArrayRef<int64_t> at) { return double(at[axis]); };
}

const Fill ones = all(1);
const Fill zeros = all(0);

class KnownFaults : public testing::TestWithParam<const char *> {
protected:
  const Chip &chip = *cantFail(TargetId::parse(GetParam())).chip;

  void SetUp() override {
    if (chip.vendor != Vendor::Amd && !llvm::is_contained(localArchs(), chip.name))
      GTEST_SKIP() << "needs that GPU";
  }

  /// Arguments without a fill are random. The reference must agree with the results.
  llvm::Expected<NamedTensors> tryRun(const std::string &flags, llvm::ArrayRef<Fill> fills) {
    Session session;
    auto module = cantFail(
        generate(cantFail(parseProblem(splitWords(flags + " --arch " + GetParam()))), session));
    llvm::Expected<Compiled> compiled = Compiled::of(*module);
    if (!compiled)
      return compiled.takeError();
    NamedTensors inputs;
    for (auto [argument, fill] : llvm::zip(compiled->source.signatures[0].arguments, fills)) {
      HostTensor tensor = cantFail(HostTensor::allocate(argument.type, argument.shape));
      for (int64_t i = 0; i < tensor.size(); ++i)
        tensor.set(i, fill(indicesAt(i, tensor.shape)));
      inputs.emplace(argument.name, tensor);
    }
    auto loaded = runner.run(*compiled, inputs, /*seed=*/1);
    if (!loaded)
      return loaded.takeError();
    std::string verdict;
    llvm::raw_string_ostream os(verdict);
    EXPECT_FALSE(errorToBool(judgeRun(compiled->source, loaded->run, {}, os))) << flags << '\n'
                                                                               << verdict;
    return loaded->run.tensors;
  }

  Values run(const std::string &flags, llvm::ArrayRef<Fill> fills = {},
             const std::string &result = "result0") {
    llvm::Expected<NamedTensors> tensors = tryRun(flags, fills);
    Values values;
    if (!tensors)
      ADD_FAILURE() << flags << '\n' << toString(tensors.takeError());
    for (int64_t i = 0; tensors && i < tensors->at(result).size(); ++i)
      values.push_back(tensors->at(result).at(i));
    return values;
  }

  Runner runner{{}};
};

/// Exponentials and reciprocals may be approximate.
void expectNear(const Values &got, const Values &expected) {
  ASSERT_EQ(got.size(), expected.size());
  for (auto [x, y] : llvm::zip(got, expected))
    EXPECT_TRUE(x == y || std::abs(x - y) <= 2e-3 * std::abs(y)) << x << " is not " << y;
}

TEST_P(KnownFaults, AWordHalfOutsideItsBufferIsRead) {
  Fill counting = [](auto at) { return at[1] * 3 + at[2] + 1; };
  Fill identity = [](auto at) { return at[1] == at[2]; };
  EXPECT_EQ(run("-t f16 -m 3 -n 3 -k 3", {counting, identity}),
            (Values{1, 2, 3, 4, 5, 6, 7, 8, 9}));
}

TEST_P(KnownFaults, ASpareNibbleIsNotData) {
  EXPECT_EQ(run("-t f4E2M1FN -m 1 -n 1 -k 3", {ones, ones}), Values{3});
}

TEST_P(KnownFaults, StridedBackwardDataWritesEveryPhase) {
  std::string conv = "--operation conv_bwd_data -t f16 -batchsize 1 -in_channels 1 -out_channels 1 "
                     "-conv_stride_h 2 -conv_stride_w 2 ";
  std::string covering = conv + "-in_h 4 -in_w 4 -fil_h 2 -fil_w 2";
  EXPECT_EQ(run(covering, {ones, ones}), Values(16, 1));
  EXPECT_EQ(run(covering + " -out_channels 128 --perf_config split=2", {ones, ones}),
            Values(16, 128));
  EXPECT_EQ(run(conv + "-in_h 3 -in_w 3 -fil_h 1 -fil_w 1", {ones, ones}),
            (Values{1, 0, 1, 0, 0, 0, 1, 0, 1}));
}

TEST_P(KnownFaults, ScalesEndWithK) {
  EXPECT_EQ(run("-t f4E2M1FN -scaledGemm -m 32 -n 32 -k 96", {ones, ones, ones, ones}),
            Values(1024, 96));
}

TEST_P(KnownFaults, SplitKStartsFromNothingAndRepeats) {
  EXPECT_EQ(run("-t f32 -m 16 -n 16 -k 256 --perf_config split=4", {ones, ones}), Values(256, 256));
  std::string deep = "-t bf16 -m 16 -n 16 -k 4096 --perf_config split=8";
  EXPECT_EQ(run(deep), run(deep));
}

TEST_P(KnownFaults, EachFp8FamilyKeepsItsMeaning) {
  // The byte 0x40 is 2 in OCP's e4m3, and 1 in FNUZ's.
  for (auto [type, sum] : {std::pair{"f8E4M3FN", 128}, {"f8E4M3FNUZ", 32}}) {
    Fill byte = all(ElementType::named(type).decode(0x40));
    EXPECT_EQ(run(std::string("-m 16 -n 16 -k 32 -t ") + type, {byte, byte}), Values(256, sum));
  }
}

TEST_P(KnownFaults, SumsKeepTheirBits) {
  EXPECT_EQ(run("-t f16 -m 1 -n 1 -k 4096", {ones, ones}), Values{4096});
  auto largeFirst = [](unsigned axis) -> Fill {
    return [=](auto at) { return at[axis] == 0 ? 256 : 1; };
  };
  Values sums = run("-t f8E4M3FN -m 64 -n 64 -k 4096", {largeFirst(2), largeFirst(1)});
  // wgmma keeps fewer, and is held to the reference's bound for it.
  if (!chip.has(Capability::Wgmma))
    EXPECT_EQ(sums, Values(4096, 69631));
}

TEST_P(KnownFaults, EachCopyIsWaitedFor) {
  Fill byTile = [](auto at) { return at[2] / 32 % 5; };
  std::string schedule = chip.has(Capability::DirectToLds) ? " --perf_config schedule=direct" : "";
  EXPECT_EQ(run("-t f16 -to f32 -m 128 -n 128 -k 1024" + schedule, {byTile, ones}),
            Values(128 * 128, 32 * 61));
}

TEST_P(KnownFaults, ALoopMayBeShorterThanItsPipeline) {
  // 48 also leaves half of a matrix instruction's K.
  for (int k : {32, 48, 64, 96})
    EXPECT_EQ(
        run("-t f16 -m 64 -n 64 --perf_config tile=64x64x32 -k " + std::to_string(k), {ones, ones}),
        Values(64 * 64, k));
}

TEST_P(KnownFaults, TilesThatDoNotFitAreRefused) {
  auto refused = tryRun("-t f16 -m 1024 -n 1024 -k 1024 --perf_config tile=256x256x512", {});
  Failure failure = takeFailure(refused.takeError());
  EXPECT_EQ(failure.status, Status::BadInput);
}

/// With one value for each key, the results are one for each query.
std::string attention(int queries, int keys, const std::string &more = "") {
  return llvm::formatv("-t f16 -seq_len_q {0} -seq_len_k {1} -head_dim_qk 16 -head_dim_v 1 {2}",
                       queries, keys, more);
}

TEST_P(KnownFaults, PaddingStaysOutOfTheSoftmax) {
  expectNear(run(attention(1, 3), {ones, all(-1), ones}), {1});
}

TEST_P(KnownFaults, MinusInfinityIsNoFiniteNumber) {
  expectNear(
      run(attention(1, 4, "-t f32 -with-attn-bias"), {zeros, zeros, indexOn(1), all(-60000)}),
      {1.5});
}

TEST_P(KnownFaults, AnyFiniteMaskLeavesTheMean) {
  // The split's second part has 6 keys and its first 64, so the merge must weigh them.
  for (const char *split : {"split=1", "split=2"})
    for (double mask : {-3.4e38, -1e30, -1e9, -1.9e8, -1.8e8, -1e7, 3e7, 1e12, 3.4e38}) {
      SCOPED_TRACE(mask);
      std::string flags = "-t f32 -with-attn-bias --perf_config tile=64x64x16,";
      expectNear(run(attention(1, 70, flags + split), {zeros, zeros, indexOn(1), all(mask)}),
                 {34.5});
    }
}

TEST_P(KnownFaults, HugeScoresPickTheLargest) {
  // The maximum grows from block to block, to 16 times the size squared. Key 150 has it.
  for (double size : {100.0, 2000.0, 3500.0, 60000.0})
    for (double sign : {1, -1}) {
      SCOPED_TRACE(sign * size);
      Fill keys = [=](auto at) {
        return size * (sign - (at[2] == 150 ? 0 : 0.08 - at[2] / 4000.0));
      };
      expectNear(run(attention(1, 200), {all(size), keys, indexOn(1)}), {150});
    }
}

TEST_P(KnownFaults, UnusedCacheEntriesDoNotLeak) {
  auto threeValid = [](unsigned axis) -> Fill {
    return [=](auto at) { return at[axis] < 3 ? 1 : NAN; };
  };
  expectNear(run(attention(1, 8, "-current_seq_len 2"), {ones, threeValid(2), threeValid(1)}), {1});

  // Large enough for TMA, which loads whole tiles.
  auto windowValid = [](unsigned axis) -> Fill {
    return [=](auto at) { return at[axis] >= 130 && at[axis] <= 300 ? 1 : NAN; };
  };
  std::string window = "-head_dim_qk 64 -head_dim_v 64 -transK -current_seq_len 300 "
                       "-sliding_window_size 170";
  expectNear(run(attention(128, 512, window), {zeros, windowValid(1), windowValid(1)}),
             Values(size_t(128) * 64, 1));
}

TEST_P(KnownFaults, MasksEndWhereTheySay) {
  std::vector<Fill> meanKey{zeros, zeros, indexOn(1)};
  expectNear(run(attention(1, 8, "-current_seq_len 3"), meanKey), {1.5});
  expectNear(run(attention(1, 8, "-current_seq_len 3 -sliding_window_size 1"), meanKey), {2.5});
  expectNear(run(attention(2, 4, "-causal"), meanKey), {0, 0.5});
  expectNear(run(attention(2, 4, "-prefix_offset 2"), meanKey), {1, 1.5});
}

TEST_P(KnownFaults, EmptyPartsOfTheKeysWeighNothing) {
  std::string split = attention(1, 64, "-g 2 -split_kv 4 -return_lse -current_seq_len 0,0");
  std::vector<Fill> fills{zeros, zeros, ones, [](auto at) { return at[0] == 0 ? 2 : -1; }};
  Values lse(8, -INFINITY);
  lse[0] = std::log(3);
  expectNear(run(split, fills), lse);
  expectNear(run(split, fills, "result1"), {1, 0, 0, 0, 0, 0, 0, 0});
}

TEST_P(KnownFaults, CausalAttentionReusesSharedMemorySafely) {
  std::string causal = attention(256, 256, "-head_dim_qk 64 -head_dim_v 64 -causal");
  Words configs{""};
  if (chip.vendor == Vendor::Amd)
    configs = {" --perf_config schedule=single", " --perf_config schedule=double"};
  for (const std::string &config : configs)
    EXPECT_EQ(run(causal + config).size(), 256U * 64);
}

INSTANTIATE_TEST_SUITE_P(On, KnownFaults,
                         testing::Values("gfx942", "gfx950", "gfx1100", "gfx1201", "sm_90"),
                         [](const auto &chip) { return std::string(chip.param); });

} // namespace
} // namespace chert
