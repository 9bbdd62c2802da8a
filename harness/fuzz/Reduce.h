// Shrinks a failing module while it still fails in the same way.
#pragma once

#include "harness/suites/Sweep.h"

namespace chert {

/// Judges the module in a worker, so that it may crash.
llvm::Expected<bool> passes(mlir::ModuleOp module, const Judge &judge, const SweepOptions &options);

/// The smallest module found, as the text of a lit test. Each trial runs in a worker, as in a
/// sweep, whose timeout and flags it takes. A module that passes is bad input, whose message
/// calls it `subject`. `module` names its
/// chip, is at the source level, and lives in a context without threads.
llvm::Expected<std::string> reduce(mlir::ModuleOp module, const Judge &judge,
                                   const SweepOptions &options,
                                   llvm::StringRef subject = "the problem");

} // namespace chert
