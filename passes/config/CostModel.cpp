#include "passes/config/CostModel.h"

#include <numeric>

using llvm::divideCeil;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;

// In cycles.
constexpr double memoryLatency = 900;
constexpr double barrierLatency = 50;
constexpr double launchLatency = 3500;
constexpr int64_t stagingBytes = 17 << 10;
// For each compute unit and cycle, when all are busy.
constexpr double memoryBytes = 13;
constexpr double storedBytes = 24;
/// What one compute unit can take in a cycle, however idle the others are.
constexpr double receivedBytes = 58;

/// Units that work side by side never overlap perfectly.
double overlapped(std::initializer_list<double> times) {
  double longest = std::max(times);
  return longest + 0.1 * (std::accumulate(times.begin(), times.end(), 0.0) - longest);
}

/// Bytes that a product of this size reads from shared memory.
double sharedReads(const MatrixInstruction &row, double aBytes, double bBytes, const Plan &plan) {
  auto [wavesM, wavesN] = plan.config.waves;
  if (row.kind == Kind::Shared)
    return aBytes * double(wavesN) + bBytes * double(plan.config.tile[0]) / double(row.m);
  double repeats = double(row.a.fragmentSize() * countOf(row.a.lanes)) / double(row.m * row.k);
  return std::clamp(repeats, 1.0, 2.0) * (aBytes * double(wavesN) + bBytes * double(wavesM));
}

class Model {
public:
  Model(const Plan &plan, const Product &product)
      : plan(plan), product(product), chip(product.chip), m(double(plan.config.tile[0])),
        n(double(plan.config.tile[1])), k(double(plan.config.tile[2])),
        lanes(chip.waveSize == 64 ? 64 : 128) {
    const Config &config = plan.config;
    int64_t columns = product.isChain() ? divideCeil(product.width, plan.width)
                                        : divideCeil(product.n, config.tile[1]);
    tiles = product.batches * divideCeil(product.m, config.tile[0]) * columns * config.split;
    rounds = double(divideCeil(tiles, product.computeUnits));
    resident = std::min(double(plan.resident), rounds);
    steps = double(product.isChain() ? divideCeil(product.n, config.tile[1] * config.split)
                                     : divideCeil(product.k, config.tile[2] * config.split));
    if (product.isCausal && product.m > 1) {
      // Blocks on the diagonal are partly wasted, the more so if the tile's sides are out of step.
      double stagger = 1 - double(std::gcd(config.tile[0], config.tile[1])) / n;
      steps = std::min(steps, (double(product.n) / n + m / n + stagger) / 2);
      rounds = std::max(double(tiles) / double(product.computeUnits), 2.0);
    }
  }

  double total() const {
    double work = steps * step();
    double tile = plan.takesTurns && rounds > 1
                      ? std::max(overlapped({work, tail()}), (work + tail()) / 2)
                      : work + tail() / std::sqrt(resident);
    double start = plan.hasRoles ? 0 : memoryLatency / resident;
    double busy =
        rounds * (tile + start) + (plan.takesTurns ? (rounds > 1 ? tail() : barrierLatency) : 0);
    return overlapped({busy, traffic()}) + merge();
  }

private:
  double step() const {
    auto [a, b, v, p] = plan.stageBytes;
    double chunks = product.isChain() ? std::ceil(double(product.k) / k) : 1;
    double loadedA = product.isChain() && chunks == 1 ? 0 : double(a);
    const std::array<double, 3> bytes{chunks * loadedA, chunks * double(b), double(v)};
    double loaded = 0, received = 0, fetched = 0, feeding = 0;
    for (auto [number, feed] : llvm::enumerate(product.feeds)) {
      loaded += bytes[number];
      received += bytes[number] * lineWaste(number);
      fetched +=
          bytes[number] * lineWaste(number) / (number > 0 && plan.config.cluster > 1 ? 2 : 1);
      feeding += bytes[number] / elementBytes(number) * feed.ops / lanes;
    }
    double busyShare = std::min(1.0, double(tiles) / double(product.computeUnits));
    double cache =
        overlapped({fetched * busyShare / chip.cacheBytesPerCycle, received / receivedBytes});
    double matrix = m * n * k * chunks / plan.first->rate();
    double reads =
        chunks * sharedReads(*plan.first, plan.first->kind == Kind::Shared ? double(a) : loadedA,
                             double(b), plan);
    double vector = 0;
    if (product.isChain()) {
      matrix += m * n * double(plan.width) / plan.second->rate();
      reads += sharedReads(*plan.second, double(p), double(v), plan);
      vector = m * n * double(product.scoreOps + (product.hasSoftmax ? 9 : 1)) / lanes +
               (product.hasSoftmax ? m * double(plan.width + 40) / lanes : 0);
    }
    double shared = (reads + loaded) / double(chip.bankBytes);
    if (plan.hasRoles) {
      bool alone =
          plan.threads == plan.first->waves() * chip.waveSize || (plan.takesTurns && rounds == 1);
      double busy = overlapped({matrix, vector, shared, cache}) +
                    (alone || chunks > 1 ? 0.5 * vector + 0.05 * matrix : 0.15 * vector) +
                    (product.isChain() ? 150 : 20) * chunks;
      // A slot is held until the next step's product has started, and only the others can be
      // filling.
      double slots = std::floor(double(chip.sharedBytes - stagingBytes) / loaded);
      return product.isChain()
                 ? busy
                 : std::max(busy, (memoryLatency + cache) / std::max(slots - 1.5, 0.5));
    }

    // One wave to a SIMD cannot hide its own reads, writes and barriers.
    double waves = double(plan.threads) / double(chip.waveSize) * resident;
    double idle = std::max(1.0, 4 / waves);
    Schedule schedule = *plan.config.schedule;
    double moves = (schedule == Schedule::Direct ? directShare() : 1) *
                   (loaded / 64 + feeding * 4 * resident / waves);
    double stalls = chunks * barrierLatency * (schedule == Schedule::Single ? 2 : 1) + moves;
    double exposed = schedule == Schedule::PingPong ? 0.4 : 1 / resident;
    // Lanewise products compete with their own reads for the lanes.
    vector += feeding + (plan.first->kind == Kind::Lanewise ? 0.3 * shared : 0);
    double busy = overlapped({(matrix + vector) * idle, shared, cache}) + stalls * exposed +
                  (waves <= 4 ? 0.2 * shared : 0);
    return std::max(busy, (chunks * memoryLatency + feeding) / resident);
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
    else if (runsAcross || along[operand] >= whole[operand])
      row = longestRowBytes;
    return std::max(1.0, std::pow(double(longestRowBytes) / double(row), 0.6));
  }

  /// What is left of the cost of moving a tile. Narrow loads take more instructions than they save.
  double directShare() const { return chip.has(Capability::WideDirectToLds) ? 0.3 : 2; }

  double tail() const {
    double elements = m * (product.isChain() ? double(plan.width) : n);
    bool isSplit = plan.config.split > 1;
    double bytes =
        isSplit ? 4 : double(product.resultBytes + (product.isChain() ? 0 : product.extraBytes));
    double ops = 2 + (isSplit ? 0 : double(product.tailOps));
    double rate = plan.hasRoles && (isSplit || hasRoomForExtras()) ? 64 : storedBytes;
    double waits = rate == storedBytes && product.extraBytes ? 2 * memoryLatency : 0;
    return 300 + waits + elements * std::max(ops / lanes, bytes / rate);
  }

  /// Whether the copy engine can bring the tiles that the tail reads, in whole lines.
  bool hasRoomForExtras() const {
    int64_t rowBytes = plan.config.tile[1] * product.extraBytes;
    int64_t extras = plan.config.tile[0] * rowBytes * (plan.takesTurns ? 2 : 1);
    return product.isChain() || extras == 0 ||
           (rowBytes % longestRowBytes == 0 &&
            3 * (plan.stageBytes[0] + plan.stageBytes[1]) + extras + stagingBytes <=
                chip.sharedBytes);
  }

  double results() const {
    return double(product.batches) * double(product.m) *
           double(product.isChain() ? product.width : product.n);
  }

  /// Each operand and result passes through memory once.
  double traffic() const {
    double bytes = double(plan.stageBytes[1]) / (n * k);
    double operands = double(product.batches) * (double(product.m + product.n) * double(product.k) +
                                                 double(product.n) * double(product.width));
    return (operands * bytes + results() * double(product.resultBytes)) /
           (memoryBytes * double(product.computeUnits));
  }

  double merge() const {
    if (plan.config.split == 1)
      return 0;
    return launchLatency +
           results() * 4 * double(plan.config.split) / (memoryBytes * double(product.computeUnits));
  }

  const Plan &plan;
  const Product &product;
  const Chip &chip;
  double m, n, k;
  /// Scalar ops of a compute unit in a cycle.
  double lanes;
  int64_t tiles;
  double rounds, resident, steps;
};

} // namespace

double estimateCycles(const Plan &plan, const Product &product) {
  double spilled = double(std::max<int64_t>(plan.registers - plan.registerLimit, 0));
  return Model(plan, product).total() * (spilled > 0 ? 10 + spilled : 1);
}

} // namespace chert
