#include "harness/suites/Report.h"

#include "harness/suites/Page.h"
#include "support/Files.h"
#include "support/Progress.h"
#include "support/Text.h"
#include "support/Tool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

using namespace llvm;

namespace chert {
namespace {

constexpr double secondsBetweenBars = 0.1;
constexpr double secondsBetweenLines = 60;

std::string duration(double seconds) {
  auto whole = int64_t(seconds);
  return whole < 60 ? formatv("{0:f1} s", seconds).str()
                    : formatv("{0} min {1} s", whole / 60, whole % 60).str();
}

Error checkWritable(StringRef path) {
  StringRef folder = sys::path::parent_path(path);
  std::error_code code;
  if (sys::fs::is_directory(path))
    code = std::make_error_code(std::errc::is_a_directory);
  else if (!path.empty() && !sys::fs::exists(path))
    code = sys::fs::access(folder.empty() ? "." : folder, sys::fs::AccessMode::Write);
  return code ? badInput("cannot write {0}: {1}", path, code.message()) : Error::success();
}

/// Standard output is left to a file that goes there.
raw_ostream &streamFor(const ReportOptions &options) {
  return options.json == "-" || options.html == "-" ? errs() : outs();
}

void printReasons(const Results &results, Ending ending, StringRef label, raw_ostream &os) {
  std::map<std::string, std::map<std::string, size_t>> counts;
  for (const CaseResult &each : results.cases)
    if (each.ending == ending)
      ++counts[each.reason][each.arch];
  for (const auto &[reason, chips] : counts) {
    auto count = [](const auto &chip) {
      return formatv("{0} on {1}", chip.second, chip.first).str();
    };
    os << label << ", " << printable(reason + ": " + join(map_range(chips, count), ", ")) << '\n';
  }
}

} // namespace

Expected<Report> Report::open(const ReportOptions &options) {
  for (StringRef path : {options.junit, options.json, options.html})
    if (Error error = checkWritable(path))
      return error;
  Report report(options);
  if (Error error = Results::read(options.baseline).moveInto(report.baseline))
    return error;
  return report;
}

double Report::elapsed() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
}

void Report::add(size_t order, CaseResult result) {
  if (result.ending == Ending::NotRun)
    return unfinished.push_back(std::move(result));
  raw_ostream &os = streamFor(options);
  ended += size_t(result.ending != Ending::Skipped);
  failed += size_t(result.fails());
  // A case that passes shows none of its output, but a stale tuning database must not go unseen.
  for (StringRef line : split(result.output, '\n'))
    if (line.contains("warning: ") && warnings.insert(line.str()).second) {
      clearProgressBar();
      errs() << printable(line) << '\n';
    }
  if (result.fails() || options.verbose)
    clearProgressBar();
  if (result.fails()) {
    StringRef label = result.ending == Ending::Unchecked        ? "UNCHECKED "
                      : result.ending == Ending::UnexpectedPass ? "XPASS "
                                                                : "FAIL ";
    os << label << result.title() << ": " << result.cause() << '\n';
    std::string details = printable(result.command + "\n" + result.output);
    StringRef indent = "  ";
    for (StringRef line : split(StringRef(details).rtrim(), '\n'))
      os << std::exchange(indent, "    ") << line << '\n';
  } else if (options.verbose && result.ending == Ending::Passed) {
    os << "PASS " << result.title() << " in " << duration(result.seconds) << '\n'
       << printable(result.output);
  } else if (options.verbose) {
    os << (result.ending == Ending::Skipped ? "SKIP " : "XFAIL ") << result.title() << ": "
       << printable(result.reason + "\n" + result.output);
  }
  os.flush();
  if (result.ending == Ending::Passed)
    result.output.clear();
  entries.emplace(order, std::move(result));
}

void Report::showProgress(size_t toRun) {
  static const bool onTerminal = sys::Process::StandardErrIsDisplayed();
  double now = elapsed();
  if (now - progressShown < (onTerminal ? secondsBetweenBars : secondsBetweenLines))
    return;
  progressShown = now;
  std::string text = formatv("{0}/{1}, {2} failed", ran(), toRun, failed);
  if (ran() != 0)
    text += ", about " + duration(now / double(ran()) * double(toRun - ran())) + " left";
  onTerminal ? drawProgressBar(ran(), toRun, text) : note(text);
}

Expected<Status> Report::finish(Results results) {
  clearProgressBar();
  raw_ostream &os = streamFor(options);
  Status status = Status::Right;
  for (CaseResult &each : make_second_range(entries)) {
    status = std::ranges::max(status, statusOf(each.ending), {}, gravity);
    results.cases.push_back(std::move(each));
  }
  auto writeJson = [&](raw_ostream &file) {
    Results all = results;
    append_range(all.cases, unfinished);
    all.writeJson(file);
  };
  Error errors =
      joinErrors(writeIfNamed(options.json, writeJson),
                 writeIfNamed(options.junit, [&](raw_ostream &file) { results.writeJunit(file); }));
  if (!options.baseline.empty() && ran() != 0) {
    Expected<Difference> difference = Difference::of(baseline, results, options.comparison);
    if (difference) {
      difference->print(os);
      status = difference->status();
    }
    auto write = [&](raw_ostream &file) { writePage(*difference, file); };
    errors = joinErrors(std::move(errors),
                        difference ? writeIfNamed(options.html, write) : difference.takeError());
  }

  printReasons(results, Ending::Skipped, "skipped", os);
  printReasons(results, Ending::ExpectedFailure, "failed as expected", os);
  if (size_t cached = count_if(results.cases, [](const auto &each) { return each.code.isCached; }))
    os << formatv("{0} had passed before, and were not run\n", cached);
  if (!unfinished.empty()) {
    os << formatv("stopped early: {0} of {1} cases did not run\n", unfinished.size(),
                  unfinished.size() + ran());
    status = std::ranges::max(status, Status::BadInput, {}, gravity);
  }
  os << "took " << duration(results.seconds) << '\n' << results.summary() << '\n';
  os.flush();
  if (errors)
    return errors;
  return status;
}

Expected<Status> reportAgain(Results results, const ReportOptions &options) {
  Expected<Report> report = Report::open(options);
  if (!report)
    return report.takeError();
  for (auto [order, each] : enumerate(results.cases))
    report->add(order, std::move(each));
  if (report->ran() == 0)
    return badInput("these results hold no case that ran");
  results.cases.clear();
  Expected<Status> status = report->finish(results);
  if (std::string shard = results.missingShard(); status && !shard.empty())
    return fail(std::ranges::max(*status, Status::BadInput, {}, gravity),
                "the results of shard {0} are missing", shard);
  return status;
}

} // namespace chert
