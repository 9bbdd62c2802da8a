#include "harness/run/CodeFacts.h"

#include "harness/run/Reports.h"
#include "support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

using namespace llvm;

namespace chert {

static json::Value toJSON(const LaunchFacts &launch) {
  return json::Object{{"kernel", launch.kernel},
                      {"grid", launch.grid},
                      {"block", launch.block},
                      {"registers", launch.registers},
                      {"spills", launch.spills}};
}

static bool fromJSON(const json::Value &value, LaunchFacts &launch, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("kernel", launch.kernel) && fields.map("grid", launch.grid) &&
         fields.map("block", launch.block) && fields.map("registers", launch.registers) &&
         fields.map("spills", launch.spills);
}

bool isTime(double value, json::Path path) {
  bool isFine = value >= 0 && value < 1e15;
  if (!isFine)
    path.report("expected a time");
  return isFine;
}

std::string hashOf(ArrayRef<StringRef> parts) {
  BLAKE3 hasher;
  for (StringRef part : parts) {
    hasher.update(utostr(part.size()) + ":");
    hasher.update(part);
  }
  return toHex(hasher.final<16>(), /*LowerCase=*/true);
}

CodeFacts CodeFacts::of(const Program &program) {
  CodeFacts facts{program.functions.front().perfConfig,
                  hashOf({program.object, describeLaunches(program)})};
  for (const ProgramFunction &function : program.functions)
    for (const Launch &launch : function.launches)
      facts.launches.push_back({launch.kernel, launch.grid.value(), launch.block,
                                launch.resources.registers, launch.resources.spills});
  return facts;
}

std::optional<int64_t> CodeFacts::registers() const {
  std::optional<int64_t> most;
  for (const LaunchFacts &launch : launches)
    most = std::max(most, launch.registers);
  return most;
}

std::optional<int64_t> CodeFacts::spills() const {
  std::optional<int64_t> sum;
  for (const LaunchFacts &launch : launches)
    if (launch.spills)
      sum = sum.value_or(0) + std::clamp<int64_t>(*launch.spills, 0, INT32_MAX);
  return sum;
}

json::Value toJSON(const CodeFacts &facts) {
  return json::Object{{"perf_config", printable(facts.perfConfig)},
                      {"code_hash", facts.hash},
                      {"launches", facts.launches},
                      {"registers", facts.registers()},
                      {"spills", facts.spills()},
                      {"modelled_microseconds", facts.modelledMicroseconds},
                      {"cached", facts.isCached}};
}

bool fromJSON(const json::Value &value, CodeFacts &facts, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("perf_config", facts.perfConfig) &&
         fields.map("code_hash", facts.hash) && fields.map("launches", facts.launches) &&
         fields.map("modelled_microseconds", facts.modelledMicroseconds) &&
         fields.map("cached", facts.isCached) &&
         isTime(facts.modelledMicroseconds.value_or(0), path.field("modelled_microseconds"));
}

} // namespace chert
