#include "targets/amdgpu/timing/Script.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

#include <cmath>

using namespace llvm;
using namespace chert::emulator;

namespace chert::timing {
namespace {

constexpr uint64_t sectorsInLine = uint64_t(lineBytes) / sectorBytes;
/// A 32x32 matrix instruction draws this much more power than two of 16x16.
constexpr double wideEnergy = 1.1;

/// One past the last for the emulator's own memory.
size_t bufferOf(uint64_t sector, ArrayRef<Buffer> buffers) {
  uint64_t last = (sector + 1) * sectorBytes - 1;
  return find_if(buffers,
                 [&](const Buffer &buffer) {
                   return last - buffer.address < buffer.bytes.size() + sectorBytes;
                 }) -
         buffers.begin();
}

/// Goes through a trace, and gives each event its sectors.
struct Reader {
  ArrayRef<uint64_t> next(const Event &event, ArrayRef<Site> sites) {
    ArrayRef<uint64_t> own = rest.take_front(sites[event.node].isMemory() ? event.count : 0);
    rest = rest.drop_front(own.size());
    return own;
  }

  ArrayRef<uint64_t> rest;
};

/// The steady part starts at the instruction that follows its end, so that it is whole steps of the
/// loop.
void markSteadyPart(WaveScript &script, const WaveTrace &trace) {
  if (!trace.omitted || trace.cut < 2)
    return;
  script.cut = trace.cut;
  script.steady = trace.cut / 2;
  for (size_t step = trace.cut / 3; step < trace.cut * 3 / 4; ++step)
    if (trace.events[step].node == trace.events[trace.cut - 1].node) {
      script.steady = step + 1;
      break;
    }
  script.repeats = double(trace.omitted) / double(script.cut - script.steady);
}

/// The lines that a workgroup has fetched. Both caches forget the oldest first.
class Caches {
public:
  Caches(const Figures &gpu, int64_t together)
      : inL1(l1Bytes * gpu.unit.pipes / lineBytes / double(together)),
        inL2(gpu.l2Bytes * double(gpu.dies) / lineBytes / double(gpu.computeUnits * together)) {}

  /// Sets the step's cycles, its bytes from the L2 cache, and in `cache` those new to the
  /// workgroup.
  void load(Step &step, ArrayRef<uint64_t> sectors) {
    uint16_t lines = 0;
    for (auto [index, sector] : enumerate(sectors)) {
      if (index > 0 && sector / sectorsInLine == sectors[index - 1] / sectorsInLine)
        continue;
      ++lines;
      auto [entry, isNew] = fetchedAt.try_emplace(sector / sectorsInLine, fetches);
      double age = isNew ? INFINITY : double(fetches - entry->second);
      if (age > inL1) {
        step.l2 += lineBytes;
        step.cache += age > inL2 ? lineBytes : 0;
        entry->second = fetches++;
      }
    }
    step.cycles = std::max(step.cycles, lines);
  }

private:
  double inL1, inL2;
  DenseMap<uint64_t, uint64_t> fetchedAt;
  uint64_t fetches = 0;
};

Step stepOf(const Event &event, const Site &site, ArrayRef<uint64_t> sectors, unsigned waveSize,
            Caches &caches) {
  Step step{event.node};
  if (site.port < Port::LdsRead || site.port > Port::Store)
    return step;
  unsigned width = event.width ? event.width : site.width;
  step.bytes = width * waveSize;
  if (!site.isMemory()) {
    step.cycles = std::max<int>(event.count, 2);
    return step;
  }
  // The addresses of words go through 16 a cycle, and wider ones 4.
  step.cycles = waveSize / (width > 4 ? 4 : 16);
  if (!event.width) {
    // Spills are packed, and stay in the L2 cache.
    step.l2 = step.bytes;
  } else if (site.port == Port::Store) {
    step.cycles = std::max<size_t>(step.cycles, sectors.size());
    step.l2 = float(sectors.size() * sectorBytes);
    step.cache = std::min(float(width * event.lanes), step.l2);
  } else {
    caches.load(step, sectors);
  }
  return step;
}

void count(Usage &usage, const Step &step, const Site &site, const UnitFigures &unit,
           double times) {
  if (site.port == Port::Matrix) {
    usage.matrix += times * site.busy;
    usage.multiplyAdds += times * site.multiplyAdds;
    usage.peakCycles += times * site.peakCycles;
    (site.isNarrow ? usage.narrowEnergy : usage.wholeEnergy) +=
        times * site.peakCycles * (site.isWide ? wideEnergy : 1);
    return;
  }
  usage.vector += times * site.busy;
  (site.isMemory() ? usage.l1 : usage.lds) += times * step.cycles / unit.pipes;
  usage.nearBytes += times * step.bytes * (site.port == Port::LoadToLds ? 2 : 1);
  (site.port == Port::Store ? usage.l2Writes : usage.l2Reads) += times * step.l2;
  usage.cacheBytes += times * step.cache;
  usage.memoryBytes += times * step.memory;
}

/// The parts of a buffer's new lines that miss the L2 cache, and the last-level cache too. The
/// workgroups ask for `asked` bytes in all.
std::pair<double, double> missesOf(double size, double asked, const Sharing &sharing,
                                   const Figures &gpu) {
  double once = std::min(size / asked, 1.0);
  // What is small enough stays in a cache from one round to the next.
  double l2 = std::max(2 * size <= gpu.l2Bytes ? std::min(sharing.newToDie, once * double(gpu.dies))
                                               : sharing.newToDie,
                       once);
  if (2 * size <= gpu.cacheBytes)
    return {l2, sharing.isWarm ? 0 : once};
  double stays = gpu.cacheBytes / (2 * size);
  return {l2, gpu.cacheBytes == 0 ? l2 : std::clamp(sharing.newToChip * (1 - stays), once, l2)};
}

} // namespace

Expected<std::vector<Sharing>> measureSharing(Sampler &sampler, ArrayRef<Site> sites, int64_t dies,
                                              uint64_t together, uint64_t budget) {
  ArrayRef<Buffer> buffers = sampler.launch.dispatch.buffers;
  std::vector<std::array<double, 3>> counts(buffers.size() + 1);
  // For each line, its last reader and a bit for each die that has read it.
  DenseMap<uint64_t, std::pair<uint64_t, uint64_t>> readers;
  constexpr uint64_t leastEvents = 400, mostEvents = 3000;
  together = std::min(together, budget / leastEvents);
  for (uint64_t workgroup = 0; workgroup < together; ++workgroup) {
    Expected<WaveTrace> trace =
        sampler.traceStart(workgroup, std::min(budget / together, mostEvents));
    if (!trace)
      return trace.takeError();
    Reader reader{trace->sectors};
    uint64_t die = uint64_t(1) << workgroup % dies % 64;
    for (const Event &event : trace->events) {
      ArrayRef<uint64_t> sectors = reader.next(event, sites);
      if (sectors.empty() || sites[event.node].port == Port::Store)
        continue;
      auto &[ofWorkgroups, ofDies, ofChip] = counts[bufferOf(sectors[0], buffers)];
      for (uint64_t sector : sectors) {
        auto &[last, seenBy] = readers[sector / sectorsInLine];
        ofWorkgroups += !seenBy || last != workgroup;
        ofDies += !(seenBy & die);
        ofChip += !seenBy;
        last = workgroup;
        seenBy |= die;
      }
    }
  }
  std::vector<Sharing> sharing;
  for (auto [ofWorkgroups, ofDies, ofChip] : counts)
    sharing.push_back(ofWorkgroups ? Sharing{ofDies / ofWorkgroups, ofChip / ofWorkgroups}
                                   : Sharing{0, 0});
  return sharing;
}

Script::Script(ArrayRef<WaveTrace> traces, ArrayRef<Site> sites, const Launch &launch,
               ArrayRef<Sharing> sharing, const Figures &gpu, double copies, int64_t together)
    : waves(traces.size()) {
  ArrayRef<Buffer> buffers = launch.dispatch.buffers;
  std::vector<Reader> readers;
  size_t longest = 0;
  for (auto [wave, trace] : zip(waves, traces)) {
    markSteadyPart(wave, trace);
    wave.steps.reserve(trace.events.size());
    readers.push_back({trace.sectors});
    longest = std::max(longest, trace.events.size());
  }

  // The waves reach the caches by turns. Bytes are counted for each buffer, read and then written.
  Caches caches(gpu, together);
  std::vector<std::pair<Step *, size_t>> accesses;
  std::vector<double> asked(2 * sharing.size());
  for (size_t index = 0; index < longest; ++index)
    for (auto [wave, trace, reader] : zip(waves, traces, readers)) {
      if (index >= trace.events.size())
        continue;
      const Event &event = trace.events[index];
      const Site &site = sites[event.node];
      ArrayRef<uint64_t> sectors = reader.next(event, sites);
      Step &step =
          wave.steps.emplace_back(stepOf(event, site, sectors, launch.kernel.waveSize, caches));
      if (step.cache > 0) {
        accesses.emplace_back(&step,
                              2 * bufferOf(sectors[0], buffers) + (site.port == Port::Store));
        asked[accesses.back().second] += copies * wave.weight(index) * step.cache;
      }
    }

  std::vector<std::pair<double, double>> misses(asked.size());
  for (auto [slot, bytes] : enumerate(asked)) {
    if (bytes == 0 || slot / 2 == buffers.size())
      continue;
    auto size = double(buffers[slot / 2].bytes.size());
    Sharing own = slot % 2 ? Sharing{1, 1, sharing[slot / 2].isWarm} : sharing[slot / 2];
    misses[slot] = missesOf(size, bytes, own, gpu);
    compulsoryBytes += own.isWarm ? 0 : std::min(size, bytes);
  }
  for (auto [step, slot] : accesses) {
    auto [l2, cache] = misses[slot];
    step->miss = float(1 - std::pow(1 - l2, step->cache / lineBytes));
    step->memory = float(step->cache * cache);
    step->cache *= float(l2);
  }
  for (const WaveScript &wave : waves)
    for (auto [index, step] : enumerate(wave.steps))
      count(usage, step, sites[step.site], gpu.unit, wave.weight(index));
}

} // namespace chert::timing
