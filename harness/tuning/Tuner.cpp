#include "harness/tuning/Tuner.h"

#include "harness/estimate/Estimation.h"
#include "harness/problems/Problem.h"
#include "harness/run/Bench.h"
#include "harness/run/Operations.h"
#include "harness/run/Reports.h"
#include "harness/tuning/Database.h"
#include "support/Progress.h"
#include "support/Tool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ThreadPool.h"

#include <mutex>

using namespace llvm;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace chert {
namespace {

/// The fractions of the time budget at which compiling, first timings and the final rounds stop.
constexpr double compileShare = 0.3, trialShare = 0.7, finalShare = 0.85;
constexpr size_t maxCandidates = 96, finalists = 4, finalRounds = 3;
constexpr Seconds trialTime = 10ms, finalTime = 30ms;
/// The reference's work limit for checking one candidate.
constexpr double checkWork = 0x1p26;

struct Candidate {
  /// Empty for the default.
  std::string perfConfig;
  std::optional<Program> program;
  std::unique_ptr<Executable> executable;
  /// Why it could not be built, or was wrong.
  std::optional<Failure> failure;
  std::vector<Seconds> times;

  std::string name() const { return perfConfig.empty() ? defaultConfig.str() : perfConfig; }
  Seconds time() const {
    std::vector<Seconds> sorted = times;
    sort(sorted);
    return sorted[sorted.size() / 2];
  }
};

Error build(Candidate &candidate, const Source &source, StringRef text) {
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
  if (program)
    program = source.fit(std::move(*program));
  if (!program) {
    Failure failure = takeFailure(program.takeError());
    return fail(failure.status, "{0}", StringRef(diagnostics + failure.text).trim().str());
  }
  candidate.program = std::move(*program);
  return Error::success();
}

/// Those that could be built within the budget, the winner first.
std::vector<Candidate *> rankByModel(MutableArrayRef<Candidate> candidates, const Source &source,
                                     const TuneOptions &options, std::string &device) {
  std::string text = sourceOf(*source.module);
  Clock::time_point start = Clock::now();
  std::mutex sourceInUse;
  auto estimate = [&](Candidate &candidate) -> Error {
    if (Error error = build(candidate, source, text))
      return error;
    std::unique_lock lock(sourceInUse);
    auto estimation = Estimation::of(*candidate.program, source, {}, options.seed);
    if (!estimation)
      return estimation.takeError();
    device = (modelledDevice + " " + estimation->gpu.name).str();
    lock.unlock();
    candidate.times.emplace_back(estimation->microseconds() / 1e6);
    return Error::success();
  };
  DefaultThreadPool pool;
  for (Candidate &candidate : candidates)
    pool.async([&] {
      if (&candidate == &candidates.front() || Clock::now() - start < options.budget)
        if (Error error = estimate(candidate))
          candidate.failure = takeFailure(std::move(error));
    });
  pool.wait();
  // The default comes last, so that its explicit twin wins a tie.
  std::vector<Candidate *> ranking;
  for (Candidate &candidate : concat<Candidate>(candidates.drop_front(), candidates.take_front()))
    if (!candidate.times.empty())
      ranking.push_back(&candidate);
  std::ranges::stable_sort(ranking, {}, &Candidate::time);
  return ranking;
}

class Tuner {
public:
  Tuner(const Source &source, Device &device, const TuneOptions &options, Clock::time_point start)
      : source(source), device(device), options(options), start(start) {}

  /// The candidates that were right, the winner first. An error ends the trials, since it may have
  /// cost the GPU's context, but leaves what was found before it.
  Error rank(MutableArrayRef<Candidate> candidates, std::vector<Candidate *> &ranking) {
    if (Error error = buildAll(candidates))
      return error;
    Error error = tryAll(candidates, ranking);
    clearProgressBar();
    if (ranking.size() < 2)
      return error;
    // The default is always a finalist, so that only a candidate that beats it side by side wins.
    bool hasDefault = ranking.front() == &candidates.front();
    sortByTime(MutableArrayRef(ranking).drop_front(hasDefault ? 1 : 0));
    MutableArrayRef<Candidate *> best = MutableArrayRef(ranking).take_front(finalists);
    if (!error)
      error = timeInTurn(best);
    sortByTime(best);
    return error;
  }

private:
  bool isPast(double share) const { return Clock::now() - start > options.budget * share; }

  static void sortByTime(MutableArrayRef<Candidate *> candidates) {
    std::ranges::stable_sort(candidates, {}, &Candidate::time);
  }

  /// The GPU slows as it warms, so only times taken side by side compare.
  Error timeInTurn(ArrayRef<Candidate *> candidates) {
    for (size_t round = 0; round < finalRounds && !isPast(finalShare); ++round)
      for (Candidate *candidate : candidates) {
        if (Error error = time(*candidate, finalTime))
          return error;
        if (round == 0)
          candidate->times.erase(candidate->times.begin());
      }
    return Error::success();
  }

  Error buildAll(MutableArrayRef<Candidate> candidates) {
    std::string text = sourceOf(*source.module);
    DefaultThreadPool pool;
    for (Candidate &candidate : candidates)
      pool.async([&] {
        if (&candidate == &candidates.front() || !isPast(compileShare))
          if (Error error = build(candidate, source, text))
            candidate.failure = takeFailure(std::move(error));
      });
    Error error = startRun(source, {}, options.seed).moveInto(run);
    if (!error)
      error = Bench::of(device, source, run).moveInto(bench);
    pool.wait();
    return error;
  }

  /// Wrong results become the candidate's failure. Most candidates add in the same order as an
  /// earlier one, and so need no new verdict.
  Error check(Candidate &candidate) {
    Expected<uint64_t> results = bench->execute(*candidate.executable, *candidate.program);
    if (!results || rightResults.contains(*results))
      return results.takeError();
    if (Error error = bench->collect(*candidate.executable, *candidate.program))
      return error;
    std::string verdicts;
    raw_string_ostream os(verdicts);
    // The first verdict on a whole layer can take longer than all the trials may.
    Clock::time_point before = Clock::now();
    bool isFirst = bounds.empty();
    Error wrong = judgeRun(source, run, {options.seed, checkWork, &bounds}, os);
    if (isFirst)
      start += Clock::now() - before;
    if (wrong)
      candidate.failure = takeFailure(
          fail(takeFailure(std::move(wrong)).status, "{0}", StringRef(verdicts).trim()));
    else
      rightResults.insert(*results);
    return Error::success();
  }

  Error time(Candidate &candidate, Seconds duration) {
    Expected<Seconds> time = bench->measure(*candidate.executable, *candidate.program, duration);
    if (time)
      candidate.times.push_back(*time);
    return time.takeError();
  }

  Error tryAll(MutableArrayRef<Candidate> candidates, std::vector<Candidate *> &right) {
    size_t built = count_if(candidates, [](Candidate &each) { return each.program.has_value(); });
    size_t tried = 0;
    for (Candidate &candidate : candidates) {
      if (!candidate.program || (!right.empty() && isPast(trialShare)))
        continue;
      drawProgressBar(tried++, built, candidate.name());
      auto twin = find_if(right, [&](const Candidate *other) {
        return other->program->object == candidate.program->object;
      });
      if (twin != right.end()) {
        // If a candidate compiles to the same code as the default, record its explicit perf_config,
        // which keeps its meaning when the cost model changes.
        if ((*twin)->perfConfig.empty())
          (*twin)->perfConfig = candidate.perfConfig;
        continue;
      }
      // Loaded here and not on the compiling threads: a load may take a second, and the driver does
      // one at a time.
      if (Error error = device.load(candidate.program->object).moveInto(candidate.executable)) {
        candidate.failure = takeFailure(std::move(error));
        continue;
      }
      if (Error error = check(candidate)) {
        Failure failure = takeFailure(std::move(error));
        return fail(failure.status, "with {0}: {1}", candidate.name(), failure.text);
      }
      if (candidate.failure)
        continue;
      if (Error error = time(candidate, trialTime))
        return error;
      right.push_back(&candidate);
    }
    return Error::success();
  }

  const Source &source;
  Device &device;
  const TuneOptions &options;
  Clock::time_point start;
  RunFile run;
  std::optional<Bench> bench;
  std::set<uint64_t> rightResults;
  BoundsCache bounds;
};

/// The generator's flags, else the functions' names.
std::string describe(const Source &source) {
  if (auto flags = source.module.get()->getAttrOfType<mlir::StringAttr>(problemAttrName))
    return flags.str();
  return join(map_range(source.signatures, [](const Signature &each) { return each.name; }), " ");
}

/// A candidate that the chip cannot take is reported only if there is no winner.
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
  Device *device = nullptr;
  if (!options.isModelled) {
    Expected<Device &> opened = runner.deviceFor(archOf(module));
    if (!opened)
      return opened.takeError();
    device = &*opened;
  }
  clearPerfConfigs(module);
  planForLocalGpu(module);
  Expected<Source> source = Source::parse(sourceOf(module), {.flags = options.sizes});
  if (!source)
    return source.takeError();
  TuningKey key = TuningKey::of(*source->module);
  Expected<std::optional<TunedLine>> known = findTuned(options.database, key);
  if (!known)
    return known.takeError();
  if (*known && !options.again && (options.isModelled || !(*known)->isModelled) &&
      stillApplies(**known, options.database, module)) {
    os << describe(*source) << ": " << (*known)->perfConfig << " (tuned before)\n";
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
  std::string deviceName = device ? device->name() : "";
  if (!device)
    ranking = rankByModel(candidates, *source, options, deviceName);
  Error error =
      device ? Tuner(*source, *device, options, start).rank(candidates, ranking) : Error::success();
  error = joinErrors(reportFailures(candidates, !ranking.empty()), std::move(error));
  if (ranking.empty())
    return error;
  const Candidate &winner = *ranking.front();
  os << formatv("{0}: {1} at {2}", describe(*source), winner.name(),
                describeSpeed(winner.time(), *operations));
  if (!candidates.front().times.empty())
    os << formatv(", {0:f2}x the default", candidates.front().time() / winner.time());
  os << formatv(" (the best of {0}{1})\n", ranking.size(), device ? "" : ", modelled");
  return joinErrors(std::move(error),
                    recordTuned(options.database, {key, winner.name(), winner.time().count() * 1e6,
                                                   deviceName, describe(*source)}));
}

} // namespace chert
