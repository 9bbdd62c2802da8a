#include "targets/amdgpu/timing/LaunchModel.h"

#include "targets/amdgpu/Occupancy.h"

#include <cmath>
#include <numbers>
#include <queue>

using namespace llvm;
using namespace chert::emulator;
using chert::amdgpu::simdsInUnit;

namespace chert::timing {
namespace {

// What sampling may take, in instructions: to measure lengths, for one replay, and for the start
// of a round.
constexpr double lengthEffort = 2e6, replayEffort = 1.2e5, sharingEffort = 3e5;
constexpr uint64_t leastSamples = 4, evenSamples = 12, mostSamples = 512, leastEvents = 2500;
/// Replays are at clocks this far apart, and cycles between them are interpolated.
constexpr double clockStep = 0.8, lowestClock = 0.3;

/// By the workgroup's number.
using Lengths = std::map<uint64_t, Length>;

/// Steps of the golden ratio keep in time with no axis of the grid.
Expected<Lengths> measureLengths(Sampler &sampler, double budget) {
  Lengths lengths;
  double spent = 0;
  uint64_t count = sampler.launch.workgroups, least = UINT64_MAX, most = 0;
  for (uint64_t i = 0; i < mostSamples && lengths.size() < count; ++i) {
    auto workgroup = uint64_t(std::fmod(double(i) * std::numbers::phi, 1) * double(count));
    if (lengths.contains(workgroup))
      continue;
    Expected<Length> length = sampler.measure(workgroup);
    if (!length)
      return length.takeError();
    lengths[workgroup] = *length;
    least = std::min(least, length->instructions);
    most = std::max(most, length->instructions);
    // Starting a workgroup takes about as long as so many instructions.
    spent += double(length->effort) + 3000;
    if (spent > budget * (lengths.size() >= leastSamples ? 1 : leastSamples) ||
        (lengths.size() >= evenSamples && most - least <= most / 50))
      break;
  }
  return lengths;
}

/// The instructions of the busiest compute unit. Workgroups go to the dies in turn, and there to
/// the unit that is free first. Each is as long as the nearest one that was measured.
double busiestUnit(const Lengths &lengths, double mean, uint64_t count, const Figures &gpu) {
  constexpr uint64_t manyRounds = 256;
  if (count > manyRounds * gpu.computeUnits)
    return mean * (double(count) / double(gpu.computeUnits) + 0.5);
  double longest = 0;
  for (int64_t die = 0; die < gpu.dies; ++die) {
    std::priority_queue<double, std::vector<double>, std::greater<>> units(
        std::greater<>(), std::vector<double>((gpu.computeUnits + die) / gpu.dies));
    for (uint64_t workgroup = die; workgroup < count; workgroup += gpu.dies) {
      auto nearest = std::prev(lengths.upper_bound(workgroup));
      double end = units.top() + double(nearest->second.instructions);
      units.pop();
      units.push(end);
      longest = std::max(longest, end);
    }
  }
  return longest;
}

std::string boundOf(const Estimate &estimate, const Figures &gpu, double filled) {
  if (2 * gpu.calibration.launchMicroseconds > estimate.microseconds)
    return "the launch";
  const Use &busiest = *std::ranges::max_element(estimate.uses, {}, &Use::share);
  bool isThrottled = estimate.gigahertz < 0.95 * gpu.gigahertz;
  if (busiest.share > 0.7)
    return (busiest.unit + (isThrottled ? ", at the power limit" : "")).str();
  if (filled < 0.6)
    return "too few workgroups";
  // A wave at a barrier only waits for one that is held up by something else.
  ArrayRef<double> spent = ArrayRef(estimate.replay.spent).drop_back();
  auto worst = Activity(max_element(spent) - spent.begin());
  return ("stalls (" + describe(worst) + ")" + (isThrottled ? ", and the power limit" : "")).str();
}

} // namespace

Expected<LaunchModel> LaunchModel::of(const CodeObject &object, const Dispatch &dispatch,
                                      const Figures &gpu, const Options &options) {
  LaunchModel model;
  model.gpu = gpu;
  if (Error error = object.sample(dispatch).moveInto(model.sampler))
    return error;
  const Launch &launch = model.launch();
  for (const FlowNode &node : model.sampler->nodes)
    model.sites.emplace_back(node, launch, gpu.unit);
  const Chip &chip = *cantFail(TargetId::parse(object.arch())).chip;
  model.occupancy = std::max<int64_t>(
      amdgpu::occupancyOf(chip, launch.kernel.registers, launch.ldsBytes, launch.threads), 1);
  model.together =
      std::min<int64_t>(model.occupancy, divideCeil(launch.workgroups, gpu.computeUnits));
  if (Error error = model.sample(options))
    return error;
  return model;
}

Error LaunchModel::sample(const Options &options) {
  Expected<Lengths> lengths = measureLengths(*sampler, lengthEffort * options.effort);
  if (!lengths)
    return lengths.takeError();
  // The workgroup to replay is the one that a random instruction most likely belongs to.
  double sum = 0, squares = 0;
  for (const Length &length : make_second_range(*lengths)) {
    sum += double(length.instructions);
    squares += double(length.instructions) * double(length.instructions);
  }
  auto [workgroup, length] = *std::ranges::min_element(*lengths, {}, [&](const auto &entry) {
    return std::abs(double(entry.second.instructions) - squares / sum);
  });
  uint64_t count = launch().workgroups;
  double mean = sum / double(lengths->size());
  sampleLength = double(length.instructions);
  copies = double(count) * mean / sampleLength;
  longestShare = busiestUnit(*lengths, mean, count, gpu) / sampleLength;

  uint64_t waves = together * divideCeil(launch().threads, launch().kernel.waveSize);
  auto traces = sampler->trace(
      workgroup, length, std::max(uint64_t(replayEffort * options.effort) / waves, leastEvents));
  if (!traces)
    return traces.takeError();
  auto sharing = measureSharing(*sampler, sites, gpu.dies,
                                std::min<uint64_t>(count, together * gpu.computeUnits),
                                uint64_t(sharingEffort * options.effort));
  if (!sharing)
    return sharing.takeError();
  for (auto [buffer, own] : zip(launch().dispatch.buffers, *sharing))
    own.isWarm = buffer.address == options.warmBuffer;
  script.emplace(*traces, sites, launch(), *sharing, gpu, copies, together);
  return Error::success();
}

Conditions LaunchModel::conditionsAt(double gigahertz, int64_t rounds) const {
  return {gigahertz, std::clamp(copies / longestShare, 1.0, double(gpu.computeUnits)), together,
          together * rounds};
}

/// Workgroups that share a compute unit start in step, and later overlap each other's starts and
/// ends. So a second round shows what each further one adds.
double LaunchModel::cyclesAt(double gigahertz) {
  double first = replay(*script, sites, gpu, conditionsAt(gigahertz, 1)).cycles;
  double rounds = longestShare / double(together);
  if (together == 1 || rounds <= 1)
    return first * std::max(rounds, std::min(longestShare, 1.0));
  double second = replay(*script, sites, gpu, conditionsAt(gigahertz, 2)).cycles - first;
  return first + (rounds - 1) * second;
}

double LaunchModel::timeAt(double gigahertz) {
  auto cyclesAtStep = [&](int step) {
    const Calibration &fitted = gpu.calibration;
    auto [entry, isNew] =
        replayed.try_emplace({fitted.memoryEfficiency, fitted.loadedLatency, step});
    return isNew ? entry->second = cyclesAt(gpu.gigahertz * std::pow(clockStep, step))
                 : entry->second;
  };
  auto step = int(std::log(gigahertz / gpu.gigahertz) / std::log(clockStep));
  double above = gpu.gigahertz * std::pow(clockStep, step), cycles = cyclesAtStep(step);
  if (gigahertz < above)
    cycles = std::lerp(cycles, cyclesAtStep(step + 1), (1 - gigahertz / above) / (1 - clockStep));
  return gpu.calibration.launchMicroseconds + cycles / gigahertz / 1000;
}

double LaunchModel::sustainedClock() {
  const Calibration &fitted = gpu.calibration;
  const Usage &usage = script->usage;
  double near = usage.wholeEnergy + fitted.narrowEnergy * usage.narrowEnergy +
                fitted.vectorEnergy * usage.vector +
                fitted.nearEnergy * (usage.nearBytes + usage.l2Reads + usage.l2Writes) / 1024;
  double far = fitted.farEnergy * (usage.cacheBytes + usage.memoryBytes) / 1024;
  auto isTooHot = [&](double part) {
    double energy = copies * (near * std::pow(part, gpu.clockExponent - 1) + far);
    double allCycles =
        timeAt(part * gpu.gigahertz) * gpu.gigahertz * 1000 * double(simdsInUnit * gpu.unitsOfChip);
    return energy > fitted.powerLimit * allCycles;
  };
  double high = 1, low = 1;
  while (low > lowestClock && isTooHot(low))
    high = std::exchange(low, low * clockStep * 1.0001);
  for (int halving = 0; high > low && halving < 24; ++halving)
    (isTooHot((high + low) / 2) ? high : low) = (high + low) / 2;
  return low * gpu.gigahertz;
}

double LaunchModel::microseconds(const Calibration &calibration) {
  gpu.calibration = calibration;
  return timeAt(sustainedClock());
}

Estimate LaunchModel::estimate(bool keepsTimeline) {
  double clock = sustainedClock();
  Estimate estimate{.microseconds = timeAt(clock),
                    .gigahertz = clock,
                    .workgroups = launch().workgroups,
                    .occupancy = occupancy};
  Conditions conditions = conditionsAt(clock, 1);
  conditions.keepsTimeline = keepsTimeline;
  estimate.replay = replay(*script, sites, gpu, conditions);

  const Usage &usage = script->usage;
  double nanoseconds = 1000 * estimate.microseconds, cycles = nanoseconds * clock;
  double units = double(gpu.computeUnits), simds = units * simdsInUnit;
  estimate.uses = {
      {"the matrix units", usage.matrix / simds / cycles},
      {"the vector units", usage.vector / simds / cycles},
      {"LDS", usage.lds / units / cycles},
      {"the L1 caches", usage.l1 / units / cycles},
      {"the L2 caches", std::max(usage.l2Reads / gpu.l2Reads, usage.l2Writes / gpu.l2Writes) /
                            double(gpu.dies) / cycles},
      {"the last-level cache",
       gpu.cacheBytes > 0 ? usage.cacheBytes / gpu.cacheSpeed / nanoseconds : 0},
      {"the memory",
       usage.memoryBytes / (gpu.memorySpeed * gpu.calibration.memoryEfficiency) / nanoseconds}};
  for (Use &use : estimate.uses)
    use.share *= copies;
  estimate.bound = boundOf(estimate, gpu, conditions.activeUnits / units);
  estimate.matrixOperations = 2 * copies * usage.multiplyAdds;
  estimate.matrixMicroseconds = copies * usage.peakCycles / simds / gpu.gigahertz / 1000;
  estimate.memoryMicroseconds = script->compulsoryBytes / gpu.memorySpeed / 1000;
  return estimate;
}

} // namespace chert::timing
