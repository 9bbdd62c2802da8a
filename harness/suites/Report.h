// What a sweep tells: progress, each failure as it happens, a summary and its files.
#pragma once

#include "harness/suites/Baseline.h"

#include <chrono>
#include <map>
#include <set>

namespace chert {

struct ReportOptions {
  /// Where to write each form, if anywhere. The page needs a baseline.
  std::string junit, json, html;
  /// The JSON files of an earlier sweep.
  std::vector<std::string> baseline;
  BaselineOptions comparison;
  /// Show the cases that pass as well.
  bool verbose = false;
};

class Report {
public:
  /// Reads the baseline, and fails if a file could not be written, before hours are spent.
  static llvm::Expected<Report> open(const ReportOptions &options);

  /// `order` places it among the others, whenever it has ended.
  void add(size_t order, CaseResult result);
  /// A bar on a terminal, and else a line now and then.
  void showProgress(size_t toRun);
  size_t ran() const { return ended; }
  double elapsed() const;
  /// Prints the summary, writes the files, and gives the gravest status that counts. `results` has
  /// no cases yet.
  llvm::Expected<Status> finish(Results results);

private:
  explicit Report(const ReportOptions &options) : options(options) {}

  const ReportOptions &options;
  Results baseline;
  std::map<size_t, CaseResult> entries;
  std::vector<CaseResult> unfinished;
  std::set<std::string> warnings;
  size_t ended = 0, failed = 0;
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  double progressShown = 0;
};

/// Reports results that were stored, as if their sweep had just ended.
llvm::Expected<Status> reportAgain(Results results, const ReportOptions &options);

} // namespace chert
