#include "harness/suites/Rerun.h"

#include "harness/suites/Expand.h"

#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace chert {

std::vector<Case> keepFailed(std::vector<Case> cases, const Results &earlier) {
  StringSet<> failed;
  for (const CaseResult &each : earlier.cases)
    if (each.fails())
      failed.insert(each.key());
  erase_if(cases, [&](const Case &each) { return !failed.contains(describe(each, {}).key()); });
  return cases;
}

Expected<std::vector<Case>> rebuildFailed(const Results &earlier, const CaseOptions &options) {
  std::vector<Case> cases;
  for (const CaseResult &result :
       make_filter_range(earlier.cases, std::mem_fn(&CaseResult::fails))) {
    if (StringRef(result.flags).starts_with("./- "))
      return badInput("{0} came through a pipe, and cannot be read again", result.title());
    size_t first = cases.size();
    if (Error error = expandList(result.command, result.name, options, cases))
      return error;
    for (Case &each : drop_begin(cases, first)) {
      each.name = result.name;
      each.xfail = result.ending == Ending::UnexpectedPass ? result.reason : "";
    }
  }
  return cases;
}

} // namespace chert
