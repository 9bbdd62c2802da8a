// Convolutions in the words of MIOpenDriver, in which rocMLIR's lists and tuning keys have them
// too.
#pragma once

#include "harness/problems/CommandLine.h"

namespace chert {

bool isDriverProgram(llvm::StringRef word);
/// The type that a word such as "convfp16" stands for, or empty.
llvm::StringRef driverType(llvm::StringRef word);
bool isDriverSyntax(llvm::ArrayRef<std::string> words);

/// Respells a convolution in that syntax. Other lines, and flags that the driver does not have, are
/// left as they are.
llvm::Expected<Words> toGeneratorFlags(llvm::ArrayRef<std::string> words);

} // namespace chert
