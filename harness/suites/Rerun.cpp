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

static Expected<std::vector<Case>> rebuild(const CaseResult &result, CaseOptions options) {
  if (options.archs.empty() && !errorToBool(TargetId::parse(result.arch).takeError()))
    options.archs = {result.arch};
  std::vector<Case> cases;
  if (StringRef(result.command).starts_with("chert-gen ")) {
    if (Error error = expandList(result.command, result.name, options, cases))
      return error;
    return cases;
  }
  Words words = splitWords(result.flags);
  if (words.empty() || words[0] == "-")
    return badInput("{0} came through a pipe, and cannot be read again", result.title());
  return loadCases(words[0], options);
}

Expected<std::vector<Case>> rebuildFailed(const Results &earlier, const CaseOptions &options) {
  std::vector<Case> cases;
  for (const CaseResult &result :
       make_filter_range(earlier.cases, std::mem_fn(&CaseResult::fails))) {
    Expected<std::vector<Case>> again = rebuild(result, options);
    if (!again)
      return again;
    for (Case &each : *again) {
      each.name = result.name;
      each.xfail = result.ending == Ending::UnexpectedPass ? result.reason : "";
      cases.push_back(std::move(each));
    }
  }
  return cases;
}

} // namespace chert
