#include "harness/fuzz/Shrink.h"
#include "harness/problems/Fields.h"

#include "llvm/ADT/StringExtras.h"

#include <numeric>
#include <set>

using llvm::StringRef;

namespace chert {
namespace {

/// Makes other fields follow one that has shrunk.
Problem consistent(Problem p) {
  for (std::vector<int64_t> *list : {&p.lastKeys, &p.prefixOffsets})
    if (!list->empty())
      list->resize(p.groups);
  for (int64_t &last : p.lastKeys)
    last = std::min(last, p.keys - 1);
  if (p.lastKeys.empty())
    p.window = 0;
  if (!p.packedLengths.empty()) {
    int64_t left = p.queries = p.keys = std::min(p.queries, p.keys);
    for (int64_t &length : p.packedLengths)
      left -= length = std::min(length, left);
    llvm::erase(p.packedLengths, 0);
  }
  if (!p.returnLse)
    p.splitKv = 1;
  p.keyHeads = std::gcd(p.keyHeads, p.queryHeads);
  return p;
}

/// A named perf_config without each of its fields in turn.
Words shorterConfigs(StringRef perfConfig) {
  Words shorter;
  auto fields = llvm::to_vector(llvm::split(perfConfig, ','));
  for (size_t i = 0; perfConfig.contains('=') && i < fields.size(); ++i) {
    auto rest = fields;
    rest.erase(rest.begin() + i);
    shorter.push_back(llvm::join(rest, ","));
  }
  return shorter;
}

/// The problem with its field `index` made simpler in each way, the boldest first.
std::vector<Problem> simplifications(const Problem &problem, size_t index) {
  Problem changed = problem;
  Problem usual;
  Field field = fieldsOf(changed)[index];
  Field usualField = fieldsOf(usual)[index];
  std::vector<Problem> candidates;
  if (!field.appliesTo(problem.kind) || field.name() == "arch" ||
      field.print() == usualField.print())
    return candidates;
  auto offer = [&](auto *member, auto value) {
    *member = std::move(value);
    candidates.push_back(consistent(changed));
  };
  // The inputs' types change together, since a mixed pair is no simpler.
  if (field.name() == "fil_dtype" || field.name() == "in_dtype")
    changed.typeA = changed.typeB = usual.typeA;
  std::visit([&](auto *member) { offer(member, *std::get<decltype(member)>(usualField.member)); },
             field.member);
  if (field.name() == "perf_config")
    for (std::string &config : shorterConfigs(problem.perfConfig))
      offer(&changed.perfConfig, config);

  changed = problem;
  if (auto *const *number = std::get_if<int64_t *>(&field.member))
    for (int64_t smaller : smallerNumbers(**number, field.range.min))
      offer(*number, smaller);
  return candidates;
}

} // namespace

Problem shrinkProblem(Problem problem, llvm::function_ref<bool(const Problem &)> stillFails) {
  auto isBetter = [&](const Problem &candidate) {
    return !errorToBool(validate(candidate)) && stillFails(candidate);
  };
  std::set<Words> seen;
  while (seen.insert(flagsOf(problem)).second)
    for (size_t index : llvm::seq(fieldsOf(problem).size())) {
      std::vector<Problem> candidates = simplifications(problem, index);
      if (auto found = llvm::find_if(candidates, isBetter); found != candidates.end())
        problem = *found;
    }
  return problem;
}

} // namespace chert
