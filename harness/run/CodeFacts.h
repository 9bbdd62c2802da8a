// What a sweep records of a case's code, so that two builds can be compared.
#pragma once

#include "targets/Program.h"

#include "llvm/Support/JSON.h"

namespace chert {

struct LaunchFacts {
  std::string kernel;
  int64_t grid = 0, block = 0;
  std::optional<int64_t> registers, spills;
};

struct CodeFacts {
  static CodeFacts of(const Program &program);

  /// The most of any launch, and the sum of all. PTX has neither.
  std::optional<int64_t> registers() const;
  std::optional<int64_t> spills() const;

  /// Of the first matmul.
  std::string perfConfig;
  /// Of the code object and of how it is launched. Empty if nothing was compiled.
  std::string hash;
  std::vector<LaunchFacts> launches;
  std::optional<double> modelledMicroseconds;
  /// The pass is an earlier run's.
  bool isCached = false;
};

/// An object, whose fields a case's own may stand beside.
llvm::json::Value toJSON(const CodeFacts &facts);
bool fromJSON(const llvm::json::Value &value, CodeFacts &facts, llvm::json::Path path);

/// For a time that was read: JSON's `1e999` is infinite, and could not be written again.
bool isTime(double value, llvm::json::Path path);

/// 32 hexadecimal digits.
std::string hashOf(llvm::ArrayRef<llvm::StringRef> parts);

} // namespace chert
