// Kernels run on the emulator. Their results must pass, and fail once they are spoilt.
#include "harness/run/Runner.h"
#include "testsuites/unit/reference/Network.h"
#include "testsuites/unit/reference/Trial.h"

#include "llvm/Support/Process.h"

namespace chert {
namespace {

/// The outcome of the right result, then that of each way of spoiling it.
using Outcomes = std::vector<std::pair<std::string, Outcome>>;

Outcomes spoil(const std::string &text, const std::string &arch, uint64_t seed = 1) {
  Session session;
  auto module = must(session.parse(text, "graph"));
  must(prepare(*module, {arch}));
  Compiled compiled = must(Compiled::of(*module));
  Runner runner({DeviceChoice::Emulator});
  auto [executable, run] = must(runner.run(compiled, {}, seed));

  Outcomes outcomes;
  BoundsCache cache;
  auto judgeAs = [&](const char *name) {
    Verdict verdict = must(judge(compiled.source.signatures[0], run, {.cache = &cache}))[0];
    outcomes.emplace_back(name, verdict.outcome);
    return verdict;
  };
  Verdict right = judgeAs("right");
  EXPECT_EQ(right.outcome, Outcome::Passed) << right.summary << "\n" << right.details;

  HostTensor result = run.tensors.at("result0");
  std::vector<float> values = floatsOf(result), shuffled = values;
  auto judgeScaled = [&](const char *name, const std::vector<float> &from, double factor) {
    for (auto [position, value] : llvm::enumerate(from))
      result.set(int64_t(position), value * factor);
    EXPECT_EQ(judgeAs(name).outcome, Outcome::Failed) << name;
  };
  judgeScaled("zeros", values, 0);
  judgeScaled("a quarter too large", values, 1.25);
  judgeScaled("negated", values, -1);
  std::mt19937_64 engine(seed);
  llvm::shuffle(shuffled.begin(), shuffled.end(), engine);
  if (shuffled != values)
    judgeScaled("shuffled", shuffled, 1);

  std::vector<Launch> &launches = compiled.program.functions[0].launches;
  launches.erase(launches.begin() + int64_t(engine() % launches.size()));
  run.tensors.erase("result0");
  must(execute(*executable, compiled.program, compiled.source, run));
  EXPECT_EQ(judgeAs("one launch skipped").outcome, Outcome::Failed);
  return outcomes;
}

/// CHERT_SPOILT_GRAPHS asks for a longer run, and CHERT_SPOILT_FIRST for other graphs.
TEST(Spoilt, RandomNetworks) {
  auto setting = [](const char *name, const char *usual) {
    return std::stoull(llvm::sys::Process::GetEnv(name).value_or(usual));
  };
  const char *chips[] = {"gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"};
  uint64_t first = setting("CHERT_SPOILT_FIRST", "0");
  std::map<std::string, std::array<int, 3>> counts;
  for (uint64_t seed = first; seed < first + setting("CHERT_SPOILT_GRAPHS", "7"); ++seed) {
    int products = 1 + int(seed * 7 % 50);
    std::string text = Network::random(seed, products), chip = chips[seed % std::size(chips)];
    SCOPED_TRACE(llvm::formatv("graph {0}, of {1} products, on {2}; {3}", seed, products, chip,
                               llvm::StringRef(text).split(',').first)
                     .str());
    for (auto [name, outcome] : spoil(text, chip, seed))
      ++counts[name][llvm::to_underlying(outcome)];
  }
  for (const auto &[name, count] : counts)
    llvm::outs() << llvm::formatv("{0}: {1} passed, {2} unchecked, {3} failed\n", name, count[0],
                                  count[1], count[2]);
}

TEST(Spoilt, TransformerOf12Blocks) {
  Network network(32, 64, "f16");
  for (int block = 0; block < 12; ++block)
    network.attention().feedForward();
  spoil(network.text(), "gfx942");
}

TEST(Spoilt, NetworkOf50Layers) {
  Network network(8, 64, "f16");
  for (int layer = 0; layer < 50; ++layer)
    network.dense("relu");
  spoil(network.text(), "gfx1100");
}

std::string sumOf(const std::string &term, const std::string &attributes) {
  return filled(R"(
    !x = !migraphx.shaped<1x10000000xf32, 10000000x1>
    !y = !migraphx.shaped<1x1xf32, 1x1>
    func.func @f(%x: !x $attributes) -> !y {
      %square = migraphx.mul %x, %x : !x, !x -> !x
      %sum = migraphx.reduce_sum $term {axes = [1]} : !x -> !y
      return %sum : !y })",
                {{"term", term}, {"attributes", attributes}});
}

TEST(Spoilt, SumOfTenMillionTerms) {
  spoil(sumOf("%x", ""), "gfx942");
  spoil(sumOf("%x", "{chert.range = [-1, 1]}"), "gfx942");
  spoil(sumOf("%square", ""), "gfx942");
}

} // namespace
} // namespace chert
