#include "testsuites/costs/Timings.h"

#include "dialect/tile/Tile.h"
#include "harness/problems/Problem.h"
#include "passes/Pipelines.h"
#include "passes/planning/Search.h"
#include "support/Failure.h"

#include "llvm/Support/LineIterator.h"

using namespace llvm;

namespace chert {
namespace {

Error start(TimedProblem &timed, StringRef arch, Session &session) {
  Expected<Problem> problem = parseProblem(splitWords(timed.flags));
  if (!problem)
    return problem.takeError();
  problem->arch = arch;
  if (Error error = generate(*problem, session).moveInto(timed.module))
    return error;
  if (Error error = rewriteForPlanning(*timed.module))
    return error;
  auto matmuls = tile::collect<rock::MatmulOpInterface>(*timed.module);
  if (matmuls.size() != 1)
    return badInput("a perf_config is timed on one matmul, and this has {0}", matmuls.size());
  timed.work.emplace(matmuls[0], *machineOf(matmuls[0]));
  return Error::success();
}

Error addTime(TimedProblem &timed, double microseconds, StringRef perfConfig) {
  Expected<TuningConfig> config = TuningConfig::parse(perfConfig, timed.work->chip);
  if (!config)
    return config.takeError();
  Expected<std::vector<Candidate>> ranked = rankCandidates(*timed.work, *config, SIZE_MAX);
  if (!ranked)
    return ranked.takeError();
  // A recorded configuration is complete: what it does not name, it did not have.
  auto same = find_if(*ranked, [&](const Candidate &c) { return c.config.str() == perfConfig; });
  if (same == ranked->end())
    return badInput("the planner no longer offers this configuration");
  // What the planner expects to spill is never chosen, nor tuned.
  if (same->registers > same->registerLimit)
    return Error::success();
  timed.candidates.push_back(*same);
  timed.microseconds.push_back(microseconds);
  return Error::success();
}

} // namespace

Expected<std::list<TimedProblem>> readTimings(StringRef path, StringRef arch, Session &session) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/true);
  if (!file)
    return badInput("{0}: {1}", path, file.getError().message());
  std::list<TimedProblem> problems;
  SmallVector<double> memories;
  auto addLine = [&](StringRef line) -> Error {
    auto [kind, rest] = line.rtrim().split('\t');
    auto [figure, text] = rest.split('\t');
    double number = 0;
    bool hasNumber = !figure.getAsDouble(number) && number > 0;
    if (kind == "problem" && !memories.empty())
      return start(problems.emplace_back(rest.str(), memories.back() / memories.front()), arch,
                   session);
    if (kind == "time" && hasNumber && !problems.empty())
      return addTime(problems.back(), number, text);
    if (kind != "gpu" || !hasNumber)
      return badInput("expected a line `gpu`, then `problem`, and then `time`");
    memories.push_back(number);
    return Error::success();
  };
  for (line_iterator line(**file, /*SkipBlanks=*/true, '#'); !line.is_at_end(); ++line)
    if (Error error = addLine(*line))
      return badInput("{0}:{1}: {2}", path, line.line_number(), takeFailure(std::move(error)).text);
  problems.remove_if([](const TimedProblem &problem) { return problem.candidates.empty(); });
  return problems;
}

} // namespace chert
