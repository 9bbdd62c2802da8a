// Any report gives problems or is refused, whatever commands and keys it holds.
#include "harness/suites/Expand.h"
#include "support/Tool.h"

using namespace chert;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  hostsMessages = &llvm::nulls();
  llvm::StringRef text(data, size);
  std::vector<Case> cases;
  if (isList(text))
    consumeError(expandList(text, "list", {.archs = {"gfx1100"}}, cases));
  return 0;
}
