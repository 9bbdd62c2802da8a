// rocmlir-gen's flags as options of a command line.
#pragma once

#include "harness/problems/Problem.h"

namespace chert {

void addProblemFlags(CLI::App &app);

/// The problem that `app` has just parsed. It has not been validated.
llvm::Expected<Problem> problemFrom(const CLI::App &app);

} // namespace chert
