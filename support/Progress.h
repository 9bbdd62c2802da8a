// A progress bar on standard error, drawn only if that is a terminal.
#pragma once

#include "llvm/ADT/Twine.h"

namespace chert {

void drawProgressBar(size_t done, size_t total, const llvm::Twine &text);
/// Call it before printing anything else.
void clearProgressBar();

} // namespace chert
