// fit-timing TIMINGS: fits the timing model's calibration for one chip, and prints it as
// assignments. scripts/aiter-kernels writes the timings, a line each, with tabs between
//
//   the object, compute units, microseconds, --grid, --block, and each --arg
//
// It is least squares in logarithms, softened for outliers, with each constant drawn weakly towards
// its default. The two that need new replays are tried on a grid.
#include "harness/estimate/Estimation.h"
#include "support/Files.h"

#include "llvm/Support/LineIterator.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"

#include <list>
#include <set>
#include <unsupported/Eigen/LevenbergMarquardt>

using namespace chert;
using namespace llvm;
using Eigen::VectorXd;
using timing::Calibration;

namespace {

struct Constant {
  const char *name;
  double Calibration::*member;
};
#define FITTED(name)                                                                               \
  Constant { #name, &Calibration::name }
constexpr std::array solved{FITTED(launchMicroseconds), FITTED(powerLimit), FITTED(narrowEnergy),
                            FITTED(vectorEnergy),       FITTED(nearEnergy), FITTED(farEnergy)};
constexpr std::array tried{FITTED(memoryEfficiency), FITTED(loadedLatency)};
constexpr std::array efficiencies{0.6, 0.7, 0.8, 0.9}, latencies{1.0, 1.25, 1.5, 2.0};
/// An error beyond this counts by its size and not by its square.
constexpr double usualError = 0.08, defaultsWeight = 0.1;

struct Timing {
  std::string object;
  double microseconds = 0;
  ForeignKernel kernel;
  Estimation estimation;

  double error(const Calibration &calibration) const {
    return std::log(estimation.launches[0]->microseconds(calibration) / microseconds);
  }
};
using Timings = std::vector<const Timing *>;

/// The unknowns are the logarithms of each constant over its default.
struct Residuals : Eigen::DenseFunctor<double> {
  Residuals(const Timings &timings, const Calibration &start)
      : DenseFunctor(solved.size(), int(timings.size() + solved.size())), timings(timings),
        start(start) {}

  Calibration at(const VectorXd &unknowns) const {
    Calibration calibration = start;
    for (auto [constant, unknown] : zip(solved, unknowns))
      calibration.*constant.member *= std::exp(unknown);
    return calibration;
  }

  int operator()(const VectorXd &unknowns, VectorXd &residuals) const {
    Calibration calibration = at(unknowns);
    parallelFor(0, timings.size(), [&](size_t i) {
      double error = timings[i]->error(calibration);
      residuals[Eigen::Index(i)] = error / std::sqrt(std::hypot(1, error / usualError));
    });
    residuals.tail(unknowns.size()) = defaultsWeight * unknowns;
    return 0;
  }

  const Timings &timings;
  Calibration start;
};

Calibration fit(const Timings &timings) {
  Calibration best;
  double least = INFINITY;
  for (double efficiency : efficiencies)
    for (double latency : latencies) {
      Eigen::NumericalDiff<Residuals> residuals(
          Residuals(timings, {.memoryEfficiency = efficiency, .loadedLatency = latency}),
          /*epsfcn=*/1e-4);
      VectorXd unknowns = VectorXd::Zero(solved.size());
      Eigen::LevenbergMarquardt solver(residuals);
      solver.setFactor(1);
      solver.minimize(unknowns);
      if (solver.fnorm() < least) {
        least = solver.fnorm();
        best = residuals.at(unknowns);
      }
    }
  return best;
}

/// The errors are logarithms of the model's time over the published one.
void report(const Twine &title, std::vector<double> errors) {
  double bias = std::expm1(sum_of(errors) / double(errors.size()));
  for (double &error : errors)
    error = std::abs(std::expm1(error));
  sort(errors);
  errs() << formatv("{0,-62} {1,3} timings: median error {2,5:P1}, worst {3,5:P1}, bias {4,6:P1}\n",
                    title.str(), errors.size(), errors[errors.size() / 2], errors.back(), bias);
}

Error readTiming(StringRef line, Timing &timing) {
  SmallVector<StringRef> fields;
  line.split(fields, '\t');
  int64_t units = 0;
  if (fields.size() < 5 || fields[1].getAsInteger(10, units) ||
      fields[2].getAsDouble(timing.microseconds))
    return badInput("'{0}' is no timing", line);
  timing.object = sys::path::stem(fields[0]);
  auto object = readInput(fields[0]);
  if (!object)
    return object.takeError();
  ForeignCall call{.grid = fields[3].str(),
                   .block = fields[4].str(),
                   .arguments = {fields.begin() + 5, fields.end()}};
  if (Error error = ForeignKernel::of((*object)->getBuffer(), call, {}).moveInto(timing.kernel))
    return error;
  return Estimation::of(timing.kernel, units).moveInto(timing.estimation);
}

Error run(ArrayRef<char *> words) {
  auto file = words.size() == 1 ? readInput(words[0]) : badInput("expected a file of timings");
  if (!file)
    return file.takeError();
  std::list<Timing> timings;
  Timings all;
  std::set<std::string> objects;
  for (line_iterator line(**file); !line.is_at_end(); ++line) {
    if (Error error = readTiming(*line, timings.emplace_back()))
      return error;
    all.push_back(&timings.back());
    objects.insert(timings.back().object);
  }
  if (objects.size() < 2)
    return badInput("one kernel cannot be left out of its own fit");

  std::vector<double> leftOut, fitted;
  for (const std::string &object : objects) {
    Timings others = all;
    erase_if(others, [&](const Timing *timing) { return timing->object == object; });
    Calibration without = fit(others);
    size_t first = leftOut.size();
    for (const Timing &timing : timings)
      if (timing.object == object)
        leftOut.push_back(timing.error(without));
    report(object, ArrayRef(leftOut).drop_front(first));
  }
  report("each left out of its fit", leftOut);
  Calibration calibration = fit(all);
  for (const Timing &timing : timings)
    fitted.push_back(timing.error(calibration));
  report("all in the fit", fitted);
  outs() << "// Written by scripts/aiter-kernels.\n";
  for (auto [name, member] : concat<const Constant>(solved, tried))
    outs() << format("fitted.%s = %.3g;\n", name, calibration.*member);
  return Error::success();
}

} // namespace

int main(int argc, char **argv) {
  return runTool(argc, argv, [&] { return run(ArrayRef(argv, argc).drop_front()); });
}
