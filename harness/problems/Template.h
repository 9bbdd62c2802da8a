// MLIR files with `${NAME}` placeholders, so that one graph serves many types and sizes.
#pragma once

#include "harness/problems/CommandLine.h"

namespace chert {

bool hasPlaceholder(llvm::StringRef text, llvm::StringRef name);

/// Each definition is `NAME=VALUE`; the last for a name wins. A placeholder with none is an error,
/// except in a comment.
llvm::Expected<std::string> fillPlaceholders(llvm::StringRef text, llvm::StringRef file,
                                             llvm::ArrayRef<std::string> definitions);

} // namespace chert
