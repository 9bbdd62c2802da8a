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

/// The error for `flag`, with the nearest of the `names`, which have no dashes, as a suggestion.
llvm::Error unknownFlag(llvm::StringRef flag, llvm::ArrayRef<std::string> names);

/// Refuses a flag that would print help or the version, if it comes with a value: `-h 14` is a
/// mistyped size, and help with status 0 would go down the pipe. `rest` are the words after it.
llvm::Error checkHelpFlag(llvm::StringRef name, bool hasValue, llvm::ArrayRef<std::string> rest);

/// Splits at blanks, honouring quotes. Nothing is expanded.
Words splitWords(llvm::StringRef line);

/// "; did you mean 'X'?" for the candidate nearest to `word`, or nothing if none is near.
std::string suggestion(llvm::StringRef word, llvm::ArrayRef<std::string> candidates);

} // namespace chert
