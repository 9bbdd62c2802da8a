// fit-costs ARCH GIGAHERTZ TIMINGS: fits a chip's table of costs, and prints it as assignments.
//
// It is least squares in logarithms. What matters is the order of one problem's fastest candidates,
// so these weigh most, and an error that all of a problem's candidates share weighs little. Each
// constant is drawn weakly towards its default, where it stays if no timing depends on it.
#include "passes/planning/CostModel.h"
#include "support/Failure.h"
#include "support/Tool.h"
#include "targets/Costs.h"
#include "testsuites/costs/Timings.h"

#include "llvm/Support/Parallel.h"
#include "llvm/Support/xxhash.h"

#include <unsupported/Eigen/LevenbergMarquardt>

using namespace chert;
using Eigen::ArrayXd;
using Eigen::VectorXd;

namespace {

struct Constant {
  const char *name;
  double Costs::*member;
};
#define FITTED(name)                                                                               \
  Constant { #name, &Costs::name }
constexpr std::array constants{FITTED(memoryBytes),        FITTED(cacheBytes),
                               FITTED(receivedBytes),      FITTED(memoryLatency),
                               FITTED(launchLatency),      FITTED(shortRowPower),
                               FITTED(unpackingOps),       FITTED(scaleOps),
                               FITTED(epilogueLatency),    FITTED(laneLoadBytes),
                               FITTED(laneStoreBytes),     FITTED(tmaStoreBytes),
                               FITTED(epilogueOpCost),     FITTED(partialSumBytes),
                               FITTED(unfusingCost),       FITTED(streamKBytes),
                               FITTED(streamKMisses),      FITTED(clearLatency),
                               FITTED(arrivalLatency),     FITTED(clusterBytes),
                               FITTED(clusterLatency),     FITTED(lockstepLatency),
                               FITTED(barrierLatency),     FITTED(unhidden),
                               FITTED(idleGain),           FITTED(asyncCopyShare),
                               FITTED(asyncStallCost),     FITTED(lanewiseReadCost),
                               FITTED(lanewiseLoadCost),   FITTED(lanewiseStepCost),
                               FITTED(lanewiseStall),      FITTED(startLatency),
                               FITTED(warpgroupLatency),   FITTED(handoverLatency),
                               FITTED(multicastLatency),   FITTED(clusterStartLatency),
                               FITTED(tmaLatency),         FITTED(missLatency),
                               FITTED(heldStages),         FITTED(idleMemory),
                               FITTED(stepLatency),        FITTED(dependentDotLatency),
                               FITTED(dotLatency),         FITTED(transposedUnpackingCost),
                               FITTED(sharedCost),         FITTED(loneWaveCost),
                               FITTED(loneUnpackingCost),  FITTED(vectorContention),
                               FITTED(epilogueContention), FITTED(pingPongLatency),
                               FITTED(chainStepLatency),   FITTED(chainWaveCost),
                               FITTED(unhiddenDots),       FITTED(unhiddenAlone),
                               FITTED(chainEndCost),       FITTED(matrixEnergy),
                               FITTED(vectorEnergy),       FITTED(memoryEnergy),
                               FITTED(cacheEnergyBytes),   FITTED(tallTileLoss),
                               FITTED(matrixBlocking),     FITTED(softmaxCost),
                               FITTED(singleStoreCost),    FITTED(pingPongStoreCost),
                               FITTED(bunchedLoadCost),    FITTED(stagingCycles),
                               FITTED(narrowCopyCycles),   FITTED(singleLead),
                               FITTED(mostInFlight),       FITTED(sharedEnergy),
                               FITTED(narrowEnergy),       FITTED(wideEnergy),
                               FITTED(throttling),         FITTED(oddStagesLatency)};

constexpr double sharedErrorWeight = 0.25, defaultsWeight = 0.08, choiceWeight = 2;
/// A candidate whose estimate is this much above the best counts as chosen 1/e times as often.
constexpr double choiceSoftness = 0.015;
/// One problem in so many is left out of a trial fit, to show how the model does on others.
constexpr size_t heldOutOneIn = 4;

using Problems = std::vector<const TimedProblem *>;

ArrayXd logEstimates(const TimedProblem &problem, const Costs &costs) {
  ArrayXd cycles(problem.candidates.size());
  for (auto [estimate, candidate] : llvm::zip(cycles, problem.candidates))
    estimate = estimateCycles(candidate, *problem.work, costs);
  return cycles.log();
}

/// With the memory of the GPU that timed the problem, which a compiler cannot know.
Costs onOwnGpu(const TimedProblem &problem, Costs costs) {
  costs.memoryBytes *= problem.memorySpeed;
  return costs;
}

ArrayXd timesOf(const TimedProblem &problem) {
  return ArrayXd::Map(problem.microseconds.data(), std::ssize(problem.microseconds));
}

/// The unknowns are the logarithms of each constant over its default.
struct Residuals : Eigen::DenseFunctor<double> {
  Residuals(Problems problems, double gigahertz)
      : DenseFunctor(constants.size(), countOf(problems)), problems(std::move(problems)),
        gigahertz(gigahertz) {}

  static int countOf(const Problems &problems) {
    size_t count = constants.size();
    for (const TimedProblem *problem : problems)
      count += problem->candidates.size() + 2;
    return int(count);
  }

  Costs costsAt(const VectorXd &unknowns) const {
    Costs costs = problems[0]->work->chip.costs;
    for (auto [constant, unknown] : llvm::zip(constants, unknowns))
      costs.*constant.member = Costs().*constant.member * std::exp(unknown);
    return costs;
  }

  /// One for each candidate, one for the error that they share, and one for the model's choice.
  ArrayXd residualsOf(const TimedProblem &problem, const Costs &costs) const {
    ArrayXd estimates = logEstimates(problem, costs), times = timesOf(problem);
    ArrayXd own =
        problem.memorySpeed == 1 ? estimates : logEstimates(problem, onOwnGpu(problem, costs));
    ArrayXd errors = own - (times * gigahertz * 1000).log();
    ArrayXd weights = (times.minCoeff() / times).pow(4);
    weights /= weights.sum();
    double shared = (weights * errors).sum();
    ArrayXd chosen = ((estimates.minCoeff() - estimates) / choiceSoftness).exp();
    double loss = (chosen * (times / times.minCoeff()).log()).sum() / chosen.sum();
    ArrayXd all(times.size() + 2);
    all << weights.sqrt() * (errors - shared), sharedErrorWeight * shared, choiceWeight * loss;
    return all;
  }

  int operator()(const VectorXd &unknowns, VectorXd &residuals) const {
    Costs costs = costsAt(unknowns);
    std::vector<ArrayXd> parts(problems.size());
    llvm::parallelFor(0, parts.size(),
                      [&](size_t i) { parts[i] = residualsOf(*problems[i], costs); });
    Eigen::Index next = 0;
    for (const ArrayXd &part : parts) {
      residuals.segment(next, part.size()) = part;
      next += part.size();
    }
    residuals.tail(unknowns.size()) = defaultsWeight * unknowns;
    return 0;
  }

  Problems problems;
  double gigahertz;
};

Costs fit(const Problems &problems, double gigahertz) {
  Eigen::NumericalDiff<Residuals> residuals(Residuals(problems, gigahertz), /*epsfcn=*/1e-6);
  VectorXd unknowns = VectorXd::Zero(constants.size());
  Eigen::LevenbergMarquardt solver(residuals);
  solver.setMaxfev(100 * constants.size());
  solver.minimize(unknowns);
  return residuals.costsAt(unknowns);
}

/// How much slower the model's choice among the timed candidates is than the fastest of them.
void report(llvm::StringRef title, const Problems &problems, const Costs &costs) {
  ArrayXd losses(problems.size());
  for (auto [loss, problem] : llvm::zip(losses, problems)) {
    Eigen::Index choice = 0;
    logEstimates(*problem, costs).minCoeff(&choice);
    loss = 100 * (timesOf(*problem)[choice] / timesOf(*problem).minCoeff() - 1);
  }
  Eigen::Index worst = 0;
  double most = losses.maxCoeff(&worst);
  llvm::errs() << llvm::formatv("{0}, {1} problems: {2:F1}% slower on average, {3:F1}% on {4}\n",
                                title, problems.size(), losses.mean(), most,
                                problems[worst]->flags);
}

llvm::Error run(llvm::ArrayRef<char *> words) {
  double gigahertz = 0;
  if (words.size() != 3 || llvm::StringRef(words[1]).getAsDouble(gigahertz) || !(gigahertz > 0))
    return badInput("expected a chip, its clock in GHz, and a file of timings");
  Session session;
  auto timed = readTimings(words[2], words[0], session);
  if (!timed)
    return timed.takeError();
  Problems all, kept, heldOut;
  for (const TimedProblem &problem : *timed) {
    all.push_back(&problem);
    (llvm::xxh3_64bits(llvm::StringRef(problem.flags)) % heldOutOneIn ? kept : heldOut)
        .push_back(&problem);
  }
  if (kept.empty() || heldOut.empty())
    return badInput("{0} has too few problems to leave some out", words[2]);

  report("compiled in", all, all[0]->work->chip.costs);

  report("left out of a fit", heldOut, fit(kept, gigahertz));
  Costs costs = fit(all, gigahertz);
  report("fitted", all, costs);
  llvm::outs() << "// Written by scripts/fit-costs.\n";
  for (auto [name, member] : constants)
    if (std::abs(costs.*member / Costs().*member - 1) > 1e-4)
      llvm::outs() << llvm::format("costs.%s = %.4g;\n", name, costs.*member);
  return llvm::Error::success();
}

} // namespace

int main(int argc, char **argv) {
  return runTool(argc, argv, [&] { return run(llvm::ArrayRef(argv, argc).drop_front()); });
}
