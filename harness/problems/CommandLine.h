// Command lines as rocMLIR's users write them, for every tool.
//
// LLVM's rules apply: any flag takes one or two dashes, and a value follows `=` or is the next
// word.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
} // namespace CLI

namespace chert {

using Words = std::vector<std::string>;

/// Parses `words`, which leave out the program's name. An unknown flag is bad input, with the
/// nearest of `app`'s as a suggestion. False means that the help or the version has been printed.
llvm::Expected<bool> parseCommandLine(CLI::App &app, llvm::ArrayRef<std::string> words);

/// Splits at blanks, honouring quotes. Nothing is expanded.
Words splitWords(llvm::StringRef line);

/// "; did you mean 'X'?" for the candidate nearest to `word`, or nothing if none is near.
std::string suggestion(llvm::StringRef word, llvm::ArrayRef<std::string> candidates);

} // namespace chert
