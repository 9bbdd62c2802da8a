// Invariants that stay checked in every build, since the packaged LLVM has no assertions.
#pragma once

#include "llvm/ADT/Twine.h"
#include "llvm/Support/ErrorHandling.h"

#include <source_location>

namespace chert {

/// For faults in chert alone; bad input gets a diagnostic or a Failure.
inline void check(bool holds, const char *invariant,
                  std::source_location where = std::source_location::current()) {
  if (!holds)
    llvm::report_fatal_error(llvm::Twine(where.file_name()) + ":" + llvm::Twine(where.line()) +
                             ": expected that " + invariant);
}

} // namespace chert
