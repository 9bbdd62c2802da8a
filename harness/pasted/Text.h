// IR as people paste it: among the lines of a log, and in the words of other compilers.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace chert {

/// Blanks the log's lines around the IR, and respells ops that have a twin in upstream MLIR, such
/// as `util.func`. The text is `asTyped`, and every line keeps its number.
std::string cleanPastedIr(llvm::StringRef text, llvm::StringRef name);

/// The text as it was typed, before a terminal, a web page or a CI service had it: without colour
/// codes, no-break spaces and the time before each line, and with a line feed for each end of a
/// line.
std::string asTyped(llvm::StringRef text);

/// Whether a function or a module starts on this line.
bool startsFunction(llvm::StringRef line);

/// Says that `count` lines from the line `first` on were taken for `what`, unless there are none.
void noteLeftOut(llvm::StringRef name, size_t first, size_t count, llvm::StringRef what);

/// For a line that does not parse: what it is and what to do instead, or empty.
llvm::StringRef adviceFor(llvm::StringRef line);

} // namespace chert
