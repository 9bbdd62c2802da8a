#include "support/Version.h"

#include "support/Version.inc"

#include "llvm/Config/llvm-config.h"

namespace chert {

std::string versionText() {
  std::string commit = CHERT_COMMIT;
  return "chert " CHERT_VERSION " (LLVM " LLVM_VERSION_STRING "), " +
         (commit.empty() ? "of no known commit" : "commit " + commit);
}

llvm::StringRef buildHash() { return CHERT_BUILD_HASH LLVM_VERSION_STRING; }

llvm::StringRef checkerHash() { return CHERT_CHECKER_HASH LLVM_VERSION_STRING; }

} // namespace chert
