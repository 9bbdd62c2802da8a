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
constexpr std::array constants{
    FITTED(cacheBytes),       FITTED(memoryBytes),      FITTED(receivedBytes),
    FITTED(laneStoreBytes),   FITTED(tmaStoreBytes),    FITTED(partialSumBytes),
    FITTED(streamKBytes),     FITTED(clusterBytes),     FITTED(memoryLatency),
    FITTED(barrierLatency),   FITTED(clearLatency),     FITTED(arrivalLatency),
    FITTED(clusterLatency),   FITTED(startLatency),     FITTED(clusterStartLatency),
    FITTED(stepLatency),      FITTED(chainStepLatency), FITTED(epilogueLatency),
    FITTED(prologueLatency),  FITTED(unhidden),         FITTED(idleGain),
    FITTED(shortRowPower),    FITTED(heldStages),       FITTED(asyncCopyShare),
    FITTED(bypassShare),      FITTED(unpackingOps),     FITTED(lanewiseReadCost),
    FITTED(lanewiseLoadCost), FITTED(lanewiseStepCost), FITTED(laneLoadBytes),
    FITTED(mergeLatency),     FITTED(memoryGapBytes),   FITTED(scaleOps),
    FITTED(epilogueOpCost),   FITTED(lockstepLatency),  FITTED(dotLatency),
    FITTED(lanewiseStall),    FITTED(pingPongLatency),  FITTED(epilogueContention),
    FITTED(handoverLatency),  FITTED(loneWaveCost),     FITTED(unhiddenDots),
    FITTED(chainWaveCost),    FITTED(scaleLatency),     FITTED(dependentDotLatency),
    FITTED(shortStepLatency), FITTED(vectorContention), FITTED(sharedCost),
    FITTED(tmaLatency),       FITTED(chainEndCost),     FITTED(matrixEnergy),
    FITTED(sharedEnergy),     FITTED(vectorEnergy),     FITTED(cacheEnergyBytes),
    FITTED(memoryEnergy),     FITTED(unfusingCost)};

double envOr(const char *n, double d) { return getenv(n) ? atof(getenv(n)) : d; } // TEMP
const double sharedErrorWeight = envOr("SW", 0.25), defaultsWeight = envOr("DW", 0.03),
             choiceWeight = envOr("CW", 1);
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

  int operator()(const VectorXd &unknowns, VectorXd &residuals) const {
    Costs costs = costsAt(unknowns);
    Eigen::Index next = 0;
    for (const TimedProblem *problem : problems) {
      ArrayXd estimates = logEstimates(*problem, costs), times = timesOf(*problem);
      ArrayXd errors =
          (problem->memorySpeed == 1 ? estimates
                                     : logEstimates(*problem, onOwnGpu(*problem, costs))) -
          (times * gigahertz * 1000).log();
      ArrayXd weights = (times.minCoeff() / times).pow(4);
      weights /= weights.sum();
      double shared = (weights * errors).sum();
      ArrayXd chosen = ((estimates.minCoeff() - estimates) / choiceSoftness).exp();
      double loss = (chosen * (times / times.minCoeff()).log()).sum() / chosen.sum();
      residuals.segment(next, times.size() + 2) << weights.sqrt() * (errors - shared),
          sharedErrorWeight * shared, choiceWeight * loss;
      next += times.size() + 2;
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
    if (getenv("SHOW") && title == "fitted") {
      ArrayXd e = logEstimates(*problem, onOwnGpu(*problem, costs)).exp() / 1755;
      llvm::errs() << "## "
                   << llvm::formatv("{0:F1} {1} {2:F2} ", loss, choice, problem->memorySpeed)
                   << problem->flags << "\n";
      for (Eigen::Index i = 0; i < e.size(); ++i)
        llvm::errs() << llvm::formatv("  {0:F2} {1:F2} {2}\n", timesOf(*problem)[i], e[i],
                                      problem->candidates[i].config.str());
    }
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
  if (!getenv("SHOW"))
    report("left out of a fit", heldOut, fit(kept, gigahertz));
  Costs costs = fit(all, gigahertz);
  report("fitted", all, costs);
  llvm::outs() << "// Written by scripts/fit-costs.\n";
  for (auto [name, member] : constants)
    llvm::outs() << llvm::format("costs.%s = %.4g;\n", name, costs.*member);
  return llvm::Error::success();
}

} // namespace

int main(int argc, char **argv) {
  return runTool(argc, argv, [&] { return run(llvm::ArrayRef(argv, argc).drop_front()); });
}
