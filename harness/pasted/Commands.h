// Problems as people paste them: a whole pipeline, a lit test's RUN line, or a tuning key in a
// message. Only words are picked out of them. Nothing is executed or expanded.
#pragma once

#include "harness/problems/CommandLine.h"

namespace chert {

struct PastedProblem {
  /// For the generator.
  Words flags;
  /// Those of a `chert-verify` in the pipeline that say how to run it.
  Words runFlags;
  /// What else the pipeline does that might have mattered.
  Words ignored;
};

/// Absent if the line has neither a tool's name nor a key. `litFile` is what `%s` stands for.
std::optional<std::vector<PastedProblem>> readPastedLine(llvm::StringRef line,
                                                         llvm::StringRef litFile = "");

/// Up to a word that starts with `#`.
Words wordsBeforeComment(llvm::StringRef line);

/// The words of the line's MIOpenDriver command, without the shell's around it. Empty if it has
/// none.
Words driverCommand(llvm::StringRef line);

/// Leaves the chip to the sweep where it is `%arch`, and drops lit's other substitutions, which
/// stand for flags that do nothing here.
Words withoutSubstitutions(llvm::ArrayRef<std::string> words);

} // namespace chert
