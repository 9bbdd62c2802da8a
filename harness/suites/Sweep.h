// Runs many cases in worker processes, so that one which crashes or hangs is just a failure.
#pragma once

#include "harness/suites/Cases.h"
#include "harness/suites/Report.h"

namespace chert {

/// Compiles, runs and judges a module that names its chip; an error carries the status. It is
/// called in a forked worker, many times over, and what it prints is shown if the case fails. It
/// may keep a device open between calls: a worker ends after any failure other than a refusal.
using Judge = std::function<llvm::Error(mlir::ModuleOp, const Attempt &)>;

struct SweepOptions {
  /// Worker processes; 0 for one per core.
  unsigned jobs = 0;
  /// Regular expressions that a case's name or flags must hold, and must not.
  std::string filter;
  Words exclude;
  /// "I/N", from 1: every Nth case that the filter leaves.
  std::string shard;
  int64_t timeoutSeconds = 1800;
  /// A case that is expected to fail may still pass, as it may if it is only compiled.
  bool isShallow = false;
  ReportOptions report;
  /// For `chert-verify` in the commands that repeat a failure, such as its seed and device.
  Words verifyFlags;
};

/// The case as it is known before it runs.
CaseResult describe(const Case &each, const SweepOptions &options);

/// Reports on standard output. The status is the gravest failure's, and bad input if no case ran.
/// The caller must have started no thread and opened no GPU driver.
llvm::Expected<Status> sweep(llvm::ArrayRef<Case> cases, const Judge &judge,
                             const SweepOptions &options);

} // namespace chert
