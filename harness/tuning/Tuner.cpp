#include "harness/tuning/Tuner.h"

#include "harness/problems/Problem.h"
#include "harness/run/Reports.h"
#include "harness/tuning/Database.h"
#include "support/Progress.h"
#include "support/Tool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ThreadPool.h"

using namespace llvm;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace chert {
namespace {

/// The shares of the budget after which no more candidates are compiled, tried, or timed again.
constexpr double compileShare = 0.35, trialShare = 0.75, finalShare = 0.9;
constexpr size_t maxCandidates = 96, finalists = 4, finalRounds = 3;
constexpr Seconds trialTime = 10ms, finalTime = 30ms;
/// Of the sample that a candidate's results are judged by.
constexpr double checkWork = 0x1p28;

struct Candidate {
  /// Empty for the default.
  std::string perfConfig;
  Program program;
  std::unique_ptr<Executable> executable;
  /// Why it could not be built, or was wrong.
  std::optional<Failure> failure;
  std::vector<Seconds> times;

  std::string name() const { return perfConfig.empty() ? defaultSettings.str() : perfConfig; }
  Seconds time() const {
    std::vector<Seconds> sorted = times;
    sort(sorted);
    return sorted[sorted.size() / 2];
  }
};

class Tuner {
public:
  Tuner(const Source &source, Device &device, const TuneOptions &options, Clock::time_point start)
      : source(source), device(device), options(options), start(start) {}

  /// The candidates that were right, fastest first. An error ends the trials, since it may have
  /// cost the GPU's context, but leaves what was found before it.
  Error rank(MutableArrayRef<Candidate> candidates, std::vector<Candidate *> &ranking) {
    if (Error error = buildAll(candidates))
      return error;
    Error error = tryAll(candidates, ranking);
    clearProgressBar();
    auto sortFirst = [&](size_t count) {
      std::ranges::sort(MutableArrayRef(ranking).take_front(count), {}, &Candidate::time);
    };
    sortFirst(ranking.size());
    if (error || ranking.size() < 2)
      return error;

    // The GPU's clock drifts, so those that are close are timed again in turn.
    for (size_t round = 0; round < finalRounds; ++round)
      for (Candidate *candidate : ArrayRef(ranking).take_front(finalists))
        if (!isPast(finalShare))
          if (Error failure = time(*candidate, finalTime))
            return failure;
    sortFirst(finalists);
    return Error::success();
  }

private:
  bool isPast(double share) const { return Clock::now() - start > options.budget * share; }

  Error build(Candidate &candidate, StringRef text) {
    Reproducer reproducer(text, {"chert-translate", "--perf_config=" + candidate.perfConfig});
    std::string diagnostics;
    raw_string_ostream os(diagnostics);
    Session session(os);
    auto module = session.parse(text, "<source>");
    if (!module)
      return module.takeError();
    if (Error error = applyOptions(**module, {.perfConfig = candidate.perfConfig}))
      return error;
    Expected<Program> program = compile(**module, defaultLowerOptions());
    if (!program) {
      Failure failure = takeFailure(program.takeError());
      return fail(failure.status, "{0}", StringRef(diagnostics + failure.text).trim().str());
    }
    candidate.program = std::move(*program);
    return device.load(candidate.program.object).moveInto(candidate.executable);
  }

  Error buildAll(MutableArrayRef<Candidate> candidates) {
    std::string text = sourceOf(*source.module);
    DefaultThreadPool pool;
    for (Candidate &candidate : candidates)
      pool.async([&] {
        if (&candidate == &candidates.front() || !isPast(compileShare))
          if (Error error = build(candidate, text))
            candidate.failure = takeFailure(std::move(error));
      });
    Error error = startRun(source, {}, options.seed).moveInto(run);
    pool.wait();
    return error;
  }

  /// Most candidates add in the same order, so their results need only be compared with the last.
  Error judgeResults() {
    auto isSame = [&](const auto &known) {
      return known.second.bytes.array() == run.tensors.at(known.first).bytes.array();
    };
    if (!rightResults.empty() && run.faults.empty() && all_of(rightResults, isSame))
      return Error::success();
    std::string verdicts;
    raw_string_ostream os(verdicts);
    if (Error error = judgeRun(source, run, {options.seed, checkWork}, os))
      return fail(takeFailure(std::move(error)).status, "{0}", StringRef(verdicts).trim());
    for (const Signature &signature : source.signatures)
      for (const Parameter &result : signature.results)
        rightResults.insert_or_assign(result.name, run.tensors.at(result.name));
    return Error::success();
  }

  Error time(Candidate &candidate, Seconds duration) {
    Expected<Seconds> time =
        measure(*candidate.executable, candidate.program, source, run, duration);
    if (time)
      candidate.times.push_back(*time);
    return time.takeError();
  }

  Error tryAll(MutableArrayRef<Candidate> candidates, std::vector<Candidate *> &right) {
    size_t built = count_if(candidates, [](Candidate &each) { return bool(each.executable); });
    size_t tried = 0;
    for (Candidate &candidate : candidates) {
      if (!candidate.executable || (!right.empty() && isPast(trialShare)))
        continue;
      drawProgressBar(tried++, built, candidate.name());
      auto twin = find_if(right, [&](const Candidate *other) {
        return other->program.object == candidate.program.object;
      });
      if (twin != right.end()) {
        // The default is better recorded by its name, which outlives the cost model.
        if ((*twin)->perfConfig.empty())
          (*twin)->perfConfig = candidate.perfConfig;
        continue;
      }
      if (Error error = execute(*candidate.executable, candidate.program, source, run)) {
        Failure failure = takeFailure(std::move(error));
        return fail(failure.status, "with {0}: {1}", candidate.name(), failure.text);
      }
      if (Error wrong = judgeResults())
        candidate.failure = takeFailure(std::move(wrong));
      else if (Error error = time(candidate, trialTime))
        return error;
      else
        right.push_back(&candidate);
    }
    return Error::success();
  }

  const Source &source;
  Device &device;
  const TuneOptions &options;
  Clock::time_point start;
  RunFile run;
  NamedTensors rightResults;
};

/// The generator's flags, else the functions' names.
std::string describe(const Source &source) {
  if (auto flags = source.module.get()->getAttrOfType<mlir::StringAttr>(problemAttrName))
    return flags.str();
  return join(map_range(source.signatures, [](const Signature &each) { return each.name; }), " ");
}

/// That a candidate does not fit is no fault, unless none does.
Error reportFailures(ArrayRef<Candidate> candidates, bool hasWinner) {
  Status worst = Status::Right;
  for (const Candidate &candidate : candidates) {
    if (!candidate.failure || (hasWinner && candidate.failure->status == Status::BadInput))
      continue;
    errs() << "with " << candidate.name() << ": " << candidate.failure->text << "\n";
    worst = std::max(worst, candidate.failure->status);
  }
  return worst == Status::Right ? Error::success() : fail(worst, "");
}

} // namespace

Error tune(mlir::ModuleOp module, Runner &runner, const TuneOptions &options, raw_ostream &os) {
  Clock::time_point start = Clock::now();
  Expected<Device &> device = runner.deviceFor(archOf(module));
  if (!device)
    return device.takeError();
  clearSettings(module);
  Expected<Source> source = Source::parse(sourceOf(module));
  if (!source)
    return source.takeError();
  TuningKey key = TuningKey::of(*source->module);
  Expected<std::optional<std::string>> known = findTuned(options.database, key);
  if (!known)
    return known.takeError();
  if (*known && !options.again) {
    os << describe(*source) << ": " << **known << " (tuned before)\n";
    return Error::success();
  }

  Expected<Words> space = tuningSpace(*source->module);
  if (!space)
    return space.takeError();
  Expected<double> operations = countOperations(*source);
  if (!operations)
    return operations.takeError();
  std::vector<Candidate> candidates(1);
  for (const std::string &perfConfig : ArrayRef(*space).take_front(maxCandidates))
    candidates.push_back({perfConfig});

  std::vector<Candidate *> ranking;
  Error error = Tuner(*source, *device, options, start).rank(candidates, ranking);
  error = joinErrors(reportFailures(candidates, !ranking.empty()), std::move(error));
  if (ranking.empty())
    return error;
  const Candidate &winner = *ranking.front();
  os << formatv("{0}: {1} at {2}", describe(*source), winner.name(),
                describeSpeed(winner.time(), *operations));
  if (!candidates.front().times.empty())
    os << formatv(", {0:f2}x the default", candidates.front().time() / winner.time());
  os << formatv(" (the best of {0})\n", ranking.size());
  return joinErrors(std::move(error),
                    recordTuned(options.database, {key, winner.name(), winner.time().count() * 1e6,
                                                   device->name(), describe(*source)}));
}

} // namespace chert
