// What a sweep tells: progress, each failure as it happens, a summary and a JUnit file.
#pragma once

#include "harness/suites/Sweep.h"
#include "harness/suites/Workers.h"

#include <set>

namespace chert {

class Report {
public:
  Report(size_t toRun, const SweepOptions &options) : toRun(toRun), options(options) {}

  void addSkip(const Case &skipped);
  /// `perfConfig` is the one that the case ran with.
  void add(const Case &ran, llvm::StringRef perfConfig, const TaskOutcome &outcome);
  /// A bar on a terminal, and else a line now and then.
  void showProgress();
  /// Prints the summary and writes the JUnit file.
  llvm::Error finish();

  size_t ran() const { return passed + failed + unchecked; }
  /// A fault in chert is graver than a wrong result, and that than a refusal or no verdict.
  Status gravest() const { return status; }

private:
  struct Entry {
    const Case *of;
    double seconds = 0;
    /// Empty unless it failed or is unchecked.
    std::string cause, details;
    bool isUnchecked = false;
  };

  double elapsed() const;
  void writeJunit(llvm::raw_ostream &os) const;

  size_t toRun;
  const SweepOptions &options;
  std::vector<Entry> entries;
  std::set<std::string> warnings;
  size_t passed = 0, failed = 0, unchecked = 0, skipped = 0;
  Status status = Status::Right;
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  double progressShown = 0;
};

/// Valid UTF-8 with no control character but line feed and tab, and no noncharacter, so that it is
/// safe to show and to put in XML.
std::string printable(llvm::StringRef text);

} // namespace chert
