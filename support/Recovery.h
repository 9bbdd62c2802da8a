// A library may not end its host's process, as a tool does at a failed check.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace chert {

/// From now on, a fatal error of chert or LLVM leaves the thread's innermost `recovering`.
void recoverFromFatalErrors();

/// Gives such an error, or a lack of memory, as the result. LLVM cannot be unwound, so what `body`
/// held then leaks.
llvm::Error recovering(llvm::function_ref<llvm::Error()> body);

} // namespace chert
