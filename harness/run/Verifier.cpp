#include "harness/run/Verifier.h"

#include "harness/estimate/Estimation.h"
#include "harness/run/Blame.h"
#include "harness/run/Hazards.h"
#include "harness/run/PassCache.h"
#include "passes/common/Source.h"
#include "support/Version.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/Process.h"

using namespace llvm;
using mlir::ModuleOp;

namespace chert {

using Depth = VerifyOptions::Depth;

struct Verifier::Data {
  uint64_t seed = 0;
  NamedTensors inputs, expected;
  /// The file that `expected` is from. Until `settle`, they include its arguments.
  std::string expectedFile;

  /// Whatever may tell a model's sizes.
  NamedTensors all() const;
  Error settle(const Input &input, ModuleOp module);
};

namespace {

bool isResult(StringRef name) { return name.substr(name.rfind('/') + 1).starts_with("result"); }

std::string hashOfAll(const NamedTensors &tensors) {
  std::string all;
  for (const auto &[name, tensor] : tensors)
    all += hashOf(
        {name, describeTensor(tensor.shape, tensor.type), toStringRef(tensor.bytes.array())});
  return all;
}

/// A misspelt name would otherwise quietly go unjudged.
Error checkExpected(const Source &source, const NamedTensors &expected) {
  std::vector<std::string> results;
  for (const Signature &signature : source.signatures)
    for (const Parameter &result : signature.results)
      results.push_back(result.name);
  for (const std::string &name : make_first_range(expected))
    if (!is_contained(results, name))
      return badInput("the problem has no result '{0}'; it has {1}", name, join(results, ", "));
  return Error::success();
}

} // namespace

std::vector<std::string> RunSettings::flags() const {
  std::vector<std::string> words;
  if (seed)
    words.push_back("--seed=" + utostr(*seed));
  if (!inputs.empty())
    words.push_back("--inputs=" + inputs);
  if (!expected.empty())
    words.push_back("--expect=" + expected);
  if (oneLaunch)
    words.emplace_back("--one-launch");
  return words;
}

Expected<RunSettings> RunSettings::parse(ArrayRef<std::string> flags) {
  RunSettings settings;
  for (StringRef flag : flags)
    if (flag.consume_front("--inputs="))
      settings.inputs = flag;
    else if (flag.consume_front("--expect="))
      settings.expected = flag;
    else if (flag == "--one-launch")
      settings.oneLaunch = true;
    else if (!flag.consume_front("--seed=") || !to_integer(flag, settings.seed.emplace(), 10))
      return badInput("'{0}' is no seed", flag);
  return settings;
}

NamedTensors Verifier::Data::all() const {
  NamedTensors both = inputs;
  both.insert(expected.begin(), expected.end());
  return both;
}

Error Verifier::Data::settle(const Input &input, ModuleOp module) {
  if (Error error = joinErrors(input.complete(inputs, module), usePlainNames(module, expected)))
    return error;
  for (const auto &[name, tensor] : std::exchange(expected, {})) {
    const HostTensor &kept =
        (isResult(name) ? expected : inputs).emplace(name, tensor).first->second;
    if (!equal(kept.bytes.array(), tensor.bytes.array()))
      return badInput("the results of {0} are for another {1} than this run has", expectedFile,
                      name);
  }
  if (expected.empty() && !expectedFile.empty())
    return badInput("{0} holds no result: name them result0, result1...", expectedFile);
  return Error::success();
}

Expected<Verifier::Data> Verifier::gather(const RunSettings &settings) const {
  Data data{settings.seed.value_or(options.seed)};
  data.expectedFile = settings.expected.empty() ? options.expected : settings.expected;
  for (auto [path, tensors] :
       {std::pair(settings.inputs.empty() ? options.inputs : settings.inputs, &data.inputs),
        std::pair(data.expectedFile, &data.expected)}) {
    Expected<RunFile> given = path.empty() ? RunFile() : RunFile::read(path);
    if (!given)
      return given.takeError();
    *tensors = given->tensors;
  }
  return data;
}

Error Verifier::verify(const Input &input, CompileOptions compile, const Attempt &attempt,
                       raw_ostream &os) {
  if (options.depth == Depth::Hazards && input.text.starts_with(ELF::ElfMagic))
    return checkHazards(input.text, os);
  Expected<Data> data = gather(attempt.settings);
  if (!data)
    return data.takeError();
  if (input.run && !options.replays && compile.arch.empty() && compile.perfConfig.empty())
    return judgeStored(input, *data, os);
  compile.oneLaunch |= attempt.settings.oneLaunch;
  Session session(errs(), options.remarks);
  NamedTensors given = data->all();
  auto module = input.toModule(session, compile, {&given, options.sizes});
  if (Error error = module ? data->settle(input, **module) : module.takeError())
    return error;
  return compileAndJudge(**module, *data, attempt, os);
}

Error Verifier::verify(ModuleOp module, const Attempt &attempt, raw_ostream &os) {
  if (Error error =
          prepare(module, {.tuningDb = options.compile.tuningDb,
                           .oneLaunch = options.compile.oneLaunch || attempt.settings.oneLaunch}))
    return error;
  Expected<Data> data = gather(attempt.settings);
  if (Error error = data ? data->settle({}, module) : data.takeError())
    return error;
  return compileAndJudge(module, *data, attempt, os);
}

Error Verifier::judgeStored(const Input &input, Data data, raw_ostream &os) {
  Expected<Source> source = Source::parse(input.text, {&input.run->tensors});
  if (Error error = source ? data.settle(input, *source->module) : source.takeError())
    return error;
  if (Error error = checkExpected(*source, data.expected))
    return error;
  return judgeAndBlame(*source, nullptr, *input.run, data, os);
}

/// All that a verdict depends on besides the problem, its code and the checker.
Expected<std::string> Verifier::describeRun(const Data &data, StringRef arch) {
  if (options.cache.empty())
    return "";
  std::string device;
  if (options.depth == Depth::Run) {
    Expected<Device &> opened = runner.deviceFor(arch);
    if (!opened)
      return opened.takeError();
    device = opened->name();
  }
  return hashOf({device, utostr(data.seed), join(options.sizes, " "), hashOfAll(data.inputs),
                 hashOfAll(data.expected), options.estimates ? "modelled" : "",
                 sys::Process::GetEnv("CHERT_CHIP_ROUNDING").value_or("")});
}

/// A pass has two keys. One is for this very build, and spares the compile. The other is for the
/// code, so it holds for a later compiler that gives the same.
Error Verifier::compileAndJudge(ModuleOp module, const Data &data, const Attempt &attempt,
                                raw_ostream &os) {
  if (options.depth == Depth::Hazards)
    return checkHazards(module, os);
  Expected<std::string> run = describeRun(data, archOf(module));
  if (!run)
    return run.takeError();
  auto record = [&](const CodeFacts &facts) { attempt.record ? attempt.record(facts) : void(); };
  auto passAgain = [&](CodeFacts facts) {
    facts.isCached = true;
    record(facts);
    os << "passed before, says the cache\n";
    return Error::success();
  };
  PassCache cache(options.cache);
  std::string buildKey = run->empty() ? "" : hashOf({buildHash(), wholeText(module), *run});
  if (std::optional<CodeFacts> known = cache.find(buildKey))
    return passAgain(*known);

  Expected<Compiled> compiled = Compiled::of(module, {&data.inputs, options.sizes});
  if (Error error =
          compiled ? checkExpected(compiled->source, data.expected) : compiled.takeError())
    return error;
  const Program &program = compiled->program;
  CodeFacts facts = CodeFacts::of(program);
  std::string codeKey =
      run->empty() ? "" : hashOf({checkerHash(), program.source, facts.hash, *run});
  if (std::optional<CodeFacts> known = cache.find(codeKey)) {
    facts.modelledMicroseconds = known->modelledMicroseconds;
    return joinErrors(cache.add(buildKey, facts), passAgain(facts));
  }
  record(facts);
  // A chip without a model has no time, and a kernel's fault is for the run to report.
  if (auto estimation = options.estimates ? expectedToOptional(Estimation::of(
                                                program, compiled->source, data.inputs, /*seed=*/0))
                                          : std::nullopt) {
    facts.modelledMicroseconds = estimation->microseconds();
    record(facts);
  }
  if (options.depth == Depth::Compile)
    os << "compiled for " << program.arch << ", and not run\n";
  else if (auto loaded = runner.run(*compiled, data.inputs, data.seed); !loaded)
    return loaded.takeError();
  else if (Error error = judgeAndBlame(compiled->source, &program, loaded->run, data, os))
    return error;
  return joinErrors(cache.add(buildKey, facts), cache.add(codeKey, facts));
}

Error Verifier::judgeAndBlame(const Source &source, const Program *program, const RunFile &run,
                              const Data &data, raw_ostream &os) {
  BoundsCache bounds;
  bool hasExpected = !data.expected.empty();
  VerdictOptions alone{.seed = data.seed, .cache = hasExpected ? &bounds : nullptr}, both = alone;
  both.expected = &data.expected;
  Error verdict = judgeRun(source, run, both, os);
  if (!options.blames || !verdict || verdict.isA<UncheckedFailure>())
    return verdict;
  Failure failure = takeFailure(std::move(verdict));
  // No launch is to blame where only the expected results disagree.
  Status own =
      hasExpected ? takeFailure(judgeRun(source, run, alone, nulls())).status : failure.status;
  if (own == Status::Wrong)
    blame(source, program, run, runner, os);
  return make_error<Failure>(failure);
}

} // namespace chert
