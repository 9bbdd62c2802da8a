#include "targets/amdgpu/timing/ComputeUnit.h"

#include "targets/amdgpu/Occupancy.h"

#include <cmath>
#include <deque>

using namespace llvm;
using chert::amdgpu::simdsInUnit;

namespace chert::timing {
namespace {

using Time = int64_t;

/// The requests that can queue before LDS from a pair of SIMDs, and before the L1 cache.
constexpr size_t ldsQueue = 8, memoryQueue = 12;
/// What an L1 cache takes from the L2 cache in a cycle, and what LDS takes from a direct load.
constexpr double l1FillBytes = 64, ldsFillBytes = 128;
/// A SIMD exchanges so many bytes with LDS in a cycle.
constexpr int ldsPortBytes = 64;
constexpr Time barrierLatency = 8;
/// Between the end of a workgroup and the start of the next in its place.
constexpr Time dispatchLatency = 200;

/// The times at which the last 64 operations of a kind complete.
class Completions {
public:
  void add(Time time) { times[count++ % times.size()] = time; }
  /// When at most `remaining` are left.
  Time until(size_t remaining) const {
    return remaining >= std::min(count, times.size())
               ? 0
               : times[(count - 1 - remaining) % times.size()];
  }

private:
  std::array<Time, 64> times{};
  size_t count = 0;
};

/// Serves bytes one request after another.
struct Server {
  /// Gives the time at which they have passed.
  double serve(double arrival, double bytes) {
    return bytes == 0 ? arrival : free = std::max(free, arrival) + bytes / bytesPerCycle;
  }

  double bytesPerCycle, free = 0;
};

/// LDS and the way to memory, which all the waves share.
class Memories {
public:
  Memories(const Figures &gpu, const Conditions &conditions)
      : unit(gpu.unit), clock(conditions.gigahertz * gpu.calibration.loadedLatency),
        cacheLatency(gpu.cacheLatency * clock), memoryLatency(gpu.memoryLatency * clock) {
    double ofDie = std::max(conditions.activeUnits / double(gpu.dies), 1.0);
    double ofChip = conditions.activeUnits * conditions.gigahertz, most = l1FillBytes * unit.pipes;
    reads = {std::min(gpu.l2Reads / ofDie, most)};
    writes = {std::min(gpu.l2Writes / ofDie, most)};
    cache = {gpu.cacheSpeed / ofChip};
    memory = {gpu.memorySpeed * gpu.calibration.memoryEfficiency / ofChip};
  }

  Time ldsHasRoom(unsigned simd) const { return ldsServed[simd / 2].until(ldsQueue - 1); }
  Time l1HasRoom() const { return accepted.until(memoryQueue - 1); }

  /// These two give the time at which the access completes.
  Time accessLds(Time now, unsigned simd, const Step &step, bool isWrite) {
    // A write sends its addresses first.
    int transfer = step.bytes / ldsPortBytes + (isWrite ? unit.issue : 0);
    ldsPorts[simd] = std::max(ldsPorts[simd], now) + transfer;
    banksFree = std::max(banksFree, double(now)) + double(step.cycles) / unit.pipes;
    Time served = std::max(ldsPorts[simd], Time(banksFree));
    ldsServed[simd / 2].add(served);
    return served + unit.ldsLatency - unit.issue;
  }

  Time accessMemory(Time now, const Step &step, Port port) {
    double start = std::max(double(now), l1Free);
    for (inFlight += step.bytes;
         !flying.empty() && (inFlight > l1Bytes * unit.pipes || flying.front().first <= start);
         flying.pop_front()) {
      start = std::max(start, flying.front().first);
      inFlight -= flying.front().second;
    }
    accepted.add(Time(start));
    l1Free = start + double(step.cycles) / unit.pipes;
    double far = std::max(cache.serve(start, step.cache), memory.serve(start, step.memory));
    double done = std::max(l1Free + unit.l1Latency, far);
    if (step.l2 > 0)
      done = std::max(done, (port == Port::Store ? writes : reads).serve(start, step.l2) +
                                unit.l2Latency);
    if (port != Port::Store) {
      // A line that another workgroup has only just asked for is no nearer for that.
      if (step.cache > 0) {
        double beyond = std::lerp(cacheLatency, memoryLatency, double(step.memory / step.cache));
        done = std::max(done, far + std::lerp(double(unit.l2Latency), beyond, double(step.miss)));
      }
      // Loads return in order.
      done = lastLoad = std::max(done, lastLoad);
    }
    if (port == Port::LoadToLds)
      banksFree = std::max(banksFree, double(now)) + step.bytes / ldsFillBytes;
    flying.emplace_back(done, step.bytes);
    return Time(done);
  }

private:
  const UnitFigures &unit;
  double clock, cacheLatency, memoryLatency;
  std::array<Time, simdsInUnit> ldsPorts{};
  std::array<Completions, simdsInUnit / 2> ldsServed;
  double banksFree = 0, l1Free = 0, lastLoad = 0, inFlight = 0;
  Completions accepted;
  /// When each access that is in flight ends, and its bytes.
  std::deque<std::pair<double, double>> flying;
  Server reads{}, writes{}, cache{}, memory{};
};

struct Wave {
  const WaveScript *script = nullptr;
  size_t next = 0;
  Time time = 0;
  int priority = 0;
  Completions memory, lds;
  Time scalarLoads = 0, stores = 0;
  /// Its last interval in the timeline.
  size_t shown = SIZE_MAX;
  /// When each vector register is ready. Empty where the compiler sees to that.
  std::vector<Time> registers;
};

struct Simd {
  Time scalar = 0, vector = 0, matrix = 0, lds = 0, memory = 0;
};

class ComputeUnit {
public:
  ComputeUnit(const Script &script, ArrayRef<Site> sites, const Figures &gpu,
              const Conditions &conditions)
      : script(script), sites(sites), unit(gpu.unit), conditions(conditions),
        memories(gpu, conditions), size(script.waves.size()), waves(size * conditions.together),
        turns(waves.size()), places(conditions.together) {
    result.stalls.resize(sites.size());
  }

  Replay run() {
    for (size_t place = 0; place < places.size(); ++place)
      startWorkgroup(place, 0);
    for (uint64_t turn = 0; (turn = *min_element(turns)) != asleep;)
      advance(turn % mostWaves);
    result.cycles += double(end);
    return std::move(result);
  }

private:
  static constexpr uint64_t asleep = UINT64_MAX, mostWaves = 256;

  /// Where a workgroup runs.
  struct Place {
    size_t running = 0;
    SmallVector<size_t, 16> atBarrier;
    Time end = 0;
    /// When its steady part began, and the instructions that all waves had issued by then.
    Time steadySince = 0;
    uint64_t issuedBefore = 0;
    /// Its own instructions since.
    uint64_t issued = 0;
  };

  /// The earliest wave goes first, then the one of highest priority, and then the oldest.
  void schedule(size_t index) {
    const Wave &wave = waves[index];
    turns[index] = (uint64_t(wave.time) * 4 + 3 - wave.priority) * mostWaves + index;
  }

  void startWorkgroup(size_t place, Time time) {
    ++started;
    places[place] = {size};
    for (auto [number, own] : enumerate(script.waves)) {
      Wave &wave = waves[place * size + number] = {&own, 0, toSlot(time)};
      wave.registers.resize(unit.vectorLatency ? emulator::reg::s0 : 0);
      schedule(place * size + number);
    }
  }

  Time toSlot(Time time) const { return (time + unit.issue - 1) & -Time(unit.issue); }

  void spend(size_t index, Activity activity, Time until) {
    Wave &wave = waves[index];
    uint32_t site = wave.script->steps[wave.next].site;
    double cycles = double(until - wave.time) * wave.script->weight(wave.next);
    result.spent[size_t(activity)] += cycles;
    result.stalls[site] += activity == Activity::Issue ? 0 : cycles;
    if (conditions.keepsTimeline && until > wave.time) {
      std::vector<Interval> &timeline = result.timeline;
      if (wave.shown >= timeline.size() || timeline[wave.shown].site != site ||
          timeline[wave.shown].activity != activity) {
        wave.shown = timeline.size();
        timeline.push_back({uint32_t(index), site, activity, wave.time});
      }
      timeline[wave.shown].end = until;
    }
    wave.time = until;
  }

  /// The earliest time at which the instruction can issue, and what it waits for until then.
  std::pair<Time, Activity> readyAt(const Wave &wave, const Site &site, unsigned number) const {
    using enum Activity;
    using Ready = std::pair<Time, Activity>;
    const Simd &simd = simds[number];
    for (uint16_t index : site.reads)
      if (wave.registers[index] > wave.time)
        return {wave.registers[index], Dependence};
    switch (site.port) {
    case Port::Scalar:
    case Port::ScalarLoad:
      return {simd.scalar, Dependence};
    case Port::Vector:
      return {simd.vector, VectorUnit};
    case Port::Packed:
    case Port::Matrix:
      return simd.matrix >= simd.vector ? Ready(simd.matrix, MatrixUnit)
                                        : Ready(simd.vector, VectorUnit);
    case Port::LdsRead:
    case Port::LdsWrite:
      return {std::max(simd.lds, memories.ldsHasRoom(number)), LdsQueue};
    case Port::Load:
    case Port::LoadToLds:
    case Port::Store:
      return {std::max(simd.memory, memories.l1HasRoom()), MemoryQueue};
    case Port::Wait:
      return std::max(Ready(wave.lds.until(site.wait.lds), LdsWait),
                      Ready(std::max(wave.memory.until(site.wait.vector),
                                     site.wait.scalar ? 0 : wave.scalarLoads),
                            MemoryWait));
    default:
      return {0, Issue};
    }
  }

  void issue(Wave &wave, const Step &step, const Site &site, unsigned number) {
    Simd &simd = simds[number];
    Time now = wave.time, nextSlot = now + unit.issue;
    switch (site.port) {
    case Port::ScalarLoad:
      wave.scalarLoads = now + unit.l2Latency;
      [[fallthrough]];
    case Port::Scalar:
      simd.scalar = nextSlot;
      break;
    case Port::Packed:
      simd.matrix = now + site.busy;
      [[fallthrough]];
    case Port::Vector:
      simd.vector = now + site.busy;
      break;
    case Port::Matrix:
      simd.matrix = now + site.busy;
      simd.vector = now + std::min(unit.matrixIssue, site.busy);
      break;
    case Port::LdsRead:
    case Port::LdsWrite:
      simd.lds = nextSlot;
      wave.lds.add(memories.accessLds(now, number, step, site.port == Port::LdsWrite));
      break;
    case Port::Load:
    case Port::LoadToLds:
    case Port::Store: {
      simd.memory = nextSlot;
      Time done = memories.accessMemory(now, step, site.port);
      wave.stores = std::max(wave.stores, done);
      // RDNA counts its stores apart.
      if (site.port != Port::Store || !unit.vectorLatency)
        wave.memory.add(std::max(done, wave.memory.until(0)));
      break;
    }
    default:
      wave.priority = site.priority < 0 ? wave.priority : site.priority;
    }
    for (uint16_t index : site.writes)
      wave.registers[index] = now + std::max(site.busy, unit.vectorLatency);
  }

  /// The first wave's time in the steady part stands for that of the omitted middle. Workgroups
  /// that ran meanwhile share it by their instructions.
  void timeSteadyPart(const Wave &wave, Place &place) {
    const WaveScript &own = *wave.script;
    if (wave.next + 1 == own.steady) {
      place.steadySince = wave.time;
      place.issuedBefore = issued;
      place.issued = 0;
    } else if (wave.next + 1 == own.cut) {
      double share = double(place.issued) / double(issued - place.issuedBefore);
      result.cycles += double(wave.time - place.steadySince) * own.repeats * share;
    }
  }

  void advance(size_t index) {
    Wave &wave = waves[index];
    const WaveScript &own = *wave.script;
    if (wave.next == own.steps.size())
      return endWave(index);
    const Step &step = own.steps[wave.next];
    const Site &site = sites[step.site];
    unsigned simd = index % simdsInUnit;
    if (auto [ready, cause] = readyAt(wave, site, simd); ready > wave.time) {
      spend(index, cause, toSlot(ready));
      return schedule(index);
    }
    Place &place = places[index / size];
    ++issued;
    ++place.issued;
    if (index % size == 0)
      timeSteadyPart(wave, place);
    issue(wave, step, site, simd);
    if (site.port == Port::Barrier) {
      turns[index] = asleep;
      place.atBarrier.push_back(index);
      return releaseIfAllCame(place, wave.time);
    }
    spend(index, Activity::Issue, wave.time + site.issue);
    ++wave.next;
    schedule(index);
  }

  void releaseIfAllCame(Place &place, Time now) {
    if (place.atBarrier.size() < place.running)
      return;
    for (size_t index : std::exchange(place.atBarrier, {})) {
      spend(index, Activity::Barrier, now + barrierLatency);
      ++waves[index].next;
      schedule(index);
    }
  }

  void endWave(size_t index) {
    Place &place = places[index / size];
    const Wave &wave = waves[index];
    turns[index] = asleep;
    place.end = std::max({place.end, wave.time, wave.stores});
    end = std::max(end, place.end);
    if (--place.running > 0)
      releaseIfAllCame(place, wave.time);
    else if (started < conditions.total)
      startWorkgroup(index / size, place.end + dispatchLatency);
  }

  const Script &script;
  ArrayRef<Site> sites;
  const UnitFigures &unit;
  const Conditions &conditions;
  Memories memories;
  /// The waves of a workgroup.
  size_t size;
  std::vector<Wave> waves;
  /// For each wave, a key that is least for the one to go next.
  std::vector<uint64_t> turns;
  std::vector<Place> places;
  std::array<Simd, simdsInUnit> simds;
  int64_t started = 0;
  uint64_t issued = 0;
  Time end = 0;
  Replay result;
};

} // namespace

StringRef describe(Activity activity) {
  static constexpr std::array<const char *, activityCount> names{
      "issuing",         "matrix unit busy",   "vector unit busy",
      "dependence",      "LDS queue full",     "memory queue full",
      "waiting for LDS", "waiting for memory", "at a barrier"};
  return names[size_t(activity)];
}

Replay replay(const Script &script, ArrayRef<Site> sites, const Figures &gpu,
              const Conditions &conditions) {
  return ComputeUnit(script, sites, gpu, conditions).run();
}

} // namespace chert::timing
