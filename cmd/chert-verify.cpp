// Judges a run, a problem, or a sweep of many.
#include "cmd/Options.h"
#include "harness/fuzz/Fuzz.h"
#include "harness/fuzz/Reduce.h"
#include "harness/run/EmbedInputs.h"
#include "harness/run/PassCache.h"
#include "harness/suites/Rerun.h"
#include "passes/common/Source.h"
#include "support/Files.h"

#include "llvm/ADT/StringExtras.h"

using namespace chert;
using namespace llvm;

namespace {

using Depth = VerifyOptions::Depth;

constexpr const char *examples = R"(
The status is 0 if every result is right, 1 if one is wrong, 2 for bad input, and 3 for a fault in
chert or the driver.

Examples:
  chert-verify model.onnx --arch gfx942
  chert-gen --operation gemm -t f16 -m 1000 -n 520 -k 769 | chert-verify --arch gfx1100
  chert-verify testsuites/e2e/*.toml --arch gfx942,gfx950 --junit report.xml
  chert-verify testsuites/e2e/*.toml --json new.json --baseline old.json --html changes.html
  chert-verify runs/*.safetensors --junit report.xml
  chert-verify 'rocmlir-gen --arch gfx942 --operation gemm -m 9 -n 7 -k 5 -pv | rocmlir-driver -c'
  chert-verify --fuzz 100 --seed 7
  chert-verify bug.mlir --reduce -o small.mlir)";

struct Options : CommonOptions {
  Words paths;
  RunOptions run;
  VerifyOptions verify;
  SweepOptions sweep;
  FuzzOptions fuzz;
  /// The JSON files of an earlier sweep.
  Words rerun;
  bool reduce = false, hasSeed = false;
  /// Whether flags were given that only a sweep could honour.
  bool asksForSweep = false;

  StringRef input() const { return paths.empty() ? StringRef("-") : paths.front(); }
  Words archs() const {
    SmallVector<StringRef> names;
    SplitString(compile.arch, names, ", ");
    return {names.begin(), names.end()};
  }
};

Judge judgeInWorker(Verifier &verifier) {
  return [&](mlir::ModuleOp module, const Attempt &attempt) {
    return verifier.verify(module, attempt, outs());
  };
}

/// The report is written whatever the verdict.
Error verifyOne(const Input &input, const Options &options) {
  Reproducer reproducer = input.reproducer(options.input());
  std::string text;
  raw_string_ostream os(text);
  Error verdict = Verifier(options.verify).verify(input, options.compile, {}, os);
  return text.empty() ? std::move(verdict)
                      : joinErrors(writeOutput(options.output, text), std::move(verdict));
}

/// The inputs become part of the problem, so that the test needs no other file.
Error reduceOne(const Input &input, Options options) {
  RunFile given = input.run.value_or(RunFile());
  if (std::string path = std::exchange(options.verify.inputs, ""); !path.empty()) {
    if (Error error = RunFile::read(path).moveInto(given))
      return error;
    erase_if(options.sweep.verifyFlags,
             [](StringRef flag) { return flag.starts_with("--inputs"); });
  }
  if (uint64_t seed = 0; !options.hasSeed && to_integer(given.notes["seed"], seed) && seed) {
    options.verify.seed = seed;
    options.sweep.verifyFlags.push_back("--seed=" + utostr(seed));
  }
  Session session;
  auto module = input.toSource(session, options.compile, {&given.tensors, options.verify.sizes});
  if (!module)
    return module.takeError();
  if (Error error = input.complete(given.tensors, **module))
    return error;
  options.verify.blames = false;
  Verifier verifier(options.verify);
  // A model's weights are too large for a test, and most faults show on any.
  if (dropOwnNames(**module)) {
    Expected<bool> needsData = passes(**module, judgeInWorker(verifier), options.sweep);
    if (!needsData)
      return needsData.takeError();
    if (!*needsData)
      given.tensors.clear();
    else
      note("the model passes with random weights, so the test must hold its own");
  }
  if (!given.tensors.empty()) {
    Expected<Source> source = Source::parse(sourceOf(**module), {&given.tensors});
    Expected<RunFile> whole =
        source ? startRun(*source, given.tensors, options.verify.seed) : source.takeError();
    if (Error error =
            whole ? embedInputs(**module, whole->tensors, options.verify.seed) : whole.takeError())
      return error;
  }
  Expected<std::string> test = reduce(**module, judgeInWorker(verifier), options.sweep,
                                      input.run ? "a new run on the file's inputs" : "the problem");
  return test ? writeOutput(options.output, *test) : test.takeError();
}

std::string archOf(const Input &input, const CaseOptions &choices) {
  if (input.run)
    return input.run->arch;
  if (input.isModel())
    return choices.defaultArch();
  Session session(nulls());
  auto module = expectedToOptional(session.parse(input.text, input.name));
  std::string own = module ? chert::archOf(**module) : "";
  return own.empty() ? choices.defaultArch() : own;
}

/// One case, or one for each chip. What is wrong with the file is the case's failure.
std::vector<Case> casesOfInput(StringRef path, std::unique_ptr<MemoryBuffer> buffer,
                               const CaseOptions &choices, Verifier &verifier) {
  std::shared_ptr<MemoryBuffer> bytes = std::move(buffer);
  Words archs = choices.archs;
  if (archs.empty()) {
    std::optional<Input> input = expectedToOptional(Input::of(bytes));
    archs = {input ? archOf(*input, choices) : "an unknown chip"};
  }
  // Only what came through a pipe stays in memory until its turn.
  if (path != "-" && sys::fs::is_regular_file(path))
    bytes = nullptr;

  std::vector<Case> cases;
  for (const std::string &arch : archs) {
    Problem problem{.kind = ProblemKind::File, .arch = arch, .file = path.str()};
    CompileOptions compile = verifier.options.compile;
    compile.perfConfig = choices.perfConfig;
    Words words{problem.file};
    if (!choices.archs.empty())
      words.push_back("--arch=" + (compile.arch = arch));
    if (!compile.perfConfig.empty())
      words.push_back("--perf_config=" + compile.perfConfig);
    problem.perfConfig = compile.perfConfig;
    auto judge = [=, &verifier](const Attempt &attempt) {
      Expected<Input> input = bytes ? Input::of(bytes) : Input::read(problem.file);
      return input ? verifier.verify(*input, compile, attempt, outs()) : input.takeError();
    };
    cases.push_back({.name = problem.file, .problem = problem, .given = {{judge, words}}});
  }
  return cases;
}

/// `first` is the content of the first path, if that has been read.
Expected<std::vector<Case>> gatherCases(std::unique_ptr<MemoryBuffer> first, const Results &earlier,
                                        Verifier &verifier, const Options &options) {
  CaseOptions choices{
      options.archs(), [] { return cantFail(chooseArch("")).str(); }, options.compile.perfConfig,
      [&](StringRef path, std::unique_ptr<MemoryBuffer> buffer, const CaseOptions &own) {
        return casesOfInput(path, std::move(buffer), own, verifier);
      }};
  if (!first && options.fuzz.count == 0)
    return rebuildFailed(earlier, choices);
  FuzzOptions fuzz = options.fuzz;
  fuzz.seed = options.run.seed;
  fuzz.archs = options.archs();
  fuzz.oneLaunch = options.compile.oneLaunch;
  Expected<std::vector<Case>> cases =
      first
          ? loadCases(options.paths.empty() ? Words{"-"} : options.paths, choices, std::move(first))
          : drawCases(fuzz);
  if (!cases || options.rerun.empty())
    return cases;
  return keepFailed(std::move(*cases), earlier);
}

/// Skips the cases that no device here can run, and says where the others do.
void assignDevices(MutableArrayRef<Case> cases, const Options &options) {
  DeviceChoice choice = options.run.device.choice;
  std::map<StringRef, StringRef> devices;
  for (Case &each : cases) {
    // Judging stored results needs no device.
    std::optional<TargetId> target = expectedToOptional(TargetId::parse(each.problem.arch));
    if (!target || (each.given && !options.verify.replays))
      continue;
    const Chip &chip = *target->chip;
    if (choice != DeviceChoice::Emulator && is_contained(localArchs(), chip.name))
      devices[chip.name] = "the GPU";
    else if (choice != DeviceChoice::Gpu && chip.vendor == Vendor::Amd)
      devices[chip.name] = "the emulator";
    else if (each.skipReason.empty())
      each.skipReason = formatv("needs a {0} GPU", chip.name);
  }
  std::map<StringRef, SmallVector<StringRef>> chips;
  for (auto [chip, device] : devices)
    chips[device].push_back(chip);
  for (const auto &[device, names] : chips)
    note("running " + join(names, ", ") + " code on " + device);
}

/// A pasted command, or a list, may hold just one problem.
Expected<Status> reduceCase(ArrayRef<Case> cases, Options options) {
  if (cases.size() != 1 || cases[0].given)
    return badInput(
        "--reduce takes one problem on one chip; a sweep prints each failure's command");
  const RunSettings &own = cases[0].settings;
  options.verify.seed = own.seed.value_or(options.verify.seed);
  options.verify.inputs = own.inputs.empty() ? options.verify.inputs : own.inputs;
  options.compile.oneLaunch |= own.oneLaunch;
  if (own.seed && !options.hasSeed)
    options.sweep.verifyFlags.push_back("--seed=" + utostr(*own.seed));
  Session session;
  auto module = generate(cases[0].problem, session);
  Expected<std::string> text = module ? printForNextTool(**module) : module.takeError();
  if (Error error = text ? reduceOne({cases[0].name, *text}, options) : text.takeError())
    return error;
  return Status::Right;
}

Expected<Status> verifyMany(std::unique_ptr<MemoryBuffer> first, const Options &options) {
  if (options.output != "-" && !options.reduce)
    return badInput(
        "a sweep reports on standard output; --junit FILE and --json FILE write reports");
  if (const SweepOptions &sweep = options.sweep; first && Results::hasMagic(first->getBuffer())) {
    if (options.reduce || !options.rerun.empty() || !sweep.exclude.empty() ||
        !(sweep.filter + sweep.shard).empty())
      return badInput("stored results are reported whole: choose the cases when they are run");
    Expected<Results> stored =
        options.paths.size() > 1 ? Results::read(options.paths)
                                 : Results::parse(first->getBuffer(), first->getBufferIdentifier());
    return stored ? reportAgain(std::move(*stored), options.sweep.report) : stored.takeError();
  }
  Expected<Results> earlier = Results::read(options.rerun);
  if (!earlier)
    return earlier.takeError();
  if (!options.rerun.empty() && none_of(earlier->cases, std::mem_fn(&CaseResult::fails))) {
    note("no case failed, so there is nothing to run again");
    return Status::Right;
  }
  Verifier verifier(options.verify);
  Expected<std::vector<Case>> cases = gatherCases(std::move(first), *earlier, verifier, options);
  if (!cases)
    return cases.takeError();
  if (options.reduce)
    return reduceCase(*cases, options);
  if (options.verify.depth == Depth::Run)
    assignDevices(*cases, options);
  return sweep(*cases, judgeInWorker(verifier), options.sweep);
}

Error verify(const Options &options) {
  if (Error error = PassCache(options.verify.cache).open())
    return error;
  std::unique_ptr<MemoryBuffer> first;
  if (options.fuzz.count == 0 && (options.rerun.empty() || !options.paths.empty()))
    if (Error error = readCaseFile(options.input()).moveInto(first))
      return error;
  if (!first || options.asksForSweep || options.paths.size() > 1 || options.archs().size() > 1 ||
      Results::hasMagic(first->getBuffer()) || holdsCases(*first)) {
    Expected<Status> status = verifyMany(std::move(first), options);
    return status ? fail(*status, "") : status.takeError();
  }
  Expected<Input> input = Input::of(std::move(first));
  if (!input)
    return input.takeError();
  return options.reduce ? reduceOne(*input, options) : verifyOne(*input, options);
}

void addSweepOptions(CLI::App &app, Options &options) {
  SweepOptions &sweep = options.sweep;
  app.option_defaults()->group("Sweeps, for which --arch takes a list");
  app.add_option("-j,--jobs", sweep.jobs, "Cases at once; the default is one for each core")
      ->check(wholeNumber(0, 1024));
  app.add_option("--filter", sweep.filter, "Only cases whose name or flags match this expression");
  app.add_option("--exclude", sweep.exclude, "Not those that match this one")
      ->allow_extra_args(false);
  app.add_option("--shard", sweep.shard, "I/N: every Nth case, from the Ith");
  app.add_option("--rerun-failed", options.rerun, "Only those that failed in this file of --json")
      ->type_name("FILE")
      ->allow_extra_args(false);
  app.add_option("--cache", options.verify.cache,
                 "Skip what has passed with the same code, inputs and checker")
      ->type_name("FOLDER")
      ->excludes("--reduce");
  app.add_option("--timeout", sweep.timeoutSeconds, "Seconds that a case may take")
      ->check(wholeNumber(1, INT32_MAX));
  app.add_flag("-v,--verbose", sweep.report.verbose, "Also show the cases that pass");
  CLI::Option *fuzz = app.add_option("--fuzz", options.fuzz.count, "Sweep this many random cases")
                          ->check(wholeNumber(1, maxCasesInSweep))
                          ->excludes("input", "--perf_config");
  app.add_option("--fuzz-kinds", options.fuzz.kinds, "Operations to draw, or graph")
      ->delimiter(',')
      ->needs(fuzz);
}

void addReportOptions(CLI::App &app, ReportOptions &report) {
  app.option_defaults()->group("Reports of a sweep, or of its files of --json");
  app.add_option("--junit", report.junit, "Write a JUnit report")->type_name("FILE");
  app.add_option("--json", report.json, "Write each case's outcome, code and modelled time")
      ->type_name("FILE");
  CLI::Option *baseline = app.add_option("--baseline", report.baseline,
                                         "List what has changed since this file of --json")
                              ->type_name("FILE")
                              ->allow_extra_args(false);
  app.add_option("--html", report.html, "Write that as a page with a chart")
      ->type_name("FILE")
      ->needs(baseline);
  app.add_option("--threshold", report.comparison.thresholdPercent,
                 "Percent by which a modelled time may move; the default is 5")
      ->check(CLI::Range(0.0, 1e6).description("PERCENT"))
      ->needs(baseline);
  static const Words kinds{"new-failure", "old-failure", "spill", "slowdown"};
  auto choose = [&report](const Words &given) {
    report.comparison.failOn.clear();
    for (const std::string &kind : given)
      report.comparison.failOn.push_back(ChangeKind(find(kinds, kind) - kinds.begin()));
  };
  app.add_option_function<Words>("--fail-on", choose,
                                 "What makes the status non-zero; the default is all")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(kinds))
      ->needs(baseline);
}

/// What follows from which flags were given at all.
void noteGivenFlags(const CLI::App &app, Options &options) {
  auto anyOf = [&](std::initializer_list<const char *> flags) {
    return any_of(flags, [&](const char *flag) { return app.count(flag) != 0; });
  };
  auto isOn = [&](const char *flag) { return anyOf({flag}) && app[flag]->as<bool>(); };
  VerifyOptions &verify = options.verify;
  verify.compile = options.compile;
  verify.device = options.run.device;
  verify.seed = options.run.seed;
  verify.sizes = options.run.sizes;
  verify.remarks = options.remarks;
  verify.depth = isOn("--hazards")        ? Depth::Hazards
                 : isOn("--compile-only") ? Depth::Compile
                                          : Depth::Run;
  verify.replays = anyOf({"--arch", "--perf_config", "--tuning-db", "--device", "--hazards",
                          "--compile-only", "--one-launch", "--inputs"});
  verify.estimates = anyOf({"--json", "--baseline"});
  options.hasSeed = anyOf({"--seed"});
  options.asksForSweep = anyOf(
      {"--filter", "--exclude", "--shard", "--rerun-failed", "--junit", "--json", "--baseline"});
  options.sweep.isShallow = verify.depth != Depth::Run;
  Words &repeated = options.sweep.verifyFlags;
  for (const char *flag : {"--seed", "--device", "--tuning-db", "--inputs", "--expect", "--size"})
    for (const std::string &value : app[flag]->results())
      repeated.push_back(flag + ("=" + value));
  for (const char *flag : {"--hazards", "--one-launch", "--compile-only"})
    if (isOn(flag))
      repeated.emplace_back(flag);
}

} // namespace

int main(int argc, char **argv) {
  Options options;
  CLI::App app("Holds results against an independent reference. It judges run files, and compiles\n"
               "and runs anything else first: an earlier stage's output, ONNX models, suites,\n"
               "problem lists or pasted commands.",
               "chert-verify");
  app.footer(examples);
  app.add_option("input", options.paths, "The default is standard input");
  options.addTo(app);
  options.run.addTo(app);
  app.add_option("--inputs", options.verify.inputs, "Arguments, by a model's names or as arg0...")
      ->type_name("FILE");
  app.add_option("--expect", options.verify.expected,
                 "Results from elsewhere, as result0..., and any arguments that they are for")
      ->type_name("FILE");
  app.add_flag("--reduce", options.reduce, "Shrink a failing problem, and write it as a lit test")
      ->excludes("--expect");
  app.add_flag("--hazards")
      ->description("Run nothing: only check AMD code, or a bare code object, for hazards")
      ->excludes("--device", "--expect");
  app.add_flag("--compile-only")
      ->description("Run nothing: a case passes if it compiles")
      ->excludes("--device", "--hazards", "--expect");
  addSweepOptions(app, options);
  addReportOptions(app, options.sweep.report);
  return runWithOptions(argc, argv, app, [&] {
    noteGivenFlags(app, options);
    return verify(options);
  });
}
