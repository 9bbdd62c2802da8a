// Any text is refused, or gives results that can be compared, reported and read back.
#include "harness/suites/Page.h"
#include "support/Check.h"

using namespace chert;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::optional<Results> results = expectedToOptional(Results::parse({data, size}, "results"));
  if (!results)
    return 0;
  Results shifted = *results;
  for (size_t i = 1; i < shifted.cases.size(); ++i)
    std::swap(shifted.cases[i].code, shifted.cases[i - 1].code);
  if (auto difference = expectedToOptional(Difference::of(*results, shifted, {}))) {
    difference->print(llvm::nulls());
    writePage(*difference, llvm::nulls());
  }
  results->writeJunit(llvm::nulls());
  std::string text;
  llvm::raw_string_ostream os(text);
  results->writeJson(os);
  check(!errorToBool(Results::parse(text, "again").takeError()), "written results are read back");
  return 0;
}
