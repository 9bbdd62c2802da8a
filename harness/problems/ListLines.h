// Lines of rocMLIR's problem lists, whose convolutions are written as MIOpenDriver's commands.
#pragma once

#include "harness/problems/CommandLine.h"

namespace chert {

/// In a list, a type, transpose, direction or layout that is left out means every value. A line
/// with `--operation` is the generator's own, and stands for itself.
std::vector<Words> expandListLine(const Words &words);

/// Whether the words have a file, an operation or a size, where other text may start with a flag
/// too.
bool describesProblem(const Words &words);

/// Whether a line of text starts as those of a problem list do.
bool isListLine(llvm::StringRef line);

} // namespace chert
