#include "harness/suites/Sweep.h"
#include "harness/verdict/Verdict.h"

#include "support/Files.h"

#include "llvm/Support/FileSystem.h"

#include <gtest/gtest.h>

#include <csignal>

#include <unistd.h>

namespace chert {
namespace {

/// One GEMM for each M.
std::vector<Case> gemms(std::initializer_list<int> rows) {
  std::vector<Case> cases;
  for (int m : rows)
    cases.push_back({"gemms/" + std::to_string(m),
                     {.kind = ProblemKind::Gemm, .arch = "gfx942", .m = m, .n = 1, .k = 1}});
  return cases;
}

enum : uint8_t { Passes = 1, Wrong, Refused, Crashes, Hangs, Interrupts, Unchecked };

llvm::Error misbehave(mlir::ModuleOp module, const Attempt &) {
  llvm::StringRef flags = module->getAttrOfType<mlir::StringAttr>(problemAttrName);
  switch (cantFail(parseProblem(splitWords(flags))).m) {
  case Wrong:
    llvm::outs() << "got <1> & \x1b[31m\xff\n";
    return fail(Status::Wrong, "");
  case Refused:
    return badInput("does not fit");
  case Unchecked:
    return llvm::make_error<UncheckedFailure>("<this> has no value");
  case Crashes:
    raise(SIGKILL);
    break;
  case Interrupts:
    kill(getppid(), SIGTERM);
    [[fallthrough]];
  case Hangs:
    pause();
    break;
  default:
    llvm::outs() << "never shown\n";
  }
  return llvm::Error::success();
}

struct Swept {
  Status status;
  std::string text;

  bool has(llvm::StringRef part) const { return llvm::StringRef(text).contains(part); }
};

Swept run(llvm::ArrayRef<Case> cases, const SweepOptions &options, const Judge &judge = misbehave) {
  testing::internal::CaptureStdout();
  llvm::Expected<Status> status = sweep(cases, judge, options);
  std::string text = testing::internal::GetCapturedStdout();
  if (status)
    return {*status, text};
  Failure failure = takeFailure(status.takeError());
  return {failure.status, text + failure.text};
}

std::string junitPath() { return testing::TempDir() + "sweep" + std::to_string(getpid()) + ".xml"; }

Swept takeFile(const std::string &path) {
  Swept file{Status::Right, cantFail(readInput(path))->getBuffer().str()};
  EXPECT_FALSE(llvm::sys::fs::remove(path));
  return file;
}

TEST(Sweep, SurvivesCrashesAndHangs) {
  std::vector<Case> cases = gemms({Crashes, Passes, Hangs, Wrong, Refused, Passes, Passes});
  cases.back().skipReason = "needs wmma";
  Swept swept =
      run(cases,
          {.jobs = 2, .timeoutSeconds = 1, .report = {junitPath()}, .verifyFlags{"--seed", "7"}});
  SCOPED_TRACE(swept.text);
  EXPECT_EQ(swept.status, Status::Internal);
  EXPECT_TRUE(swept.text.ends_with("\n2 passed, 4 failed, 1 skipped\n"));
  EXPECT_TRUE(swept.has("FAIL gemms/2 on gfx942: wrong\n  chert-gen --operation gemm -t f32 --arch "
                        "gfx942 -m 2 -n 1 -k 1 | chert-verify --seed 7\n    got <1> & ?[31m"));
  EXPECT_TRUE(swept.has("error: does not fit"));
  EXPECT_TRUE(swept.has("the worker crashed: Killed"));
  EXPECT_TRUE(swept.has("timed out after 1 s"));
  EXPECT_TRUE(swept.has("skipped, needs wmma: 1 on gfx942"));
  EXPECT_FALSE(swept.has("never shown"));

  Swept junit = takeFile(junitPath());
  EXPECT_TRUE(junit.has(R"(tests="7" failures="4" errors="0" skipped="1")"));
  EXPECT_TRUE(junit.has("got &lt;1&gt; &amp; ?[31m\xEF\xBF\xBD"));
  EXPECT_TRUE(junit.has(R"(<skipped message="needs wmma"/>)"));
}

TEST(Sweep, UncheckedIsAnOutcomeOfItsOwn) {
  Swept swept = run(gemms({Passes, Unchecked, Refused}), {.report = {junitPath()}});
  SCOPED_TRACE(swept.text);
  EXPECT_TRUE(swept.text.ends_with("\n1 passed, 1 failed, 0 skipped, 1 unchecked\n"));
  EXPECT_TRUE(swept.has("UNCHECKED gemms/7 on gfx942: <this> has no value\n  chert-gen"));
  Swept junit = takeFile(junitPath());
  EXPECT_TRUE(junit.has(R"(tests="3" failures="1" errors="1")"));
  EXPECT_TRUE(junit.has(R"(<error type="unchecked" message="&lt;this&gt; has no value">)"));
  EXPECT_EQ(run(gemms({Passes, Unchecked}), {}).status, Status::BadInput);
}

TEST(Sweep, JunitHoldsOnlyCharactersOfXml) {
  std::vector<Case> cases = gemms({Passes});
  cases[0].name = "a\uFFFE\uFFFF\uFDD0\U0001FFFE\x01\u0085\u00E9\U0001F600z";
  run(cases, {.report = {junitPath()}});
  EXPECT_TRUE(takeFile(junitPath()).has("name=\"a??????\u00E9\U0001F600z on gfx942\""));
}

TEST(Sweep, StatusIsTheGravest) {
  EXPECT_EQ(run(gemms({Passes, Passes}), {}).status, Status::Right);
  EXPECT_EQ(run(gemms({Refused, Passes}), {}).status, Status::BadInput);
  EXPECT_EQ(run(gemms({Wrong, Refused}), {.jobs = 1}).status, Status::Wrong);
}

TEST(Sweep, KeepsAWorkerUntilAFailure) {
  int calls = 0;
  auto judge = [&](mlir::ModuleOp module, const Attempt &) {
    llvm::outs() << "call " << ++calls << '\n';
    return misbehave(module, {});
  };
  Swept swept = run(gemms({Passes, Refused, Passes, Wrong, Refused}), {.jobs = 1}, judge);
  EXPECT_TRUE(swept.has("call 4\n    got"));
  EXPECT_TRUE(swept.has("call 1\n    error: does not fit"));
}

TEST(Sweep, ShardsWhatTheFilterLeaves) {
  std::vector<Case> cases = gemms({10, 20, 11, 12, 21, 13});
  Swept swept = run(cases, {.filter = "-m 1", .shard = "2/2", .report = {.verbose = true}});
  EXPECT_TRUE(swept.has("PASS gemms/11") && swept.has("PASS gemms/13") && swept.has("\n2 passed"));
  EXPECT_TRUE(run(cases, {.filter = "^gemms/20$"}).has("\n1 passed"));
}

TEST(Sweep, FailsIfNothingRuns) {
  std::vector<Case> cases = gemms({Passes});
  for (const SweepOptions &options : {SweepOptions{.filter = "none"},
                                      {.filter = "("},
                                      {.shard = "0/2"},
                                      {.shard = "2/2"},
                                      {.report = {"no/such/folder.xml"}}})
    EXPECT_EQ(run(cases, options).status, Status::BadInput);
  cases[0].skipReason = "needs wmma";
  EXPECT_TRUE(run(cases, {}).has("0 passed, 0 failed, 1 skipped\nno case ran"));
}

TEST(Sweep, ACrashIsNeverExpected) {
  std::vector<Case> cases = gemms({Wrong, Crashes});
  cases[0].xfail = cases[1].xfail = "known";
  Swept swept = run(cases, {});
  EXPECT_EQ(swept.status, Status::Internal);
  EXPECT_TRUE(swept.has("0 passed, 1 failed, 0 skipped, 1 failed as expected")) << swept.text;
}

TEST(Sweep, RecordsWhatItDidNotRun) {
  SweepOptions options{.jobs = 1, .report = {.json = junitPath()}};
  EXPECT_EXIT(run(gemms({Passes, Interrupts, Passes}), options), testing::KilledBySignal(SIGTERM),
              "");
  Results results = cantFail(Results::parse(takeFile(options.report.json).text, "results"));
  EXPECT_EQ(results.count(Ending::NotRun), 2U);
}

TEST(Sweep, KeepsItsReportWhenStopped) {
  SweepOptions options{.jobs = 1, .report = {junitPath()}};
  EXPECT_EXIT(run(gemms({Passes, Wrong, Interrupts, Passes}), options),
              testing::KilledBySignal(SIGTERM), "");
  EXPECT_TRUE(takeFile(options.report.junit).has(R"(tests="2" failures="1")"));
}

} // namespace
} // namespace chert
