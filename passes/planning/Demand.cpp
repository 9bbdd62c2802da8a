#include "passes/planning/Demand.h"

#include "targets/Costs.h"

#include <numeric>

using llvm::divideCeil;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;

/// The mean length of a server's sequences, over the greatest.
constexpr double usualFill = 0.55;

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

class Counter {
public:
  Counter(Demand &demand, const Candidate &candidate, const Workload &work, const Costs &costs)
      : demand(demand), candidate(candidate), config(candidate.config), work(work), costs(costs),
        m(double(config.tile[0])), n(double(config.tile[1])), k(double(config.tile[2])),
        lanes(costs.lanesPerCycle) {}

  void countTiles() {
    int64_t columns = work.isChain() ? divideCeil(work.width, candidate.width)
                                     : divideCeil(work.n, config.tile[1]);
    demand.load = double(work.batches) * double(divideCeil(work.m, config.tile[0])) *
                  double(columns * config.split) / double(usableUnits());
    demand.rounds = std::ceil(demand.load);
    demand.chunks = work.isChain() ? std::ceil(double(work.k) / k) : 1;
    demand.steps = double(work.isChain() ? divideCeil(work.n, config.tile[1] * config.split)
                                         : divideCeil(work.k, config.tile[2] * config.split));
    if (work.mask && work.mask->edges > 0) {
      // Blocks on a diagonal edge are partly masked, the more so if the tile's M and N have a
      // small common divisor.
      double stagger = 1 - double(std::gcd(config.tile[0], config.tile[1])) / n;
      demand.steps = std::min(demand.steps, work.mask->share * double(work.n) / n +
                                                work.mask->edges * (m / n + stagger) / 2);
      demand.rounds = std::max(demand.load, 2.0);
    }
    // A paged cache holds sequences of any length up to the greatest. Persistent workgroups are
    // dealt them blindly, and even out only by chance. The hardware deals the others as they end.
    if (work.isPaged()) {
      double imbalance = candidate.isSpecialized
                             ? 1 / std::sqrt(std::ceil(demand.load / double(config.split)))
                             : std::min(double(candidate.occupancy) / demand.load, 1.0);
      demand.steps *= usualFill + (1 - usualFill) * imbalance;
    }
  }

  void countStep() {
    double chunks = demand.chunks;
    auto [a, b, v] = candidate.tileBytes;
    double loadedA = work.isChain() && chunks == 1 ? 0 : double(a);
    const std::array<double, 3> bytes{chunks * loadedA, chunks * double(b), double(v)};
    for (size_t number = 0; number < work.operands.size(); ++number)
      countLoad(number, bytes[number]);
    demand.matrix = m * n * k * chunks / candidate.first->rate();
    double reads = chunks * sharedReads(*candidate.first, candidate.isAsync() ? double(a) : loadedA,
                                        double(b), candidate);
    reads += double(a * config.waves[1] * (candidate.readsOfLhs(work) - 1));
    if (work.isChain()) {
      demand.matrix += m * n * double(candidate.width) / candidate.second->rate();
      reads += sharedReads(*candidate.second, double(candidate.scratchBytes), double(v), candidate);
      demand.vector = m * n * double(work.scoreOps + (work.hasSoftmax ? 9 : 1)) / lanes +
                      (work.hasSoftmax ? m * double(candidate.width + 40) / lanes : 0);
    }
    // A tile that cuts across blocks of columns has a scale for every few of them.
    if (work.scaleBlock)
      demand.vector +=
          m * n / lanes *
          (1 + costs.scaleOps / double(std::gcd(work.columnsPerScale, config.tile[1])));
    else if (candidate.isAsync() && candidate.first->longestK && work.k > candidate.first->longestK)
      demand.vector += m * n / lanes;
    demand.shared = (reads + demand.loadedBytes) / double(work.chip.bankBytes);
  }

  void countEpilogue() {
    double elements = (candidate.mergesInCluster() ? m / double(config.split) : m) *
                      (work.isChain() ? double(candidate.width) : n);
    bool isSplit = candidate.mergesInLaunch();
    int64_t stored = isSplit ? 4 : work.resultBytes;
    int64_t loaded = isSplit || work.isChain() ? 0 : work.extraBytes;
    bool usesTma =
        candidate.isSpecialized && (work.isChain() ? work.width : work.n) * stored % 16 == 0;
    demand.epilogueWaits = loaded && !candidate.loadsExtrasByTma(work);
    demand.epilogueVector =
        elements * (2 + (isSplit ? 0 : costs.epilogueOpCost * double(work.epilogueOps))) / lanes;
    demand.epilogueMoves =
        elements *
        (double(stored) / (usesTma ? costs.tmaStoreBytes : costs.laneStoreBytes) +
         double(loaded) / (demand.epilogueWaits ? costs.laneLoadBytes : costs.receivedBytes));
    demand.accumulatorBytes = m * n * double(bitsOf(candidate.first->typeC)) / 8;
  }

  void countMemory() {
    const std::array<double, 3> elements{double(work.m) * double(work.k),
                                         double(work.n) * double(work.k),
                                         double(work.n) * double(work.width)};
    double results =
        double(work.batches) * double(work.m) * double(work.isChain() ? work.width : work.n);
    double bytes = results * double(work.resultBytes + (work.isChain() ? 0 : work.extraBytes));
    for (auto [number, operand] : llvm::enumerate(work.operands))
      bytes +=
          std::min(double(work.batches) * elements[number] * operand.bytesEach, operand.mostBytes);
    auto units = double(work.computeUnits);
    double load = std::min(demand.load, demand.rounds), idle = demand.rounds - load;
    if (config.streamK && bytes > double(costs.cachedBytes)) {
      // Its workgroups are at different steps, so they seldom find each other's tiles in the cache.
      double sharedTiles = units * (load < 2 ? load : 1 + std::fmod(load, 1));
      bytes += costs.streamKMisses * sharedTiles * demand.steps * demand.fetchedBytes;
    } else if (candidate.isSpecialized) {
      // A last round of few workgroups cannot keep the memory busy.
      bytes *= 1 + costs.idleMemory * idle * idle / demand.rounds;
    }
    if (size_t longer = work.m > work.n ? Lhs : Rhs;
        candidate.isSpecialized && !work.isChain() && !work.operands[longer].isTransposed)
      bytes *= 1 + costs.tallTileLoss *
                       std::sqrt(double(config.tile[longer]) / double(rowBytes(longer)));
    if (work.isPaged())
      bytes *= usualFill;
    demand.memory = bytes / (costs.memoryBytes * units);
    if (candidate.mergesInLaunch())
      demand.merge = costs.launchLatency + results / units *
                                               (4 * double(config.split) / costs.partialSumBytes +
                                                double(work.epilogueOps) / lanes);
  }

private:
  /// A cluster lies within one group of compute units, so large ones leave some unused.
  int64_t usableUnits() const {
    int64_t cluster = candidate.mergesInCluster() ? config.split : 1;
    if (cluster <= 2)
      return work.computeUnits;
    constexpr int64_t leastGroup = 16;
    int64_t clusters = std::min(work.computeUnits * 10 / 11 / cluster,
                                work.computeUnits / leastGroup * (leastGroup / cluster));
    return std::max<int64_t>(clusters, 1) * cluster;
  }

  void countLoad(size_t number, double bytes) {
    const Operand &operand = work.operands[number];
    double lines = bytes * lineWaste(number);
    bool isMulticast = candidate.multicastOperand(work) == std::min<size_t>(number, Rhs);
    demand.loadedBytes += bytes;
    demand.receivedBytes += lines;
    demand.fetchedBytes += isMulticast ? lines / double(config.cluster) : lines;
    double ops = operand.ops * (number == Lhs && candidate.mayBypassShared ? costs.bypassShare : 1);
    if (number == candidate.rawOperand)
      demand.vector += double(config.tile[number]) * k * unpackingOps(operand) / lanes;
    else
      demand.loading += bytes / elementBytes(number) * ops / lanes;
  }

  /// Instructions for each element of an operand that is computed after shared memory. Integers are
  /// unpacked a pair at a time, whatever ops the source spells that in.
  double unpackingOps(const Operand &operand) const {
    return operand.bytesEach <= 1 ? costs.unpackingOps : operand.ops;
  }

  double elementBytes(size_t operand) const {
    return double(bitsOf(candidate.typeOf(operand))) / 8;
  }

  /// The length in memory of each row of an operand's tile.
  int64_t rowBytes(size_t operand) const {
    auto [rows, columns, depth] = config.tile;
    if (operand == candidate.rawOperand) {
      const RawAccess &raw = work.operands[operand].raw[0];
      Pair tile = *raw.tileBehind(operand == Lhs ? Pair{rows, depth} : Pair{depth, columns});
      return tile[raw.inner] * raw.elementBytes;
    }
    const std::array<int64_t, 3> across{rows / config.waves[0], columns / config.waves[1],
                                        candidate.width};
    const std::array<int64_t, 3> along{depth, depth, columns};
    int64_t length = (work.operands[operand].isTransposed ? across : along)[operand];
    return std::max<int64_t>(int64_t(double(length) * elementBytes(operand)), 1);
  }

  /// The factor by which short rows raise an operand's traffic, since caches serve whole lines.
  double lineWaste(size_t number) const {
    const Operand &operand = work.operands[number];
    int64_t row = rowBytes(number);
    bool isWhole = number == SecondRhs ? config.tile[1] >= work.n : config.tile[2] >= work.k;
    if (candidate.isSpecialized || number == candidate.rawOperand)
      row = std::gcd(row, longestRowBytes);
    else if (operand.isTransposed || isWhole || operand.loadBytes < 8)
      return 1;
    return row >= longestRowBytes
               ? 1
               : std::pow(double(longestRowBytes) / double(row), costs.shortRowPower);
  }

  Demand &demand;
  const Candidate &candidate;
  const TuningConfig &config;
  const Workload &work;
  const Costs &costs;
  double m, n, k;
  /// Scalar ops of a compute unit in a cycle.
  double lanes;
};

} // namespace

Demand::Demand(const Candidate &candidate, const Workload &work, const Costs &costs) {
  Counter counter(*this, candidate, work, costs);
  counter.countTiles();
  counter.countStep();
  counter.countEpilogue();
  counter.countMemory();
}

} // namespace chert
