#include "harness/suites/Sweep.h"

#include "harness/suites/Workers.h"
#include "passes/Pipelines.h"
#include "support/Tool.h"
#include "support/Version.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/Threading.h"

#include <csignal>

#include <unistd.h>

using namespace llvm;

namespace chert {
namespace {

/// Holds back Ctrl-C and a scheduler's request to end until the report is out, then obeys them.
class DeferredStop {
public:
  DeferredStop() {
    for (auto [number, handler] : zip(signals, previous))
      if (handler = std::signal(number, [](int caught) { received = caught; }); handler == SIG_IGN)
        std::signal(number, SIG_IGN);
  }
  DeferredStop(const DeferredStop &) = delete;
  DeferredStop &operator=(const DeferredStop &) = delete;

  ~DeferredStop() {
    for (auto [number, handler] : zip(signals, previous))
      std::signal(number, requested() ? SIG_DFL : handler);
    if (requested())
      std::raise(received);
  }

  static bool requested() { return received != 0; }

private:
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};
  static inline volatile std::sig_atomic_t received = 0;
  std::array<void (*)(int), signals.size()> previous{};
};

Expected<std::vector<const Case *>> select(ArrayRef<Case> cases, const SweepOptions &options) {
  size_t shard = 1;
  size_t shards = 1;
  auto [index, count] = StringRef(options.shard).split('/');
  if (!options.shard.empty() && (!to_integer(index, shard, 10) || !to_integer(count, shards, 10) ||
                                 shard < 1 || shard > shards))
    return badInput("--shard takes I/N with I from 1 to N, not '{0}'", options.shard);
  Words patterns = options.exclude;
  patterns.insert(patterns.begin(), options.filter.empty() ? "^" : options.filter);
  std::vector<Regex> expressions(patterns.begin(), patterns.end());
  for (auto [number, expression] : enumerate(expressions))
    if (std::string why; !expression.isValid(why))
      return badInput("--{0} '{1}' is no regular expression: {2}", number ? "exclude" : "filter",
                      patterns[number], why);

  std::vector<const Case *> chosen;
  size_t matched = 0;
  for (const Case &each : cases) {
    auto matches = [&](const Regex &expression) {
      return expression.match(each.name) || expression.match(shellLine(flagsOf(each.problem)));
    };
    if (matches(expressions[0]) && none_of(drop_begin(expressions), matches) &&
        matched++ % shards == shard - 1)
      chosen.push_back(&each);
  }
  return chosen;
}

/// A perf_config applies to every matmul, and one that fits the first need not fit another.
bool hasOneMatmul(mlir::ModuleOp module) {
  int matmuls = 0;
  module.walk([&](mlir::Operation *op) {
    matmuls += int(count(op->getName().getAttributeNames(), "perf_config"));
  });
  return matmuls == 1;
}

/// What a worker posts as soon as it knows it, so that it is known even after a crash.
struct Posted {
  std::string drawnConfig;
  CodeFacts code;

  std::string str() const { return formatv("{0}\n{1}", drawnConfig, toJSON(code)); }
  static Posted parse(StringRef text) {
    auto [config, facts] = text.split('\n');
    std::optional<CodeFacts> code = expectedToOptional(json::parse<CodeFacts>(facts));
    return code ? Posted{config.str(), *code} : Posted();
  }
};

Error runCase(const Case &each, const Judge &judge, Workers::Post post) {
  Posted posted;
  auto record = [&](const CodeFacts &facts) {
    posted.code = facts;
    post(posted.str());
  };
  Attempt attempt{each.settings, record};
  if (each.given)
    return each.given->judge(attempt);
  Session session;
  auto module = generate(each.problem, session);
  if (!module)
    return module.takeError();
  if (each.perfConfigDraw && hasOneMatmul(**module)) {
    Expected<Words> space = tuningSpace(**module);
    if (!space)
      return space.takeError();
    if (!space->empty()) {
      posted.drawnConfig = (*space)[*each.perfConfigDraw % space->size()];
      post(posted.str());
      if (Error error = setPerfConfig(**module, posted.drawnConfig))
        return error;
    }
  }
  return judge(**module, attempt);
}

std::string commandOf(const Case &each, const Problem &problem, const SweepOptions &options) {
  Words verify{"chert-verify"}, own = each.settings.flags();
  for (StringRef flag : options.verifyFlags)
    if (none_of(own,
                [&](StringRef word) { return word.split('=').first == flag.split('=').first; }))
      verify.push_back(flag.str());
  append_range(verify, own);
  if (each.given)
    return shellLine(verify) + " " + shellLine(each.given->words);
  return "chert-gen " + shellLine(flagsOf(problem)) + " | " + shellLine(verify);
}

CaseResult resultOf(const Case &each, const TaskOutcome &outcome, const SweepOptions &options) {
  CaseResult result = describe(each, options);
  Posted posted = Posted::parse(outcome.posted);
  if (!posted.drawnConfig.empty()) {
    Problem drawn = each.problem;
    drawn.perfConfig = posted.drawnConfig;
    result.command = commandOf(each, drawn, options);
  }
  result.code = posted.code;
  result.output = outcome.output;
  result.seconds = outcome.seconds;
  using enum Ending;
  result.ending = std::array{Passed, Wrong, Refused, Fault}[to_underlying(outcome.status)];
  if (outcome.isUnchecked) {
    result.ending = Unchecked;
    result.reason = StringRef(outcome.output).rsplit("error: ").second.rtrim();
  }
  result.isJudged = !options.isShallow;
  if (!each.xfail.empty() && result.ending != Fault && (result.fails() || !options.isShallow)) {
    result.ending = result.fails() ? ExpectedFailure : UnexpectedPass;
    result.reason = each.xfail;
  }
  return result;
}

/// Cases run side by side only while their buffers, and the copies of them, fit in memory.
int64_t bufferBudget() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE) / 4; }

/// `first` is where the sweep's cases start, which gives each its place in the report.
Error runAll(ArrayRef<const Case *> cases, const Case *first, const Judge &judge,
             const SweepOptions &options, Report &report) {
  auto task = [&](StringRef request, Workers::Post post) {
    return runCase(*cases[std::stoul(request.str())], judge, post);
  };
  Workers workers(task, std::chrono::seconds(options.timeoutSeconds));
  size_t jobs = options.jobs != 0 ? options.jobs : hardware_concurrency().compute_thread_count();
  int64_t spare = bufferBudget();
  size_t next = 0;
  std::vector<bool> hasEnded(cases.size());
  scope_exit recordRest([&] {
    for (auto [each, isDone] : zip(cases, hasEnded))
      if (!isDone) {
        CaseResult result = describe(*each, options);
        result.ending = Ending::NotRun;
        report.add(each - first, std::move(result));
      }
  });
  while (report.ran() < cases.size() && !DeferredStop::requested()) {
    for (; next < cases.size() && workers.running() < jobs; ++next) {
      int64_t bytes = bufferBytes(cases[next]->problem);
      if (bytes > spare && workers.running() != 0)
        break;
      spare -= bytes;
      if (Error error = workers.start(next, std::to_string(next)))
        return error;
    }
    if (std::optional<TaskOutcome> outcome = workers.wait()) {
      spare += bufferBytes(cases[outcome->id]->problem);
      hasEnded[outcome->id] = true;
      const Case *ended = cases[outcome->id];
      report.add(ended - first, resultOf(*ended, *outcome, options));
    }
    report.showProgress(cases.size());
  }
  return Error::success();
}

} // namespace

CaseResult describe(const Case &each, const SweepOptions &options) {
  return {each.name,
          each.problem.arch,
          shellLine(flagsOf(each.problem)),
          each.settings.flags(),
          commandOf(each, each.problem, options),
          each.skipReason.empty() ? Ending::Passed : Ending::Skipped,
          each.skipReason};
}

Expected<Status> sweep(ArrayRef<Case> cases, const Judge &judge, const SweepOptions &options) {
  if (options.timeoutSeconds < 1 || options.timeoutSeconds > INT32_MAX)
    return badInput("--timeout must be a positive number of seconds");
  Expected<Report> report = Report::open(options.report);
  Expected<std::vector<const Case *>> chosen = report ? select(cases, options) : report.takeError();
  if (!chosen)
    return chosen.takeError();
  std::vector<const Case *> toRun;
  for (const Case *each : *chosen)
    if (each->skipReason.empty())
      toRun.push_back(each);
    else
      report->add(each - cases.data(), describe(*each, options));

  DeferredStop stop;
  Error error = runAll(toRun, cases.data(), judge, options, *report);
  Results whole{versionText(), report->elapsed()};
  if (auto [index, count] = StringRef(options.shard).split('/'); !count.empty())
    whole.shards = {formatv("{0}/{1}", index.ltrim('0'), count.ltrim('0'))};
  Expected<Status> status = report->finish(whole);
  if (Error either = joinErrors(std::move(error), status.takeError()))
    return either;
  if (report->ran() == 0)
    return badInput("no case ran: {0}", !chosen->empty() ? "all were skipped"
                                        : cases.empty()  ? "there are none"
                                                         : "the filter and the shard leave none");
  return status;
}

} // namespace chert
