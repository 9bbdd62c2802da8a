// The constants were fitted to timings on Hopper. For AMD chips they are the same guesses.
#include "passes/config/CostModel.h"

#include <numeric>

using llvm::divideCeil;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;

// In cycles.
constexpr double memoryLatency = 1500;
constexpr double barrierLatency = 50;
constexpr double launchLatency = 5000;
constexpr double stepLatency = 16;
constexpr double chainStepLatency = 200;
constexpr double tailLatency = 170;
// Bytes for each compute unit and cycle.
constexpr double memoryBytes = 22;
constexpr double receivedBytes = 56;
constexpr double laneStoreBytes = 7;
constexpr double boxStoreBytes = 19;
constexpr double partialSumBytes = 5;
/// The part of each shorter time that units working side by side fail to hide.
constexpr double unhidden = 0.065;
/// The part of the vector work that products do not hide, with one team and with more.
constexpr double unhiddenAlone = 0.6;
constexpr double unhiddenInTurns = 0.3;
/// The part of an idle unit's time that the others gain, as power and bandwidth.
constexpr double idleGain = 0.05;
/// How the cost of a byte grows as rows fall short of a cache line.
constexpr double shortRowPower = 0.4;
/// Slots of a ring that are being read, and so are not filling.
constexpr double heldSlots = 1.2;

/// What a lanewise product loses to each cycle of its reads and loads, and to each wave's step.
constexpr double lanewiseReadCost = 0.56, lanewiseFeedCost = 3.3, lanewiseStepCost = 33;
/// The part of the work on a computed operand that remains if it stays in registers.
constexpr double bypassShare = 0.5;
/// Cycles that a wave takes for an op on loaded values, when it is alone.
constexpr double feedLatency = 3;

constexpr int64_t stagingBytes = 17 << 10;

double overlapped(std::initializer_list<double> times) {
  double longest = std::max(times);
  return longest + unhidden * (std::accumulate(times.begin(), times.end(), 0.0) - longest);
}

/// Bytes that a product of this size reads from shared memory.
double sharedReads(const MatrixInstruction &row, double aBytes, double bBytes, const Plan &plan) {
  auto [wavesM, wavesN] = plan.config.waves;
  if (row.kind == Kind::Shared)
    return aBytes * double(wavesN) + bBytes * double(plan.config.tile[0]) / double(row.m);
  // Lanes that want the same element each read it, but up to four at no cost.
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
  /// Of the lanes, if it is they that load.
  double feeding = 0;
  double loadedBytes = 0;
};

class Model {
public:
  Model(const Plan &plan, const Product &product)
      : plan(plan), product(product), chip(product.chip), m(double(plan.config.tile[0])),
        n(double(plan.config.tile[1])), k(double(plan.config.tile[2])),
        lanes(chip.waveSize == 64 ? 64 : 128),
        chunks(product.isChain() ? std::ceil(double(product.k) / k) : 1) {
    const Config &config = plan.config;
    int64_t columns = product.isChain() ? divideCeil(product.width, plan.width)
                                        : divideCeil(product.n, config.tile[1]);
    load = double(product.batches) * double(divideCeil(product.m, config.tile[0])) *
           double(columns * config.split) / double(product.computeUnits);
    rounds = std::ceil(load);
    resident = std::min(double(plan.resident), rounds);
    steps = double(product.isChain() ? divideCeil(product.n, config.tile[1] * config.split)
                                     : divideCeil(product.k, config.tile[2] * config.split));
    if (product.isCausal && product.m > 1) {
      // Blocks on the diagonal are partly wasted, the more so if the tile's sides are out of step.
      double stagger = 1 - double(std::gcd(config.tile[0], config.tile[1])) / n;
      steps = std::min(steps, (double(product.n) / n + m / n + stagger) / 2);
      rounds = std::max(load, 2.0);
    }
  }

  double total() const {
    Demand demand = demandOfStep();
    double work = steps * (plan.hasRoles ? stepWithRoles(demand) : stagedStep(demand, resident));
    // The last workgroups have fewer others to hide behind.
    if (double last = std::fmod(rounds, resident); last >= 1)
      work += (steps * stagedStep(demand, last) - work) * last / rounds;
    // Nothing overlaps a chain's first and last step.
    double tile = work + (tail() + demand.vector) / std::sqrt(resident);
    double ends = plan.hasRoles ? demand.cache : rounds * memoryLatency / resident;
    if (plan.takesTurns && rounds > 1) {
      tile = std::max(overlapped({work, tail()}), (work + tail()) / 2);
      ends += tail();
    }
    double busy = (rounds - idleGain * (rounds - load)) * tile + ends;
    return overlapped({busy, traffic()}) + merge() + (plan.takesTurns ? barrierLatency : 0);
  }

private:
  Demand demandOfStep() const {
    auto [a, b, v, p] = plan.stageBytes;
    double loadedA = product.isChain() && chunks == 1 ? 0 : double(a);
    const std::array<double, 3> bytes{chunks * loadedA, chunks * double(b), double(v)};
    Demand demand;
    double received = 0, fetched = 0;
    for (auto [number, feed] : llvm::enumerate(product.feeds)) {
      double lines = bytes[number] * lineWaste(number);
      received += lines;
      fetched += number > 0 && plan.config.cluster > 1 ? lines / 2 : lines;
      demand.loadedBytes += bytes[number];
      double ops = number == 0 && plan.mayBypassShared ? bypassShare * feed.ops : feed.ops;
      demand.feeding += bytes[number] / elementBytes(number) * ops / lanes;
    }
    demand.cache = overlapped(
        {fetched * std::min(load, 1.0) / chip.cacheBytesPerCycle, received / receivedBytes});
    demand.matrix = m * n * k * chunks / plan.first->rate();
    double reads =
        chunks * sharedReads(*plan.first, plan.first->kind == Kind::Shared ? double(a) : loadedA,
                             double(b), plan);
    if (product.isChain()) {
      demand.matrix += m * n * double(plan.width) / plan.second->rate();
      reads += sharedReads(*plan.second, double(p), double(v), plan);
      demand.vector = m * n * double(product.scoreOps + (product.hasSoftmax ? 9 : 1)) / lanes +
                      (product.hasSoftmax ? m * double(plan.width + 40) / lanes : 0);
    }
    demand.shared = (reads + demand.loadedBytes) / double(chip.bankBytes);
    return demand;
  }

  double stepWithRoles(const Demand &demand) const {
    bool isAlone = plan.threads == plan.first->waves() * chip.waveSize || chunks > 1;
    double busy = overlapped({demand.matrix, demand.vector, demand.shared, demand.cache}) +
                  (isAlone ? unhiddenAlone : unhiddenInTurns) * demand.vector;
    if (product.isChain())
      return busy + chainStepLatency * chunks;
    double slots =
        std::min(std::floor(double(chip.sharedBytes - stagingBytes) / demand.loadedBytes),
                 double(mostSlots));
    return overlapped(
        {busy + stepLatency, (memoryLatency + demand.cache) / std::max(slots - heldSlots, 0.3)});
  }

  /// One wave to a SIMD cannot hide its own reads, writes and barriers.
  double stagedStep(const Demand &demand, double together) const {
    double waves = double(plan.threads) / double(chip.waveSize) * together;
    Schedule schedule = *plan.config.schedule;
    double feedingOfWave = demand.feeding * 4 * together / waves;
    double moves = (schedule == Schedule::Direct ? directShare() : 1) *
                   (demand.loadedBytes / 64 + feedingOfWave);
    double stalls = chunks * barrierLatency * (schedule == Schedule::Single ? 2 : 1) + moves;
    double exposed = schedule == Schedule::PingPong ? 0.4 : 1 / together;
    double issued = (demand.matrix + demand.vector + demand.feeding) * std::max(1.0, 4 / waves);
    // Lanewise products compete with their own reads for the lanes, and wait for each other.
    if (plan.first->kind == Kind::Lanewise)
      issued = (demand.matrix + demand.vector + lanewiseReadCost * demand.shared +
                lanewiseFeedCost * demand.feeding + lanewiseStepCost * waves / together) *
               (1 + 4 / waves);
    double busy = overlapped({issued, demand.shared, demand.cache}) + stalls * exposed +
                  (waves <= 4 ? 0.2 * demand.shared : 0);
    return std::max(busy, (chunks * memoryLatency + feedLatency * feedingOfWave) / together);
  }

  double elementBytes(size_t operand) const { return double(bitsOf(plan.typeOf(operand))) / 8; }

  /// The caches serve whole lines, however little of each a step takes.
  double lineWaste(size_t operand) const {
    auto [rows, columns, depth] = plan.config.tile;
    auto [wavesM, wavesN] = plan.config.waves;
    const std::array<int64_t, 3> across{rows / wavesM, columns / wavesN, plan.width};
    const std::array<int64_t, 3> along{depth, depth, columns};
    const std::array<int64_t, 3> whole{product.k, product.k, product.n};
    bool runsAcross = product.feeds[operand].runsAcross;
    auto row = int64_t(double((runsAcross ? across : along)[operand]) * elementBytes(operand));
    if (plan.hasRoles)
      row = std::gcd(row, longestRowBytes);
    else if (runsAcross || along[operand] >= whole[operand] || product.feeds[operand].loadBytes < 8)
      row = longestRowBytes;
    return std::max(1.0, std::pow(double(longestRowBytes) / double(row), shortRowPower));
  }

  /// What is left of the cost of moving a tile. Narrow loads take more instructions than they save.
  double directShare() const { return chip.has(Capability::WideDirectToLds) ? 0.3 : 2; }

  double tail() const {
    int64_t columns = product.isChain() ? plan.width : plan.config.tile[1];
    bool isSplit = plan.config.split > 1;
    int64_t stored = isSplit ? 4 : product.resultBytes;
    int64_t loaded = isSplit || product.isChain() ? 0 : product.extraBytes;
    bool usesBoxes = plan.hasRoles &&
                     (product.isChain() ? product.width : product.n) * stored % 16 == 0 &&
                     (loaded == 0 || hasRoomForExtras());
    double ops = 2 + (isSplit ? 0 : double(product.tailOps));
    double moving = double(stored + loaded) / (usesBoxes ? boxStoreBytes : laneStoreBytes);
    return tailLatency + (loaded && !usesBoxes ? 2 * memoryLatency : 0) +
           m * double(columns) * std::max(ops / lanes, moving);
  }

  /// Whether the copy engine can bring the tiles that the tail reads, in whole lines.
  bool hasRoomForExtras() const {
    int64_t rowBytes = plan.config.tile[1] * product.extraBytes;
    int64_t extras = plan.config.tile[0] * rowBytes * (plan.takesTurns ? 2 : 1);
    return rowBytes % longestRowBytes == 0 &&
           3 * (plan.stageBytes[0] + plan.stageBytes[1]) + extras + stagingBytes <=
               chip.sharedBytes;
  }

  double results() const {
    return double(product.batches) * double(product.m) *
           double(product.isChain() ? product.width : product.n);
  }

  /// Each operand and result passes through memory once.
  double traffic() const {
    double operands = double(product.batches) * (double(product.m + product.n) * double(product.k) +
                                                 double(product.n) * double(product.width));
    return (operands * elementBytes(1) + results() * double(product.resultBytes)) /
           (memoryBytes * double(product.computeUnits));
  }

  double merge() const {
    if (plan.config.split == 1)
      return 0;
    double each = 4 * double(plan.config.split) / partialSumBytes + double(product.tailOps) / lanes;
    return launchLatency + results() * each / double(product.computeUnits);
  }

  const Plan &plan;
  const Product &product;
  const Chip &chip;
  double m, n, k;
  /// Scalar ops of a compute unit in a cycle.
  double lanes;
  /// In which a chain's first product goes through the head.
  double chunks;
  /// Tiles for each compute unit: on average, and at most.
  double load, rounds;
  double resident, steps;
};

} // namespace

double estimateCycles(const Plan &plan, const Product &product) {
  double spilled = double(std::max<int64_t>(plan.registers - plan.registerLimit, 0));
  // What is fused stays one launch, unless a split gains much.
  bool unfuses = plan.config.split > 1 && product.tailOps > 0 && !product.isChain();
  return Model(plan, product).total() * (spilled > 0 ? 10 + spilled : 1) * (unfuses ? 1.5 : 1);
}

} // namespace chert
