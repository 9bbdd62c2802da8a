// Finds the fastest tuning configuration for a problem by trying candidates on a GPU, or on its
// model.
#pragma once

#include "harness/run/Runner.h"

namespace chert {

struct TuneOptions {
  std::string database;
  /// For one problem. Candidates are tried in the cost model's order for as long as it lasts.
  Seconds budget{10};
  /// Tune a problem even if the database has it.
  bool again = false;
  uint64_t seed = 0;
  /// The values of `--size`: the sizes at which candidates are timed.
  std::vector<std::string> sizes;
  /// Rank by the timing model of AMD's GPUs, and run nothing.
  bool isModelled = false;
};

/// Compiles candidates on all cores, checks and times each, records the winner and prints a line.
/// A candidate that is wrong never wins, and is a failure once the winner is recorded. `module` is
/// at the source level and names its chip.
llvm::Error tune(mlir::ModuleOp module, Runner &runner, const TuneOptions &options,
                 llvm::raw_ostream &os);

} // namespace chert
