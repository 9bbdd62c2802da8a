// Any text is a suite or a problem list, or is refused.
#include "harness/suites/Suite.h"
#include "harness/suites/Expand.h"

using namespace chert;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  llvm::StringRef text(data, size);
  CaseOptions options{.archs = {"gfx1100"}};
  std::vector<Case> cases;
  consumeError(expandList(text, "list", options, cases));
  // No file is opened on the fuzzer's say.
  auto namesFile = [](const SuiteTest &test) { return !test.file.text.empty(); };
  std::optional<Suite> suite = expectedToOptional(parseSuite(text, "suite"));
  if (suite && llvm::none_of(suite->tests, namesFile))
    consumeError(expandSuite(text, "suite", options, cases));
  return 0;
}
