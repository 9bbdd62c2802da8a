#include "passes/planning/CostModel.h"

#include "passes/planning/TmaBudget.h"
#include "targets/Costs.h"

#include <numeric>

using llvm::divideCeil;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;

/// Bytes that a dot of this size reads from shared memory.
double sharedReads(const MatrixInstruction &row, double aBytes, double bBytes,
                   const Candidate &candidate) {
  auto [wavesM, wavesN] = candidate.config.waves;
  if (row.kind == Kind::Async)
    return aBytes * double(wavesN) + bBytes * double(candidate.config.tile[0]) / double(row.m);
  // An element is read once for each lane that needs it. In a lanewise dot, four lanes share a
  // read.
  auto repeats = [&](const Layout &operand, int64_t across) {
    double readers =
        double(operand.fragmentSize() * countOf(operand.lanes)) / double(across * row.k);
    return row.kind == Kind::Lanewise ? readers / 4 : readers;
  };
  return aBytes * double(wavesN) * repeats(row.a, row.m) +
         bBytes * double(wavesM) * repeats(row.b, row.n);
}

/// What one step of the loop asks of each unit, in cycles.
struct Demand {
  double matrix = 0, vector = 0, shared = 0, cache = 0;
  /// Vector work for loads and prologues, unless TMA does the loading.
  double loading = 0;
  double loadedBytes = 0;
};

class Model {
public:
  Model(const Candidate &candidate, const Workload &work, const Costs &costs)
      : candidate(candidate), work(work), chip(work.chip), costs(costs),
        m(double(candidate.config.tile[0])), n(double(candidate.config.tile[1])),
        k(double(candidate.config.tile[2])), lanes(costs.lanesPerCycle),
        chunks(work.isChain() ? std::ceil(double(work.k) / k) : 1) {
    const TuningConfig &config = candidate.config;
    int64_t columns = work.isChain() ? divideCeil(work.width, candidate.width)
                                     : divideCeil(work.n, config.tile[1]);
    load = double(work.batches) * double(divideCeil(work.m, config.tile[0])) *
           double(columns * config.split) / double(usableUnits());
    rounds = std::ceil(load);
    occupancy = std::min(double(candidate.occupancy), rounds);
    steps = double(work.isChain() ? divideCeil(work.n, config.tile[1] * config.split)
                                  : divideCeil(work.k, config.tile[2] * config.split));
    if (work.isCausal && work.m > 1) {
      // Blocks on the causal diagonal are partly masked, the more so if the tile's M and N have a
      // small common divisor.
      double stagger = 1 - double(std::gcd(config.tile[0], config.tile[1])) / n;
      steps = std::min(steps, (double(work.n) / n + m / n + stagger) / 2);
      rounds = std::max(load, 2.0);
    }
  }

  double total() const {
    Demand demand = demandOfStep();
    if (candidate.config.streamK)
      return streamK(demand);
    double loop = steps * (candidate.isSpecialized ? specializedStep(demand)
                                                   : lockstepStep(demand, occupancy));
    // The last round has a lower occupancy, and so hides less latency.
    if (double last = std::fmod(rounds, occupancy); last >= 1)
      loop += (steps * lockstepStep(demand, last) - loop) * last / rounds;
    // Nothing overlaps a chain's first and last step.
    double tile = loop + (epilogue() + demand.vector) / std::sqrt(occupancy);
    double ends = candidate.isSpecialized ? demand.cache : rounds * costs.memoryLatency / occupancy;
    // Without a persistent workgroup, each tile waits for its first loads.
    if (candidate.mergesInCluster()) {
      tile += costs.clusterLatency + accumulatorBytes() / costs.clusterBytes;
      ends += candidate.isSpecialized ? (rounds - 1) * costs.memoryLatency : 0;
    }
    if (candidate.alternates && rounds > 1) {
      tile = std::max(overlapped({loop, epilogue()}), (loop + epilogue()) / 2);
      ends += epilogue();
    }
    double busy = (rounds - costs.idleGain * (rounds - load)) * tile + ends;
    return overlapped({busy, traffic()}) + merge() + start() +
           (candidate.alternates ? costs.barrierLatency : 0);
  }

private:
  /// A cluster lies within one group of compute units, so large ones leave some unused.
  int64_t usableUnits() const {
    int64_t cluster = candidate.mergesInCluster() ? candidate.config.split : 1;
    return cluster <= 2 ? work.computeUnits : std::max(work.computeUnits * 10 / 11, cluster);
  }

  /// A cluster's workgroups start together, so only plain ones can wait beside the launch before.
  double start() const {
    bool isClustered = candidate.mergesInCluster() || candidate.multicastOperand(work);
    return (candidate.leavesRoom(chip) && !isClustered ? 0 : costs.startLatency) +
           (isClustered ? costs.clusterStartLatency : 0);
  }

  double accumulatorBytes() const { return m * n * double(bitsOf(candidate.first->typeC)) / 8; }

  /// Every unit is busy to the end. A workgroup stores one partial sum, and loads one for each
  /// further part of the tile that it finishes.
  double streamK(const Demand &demand) const {
    double together = std::max(double(candidate.config.streamK) / double(work.computeUnits), 1.0);
    double share = load * double(work.computeUnits) / double(candidate.config.streamK);
    double step =
        candidate.isSpecialized ? specializedStep(demand) : lockstepStep(demand, together);
    double moves = share >= 1 ? 2 : 2 + 1 / share;
    double merging =
        moves * (costs.arrivalLatency + together * accumulatorBytes() / costs.streamKBytes);
    double busy = together * share * steps * step +
                  std::ceil(share) * std::sqrt(together) * (epilogue() + demand.vector) +
                  (candidate.isSpecialized ? demand.cache : (share + 1) * costs.memoryLatency);
    return overlapped({busy, traffic()}) + merging + costs.clearLatency + start();
  }

  /// Units that work side by side take the longest of their times, and a little of the others.
  double overlapped(std::initializer_list<double> times) const {
    double longest = std::max(times);
    return longest + costs.unhidden * (std::accumulate(times.begin(), times.end(), 0.0) - longest);
  }

  Demand demandOfStep() const {
    auto [a, b, v] = candidate.tileBytes;
    double loadedA = work.isChain() && chunks == 1 ? 0 : double(a);
    const std::array<double, 3> bytes{chunks * loadedA, chunks * double(b), double(v)};
    Demand demand;
    double received = 0, fetched = 0;
    std::optional<OperandNumber> multicast = candidate.multicastOperand(work);
    for (auto [number, operand] : llvm::enumerate(work.operands)) {
      double lines = bytes[number] * lineWaste(number);
      received += lines;
      fetched += multicast == std::min<size_t>(number, Rhs)
                     ? lines / double(candidate.config.cluster)
                     : lines;
      demand.loadedBytes += bytes[number];
      double ops = number == Lhs && candidate.mayBypassShared ? costs.bypassShare * operand.ops
                                                              : operand.ops;
      if (number == candidate.rawOperand)
        demand.vector += double(candidate.config.tile[number]) * k * unpackingOps(operand) / lanes;
      else
        demand.loading += bytes[number] / elementBytes(number) * ops / lanes;
    }
    demand.cache = overlapped(
        {fetched * (candidate.config.streamK ? 1 : std::min(load, 1.0)) / costs.cacheBytes,
         received / costs.receivedBytes});
    demand.matrix = m * n * k * chunks / candidate.first->rate();
    double reads = chunks * sharedReads(*candidate.first, candidate.isAsync() ? double(a) : loadedA,
                                        double(b), candidate);
    reads += double(a * candidate.config.waves[1] * (candidate.readsOfLhs(work) - 1));
    if (work.isChain()) {
      demand.matrix += m * n * double(candidate.width) / candidate.second->rate();
      reads += sharedReads(*candidate.second, double(candidate.scratchBytes), double(v), candidate);
      demand.vector = m * n * double(work.scoreOps + (work.hasSoftmax ? 9 : 1)) / lanes +
                      (work.hasSoftmax ? m * double(candidate.width + 40) / lanes : 0);
    }
    if (work.scaleBlock)
      demand.vector +=
          m * n * (std::gcd(work.columnsPerScale, candidate.config.tile[1]) >= 16 ? 1 : 2) / lanes;
    demand.shared = (reads + demand.loadedBytes) / double(chip.bankBytes);
    return demand;
  }

  /// Instructions for each element of an operand that is computed after shared memory. Integers are
  /// unpacked a pair at a time, whatever ops the source spells that in.
  double unpackingOps(const Operand &operand) const {
    return operand.bytesEach <= 1 ? costs.unpackingOps : operand.ops;
  }

  double specializedStep(const Demand &demand) const {
    bool isAlone = candidate.threads == candidate.first->waves() * chip.waveSize || chunks > 1;
    double busy = overlapped({demand.matrix, demand.vector, demand.shared, demand.cache}) +
                  (isAlone ? costs.unhiddenAlone : costs.unhiddenInPingPong) * demand.vector;
    if (work.isChain())
      return busy + costs.chainStepLatency * chunks;
    double stages = std::min(
        std::floor(double(chip.sharedBytes - TmaBudget::usualStagingBytes) / demand.loadedBytes),
        double(candidate.tmaStages()));
    return overlapped({busy + costs.stepLatency, (costs.memoryLatency + demand.cache) /
                                                     std::max(stages - costs.heldStages, 0.3)});
  }

  /// Cycles for one step of a loop in which every wave both loads and multiplies, with `together`
  /// workgroups on the compute unit. The fewer they are, the less of their stalls is hidden.
  double lockstepStep(const Demand &demand, double together) const {
    double waves = double(candidate.threads) / double(chip.waveSize) * together;
    Schedule schedule = *candidate.config.schedule;
    double loadingOfWave = demand.loading * 4 * together / waves;
    double moves = (schedule == Schedule::Direct ? costs.asyncCopyShare : 1) *
                   (demand.loadedBytes / 64 + loadingOfWave);
    double stalls = chunks * costs.barrierLatency * (schedule == Schedule::Single ? 2 : 1) + moves;
    double exposed = schedule == Schedule::PingPong ? 0.4 : 1 / together;
    double issued = (demand.matrix + demand.vector + demand.loading) * std::max(1.0, 4 / waves);
    // Lanewise dots compete with their own reads for the lanes, and wait for each other.
    if (candidate.first->kind == Kind::Lanewise)
      issued =
          (demand.matrix + demand.vector + costs.lanewiseReadCost * demand.shared +
           costs.lanewiseLoadCost * demand.loading + costs.lanewiseStepCost * waves / together) *
          (1 + 4 / waves);
    double busy = overlapped({issued, demand.shared, demand.cache}) + stalls * exposed +
                  (waves <= 4 ? 0.2 * demand.shared : 0);
    double stepsAhead = std::max(double(candidate.stages - 1), 1.0);
    return std::max(
        busy, (chunks * costs.memoryLatency / stepsAhead + costs.prologueLatency * loadingOfWave) /
                  together);
  }

  double elementBytes(size_t operand) const {
    return double(bitsOf(candidate.typeOf(operand))) / 8;
  }

  /// The factor by which short rows raise an operand's traffic, since caches serve whole lines.
  double lineWaste(size_t operand) const {
    auto [rows, columns, depth] = candidate.config.tile;
    auto [wavesM, wavesN] = candidate.config.waves;
    const std::array<int64_t, 3> across{rows / wavesM, columns / wavesN, candidate.width};
    const std::array<int64_t, 3> along{depth, depth, columns};
    const std::array<int64_t, 3> whole{work.k, work.k, work.n};
    if (operand == candidate.rawOperand) {
      const RawAccess &raw = work.operands[operand].raw[0];
      Pair tile = *raw.tileBehind(operand == Lhs ? Pair{rows, depth} : Pair{depth, columns});
      return wasteOfRows(std::gcd(tile[raw.inner] * raw.elementBytes, longestRowBytes));
    }
    bool isTransposed = work.operands[operand].isTransposed;
    auto row = int64_t(double((isTransposed ? across : along)[operand]) * elementBytes(operand));
    if (candidate.isSpecialized)
      row = std::gcd(row, longestRowBytes);
    else if (isTransposed || along[operand] >= whole[operand] ||
             work.operands[operand].loadBytes < 8)
      row = longestRowBytes;
    return wasteOfRows(row);
  }

  double wasteOfRows(int64_t bytes) const {
    return std::max(1.0, std::pow(double(longestRowBytes) / double(bytes), costs.shortRowPower));
  }

  double epilogue() const {
    int64_t columns = work.isChain() ? candidate.width : candidate.config.tile[1];
    double rows = candidate.mergesInCluster() ? m / double(candidate.config.split) : m;
    bool isSplit = candidate.mergesInLaunch();
    int64_t stored = isSplit ? 4 : work.resultBytes;
    int64_t loaded = isSplit || work.isChain() ? 0 : work.extraBytes;
    bool usesTma = candidate.isSpecialized &&
                   (work.isChain() ? work.width : work.n) * stored % 16 == 0 &&
                   (loaded == 0 || candidate.loadsExtrasByTma(work));
    double ops = 2 + (isSplit ? 0 : double(work.epilogueOps));
    double moving =
        double(stored + loaded) / (usesTma ? costs.tmaStoreBytes : costs.laneStoreBytes);
    return costs.epilogueLatency + (loaded && !usesTma ? 2 * costs.memoryLatency : 0) +
           rows * double(columns) * std::max(ops / lanes, moving);
  }

  double results() const {
    return double(work.batches) * double(work.m) * double(work.isChain() ? work.width : work.n);
  }

  /// Each operand and result passes through memory once.
  double traffic() const {
    const std::array<double, 3> elements{double(work.m) * double(work.k),
                                         double(work.n) * double(work.k),
                                         double(work.n) * double(work.width)};
    double operands = 0;
    for (auto [count, operand] : llvm::zip(elements, work.operands))
      operands += double(work.batches) * count * operand.bytesEach;
    return (operands + results() * double(work.resultBytes)) /
           (costs.memoryBytes * double(work.computeUnits));
  }

  double merge() const {
    if (!candidate.mergesInLaunch())
      return 0;
    double each = 4 * double(candidate.config.split) / costs.partialSumBytes +
                  double(work.epilogueOps) / lanes;
    return costs.launchLatency + results() * each / double(work.computeUnits);
  }

  const Candidate &candidate;
  const Workload &work;
  const Chip &chip;
  const Costs &costs;
  double m, n, k;
  /// Scalar ops of a compute unit in a cycle.
  double lanes;
  /// The steps that attention's first dot takes over the head dimension.
  double chunks;
  /// Tiles for each compute unit: on average, and at most.
  double load, rounds;
  double occupancy, steps;
};

} // namespace

double estimateCycles(const Candidate &candidate, const Workload &work) {
  return estimateCycles(candidate, work, work.chip.costs);
}

double estimateCycles(const Candidate &candidate, const Workload &work, const Costs &costs) {
  double spilled = double(std::max<int64_t>(candidate.registers - candidate.registerLimit, 0));
  // Split-K moves a fused epilogue to a second launch, so it must win by a wide margin.
  bool unfuses = candidate.mergesInLaunch() && work.epilogueOps > 0 && !work.isChain();
  return Model(candidate, work, costs).total() * (spilled > 0 ? 10 + spilled : 1) *
         (unfuses ? 1.5 : 1);
}

} // namespace chert
