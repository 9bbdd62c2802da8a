// A folder that remembers which runs have passed, with a small file for each key. Any number of
// processes may share it, and deleting it loses only time.
#pragma once

#include "harness/run/CodeFacts.h"

namespace chert {

class PassCache {
public:
  /// With no folder it holds nothing.
  explicit PassCache(llvm::StringRef folder) : folder(folder) {}

  /// Makes the folder, and drops the entries that have long been unused.
  llvm::Error open() const;
  /// A damaged entry counts as none.
  std::optional<CodeFacts> find(llvm::StringRef key) const;
  llvm::Error add(llvm::StringRef key, const CodeFacts &facts) const;

private:
  std::string pathOf(llvm::StringRef key) const;

  std::string folder;
};

} // namespace chert
