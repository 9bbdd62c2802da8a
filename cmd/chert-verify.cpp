// Judges a run, a problem, or a sweep of many.
#include "cmd/Options.h"
#include "harness/fuzz/Fuzz.h"
#include "harness/fuzz/Reduce.h"
#include "harness/run/EmbedInputs.h"
#include "harness/run/Hazards.h"
#include "harness/run/Runner.h"
#include "support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"

using namespace chert;
using namespace llvm;

namespace {

constexpr const char *examples = R"(
The status is 0 if every result is right, 1 if one is wrong, 2 for bad input, and 3 for a fault in
chert or the driver.

Examples:
  chert-gen --operation gemm -t f16 -m 1000 -n 520 -k 769 | chert-verify --arch gfx1100
  chert-verify testsuites/e2e/*.toml --arch gfx942,gfx950 --junit report.xml
  chert-verify runs/*.safetensors --junit report.xml
  chert-verify --fuzz 100 --seed 7
  chert-verify bug.mlir --reduce -o small.mlir)";

struct Options : CommonOptions {
  Words paths;
  RunOptions run;
  SweepOptions sweep;
  FuzzOptions fuzz;
  bool reduce = false, hasSeed = false, onlyHazards = false, onlyCompiles = false;
  /// Whether flags were given that only a new run could honour, or only a sweep.
  bool asksForRun = false, asksForSweep = false;

  StringRef input() const { return paths.empty() ? StringRef("-") : paths.front(); }
  Words archs() const {
    SmallVector<StringRef> names;
    SplitString(compile.arch, names, ", ");
    return {names.begin(), names.end()};
  }
};

Error runAndJudge(mlir::ModuleOp module, Runner &runner, NamedTensors inputs,
                  const RunOptions &options, raw_ostream &os) {
  Expected<Compiled> compiled = Compiled::of(module, {&inputs, options.sizes});
  if (!compiled)
    return compiled.takeError();
  auto loaded = runner.run(*compiled, std::move(inputs), options.seed);
  return loaded ? judgeRun(compiled->source, loaded->run, {options.seed}, os) : loaded.takeError();
}

Error compileOnly(mlir::ModuleOp module, const RunOptions &options, raw_ostream &os) {
  Expected<Compiled> compiled = Compiled::of(module, {.flags = options.sizes});
  if (compiled)
    os << "compiled for " << compiled->program.arch << ", and not run\n";
  return compiled.takeError();
}

Judge judgeInWorker(Runner &runner, const Options &options) {
  return [&](mlir::ModuleOp module) {
    if (Error error = prepare(
            module, {.tuningDb = options.compile.tuningDb, .oneLaunch = options.compile.oneLaunch}))
      return error;
    if (options.onlyHazards)
      return checkHazards(module, outs());
    if (options.onlyCompiles)
      return compileOnly(module, options.run, outs());
    return runAndJudge(module, runner, {}, options.run, outs());
  };
}

/// The report is written whatever the verdict.
Error report(StringRef path, function_ref<Error(raw_ostream &)> judge) {
  std::string text;
  raw_string_ostream os(text);
  Error verdict = judge(os);
  return text.empty() ? std::move(verdict)
                      : joinErrors(writeOutput(path, text), std::move(verdict));
}

/// Judges the results that a run file holds, or else runs the input first.
Error verifyInput(const Input &input, Runner &runner, const Options &options, raw_ostream &os) {
  if (options.onlyHazards && input.text.starts_with(ELF::ElfMagic))
    return checkHazards(input.text, os);
  if (input.run && !options.asksForRun) {
    Expected<Source> source = Source::parse(input.text, {&input.run->tensors});
    return source ? judgeRun(*source, *input.run, {options.run.seed}, os) : source.takeError();
  }
  Session session(errs(), options.remarks);
  auto module = input.toModule(session, options.compile);
  if (!module)
    return module.takeError();
  if (options.onlyHazards)
    return checkHazards(**module, os);
  if (options.onlyCompiles)
    return compileOnly(**module, options.run, os);
  return runAndJudge(**module, runner, input.run ? input.run->tensors : NamedTensors(), options.run,
                     os);
}

Error verifyOne(Runner &runner, const Options &options) {
  Expected<Input> input = Input::read(options.input());
  if (!input)
    return input.takeError();
  Reproducer reproducer(input->text, commandWithout(options.input()));
  return report(options.output,
                [&](raw_ostream &os) { return verifyInput(*input, runner, options, os); });
}

Error reduceOne(Runner &runner, Options options) {
  Expected<Input> input = Input::read(options.input());
  if (!input)
    return input.takeError();
  Session session;
  auto module = input->toSource(session, options.compile);
  if (!module)
    return module.takeError();
  StringRef subject = "the problem";
  if (input->run) {
    subject = "a new run on the file's inputs";
    if (uint64_t seed = 0;
        !options.hasSeed && to_integer(input->run->notes["seed"], seed) && seed) {
      options.run.seed = seed;
      options.sweep.verifyFlags.push_back("--seed=" + utostr(seed));
    }
    if (Error error = embedInputs(**module, input->run->tensors, options.run.seed))
      return error;
  }
  Expected<std::string> test =
      reduce(**module, judgeInWorker(runner, options), options.sweep, subject);
  return test ? writeOutput(options.output, *test) : test.takeError();
}

/// One case, or one for each chip of --arch. What is wrong with the file is the case's failure.
std::vector<Case> casesOfRunFile(StringRef path, std::unique_ptr<MemoryBuffer> buffer,
                                 Runner &runner, const Options &options) {
  std::shared_ptr<MemoryBuffer> bytes = std::move(buffer);
  auto view = [](const MemoryBuffer &whole) {
    return Input::of(MemoryBuffer::getMemBuffer(whole.getMemBufferRef(), false));
  };
  Words archs = options.archs();
  if (archs.empty()) {
    std::optional<Input> input = expectedToOptional(view(*bytes));
    archs = {input ? input->run->arch : "an unknown chip"};
  }
  // Only what came through a pipe stays in memory until its turn.
  if (path != "-" && sys::fs::is_regular_file(path))
    bytes = nullptr;

  std::vector<Case> cases;
  for (const std::string &arch : archs) {
    Problem problem{.kind = ProblemKind::File, .arch = arch, .file = path.str()};
    CompileOptions compile = options.compile;
    Words words{problem.file};
    if (!compile.arch.empty())
      words.push_back("--arch=" + (compile.arch = arch));
    if (!compile.perfConfig.empty())
      words.push_back("--perf_config=" + compile.perfConfig);
    auto judge = [=, &runner, &options] {
      Options own = options;
      own.compile = compile;
      Expected<Input> input = bytes ? view(*bytes) : Input::read(problem.file);
      return input ? verifyInput(*input, runner, own, outs()) : input.takeError();
    };
    cases.push_back({.name = problem.file, .problem = problem, .runFile = {{judge, words}}});
  }
  return cases;
}

Expected<std::vector<Case>> gatherCases(Runner &runner, const Options &options) {
  if (options.fuzz.count == 0)
    return loadCases(options.paths.empty() ? Words{"-"} : options.paths,
                     {options.archs(), [] { return cantFail(chooseArch("")).str(); },
                      options.compile.perfConfig,
                      [&](StringRef path, std::unique_ptr<MemoryBuffer> buffer) {
                        return casesOfRunFile(path, std::move(buffer), runner, options);
                      }});
  FuzzOptions fuzz = options.fuzz;
  fuzz.seed = options.run.seed;
  fuzz.archs = options.archs();
  fuzz.oneLaunch = options.compile.oneLaunch;
  return drawCases(fuzz);
}

/// Skips the cases that no device here can run, and says where the others do.
void assignDevices(MutableArrayRef<Case> cases, const Options &options) {
  DeviceChoice choice = options.run.device.choice;
  std::map<StringRef, StringRef> devices;
  for (Case &each : cases) {
    // Judging stored results needs no device.
    std::optional<TargetId> target = expectedToOptional(TargetId::parse(each.problem.arch));
    if (!target || (each.runFile && !options.asksForRun))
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

Error verify(const Options &options) {
  Runner runner(options.run.device);
  bool isSweep = options.asksForSweep || options.paths.size() > 1 || options.archs().size() > 1 ||
                 holdsCases(options.input());
  if (!isSweep)
    return options.reduce ? reduceOne(runner, options) : verifyOne(runner, options);
  if (options.reduce)
    return badInput(
        "--reduce takes one problem on one chip; a sweep prints each failure's command");
  if (options.output != "-")
    return badInput("a sweep reports on standard output; --junit FILE writes a report");

  Expected<std::vector<Case>> cases = gatherCases(runner, options);
  if (!cases)
    return cases.takeError();
  if (!options.onlyHazards && !options.onlyCompiles)
    assignDevices(*cases, options);
  Expected<Status> status = sweep(*cases, judgeInWorker(runner, options), options.sweep);
  return status ? fail(*status, "") : status.takeError();
}

void addSweepOptions(CLI::App &app, Options &options) {
  SweepOptions &sweep = options.sweep;
  app.option_defaults()->group("Sweeps, for which --arch takes a list");
  app.add_option("-j,--jobs", sweep.jobs, "Cases at once; the default is one for each core")
      ->check(wholeNumber(0, 1024));
  app.add_option("--filter", sweep.filter, "Only cases whose name or flags match this expression");
  app.add_option("--shard", sweep.shard, "I/N: every Nth case, from the Ith");
  app.add_option("--junit", sweep.junit, "Write a JUnit report")->type_name("FILE");
  app.add_option("--timeout", sweep.timeoutSeconds, "Seconds that a case may take")
      ->check(wholeNumber(1, INT32_MAX));
  app.add_flag("-v,--verbose", sweep.verbose, "Also show the cases that pass");
  CLI::Option *fuzz = app.add_option("--fuzz", options.fuzz.count, "Sweep this many random cases")
                          ->check(wholeNumber(1, maxCasesInSweep))
                          ->excludes("input", "--perf_config");
  app.add_option("--fuzz-kinds", options.fuzz.kinds, "Operations to draw, or graph")
      ->delimiter(',')
      ->needs(fuzz);
}

/// What follows from which flags were given at all.
void noteGivenFlags(const CLI::App &app, Options &options) {
  auto anyOf = [&](std::initializer_list<const char *> flags) {
    return any_of(flags, [&](const char *flag) { return app.count(flag) != 0; });
  };
  options.asksForRun = anyOf({"--arch", "--perf_config", "--tuning-db", "--device", "--hazards",
                              "--compile-only", "--one-launch"});
  options.hasSeed = anyOf({"--seed"});
  options.asksForSweep = anyOf({"--fuzz", "--filter", "--shard", "--junit"});
  for (const char *flag : {"--seed", "--device", "--tuning-db"})
    if (app.count(flag) != 0)
      options.sweep.verifyFlags.push_back(flag + ("=" + app[flag]->results().back()));
  for (const std::string &size : options.run.sizes)
    options.sweep.verifyFlags.push_back("--size=" + size);
  if (options.onlyHazards)
    options.sweep.verifyFlags.push_back("--hazards");
  if (options.compile.oneLaunch)
    options.sweep.verifyFlags.push_back("--one-launch");
  if (options.onlyCompiles)
    options.sweep.verifyFlags.push_back("--compile-only");
}

} // namespace

int main(int argc, char **argv) {
  Options options;
  CLI::App app("Holds results against an independent reference. It judges run files, and compiles\n"
               "and runs anything else first: an earlier stage's output, suites or problem lists.",
               "chert-verify");
  app.footer(examples);
  app.add_option("input", options.paths, "The default is standard input");
  options.addTo(app);
  options.run.addTo(app);
  app.add_flag("--reduce", options.reduce, "Shrink a failing problem, and write it as a lit test");
  app.add_flag("--hazards", options.onlyHazards,
               "Run nothing: only check AMD code, or a bare code object, for hazards")
      ->excludes("--device");
  app.add_flag("--compile-only", options.onlyCompiles, "Run nothing: a case passes if it compiles")
      ->excludes("--device", "--hazards");
  addSweepOptions(app, options);
  return runWithOptions(argc, argv, app, [&] {
    noteGivenFlags(app, options);
    return verify(options);
  });
}
