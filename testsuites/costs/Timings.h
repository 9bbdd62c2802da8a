// Recorded timings, each with the candidate that the planner makes of its perf_config.
#pragma once

#include "harness/Session.h"
#include "passes/planning/Candidate.h"

#include <list>

namespace chert {

struct TimedProblem {
  std::string flags;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::optional<Workload> work;
  std::vector<Candidate> candidates;
  std::vector<double> microseconds;
};

/// A line has chert-gen's flags, a perf_config and microseconds, between tabs. Neighbouring lines
/// with the same flags were timed side by side.
llvm::Expected<std::list<TimedProblem>> readTimings(llvm::StringRef path, llvm::StringRef arch,
                                                    Session &session);

} // namespace chert
