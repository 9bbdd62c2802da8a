// Runs many cases in worker processes, so that one which crashes or hangs is just a failure.
#pragma once

#include "harness/suites/Cases.h"
#include "support/Failure.h"

namespace chert {

/// Compiles, runs and judges a module that names its chip; an error carries the status. It is
/// called in a forked worker, many times over, and what it prints is shown if the case fails. It
/// may keep a device open between calls: a worker ends after any failure other than a refusal.
using Judge = std::function<llvm::Error(mlir::ModuleOp)>;

struct SweepOptions {
  /// Worker processes; 0 for one per core.
  unsigned jobs = 0;
  /// A regular expression that a case's name or flags must hold.
  std::string filter;
  /// "I/N", from 1: every Nth case that the filter leaves.
  std::string shard;
  /// Where to write a JUnit report.
  std::string junit;
  int64_t timeoutSeconds = 1800;
  /// Show the cases that pass as well.
  bool verbose = false;
  /// For `chert-verify` in the commands that repeat a failure, such as its seed and device.
  Words verifyFlags;
};

/// Reports on standard output. The status is the gravest failure's, and bad input if no case ran.
/// The caller must have started no thread and opened no GPU driver.
llvm::Expected<Status> sweep(llvm::ArrayRef<Case> cases, const Judge &judge,
                             const SweepOptions &options);

} // namespace chert
