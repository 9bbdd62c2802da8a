// A program's PTX is a header, and then parts that can be assembled apart.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace chert {

constexpr llvm::StringLiteral ptxHeaderEnd = ".address_size 64\n";
/// It stands between two parts.
constexpr llvm::StringLiteral ptxPartMark = "// The next part.\n";

} // namespace chert
