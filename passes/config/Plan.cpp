#include "passes/config/Plan.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::alignTo;
using llvm::divideCeil;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;

constexpr int64_t maxThreads = 1024;
/// For addresses, bounds and counters.
constexpr int64_t spareRegisters = 24;
/// For the barriers of the rings, and for aligning each tile to its swizzle.
constexpr int64_t ringOverheadBytes = 1024;

/// The best that divides `k`, which is raised if there is none.
const MatrixInstruction *pick(ArrayRef<const MatrixInstruction *> choices, int64_t &k) {
  k = alignTo(k, (*llvm::min_element(choices, [](auto *a, auto *b) { return a->k < b->k; }))->k);
  return *llvm::find_if(choices, [&](const MatrixInstruction *row) { return k % row->k == 0; });
}

/// What a lane holds of one slice of K, for each row or column of a wave's tile.
double operandRegisters(const MatrixInstruction &row, bool runsAcross = false) {
  int64_t elements = row.a.fragmentSize();
  int64_t rows = row.kind == Kind::Lanewise ? elements / row.k : 1;
  int64_t least = row.k == 1 && runsAcross ? 2 : 4;
  return double(rows * std::max(least, elements / rows * bitsOf(row.typeA) / 32)) / double(row.m);
}

/// For a lane's bytes of the next tile. A narrow load fills a register, and has its own address.
int64_t transitOf(const Plan &plan, const Product &product, size_t operand) {
  const Feed &feed = product.feeds[operand];
  int64_t bytes = plan.stageBytes[operand] / plan.threads;
  if (feed.loadBytes < 8)
    return 7 * bytes / feed.loadBytes / 4;
  Type stored = getElementTypeOrSelf(product.operands[operand]);
  if (feed.ops > 4 || stored != typeOf(plan.typeOf(operand), stored.getContext()))
    return bytes / 4 + spareRegisters;
  if (plan.config.schedule == Schedule::Direct && !feed.runsAcross)
    return 0;
  return bytes / 4 + (feed.isTangled ? bytes / 8 : 0);
}

int64_t sharedBytesOf(const Plan &plan, const Product &product) {
  auto [a, b, v, p] = plan.stageBytes;
  Schedule schedule = *plan.config.schedule;
  int64_t slots =
      schedule == Schedule::Single || (schedule == Schedule::PingPong && !plan.hasRoles) ? 1 : 2;
  int64_t overhead = plan.first->kind == Kind::Shared ? ringOverheadBytes : 0;
  if (!product.isChain() || plan.config.tile[2] < product.k)
    return slots * (a + b + v) + p + overhead;
  // Queries that are kept in registers make room for the rest.
  int64_t loop = slots * (b + v) + p;
  return (plan.first->kind == Kind::Shared ? a + loop : std::max(a, loop)) + overhead;
}

int64_t registersOf(const Plan &plan, const Product &product) {
  auto [m, n, k] = plan.config.tile;
  int64_t threads = plan.takesTurns ? plan.threads / 2 : plan.threads;
  int64_t words = bitsOf(plan.first->typeC) / 32;
  int64_t sums = m * n * words / threads;
  int64_t count = spareRegisters + sums;
  if (plan.first->longestSum && product.k > plan.first->longestSum)
    count += sums;
  bool keepsQueries = product.isChain() && k >= product.k;
  count += plan.transitRegisters;
  int64_t rows = m / plan.config.waves[0];
  if (plan.first->kind != Kind::Shared) {
    int64_t columns = std::min<int64_t>(n / plan.config.waves[1], product.isChain() ? 64 : n);
    count += int64_t(operandRegisters(*plan.first, product.feeds[0].runsAcross) * double(rows) +
                     operandRegisters(*plan.first, product.feeds[1].runsAcross) * double(columns));
    // What is not kept is pipelined in a loop of its own, inside the loop that loads the values.
    if (product.isChain() && !keepsQueries)
      count += spareRegisters;
    if (keepsQueries)
      count += rows / plan.first->m * plan.first->a.fragmentSize() * (k / plan.first->k) *
               bitsOf(plan.first->typeA) / 32;
  }
  // Of many tiles that a tail reads, only some are in flight at once.
  int64_t extras = m * n * std::min<int64_t>(product.extraBytes, 8) / 4 / threads;
  if (!product.isChain())
    return std::max(count, spareRegisters + sums +
                               std::max(extras, std::min(product.tailOps, spareRegisters)));
  // The weights wait beside the scores, and each further block of rows has its own maxima and sums.
  int64_t waiting = sums / 2 + 4;
  if (plan.hasRoles)
    waiting += spareRegisters * (rows / plan.first->m - 1);
  else if (plan.first->kind != Kind::Shared)
    waiting += (product.isCausal ? 8 : 4) * (rows / plan.first->m) +
               int64_t(operandRegisters(*plan.first) * 32);
  return count + extras + m * plan.width * words / threads + waiting;
}

/// ptxas holds each single instruction to the registers that a thread starts with.
int64_t widestProduct(const Plan &plan, const Chip &chip) {
  int64_t teams = plan.threads / (plan.first->waves() * chip.waveSize) + plan.hasRoles;
  return std::min<int64_t>(256, 2 * (chip.registersPerSimd / teams / 8 * 8 - 32));
}

bool fitsSchedule(const Plan &plan, const Product &product) {
  const Chip &chip = product.chip;
  int64_t teams = plan.config.waves[0] * plan.config.waves[1];
  switch (*plan.config.schedule) {
  case Schedule::Direct:
    return chip.has(Capability::DirectToLds);
  case Schedule::Specialized:
    return plan.hasRoles;
  case Schedule::PingPong:
    return !product.isChain() &&
           (plan.hasRoles ? teams == 1 : chip.has(Capability::Mfma) && teams == 8);
  default:
    return true;
  }
}

} // namespace

int64_t consumerRegisters(int64_t teams) {
  constexpr std::array<int64_t, 4> byTeams{248, 240, 160, 112};
  return byTeams[std::min<size_t>(teams, byTeams.size()) - 1];
}

bool chainsInRegisters(const MatrixInstruction &first, const MatrixInstruction &second) {
  auto sameLanes = [&](const Digit &sum, const Digit &operand) {
    bool isFree = second.kind == Kind::Registers && sum.axis == 1;
    return sum == operand || (isFree && sum.size == operand.size);
  };
  return first.kind != Kind::Lanewise && llvm::equal(first.c.lanes, second.a.lanes, sameLanes);
}

Plan::Plan(const Product &product, const Config &complete, const InstructionChoices &choices)
    : config(complete) {
  const Chip &chip = product.chip;
  auto &[m, n, k] = config.tile;
  k = std::min<int64_t>(k, alignTo(divideCeil(product.k, product.isChain() ? 1 : config.split),
                                   choices[0].front()->k));
  if (int64_t longest = choices[0].front()->longestSum)
    k = std::min(k, longest);
  first = pick(choices[0], k);
  hasRoles = first->kind == Kind::Shared &&
             (config.schedule == Schedule::Specialized || config.schedule == Schedule::PingPong);
  takesTurns = hasRoles && config.schedule == Schedule::PingPong;
  mayBypassShared = first->kind == Kind::Shared && product.feeds[0].isComputed &&
                    !product.isChain() && config.waves[1] == 1 && n <= widestBypass;
  int64_t teams = config.waves[0] * config.waves[1] * (takesTurns ? 2 : 1);
  threads = teams * first->waves() * chip.waveSize;

  auto padded = [](int64_t bits) { return int64_t(alignTo(bits / 8, 1024)); };
  int64_t scaleBits = product.isScaled ? 8 * k / elementsPerScale : 0;
  stageBytes[0] = padded(m * k * bitsOf(first->typeA)) + padded(m * scaleBits);
  stageBytes[1] = padded(n * k * bitsOf(first->typeB)) + padded(n * scaleBits);
  if (product.isChain()) {
    second = pick(choices[1], n);
    int64_t widest = bitsOf(second->typeB) > 16 || first->kind != Kind::Shared ? 128 : 256;
    width = alignTo(divideCeil(product.width, divideCeil(product.width, widest)),
                    std::max<int64_t>(second->n, 16));
    stageBytes[2] = padded(n * width * bitsOf(second->typeB));
    stageBytes[3] = chainsInRegisters(*first, *second) ? 0 : padded(m * n * bitsOf(second->typeA));
  }
  sharedBytes = sharedBytesOf(*this, product);
  bool keepsQueries = product.isChain() && k >= product.k;
  for (size_t i = keepsQueries ? 1 : 0; !hasRoles && i < product.feeds.size(); ++i)
    transitRegisters += transitOf(*this, product, i);
  registers = registersOf(*this, product);

  int64_t wavesPerSimd = divideCeil(threads / chip.waveSize, 4);
  // Beyond 256, registers hold only sums, at the price of moves.
  registerLimit =
      hasRoles
          ? consumerRegisters(teams)
          : std::min({chip.registersPerLane, chip.registersPerSimd / wavesPerSimd, int64_t(256)});
  if (!hasRoles)
    resident = std::clamp<int64_t>(
        std::min(chip.sharedBytesPerUnit / (sharedBytes + (first->kind == Kind::Shared ? 1024 : 0)),
                 chip.registersPerSimd / (registers + 16) * 4 * chip.waveSize / threads),
        1, 8);
}

Obstacle obstacleTo(const Plan &plan, const Product &product) {
  auto [m, n, k] = plan.config.tile;
  auto [wavesM, wavesN] = plan.config.waves;
  if (m % (wavesM * plan.first->m) != 0 ||
      n % (wavesN * std::max<int64_t>(plan.first->n, 16)) != 0 ||
      (product.isChain() && wavesN != 1))
    return Obstacle::Division;
  if (plan.threads > (plan.first->kind == Kind::Shared ? 512 : maxThreads))
    return Obstacle::Threads;
  if (!fitsSchedule(plan, product) || (plan.hasRoles && plan.stageBytes[3]))
    return Obstacle::Schedule;
  if (plan.config.cluster > (plan.hasRoles ? 2 : 1))
    return Obstacle::Cluster;
  // Registers can spill, but not those of an asynchronous product, and not without end.
  if (plan.first->kind == Kind::Shared
          ? std::max(n / wavesN, plan.width) > widestProduct(plan, product.chip) ||
                plan.registers - plan.transitRegisters > plan.registerLimit + spareRegisters / 2
          : m * n / plan.threads > 1024)
    return Obstacle::Size;
  return plan.sharedBytes > product.chip.sharedBytes ? Obstacle::SharedMemory : Obstacle::None;
}

std::string explain(Obstacle obstacle, const Plan &plan, const Product &product) {
  auto [m, n, k] = plan.config.tile;
  auto [wavesM, wavesN] = plan.config.waves;
  StringRef chip = product.chip.name;
  switch (obstacle) {
  case Obstacle::Division:
    if (product.isChain() && wavesN != 1)
      return "needs waves=Nx1: in attention a wave keeps whole rows of scores";
    return llvm::formatv("cannot divide a {0}x{1} tile among {2}x{3} waves in pieces of {4}x{5}", m,
                         n, wavesM, wavesN, plan.first->m, std::max<int64_t>(plan.first->n, 16));
  case Obstacle::Threads:
    return llvm::formatv("needs {0} threads, which is too many for {1}", plan.threads, chip);
  case Obstacle::Schedule:
    return llvm::formatv("asks for a schedule that {0} lacks here: direct needs loads into LDS; "
                         "specialized a copy engine and a matrix instruction; pingpong one product "
                         "on 8 MFMA waves, or on waves=1x1 with a copy engine",
                         chip);
  case Obstacle::Cluster:
    return "asks for a cluster, which has at most 2 workgroups and needs a copy engine";
  case Obstacle::Size:
    return llvm::formatv(
        "gives each wave too large a tile: about {0} registers a lane; {1} has {2}", plan.registers,
        chip, plan.registerLimit);
  default:
    return llvm::formatv("needs {0} KiB of {1}; {2} has {3}", divideCeil(plan.sharedBytes, 1024),
                         product.chip.vendor == Vendor::Amd ? "LDS" : "shared memory", chip,
                         product.chip.sharedBytes / 1024);
  }
}

std::optional<Plan> planOf(Operation *op, const Product &product) {
  auto text = op->getAttrOfType<StringAttr>("perf_config");
  std::optional<Config> config =
      llvm::expectedToOptional(Config::parse(text ? text.getValue() : "", product.chip));
  if (config && config->tile[0] && config->waves[0] && config->schedule && config->split == 1) {
    InstructionChoices choices = suitableInstructions(product, config->instruction);
    if (!choices[0].empty())
      if (Plan plan(product, *config, choices); obstacleTo(plan, product) == Obstacle::None)
        return plan;
  }
  op->emitOpError("needs the complete settings that --rock-configure gives");
  return std::nullopt;
}

} // namespace chert
