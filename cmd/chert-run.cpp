// Runs, times, models or tunes a program.
#include "cmd/Options.h"
#include "harness/estimate/EstimateReport.h"
#include "harness/run/Bench.h"
#include "harness/run/Operations.h"
#include "harness/run/Reports.h"
#include "harness/suites/Sweep.h"
#include "harness/tuning/Database.h"
#include "harness/tuning/Tuner.h"
#include "support/Files.h"

using namespace chert;
using namespace llvm;

namespace {

constexpr const char *examples = R"(
Examples:
  chert-gen --arch gfx942 --operation gemm -t f16 -m 256 -n 256 -k 256 -o gemm.mlir
  chert-run gemm.mlir --stats -o run.safetensors
  chert-run gemm.mlir --arch sm_90 --bench
  chert-run gemm.mlir --estimate
  chert-run problems.txt --tune --tuning-db tuned.tsv
  chert-run --code-object k.hsaco --kernel k --grid 4 --block 256 --inputs in.safetensors
  chert-run --code-object k.hsaco --grid 4,2 --block 256 --arg 0=buffer:4096 --arg 8=i32:512)";

constexpr Seconds benchTime{0.3};
constexpr const char *defaultDatabase = "chert-tuning.tsv";

struct Options : CommonOptions {
  Words paths;
  RunOptions run;
  std::string tensors;
  bool statistics = false;
  std::string tracedWave;
  bool bench = false, listsLaunches = false;
  bool allowsHazards = false;

  bool estimate = false;
  std::string json, timeline;

  bool tune = false, retune = false;
  uint64_t tuneSeconds = 10;
  std::string filter, shard;

  std::string codeObject;
  ForeignCall call;
  int64_t computeUnits = 0;

  StringRef input() const { return paths.empty() ? StringRef("-") : paths.front(); }
};

Expected<DeviceOptions> chooseDevice(const Options &options) {
  DeviceOptions device = options.run.device;
  bool inspects = options.statistics || !options.tracedWave.empty();
  bool times = options.bench || (options.tune && !options.estimate);
  if (inspects && (times || device.choice == DeviceChoice::Gpu))
    return badInput("--stats and --trace come from the emulator, not from a GPU");
  if (times && device.choice == DeviceChoice::Emulator)
    return badInput("--bench and --tune need a GPU: the emulator's time says nothing of a chip's");
  if (inspects || times)
    device.choice = times ? DeviceChoice::Gpu : DeviceChoice::Emulator;
  if (options.allowsHazards)
    device.emulation.allowedHazards = emulator::AllowedHazards::All;
  else if (!options.codeObject.empty())
    device.emulation.allowedHazards = emulator::AllowedHazards::Latent;
  if (options.statistics)
    device.statistics = &errs();
  if (!options.tracedWave.empty()) {
    auto [workgroup, wave] = StringRef(options.tracedWave).split(':');
    if (workgroup.getAsInteger(10, device.emulation.tracedWorkgroup) ||
        (!wave.empty() && wave.getAsInteger(10, device.emulation.tracedWave)))
      return badInput("--trace takes WORKGROUP:WAVE, such as --trace=3:1");
    device.emulation.trace = &errs();
  }
  return device;
}

Error writeRun(const RunFile &run, StringRef path, const Source *source = nullptr) {
  if (Error error = writeOutput(path, [&](raw_ostream &os) -> Error {
        if (!isTerminalOutput(path))
          return run.write(os);
        printSummary(run, os, source);
        return Error::success();
      }))
    return error;
  std::string faults;
  for (const auto &[name, fault] : run.faults)
    faults += formatv("{0}{1}: {2}", faults.empty() ? "" : "; ", name, fault);
  return faults.empty() ? Error::success() : fail(Status::Wrong, "{0}", faults);
}

Error report(Expected<Estimation> estimation, std::optional<double> operations,
             const Options &options) {
  if (!estimation)
    return estimation.takeError();
  EstimateReport report(*estimation, operations, !options.timeline.empty());
  if (Error error = writeIfNamed(
          options.json, [&](raw_ostream &os) { os << formatv("{0:2}\n", report.toJson()); }))
    return error;
  if (Error error =
          writeIfNamed(options.timeline, [&](raw_ostream &os) { report.printTimeline(os); }))
    return error;
  // Standard output is left to a file that goes there.
  if (options.output == "-" && (options.json == "-" || options.timeline == "-"))
    return Error::success();
  return writeIfNamed(options.output, [&](raw_ostream &os) { report.print(os); });
}

Error bench(Runner &runner, const Compiled &compiled, Runner::Loaded &loaded,
            const Options &options) {
  if (Error error = judgeRun(compiled.source, loaded.run, {options.run.seed}, errs()))
    return error;
  Expected<double> operations = countOperations(compiled.source, loaded.run.tensors);
  if (!operations)
    return operations.takeError();
  auto bench =
      Bench::of(cantFail(runner.deviceFor(compiled.program.arch)), compiled.source, loaded.run);
  if (!bench)
    return bench.takeError();
  Expected<Seconds> time = bench->measure(*loaded.executable, compiled.program, benchTime);
  if (!time)
    return time.takeError();
  if (Error error = options.listsLaunches
                        ? bench->printLaunches(*loaded.executable, compiled.program, outs())
                        : Error::success())
    return error;
  outs() << formatv("{0} on {1} with {2}\n", describeSpeed(*time, *operations),
                    loaded.run.notes.at("device"), loaded.run.notes.at("perf_config"));
  return options.output == "-" ? Error::success() : writeRun(loaded.run, options.output);
}

Error runProblem(Runner &runner, NamedTensors tensors, const Options &options) {
  Expected<Input> input = Input::read(options.input());
  if (!input)
    return input.takeError();
  Reproducer reproducer = input->reproducer(options.input());
  Session session(errs(), options.remarks);
  SizeChoice sizes{&tensors, options.run.sizes};
  auto module = input->toModule(session, options.compile, sizes);
  if (Error error = module ? input->complete(tensors, **module) : module.takeError())
    return error;
  Expected<Compiled> compiled = Compiled::of(**module, sizes);
  if (!compiled)
    return compiled.takeError();
  if (options.estimate) {
    Expected<double> operations =
        countOperations(compiled->source, tensors, /*mostScores=*/1 << 20);
    if (!operations)
      return operations.takeError();
    return report(
        Estimation::of(compiled->program, compiled->source, std::move(tensors), options.run.seed),
        *operations, options);
  }
  auto loaded = runner.run(*compiled, std::move(tensors), options.run.seed);
  if (!loaded)
    return loaded.takeError();
  return options.bench ? bench(runner, *compiled, *loaded, options)
                       : writeRun(loaded->run, options.output, &compiled->source);
}

Error runKernel(Runner &runner, const NamedTensors &tensors, const Options &options) {
  auto object = readInput(options.codeObject, [](StringRef start) {
    return start.starts_with("\177ELF") ? UINT64_MAX : maxTextBytes;
  });
  if (!object)
    return object.takeError();
  Expected<ForeignKernel> kernel = ForeignKernel::of((*object)->getBuffer(), options.call, tensors);
  if (!kernel)
    return kernel.takeError();
  if (options.estimate)
    return report(Estimation::of(*kernel, options.computeUnits), std::nullopt, options);
  Expected<RunFile> run = kernel->run(runner);
  return run ? writeRun(*run, options.output) : run.takeError();
}

Error tuneOne(Runner &runner, const TuneOptions &tuning, const Options &options) {
  Expected<Input> input = Input::read(options.input());
  if (!input)
    return input.takeError();
  Session session;
  auto module =
      input->toSource(session, {.arch = options.compile.arch}, {.flags = options.run.sizes});
  return module ? tune(**module, runner, tuning, outs()) : module.takeError();
}

Error tuneAll(Runner &runner, const Options &options) {
  if (!options.estimate && localArchs().empty())
    return badInput("--tune needs a GPU, and none was found; with --estimate it ranks AMD kernels "
                    "by their modelled time");
  TuneOptions tuning{tuningDatabasePath(options.compile.tuningDb),
                     Seconds(options.tuneSeconds),
                     options.retune,
                     options.run.seed,
                     options.run.sizes,
                     options.estimate};
  if (tuning.database.empty()) {
    tuning.database = defaultDatabase;
    note("the winners go to " + tuning.database + "; --tuning-db names another file");
  }
  if (Error error = checkAppendable(tuning.database))
    return error;
  if (options.paths.size() <= 1 && !holdsCases(options.input()))
    return tuneOne(runner, tuning, options);

  CaseOptions choices{.defaultArch = [] { return cantFail(chooseArch("")).str(); }};
  if (!options.compile.arch.empty())
    choices.archs = {options.compile.arch};
  Expected<std::vector<Case>> cases = loadCases(options.paths, choices);
  if (!cases)
    return cases.takeError();
  // A worker of its own lets the rest be tuned after a kernel has faulted.
  Expected<Status> status = sweep(
      *cases,
      [&](mlir::ModuleOp module, const Attempt &) { return tune(module, runner, tuning, outs()); },
      {.jobs = 1, .filter = options.filter, .shard = options.shard, .report = {.verbose = true}});
  return status ? fail(*status, "") : status.takeError();
}

Error run(const Options &options) {
  Expected<DeviceOptions> device = chooseDevice(options);
  if (!device)
    return device.takeError();
  Runner runner(*device);
  if (options.tune)
    return tuneAll(runner, options);
  if (options.paths.size() > 1 || holdsCases(options.input()))
    return badInput("chert-run runs one problem; chert-verify sweeps many, and --tune tunes them");
  RunFile given;
  if (!options.tensors.empty())
    if (Error error = RunFile::read(options.tensors).moveInto(given))
      return error;
  return options.codeObject.empty() ? runProblem(runner, std::move(given.tensors), options)
                                    : runKernel(runner, given.tensors, options);
}

void addTuningOptions(CLI::App &app, Options &options) {
  app.option_defaults()->group("Tuning");
  CLI::Option *tune =
      app.add_flag("--tune", options.tune, "Record the fastest perf_config for problems or suites")
          ->excludes("--bench", "--perf_config", "--inputs", "-o", "--one-launch");
  app.add_option("--tune-seconds", options.tuneSeconds, "For each problem; the default is 10")
      ->check(wholeNumber(1, 1000))
      ->needs(tune);
  app.add_flag("--retune", options.retune, "Also those that the database has")->needs(tune);
  app.add_option("--filter", options.filter, "Only the cases that match")->needs(tune);
  app.add_option("--shard", options.shard, "I/N: every Nth case, from the Ith")->needs(tune);
}

void addEstimateOptions(CLI::App &app, Options &options) {
  app.option_defaults()->group("Modelled time on AMD's GPUs");
  CLI::Option *estimate =
      app.add_flag(
             "--estimate", options.estimate,
             "Run nothing: print the modelled time and what bounds it. --tune then ranks by it")
          ->excludes("--bench", "--stats", "--trace", "--device");
  app.add_option("--json", options.json, "Also write that as JSON")
      ->type_name("FILE")
      ->needs(estimate)
      ->excludes("--tune");
  app.add_option("--timeline", options.timeline, "Write the waves of a compute unit, for Perfetto")
      ->type_name("FILE")
      ->needs(estimate)
      ->excludes("--tune");
}

void addCodeObjectOptions(CLI::App &app, Options &options) {
  app.option_defaults()->group("A kernel from any compiler");
  ForeignCall &call = options.call;
  CLI::Option *object =
      app.add_option("--code-object", options.codeObject,
                     "Without --arg, its pointers are arg0... of --inputs")
          ->type_name("FILE")
          ->excludes("input", "--bench", "--tune", "--arch", "--perf_config", "--one-launch");
  app.add_option("--kernel", call.kernel, "Its name, if there are several")->needs(object);
  object->needs(
      app.add_option("--grid", call.grid, "Workgroups")->type_name("X[,Y[,Z]]")->needs(object));
  object->needs(app.add_option("--block", call.block, "Threads in each")
                    ->type_name("X[,Y[,Z]]")
                    ->needs(object));
  app.add_option("--lds", call.ldsBytes, "Bytes of dynamic LDS")
      ->check(wholeNumber(0, INT32_MAX))
      ->needs(object);
  app.add_option(
         "--arg", call.arguments,
         "The argument at that byte. KIND is i32, u64, f32 and the like, tensor with a name from "
         "--inputs, or buffer with a count of zero bytes")
      ->type_name("OFFSET=KIND:VALUE")
      ->allow_extra_args(false)
      ->needs(object);
  app.add_option("--num_cu", options.computeUnits, "The compute units of the modelled GPU")
      ->check(wholeNumber(1, 4096))
      ->needs(object, "--estimate");
}

} // namespace

int main(int argc, char **argv) {
  Options options;
  CLI::App app("Runs the output of any earlier stage, and writes its inputs and results as one\n"
               "safetensors file; on a terminal, a summary. Given such a file, it replays it.",
               "chert-run");
  app.footer(examples);
  app.add_option("input", options.paths,
                 "MLIR, an ONNX model or a run file; the default is standard input");
  options.addTo(app);
  options.run.addTo(app);
  app.add_option("--inputs", options.tensors,
                 "A safetensors file of arg0..., or of a model's own names; the rest are random")
      ->type_name("FILE");
  app.add_flag("--stats", options.statistics, "Count instructions, bytes and LDS bank conflicts");
  app.add_flag("--trace{0:0}", options.tracedWave,
               "Print one wave's instructions and values; =WORKGROUP:WAVE picks it");
  app.add_flag("--allow-hazards", options.allowsHazards,
               "Emulate code that a chip can get wrong, with a note");
  app.add_flag("--bench", options.bench, "Check the results, then print the time on the GPU");
  app.add_flag("--launches", options.listsLaunches,
               "With --bench, first the time of each launch and its ops")
      ->needs("--bench");
  emulator::Options &emulation = options.run.device.emulation;
  app.add_flag("--allow-races", emulation.allowsRaces,
               "Report races in LDS as warnings, and go on");
  CLI::Option *order = addChoice(
      app, "--wave-order", emulation.order,
      {{"ascending", emulator::WaveOrder::Ascending}, {"turns", emulator::WaveOrder::ByTurns}},
      "Emulated waves each run to the next barrier, or take turns at every instruction, which is "
      "the default for --code-object");
  addTuningOptions(app, options);
  addEstimateOptions(app, options);
  addCodeObjectOptions(app, options);
  return runWithOptions(argc, argv, app, [&] {
    if (order->empty() && !options.codeObject.empty())
      emulation.order = emulator::WaveOrder::ByTurns;
    return run(options);
  });
}
