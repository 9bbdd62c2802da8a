#include "harness/suites/Sweep.h"

#include "harness/suites/Report.h"
#include "passes/Pipelines.h"
#include "support/Tool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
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
  Regex filter(options.filter);
  if (std::string why; !options.filter.empty() && !filter.isValid(why))
    return badInput("--filter '{0}' is no regular expression: {1}", options.filter, why);

  std::vector<const Case *> chosen;
  size_t matched = 0;
  for (const Case &each : cases)
    if (options.filter.empty() || filter.match(each.name) ||
        filter.match(shellLine(flagsOf(each.problem))))
      if (matched++ % shards == shard - 1)
        chosen.push_back(&each);
  return chosen;
}

/// Before hours are spent.
Error checkOptions(const SweepOptions &options) {
  if (options.timeoutSeconds < 1 || options.timeoutSeconds > INT32_MAX)
    return badInput("--timeout must be a positive number of seconds");
  StringRef folder = sys::path::parent_path(options.junit);
  std::error_code code;
  if (sys::fs::is_directory(options.junit))
    code = std::make_error_code(std::errc::is_a_directory);
  else if (!options.junit.empty() && !sys::fs::exists(options.junit))
    code = sys::fs::access(folder.empty() ? "." : folder, sys::fs::AccessMode::Write);
  return code ? badInput("cannot write {0}: {1}", options.junit, code.message()) : Error::success();
}

/// A perf_config applies to every matmul, and one that fits the first need not fit another.
bool hasOneMatmul(mlir::ModuleOp module) {
  int matmuls = 0;
  module.walk([&](mlir::Operation *op) {
    matmuls += int(count(op->getName().getAttributeNames(), "perf_config"));
  });
  return matmuls == 1;
}

/// Posts the perf_config, so that the command to repeat the case is known even after a crash.
Error runCase(const Case &each, const Judge &judge, Workers::Post post) {
  post(each.problem.perfConfig);
  if (each.runFile)
    return each.runFile->judge();
  Session session;
  auto module = generate(each.problem, session);
  if (!module)
    return module.takeError();
  if (each.perfConfigDraw && hasOneMatmul(**module)) {
    Expected<Words> space = tuningSpace(**module);
    if (!space)
      return space.takeError();
    if (!space->empty()) {
      const std::string &drawn = (*space)[*each.perfConfigDraw % space->size()];
      post(drawn);
      if (Error error = setPerfConfig(**module, drawn))
        return error;
    }
  }
  return judge(**module);
}

/// Cases run side by side only while their buffers, and the copies of them, fit in memory.
int64_t bufferBudget() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE) / 4; }

Error runAll(ArrayRef<const Case *> cases, const Judge &judge, const SweepOptions &options,
             Report &report) {
  auto task = [&](StringRef request, Workers::Post post) {
    return runCase(*cases[std::stoul(request.str())], judge, post);
  };
  Workers workers(task, std::chrono::seconds(options.timeoutSeconds));
  size_t jobs = options.jobs != 0 ? options.jobs : hardware_concurrency().compute_thread_count();
  int64_t spare = bufferBudget();
  size_t next = 0;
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
      report.add(*cases[outcome->id], outcome->posted, *outcome);
    }
    report.showProgress();
  }
  return Error::success();
}

} // namespace

Expected<Status> sweep(ArrayRef<Case> cases, const Judge &judge, const SweepOptions &options) {
  if (Error error = checkOptions(options))
    return error;
  Expected<std::vector<const Case *>> chosen = select(cases, options);
  if (!chosen)
    return chosen.takeError();
  auto runs = [](const Case *each) { return each->skipReason.empty(); };
  auto toRun = to_vector(make_filter_range(*chosen, runs));
  Report report(toRun.size(), options);
  for (const Case *each : *chosen)
    if (!runs(each))
      report.addSkip(*each);

  DeferredStop stop;
  Error error = runAll(toRun, judge, options, report);
  if (Error either = joinErrors(std::move(error), report.finish()))
    return either;
  if (report.ran() == 0)
    return badInput("no case ran: {0}", !chosen->empty() ? "all were skipped"
                                        : cases.empty()  ? "there are none"
                                                         : "the filter and the shard leave none");
  return report.gravest();
}

} // namespace chert
