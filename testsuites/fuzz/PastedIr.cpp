// Cleaning any text keeps the numbers of its lines.
#include "harness/pasted/Text.h"
#include "support/Check.h"
#include "support/Tool.h"

using namespace chert;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  hostsMessages = &llvm::nulls();
  std::string typed = asTyped({data, size});
  llvm::StringRef text = typed;
  std::string clean = cleanPastedIr(text, "text");
  check(llvm::StringRef(clean).count('\n') == text.count('\n'), "no line is added or lost");
  std::ignore = adviceFor(text);
  return 0;
}
