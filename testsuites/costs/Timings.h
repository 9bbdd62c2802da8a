// Recorded timings, each with the candidate that the planner makes of its perf_config.
#pragma once

#include "harness/Session.h"
#include "passes/planning/Candidate.h"

#include <list>

namespace chert {

struct TimedProblem {
  std::string flags;
  /// The memory's speed on the GPU that timed it, over that on the file's first GPU.
  double memorySpeed;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::optional<Workload> work;
  std::vector<Candidate> candidates;
  std::vector<double> microseconds;
};

/// The fields of a line are between tabs. The configurations of a problem were timed side by side.
///
///   gpu      TB/s           its name
///   problem  chert-gen's flags, or a graph's file
///   time     microseconds   perf_config
llvm::Expected<std::list<TimedProblem>> readTimings(llvm::StringRef path, llvm::StringRef arch,
                                                    Session &session);

} // namespace chert
