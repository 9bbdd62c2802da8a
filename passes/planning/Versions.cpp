#include "passes/planning/Versions.h"

#include "passes/planning/CostModel.h"
#include "passes/planning/Search.h"

namespace chert {
namespace {

constexpr int64_t reach = 4;
constexpr size_t mostVersions = 4, candidatesOfEachSize = 4;
/// A version must save this much over all sizes to be worth its compile time, and a change of
/// version this much to be worth a longer condition.
constexpr double leastGain = 0.015, leastLead = 0.02;

/// The lengths over `below`, up to `length`.
struct Sample {
  int64_t below, length;

  double weight() const { return std::log(double(length) / double(std::max<int64_t>(below, 1))); }
};

struct Rated {
  Candidate candidate;
  /// The logarithm of its cycles, for each sample.
  std::vector<double> times;
};

class Chooser {
public:
  Chooser(const Workload &work, unsigned axis) : work(work), axis(axis), extent(work.exact[axis]) {
    int64_t typical = extent.typical();
    auto step = std::max<int64_t>(int64_t(llvm::bit_floor(uint64_t(typical))) / 16, 1);
    for (int64_t below = std::max(typical / reach, extent.least()) / step * step;
         below < std::min(typical * reach, extent.most()); below += step)
      samples.push_back({below, below + step});
  }

  std::vector<Version> choose(const Candidate &typical) {
    std::vector<Rated> pool = goodSomewhere(), kept{rate(typical)};
    double whole = llvm::sum_of(llvm::map_range(samples, std::mem_fn(&Sample::weight)));
    while (kept.size() < mostVersions && !pool.empty()) {
      auto best = llvm::max_element(
          pool, [&](const Rated &a, const Rated &b) { return gain(a, kept) < gain(b, kept); });
      if (gain(*best, kept) <= leastGain * whole)
        break;
      kept.push_back(*best);
    }
    std::vector<Version> versions;
    for (auto [number, when] : llvm::enumerate(conditions(kept)))
      if (number > 0 && when != 0)
        versions.push_back({kept[number].candidate, when});
    return versions;
  }

private:
  Workload withLength(int64_t length) const {
    Workload other = work;
    *std::array{&other.batches, &other.m, &other.n}[axis] = length;
    return other;
  }

  Rated rate(const Candidate &candidate) const {
    Rated rated{candidate};
    for (const Sample &sample : samples)
      rated.times.push_back(std::log(estimateCycles(candidate, withLength(sample.length))));
    return rated;
  }

  /// A split that merges in a launch of its own would change the program round the kernel.
  std::vector<Rated> goodSomewhere() const {
    std::vector<Rated> pool;
    for (double factor : {0.25, 0.375, 0.625, 1.5, 3.0}) {
      auto length = int64_t(std::ceil(factor * double(extent.typical())));
      Workload other = withLength(length);
      other.mayAddLaunch = false;
      if (length >= extent.least() && length <= extent.most())
        if (auto ranked = llvm::expectedToOptional(rankCandidates(other, {}, candidatesOfEachSize)))
          for (const Candidate &candidate : *ranked)
            pool.push_back(rate(candidate));
    }
    return pool;
  }

  static const Rated &fastest(const std::vector<Rated> &kept, size_t sample) {
    return *llvm::min_element(
        kept, [&](const Rated &a, const Rated &b) { return a.times[sample] < b.times[sample]; });
  }

  double gain(const Rated &added, const std::vector<Rated> &kept) const {
    double sum = 0;
    for (auto [i, sample] : llvm::enumerate(samples))
      sum += sample.weight() * std::max(fastest(kept, i).times[i] - added.times[i], 0.0);
    return sum;
  }

  /// Where other axes vary too, their product with this one decides.
  std::vector<Size> conditions(const std::vector<Rated> &kept) const {
    Size all = 1;
    for (const Size &length : work.exact.take_front(3))
      all *= length.isStatic() ? 1 : length;
    int64_t others = std::max<int64_t>(all.typical() / extent.typical(), 1);
    std::vector<Size> when(kept.size());
    const Rated *current = nullptr;
    for (auto [i, sample] : llvm::enumerate(samples)) {
      // The typical size has the kernel that was planned for it, so that one is never unused.
      bool isTypical = sample.below < extent.typical() && extent.typical() <= sample.length;
      const Rated &next = isTypical ? kept[0] : fastest(kept, i);
      if (current == &next ||
          (current && !isTypical && current->times[i] <= next.times[i] + leastLead))
        continue;
      Size isOver = current ? Size::min(Size::max(all - sample.below * others, 0), 1) : 1;
      when[&next - kept.data()] += isOver;
      if (current)
        when[current - kept.data()] += -isOver;
      current = &next;
    }
    return when;
  }

  const Workload &work;
  unsigned axis;
  Size extent;
  std::vector<Sample> samples;
};

} // namespace

std::vector<Version> otherVersions(const Workload &work, const Candidate &typical) {
  // The product of three lengths could overflow.
  bool canCompare = llvm::any_of(work.exact.take_front(3), std::mem_fn(&Size::isStatic));
  if (work.isChain() || typical.mergesInLaunch() || work.skipsBatches || !canCompare)
    return {};
  for (unsigned axis : {1, 2, 0})
    if (!work.exact[axis].isStatic())
      return Chooser(work, axis).choose(typical);
  return {};
}

} // namespace chert
