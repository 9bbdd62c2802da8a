// Which build this is.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace chert {

/// Such as "chert 0.1.0 (LLVM 22.1.8), commit 0123456789ab".
std::string versionText();

/// It changes with any source of the tools, and with LLVM.
llvm::StringRef buildHash();
/// The same, without the sources that only generate code: it stands for the inputs, the reference,
/// the emulator and the model of time.
llvm::StringRef checkerHash();

} // namespace chert
