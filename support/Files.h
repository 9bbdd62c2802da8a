// Reading and writing the files that users name. "-" is standard input or standard output.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace chert {

constexpr uint64_t maxTextBytes = uint64_t(256) << 20;

/// How many bytes an input that starts so may have.
using SizeLimit = llvm::function_ref<uint64_t(llvm::StringRef start)>;

/// The whole file, named "<stdin>" if it is that. An empty one is an error, since that is what a
/// failed stage leaves in a pipe. So is one over `maxTextBytes`, unless `limit` allows more.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readInput(llvm::StringRef path,
                                                              SizeLimit limit = nullptr);

llvm::StringRef withoutByteOrderMark(llvm::StringRef text);
/// As UTF-8 with no byte-order mark. PowerShell writes UTF-16.
std::string decodeText(llvm::StringRef bytes);

/// Follows symbolic links. A regular file is replaced only once all of the new content is written.
/// A device, a pipe or an open descriptor such as /dev/stdout is written to as it is.
llvm::Error writeOutput(llvm::StringRef path,
                        llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write);
llvm::Error writeOutput(llvm::StringRef path, llvm::StringRef content);
/// For a report that is optional: with an empty path it does nothing.
llvm::Error writeIfNamed(llvm::StringRef path, llvm::function_ref<void(llvm::raw_ostream &)> write);

bool isTerminalOutput(llvm::StringRef path);

} // namespace chert
