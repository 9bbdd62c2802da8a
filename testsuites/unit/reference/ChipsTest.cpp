// The verdict admits what each chip computes, and on a chip that is exact there, it does not.
#include "harness/run/Runner.h"
#include "targets/amdgpu/emulator/instructions/ChipRounding.h"
#include "testsuites/unit/reference/Trial.h"

#include <cmath>
#include <random>

namespace chert {
namespace {

using emulator::Generation;

const std::pair<const char *, Generation> chips[] = {
    {"gfx908", Generation::Cdna1}, {"gfx90a", Generation::Cdna2},   {"gfx942", Generation::Cdna3},
    {"gfx950", Generation::Cdna4}, {"gfx1151", Generation::Rdna35}, {"gfx1201", Generation::Rdna4}};

/// With one accumulator for each element, and K padded with zeros as a kernel pads it.
Trial &multiplyAs(Trial &trial, const char *arch, Generation generation) {
  ElementType type = trial.arg(0).type;
  int least = std::ilogb(type->smallestNormal);
  emulator::ChipRounding unit{generation, least, least, type->bits == 8};
  int64_t m = trial.arg(0).shape[1], depth = trial.arg(0).shape[2], n = trial.arg(1).shape[2];
  std::vector<float> a = floatsOf(trial.arg(0)), b = floatsOf(trial.arg(1));
  std::vector<float> row(llvm::alignTo(depth, 16)), column(row.size());
  for (int64_t at = 0; at < m * n; ++at) {
    for (int64_t k = 0; k < depth; ++k) {
      row[k] = a[at / n * depth + k];
      column[k] = b[k * n + at % n];
    }
    trial.result().set(at, unit.dot(row, column, 0));
  }
  trial.run.arch = arch;
  return trial;
}

/// Replaces both operands by what `draw` makes of numbers between -1 and 1.
void redraw(const Trial &trial, llvm::function_ref<double(double, double)> draw) {
  std::mt19937_64 engine(1);
  auto uniform = [&] { return double(engine() >> 11) * 0x1p-52 - 1; };
  for (int operand : {0, 1})
    for (int64_t at = 0; at < trial.arg(operand).size(); ++at) {
      double first = uniform();
      trial.arg(operand).set(at, draw(first, uniform()));
    }
}

TEST(Chips, EachChipsOwnSumsPass) {
  double (*const kinds[])(double, double) = {
      [](double x, double) { return x; },
      [](double x, double) { return std::abs(x); },
      [](double x, double) { return std::round(x * 8); },
      [](double, double) { return 0.3; },
      [](double x, double y) { return x * std::exp2(y * 12 - 6); },
      [](double x, double y) { return y > 0.9 ? x * 100 : x * 0x1p-16; },
  };
  for (auto [arch, generation] : chips)
    for (const char *type : {"f16", "bf16", "f8E4M3FN", "f8E5M2FNUZ"}) {
      // The others widen 8-bit floats to f16.
      if (type[1] == '8' &&
          !llvm::is_contained({Generation::Cdna3, Generation::Cdna4, Generation::Rdna4},
                              generation))
        continue;
      for (int k : {1, 2, 16, 100, 3000, 20000}) {
        Trial trial(gemm(k > 100 ? 3 : 24, k > 100 ? 3 : 24, k, type, "f32"));
        for (auto [kind, draw] : llvm::enumerate(kinds)) {
          redraw(trial, draw);
          Verdict verdict = multiplyAs(trial, arch, generation).verdict();
          // On gfx90a, sums of subnormals alone may be anything from zero to their value.
          bool mayBeLost = generation == Generation::Cdna2 && kind == 5;
          EXPECT_LE(verdict.outcome, mayBeLost ? Outcome::Unchecked : Outcome::Passed)
              << arch << " " << type << " " << k << " " << kind << "\n"
              << verdict.summary << "\n"
              << verdict.details;
        }
      }
    }
}

TEST(Chips, ASumOfMillionsOfTermsDriftsWithinItsBound) {
  Trial trial(gemm(1, 1, 2000000, "f16", "f32"));
  for (double shift : {0.0, 1.0}) {
    redraw(trial, [&](double x, double) { return x + shift; });
    for (auto [arch, generation] : llvm::drop_begin(chips, 2)) {
      // A lone sum that cancels may be too small to tell.
      EXPECT_LE(multiplyAs(trial, arch, generation).verdict().outcome,
                shift == 0 ? Outcome::Unchecked : Outcome::Passed)
          << arch;
    }
  }
}

/// The chips whose verdict admits the trial's results.
std::string admitting(Trial &trial) {
  std::string names;
  for (const char *arch :
       {"gfx908", "gfx90a:xnack-", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "sm_90"}) {
    trial.run.arch = arch;
    if (!trial.fails())
      names += (names.empty() ? "" : " ") + trial.run.arch;
  }
  return names;
}

TEST(Chips, OnlyRdna3MayBeInexactOnSmallIntegers) {
  for (const char *type : {"f16", "bf16"}) {
    Trial trial(gemm(16, 16, 64, type, "f32"));
    redraw(trial, [](double x, double) { return std::round(x * 8); });
    EXPECT_EQ(admitting(multiplyAs(trial, "", Generation::Rdna3)), "gfx1100");
    trial.result().set(0, trial.result().at(0) + 0.01);
    EXPECT_EQ(admitting(trial), "");
  }
}

TEST(Chips, OnlyThoseThatFlushMayLoseSubnormalOperands) {
  for (auto [type, flushing] :
       {std::pair("f16", "gfx90a:xnack-"), {"bf16", "gfx90a:xnack- gfx1100"}}) {
    Trial trial(gemm(1, 1, 2, type, "f32"));
    double normal = trial.arg(0).type->smallestNormal;
    assign(trial.arg(0), {normal * 64, normal / 2});
    assign(trial.arg(1), {1024});
    EXPECT_EQ(admitting(multiplyAs(trial, "", Generation::Cdna2)), flushing);
    assign(trial.result(), {normal * 1024 * 63.5});
    EXPECT_EQ(admitting(trial), "");
  }
}

TEST(Chips, OnlyThoseThatAlignByExponentsLoseBitsBesideASubnormal) {
  Trial trial(gemm(1, 1, 2, "f16", "f32"));
  assign(trial.arg(0), {0x1p-24, 0.001});
  assign(trial.arg(1), {60000, 0.001});
  EXPECT_EQ(admitting(multiplyAs(trial, "", Generation::Cdna3)),
            "gfx90a:xnack- gfx942 gfx950 gfx1100 gfx1201 sm_90");
}

TEST(Chips, TheEmulatorRoundsAsTheChipWhenAsked) {
  auto runOn = [](Trial &trial, const char *arch) {
    Session session;
    auto module = must(session.parse(gemm(16, 16, 32, "f16", "f32"), "gemm"));
    must(prepare(*module, {arch}));
    setenv("CHERT_CHIP_ROUNDING", "1", 1);
    Runner runner({DeviceChoice::Emulator});
    RunFile run = must(runner.run(must(Compiled::of(*module)),
                                  {{"arg0", trial.arg(0)}, {"arg1", trial.arg(1)}}, 0))
                      .run;
    unsetenv("CHERT_CHIP_ROUNDING");
    trial.run.tensors.at("result0") = run.tensors.at("result0");
    return admitting(trial);
  };
  Trial trial(gemm(16, 16, 32, "f16", "f32"));
  redraw(trial, [](double x, double) { return std::round(x * 8); });
  EXPECT_EQ(runOn(trial, "gfx1100"), "gfx1100");
  redraw(trial, [](double x, double y) { return y > 0 ? x : x * 0x1p-15; });
  EXPECT_EQ(runOn(trial, "gfx90a"), "gfx90a:xnack-");
}

} // namespace
} // namespace chert
