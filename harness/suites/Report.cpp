#include "harness/suites/Report.h"

#include "support/Files.h"
#include "support/Progress.h"
#include "support/Tool.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Process.h"

using namespace llvm;

namespace chert {
namespace {

constexpr double secondsBetweenBars = 0.1;
constexpr double secondsBetweenLines = 60;

StringRef causeOf(Status status) {
  return status == Status::Wrong      ? "wrong"
         : status == Status::BadInput ? "refused"
                                      : "fault in chert";
}

int gravity(Status status) { return std::array{0, 2, 1, 3}[unsigned(status)]; }

std::string titleOf(const Case &each) { return printable(each.name + " on " + each.problem.arch); }

std::string duration(double seconds) {
  auto whole = int64_t(seconds);
  return whole < 60 ? formatv("{0:f1} s", seconds).str()
                    : formatv("{0} min {1} s", whole / 60, whole % 60).str();
}

std::string escapeXml(StringRef text) {
  std::string escaped;
  raw_string_ostream os(escaped);
  printHTMLEscaped(printable(text), os);
  return escaped;
}

} // namespace

std::string printable(StringRef text) {
  std::string valid = json::isUTF8(text) ? text.str() : json::fixUTF8(text);
  std::string shown;
  for (StringRef rest = valid; !rest.empty();) {
    StringRef bytes = rest.take_front(getNumBytesForUTF8(rest.front()));
    rest = rest.drop_front(bytes.size());
    const UTF8 *start = bytes.bytes_begin();
    UTF32 code = 0;
    convertUTF8Sequence(&start, bytes.bytes_end(), &code, strictConversion);
    bool isControl = (code < 0x20 && code != '\n' && code != '\t') || (code >= 0x7F && code < 0xA0);
    bool isNoncharacter = (code & 0xFFFE) == 0xFFFE || (code >= 0xFDD0 && code <= 0xFDEF);
    shown += isControl || isNoncharacter ? "?" : bytes;
  }
  return shown;
}

double Report::elapsed() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
}

void Report::addSkip(const Case &skip) {
  ++skipped;
  entries.push_back({&skip});
  if (options.verbose)
    outs() << "SKIP " << titleOf(skip) << ": " << printable(skip.skipReason) << '\n';
}

void Report::add(const Case &ran, StringRef perfConfig, const TaskOutcome &outcome) {
  Entry &entry = entries.emplace_back(&ran, outcome.seconds);
  // A case that passes shows none of its output, but a stale tuning database must not go unseen.
  for (StringRef line : split(outcome.output, '\n'))
    if (line.contains("warning: ") && warnings.insert(line.str()).second) {
      clearProgressBar();
      errs() << printable(line) << '\n';
    }
  if (outcome.status == Status::Right) {
    ++passed;
    if (options.verbose) {
      clearProgressBar();
      outs() << "PASS " << titleOf(ran) << " in " << duration(outcome.seconds) << '\n'
             << printable(outcome.output);
    }
  } else {
    ++(outcome.isUnchecked ? unchecked : failed);
    status = gravity(outcome.status) > gravity(status) ? outcome.status : status;
    Problem problem = ran.problem;
    problem.perfConfig = perfConfig;
    Words verify{"chert-verify"};
    append_range(verify, options.verifyFlags);
    entry.isUnchecked = outcome.isUnchecked;
    entry.cause = entry.isUnchecked
                      ? printable(StringRef(outcome.output).rsplit("error: ").second.rtrim())
                      : causeOf(outcome.status).str();
    std::string command = "chert-gen " + shellLine(flagsOf(problem)) + " | " + shellLine(verify);
    if (ran.runFile)
      command = shellLine(verify) + " " + shellLine(ran.runFile->words);
    entry.details = printable(command + "\n" + outcome.output);
    clearProgressBar();
    outs() << (entry.isUnchecked ? "UNCHECKED " : "FAIL ") << titleOf(ran) << ": " << entry.cause
           << '\n';
    StringRef indent = "  ";
    for (StringRef line : split(StringRef(entry.details).rtrim(), '\n'))
      outs() << std::exchange(indent, "    ") << line << '\n';
  }
  outs().flush();
}

void Report::showProgress() {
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

void Report::writeJunit(raw_ostream &os) const {
  os << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
     << formatv(R"(<testsuite name="chert" tests="{0}" failures="{1}" errors="{2}" skipped="{3}")"
                " time=\"{4:f3}\">\n",
                entries.size(), failed, unchecked, skipped, elapsed());
  // In the order of the cases, not that in which they ended.
  SmallVector<const Entry *> sorted(make_pointer_range(entries));
  sort(sorted, [](const Entry *a, const Entry *b) { return a->of < b->of; });
  for (const Entry *entry : sorted) {
    const Case &each = *entry->of;
    os << formatv(R"(<testcase classname="{0}" name="{1}" time="{2:f3}">)",
                  escapeXml(StringRef(each.name).split('/').first), escapeXml(titleOf(each)),
                  entry->seconds);
    if (!each.skipReason.empty())
      os << formatv(R"(<skipped message="{0}"/>)", escapeXml(each.skipReason));
    if (entry->isUnchecked)
      os << formatv(R"(<error type="unchecked" message="{0}">{1}</error>)", escapeXml(entry->cause),
                    escapeXml(entry->details));
    else if (!entry->cause.empty())
      os << formatv(R"(<failure message="{0}">{1}</failure>)", entry->cause,
                    escapeXml(entry->details));
    os << "</testcase>\n";
  }
  os << "</testsuite>\n</testsuites>\n";
}

Error Report::finish() {
  clearProgressBar();
  std::map<std::string, std::map<std::string, size_t>> skips;
  for (const Entry &entry : entries)
    if (!entry.of->skipReason.empty())
      ++skips[entry.of->skipReason][entry.of->problem.arch];
  for (const auto &[reason, chips] : skips) {
    auto count = [](const auto &chip) {
      return formatv("{0} on {1}", chip.second, chip.first).str();
    };
    outs() << "skipped, " << printable(reason) << ": " << join(map_range(chips, count), ", ")
           << '\n';
  }
  if (ran() < toRun)
    outs() << formatv("stopped early: {0} of {1} cases did not run\n", toRun - ran(), toRun);
  outs() << "took " << duration(elapsed()) << '\n'
         << formatv("{0} passed, {1} failed, {2} skipped", passed, failed, skipped)
         << (unchecked != 0 ? formatv(", {0} unchecked\n", unchecked).str() : "\n");
  outs().flush();
  if (options.junit.empty())
    return Error::success();
  return writeOutput(options.junit, [&](raw_ostream &os) {
    writeJunit(os);
    return Error::success();
  });
}

} // namespace chert
