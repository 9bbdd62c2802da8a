#include "passes/planning/Candidate.h"

#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/TmaBudget.h"
#include "targets/Costs.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace mlir;
using llvm::alignTo;
using llvm::divideCeil;
using llvm::divideCeilSigned;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;

/// Registers set aside for addresses, bounds and counters.
constexpr int64_t spareRegisters = 24;
/// Larger clusters leave some compute units unused.
constexpr int64_t widestMulticast = 2;

/// The fastest instruction whose K divides `k`. First rounds `k` up so that there is one.
const MatrixInstruction *pick(ArrayRef<const MatrixInstruction *> choices, int64_t &k) {
  k = alignTo(k, (*llvm::min_element(choices, [](auto *a, auto *b) { return a->k < b->k; }))->k);
  return *llvm::find_if(choices, [&](const MatrixInstruction *row) { return k % row->k == 0; });
}

/// The K of a tile that covers a whole part of the problem's. Lanes cannot share out a large odd
/// factor, so 124 becomes 128.
int64_t depthFor(const Workload &work, int64_t split, int64_t unit) {
  if (work.isChain())
    return int64_t(alignTo(work.k, unit));
  auto depth = uint64_t(divideCeilSigned(work.k, split));
  return int64_t(alignTo(depth, std::max<uint64_t>(unit, llvm::bit_ceil(depth) / 8)));
}

/// The registers of a lane for one slice of K of an operand, per row or column of the wave's tile.
double operandRegisters(const MatrixInstruction &row, bool isTransposed = false) {
  int64_t elements = row.a.fragmentSize();
  int64_t rows = row.kind == Kind::Lanewise ? elements / row.k : 1;
  int64_t least = row.k == 1 && isTransposed ? 2 : 4;
  return double(rows * std::max(least, elements / rows * bitsOf(row.typeA) / 32)) / double(row.m);
}

/// The registers of a lane that prefetch the operand's next tile. A narrow load takes a whole
/// register, and an address of its own.
int64_t prefetchOf(const Candidate &candidate, const Workload &work, size_t number) {
  const Operand &operand = work.operands[number];
  int64_t bytes = candidate.tileBytes[number] / candidate.threads;
  if (number == candidate.rawOperand)
    return 0;
  if (operand.loadBytes < 8)
    return 7 * bytes / operand.loadBytes / 4;
  Type stored = getElementTypeOrSelf(operand.value);
  bool isWidened = stored != typeOf(candidate.typeOf(number), stored.getContext());
  // Lanewise dots often only widen their operands, which takes no registers beside the result's.
  if (operand.ops > 4 || (isWidened && candidate.first->kind != Kind::Lanewise))
    return bytes / 4 + spareRegisters;
  // Where a row ends within a load, the lanes also need addresses for its last elements.
  Size row = rock::shapeOf(operand.value)[1 + (operand.depthAxis ^ operand.isTransposed)];
  if (row * stored.getIntOrFloatBitWidth() % (8 * operand.loadBytes) != 0)
    return 5 * bytes / 8;
  bool isReadTransposed = candidate.first->keepsDepthOrder && stored.getIntOrFloatBitWidth() == 16;
  if (candidate.hasCopies() && !isWidened && (!operand.isTransposed || isReadTransposed))
    return 0;
  return bytes / 4 + (operand.spansAxes ? bytes / 8 : 0);
}

std::optional<size_t> rawOperandOf(const Candidate &candidate, const Workload &work) {
  auto [m, n, k] = candidate.config.tile;
  bool hasCopies = candidate.isSpecialized ? !candidate.alternates
                                           : candidate.config.schedule == Schedule::Direct;
  for (unsigned side : {Rhs, Lhs}) {
    ArrayRef<RawAccess> loads = work.operands[side].raw;
    Pair tile = side == Lhs ? Pair{m, k} : Pair{k, n};
    if (hasCopies && !loads.empty() && !work.isChain() && !work.isScaled &&
        takesComputedOperand(*candidate.first, side) && candidate.config.waves[side ^ 1] == 1 &&
        llvm::all_of(loads, [&](const RawAccess &raw) { return raw.tileBehind(tile); }))
      return side;
  }
  return std::nullopt;
}

int64_t stagesOf(const Candidate &candidate, const Chip &chip) {
  if (candidate.hasCopies())
    return std::max<int64_t>(candidate.config.stages, 2);
  bool mayTakeOne = candidate.config.schedule == Schedule::PingPong && !candidate.isSpecialized &&
                    !candidate.second && 2 * llvm::sum_of(candidate.tileBytes) > chip.sharedBytes;
  return candidate.config.schedule == Schedule::Single || mayTakeOne ? 1 : 2;
}

int64_t sharedBytesOf(const Candidate &candidate, const Workload &work) {
  auto [a, b, v] = candidate.tileBytes;
  int64_t overhead = candidate.isAsync() ? TmaBudget::overheadBytes : 0;
  auto [m, n, k] = candidate.config.tile;
  // A cluster exchanges its accumulators through the buffers of the operands.
  if (candidate.mergesInCluster())
    return std::max(candidate.stages * (a + b), m * n * bitsOf(candidate.first->typeC) / 8) +
           overhead;
  if (!work.isChain() || k < work.k)
    return candidate.stages * (a + b + v) + candidate.scratchBytes + overhead;
  // Queries that stay in registers are dead in shared memory before the loop, which reuses their
  // buffer.
  int64_t loop = candidate.stages * (b + v) + candidate.scratchBytes;
  return (candidate.isAsync() ? a + loop : std::max(a, loop)) + overhead;
}

int64_t registersOf(const Candidate &candidate, const Workload &work) {
  auto [m, n, k] = candidate.config.tile;
  int64_t threads = candidate.alternates ? candidate.threads / 2 : candidate.threads;
  int64_t words = bitsOf(candidate.first->typeC) / 32;
  int64_t accumulator = m * n * words / threads;
  // With fewer to spare, the assembler spills accumulators, and so waits for each asynchronous dot.
  int64_t count = spareRegisters + accumulator + (candidate.isAsync() && !work.isChain() ? 8 : 0);
  // Interleaved, each of a step's sums is added as soon as it is complete.
  if (work.scaleBlock || (candidate.first->longestK && work.k > candidate.first->longestK))
    count += work.chip.costs.interleavesLoads && candidate.config.schedule != Schedule::PingPong
                 ? std::min(accumulator, spareRegisters)
                 : accumulator;
  // A lane holds the scales of its columns for this step and the next.
  int64_t ownColumns = accumulator * candidate.first->m * candidate.config.waves[0] / m / 2;
  if (work.scaleBlock)
    count += 2 * std::min(ownColumns, n / std::gcd(n, work.columnsPerScale));
  bool keepsQueries = work.isChain() && k >= work.k;
  count += candidate.prefetchRegisters;
  int64_t rows = m / candidate.config.waves[0];
  // Two slices of the operand, what they are computed from, and the scales of two steps.
  if (candidate.rawOperand)
    count += 2 * spareRegisters + 8 * (rows / candidate.first->m);
  if (!candidate.isAsync()) {
    int64_t columns = std::min<int64_t>(n / candidate.config.waves[1], work.isChain() ? 64 : n);
    count += int64_t(
        operandRegisters(*candidate.first, work.operands[Lhs].isTransposed) * double(rows) +
        operandRegisters(*candidate.first, work.operands[Rhs].isTransposed) * double(columns));
    // Queries that are not kept have a pipelined K loop of their own, inside the loop over the
    // keys.
    if (work.isChain() && !keepsQueries)
      count += spareRegisters;
    if (keepsQueries)
      count += rows / candidate.first->m * candidate.first->a.fragmentSize() *
               (k / candidate.first->k) * bitsOf(candidate.first->typeA) / 32;
  }
  // Of many tiles that an epilogue reads, only some are in flight at once. Where lanes load
  // them, that is up to a quarter.
  int64_t inFlight = candidate.isAsync() ? 8 : std::clamp<int64_t>(work.extraBytes / 4, 8, 32);
  int64_t extras = candidate.loadsExtrasByTma(work)
                       ? spareRegisters
                       : m * n * std::min(work.extraBytes, inFlight) / 4 / threads;
  // Synchronous code loads all of another workgroup's partial sums before it adds any.
  if (candidate.config.streamK && !candidate.isAsync())
    extras = std::max(extras, accumulator + spareRegisters);
  if (!work.isChain())
    return std::max(count, spareRegisters + accumulator +
                               std::max(extras, std::min(work.epilogueOps, spareRegisters)));
  // The softmax's weights are live beside the scores, and each further block of rows has its own
  // maxima and sums.
  int64_t waiting = accumulator / 2 + 4;
  if (candidate.isSpecialized)
    waiting += spareRegisters * (rows / candidate.first->m - 1);
  else if (!candidate.isAsync())
    waiting += (work.mask ? 8 : 4) * (rows / candidate.first->m) +
               int64_t(operandRegisters(*candidate.first) * 32);
  return count + extras + m * candidate.width * words / threads + waiting;
}

/// Some chips keep half of a lane's registers for accumulators. The fuller half then counts twice.
int64_t inTwoFiles(int64_t registers, const Candidate &candidate) {
  auto [m, n, k] = candidate.config.tile;
  // Half of a chain's scores have been copied out by the time that the last are ready.
  int64_t elements = candidate.second ? m * (candidate.width + n / 2) : m * n;
  int64_t accumulators = elements * bitsOf(candidate.first->typeC) / 32 / candidate.threads;
  return 2 * std::max(accumulators, registers - accumulators);
}

int64_t widestTile(const Candidate &candidate, const Chip &chip) {
  int64_t producer = candidate.isSpecialized ? wavesPerWarpgroup * chip.waveSize : 0;
  return candidate.first->async->widestTile(chip,
                                            candidate.threads * candidate.occupancy + producer);
}

bool fitsSchedule(const Candidate &candidate, const Workload &work) {
  const Chip &chip = work.chip;
  int64_t groups = candidate.config.waves[0] * candidate.config.waves[1];
  switch (*candidate.config.schedule) {
  case Schedule::Direct:
    return !InstructionSet::of(chip).asyncCopies.empty();
  case Schedule::Specialized:
    return candidate.isSpecialized;
  case Schedule::PingPong:
    if (candidate.isSpecialized)
      return !work.isChain() && groups == 1 && work.exact[3].isStatic();
    return chip.has(Capability::PingPong) && groups == 8 &&
           (!work.isChain() || (candidate.config.tile[2] >= work.k && !candidate.scratchBytes));
  default:
    return true;
  }
}

/// The rows of a tile lie in several waves, between which ping-pong can pass nothing.
bool fitsReductions(const Candidate &candidate, Pair reducedTile) {
  auto [rows, columns] = reducedTile;
  const TuningConfig &config = candidate.config;
  return reducedTile == Pair{} ||
         (config.split == 1 && (!rows || (rows == config.tile[0] && !candidate.alternates)) &&
          (!columns || columns == config.tile[1]));
}

bool fitsSiblings(const Candidate &candidate, const Siblings &siblings) {
  if (siblings.ops.size() == 1)
    return true;
  const TuningConfig &config = candidate.config;
  unsigned axis = siblings.axis;
  int64_t length = config.tile[axis];
  if (candidate.mergesInLaunch())
    return false;
  if (siblings.shareTiles) {
    if (axis == 0 && length % (std::ssize(siblings.ops) * config.split) != 0)
      return false;
    int64_t unit = axis == 0 ? candidate.first->m : alignTo(16, columnUnit(*candidate.first));
    return length % (std::ssize(siblings.ops) * config.waves[axis] * unit) == 0;
  }
  // The model counts the tiles of one wide matmul, so there must be no more than that has.
  int64_t extent = 0, tiles = 0;
  for (Operation *op : siblings.ops) {
    extent += siblings.extentOf(op).typical();
    tiles += llvm::divideCeilSigned(siblings.extentOf(op).typical(), length);
  }
  return tiles == llvm::divideCeilSigned(extent, length);
}

bool fitsMerge(const Candidate &candidate, const Workload &work) {
  const TuningConfig &config = candidate.config;
  if (!config.streamK && !candidate.mergesInCluster())
    return true;
  if (work.isChain() || candidate.alternates || !work.exact[3].isStatic())
    return false;
  if (config.streamK)
    return work.exact.isStatic() && candidate.streamKShares(work).fits();
  return InstructionSet::of(work.chip).tma && config.cluster <= 1 &&
         config.split <= largestCluster && config.tile[0] % config.split == 0 &&
         config.split <= divideCeilSigned(work.k, config.tile[2]);
}

} // namespace

Candidate::Candidate(const Workload &work, const TuningConfig &complete,
                     const InstructionChoices &choices)
    : config(complete) {
  const Chip &chip = work.chip;
  auto &[m, n, k] = config.tile;
  k = std::min(k, depthFor(work, config.split, choices[0].front()->k));
  if (int64_t longest = choices[0].front()->longestK)
    k = std::min(k, longest);
  k = std::gcd(k, work.scaleBlock);
  first = pick(choices[0], k);
  const Tma *tma = InstructionSet::of(chip).tma;
  isSpecialized =
      isAsync() && tma &&
      (config.schedule == Schedule::Specialized || config.schedule == Schedule::PingPong);
  alternates = isSpecialized && config.schedule == Schedule::PingPong;
  mayBypassShared = isAsync() && work.operands[Lhs].isComputed && !work.isChain() &&
                    config.waves[1] == 1 && n <= widestBypass;
  int64_t groups = config.waves[0] * config.waves[1] * (alternates ? 2 : 1);
  threads = groups * first->waves() * chip.waveSize;

  auto padded = [](int64_t bits) { return int64_t(alignTo(bits / 8, 1024)); };
  int64_t scaleBits = work.isScaled ? 8 * k / elementsPerScale : 0;
  tileBytes[Lhs] = padded(m * k * bitsOf(first->typeA)) + padded(m * scaleBits);
  tileBytes[Rhs] = padded(n * k * bitsOf(first->typeB)) + padded(n * scaleBits);
  rawOperand = rawOperandOf(*this, work);
  if (rawOperand)
    tileBytes[*rawOperand] =
        padded(int64_t(8 * work.operands[*rawOperand].bytesEach) * k * config.tile[*rawOperand]);
  if (work.isChain()) {
    second = pick(choices[1], n);
    int64_t widest = bitsOf(second->typeB) > 16 || !isAsync() ? 128 : 256;
    width = alignTo(divideCeil(work.width, divideCeil(work.width, widest)), columnUnit(*second));
    tileBytes[SecondRhs] = padded(n * width * bitsOf(second->typeB));
    scratchBytes = chainsInRegisters(*first, *second) && config.waves[1] == 1
                       ? 0
                       : padded(m * n * bitsOf(second->typeA));
  }
  if (hasCopies() && !InstructionSet::of(chip).asyncCopies.empty())
    copyBytes = InstructionSet::of(chip).asyncCopies.front().bytes;
  stages = stagesOf(*this, chip);
  sharedBytes = sharedBytesOf(*this, work);
  bool keepsQueries = work.isChain() && k >= work.k;
  for (size_t i = keepsQueries ? 1 : 0; !isSpecialized && i < work.operands.size(); ++i)
    prefetchRegisters += prefetchOf(*this, work, i);
  registers = registersOf(*this, work);
  if (chip.hasAccumulatorFile())
    registers = inTwoFiles(registers, *this);

  int64_t wavesPerSimd = divideCeil(threads / chip.waveSize, 4);
  registerLimit = isSpecialized
                      ? tma->consumerRegisters({groups, config.streamK != 0})
                      : std::min(chip.registersPerLane, chip.registersPerSimd / wavesPerSimd);
  // Masking the last block of keys takes more. Those can spill, and so rule out no configuration.
  if (isSpecialized && work.hasSoftmax && !work.mask && work.n > n && work.exact[2] % n != 0)
    registers = std::max(registers, std::min(registers + m * n / threads / 4, registerLimit + 1));
  if (!isSpecialized)
    occupancy = std::clamp<int64_t>(
        std::min(chip.sharedBytesPerUnit / (sharedBytes + chip.reservedSharedBytes),
                 chip.registersPerSimd / (registers + 16) * 4 * chip.waveSize / threads),
        1, 8);
}

bool Candidate::hasPartialCopies() const {
  auto [m, n, k] = config.tile;
  auto isPartial = [&](size_t operand, int64_t elements) {
    return elements * bitsOf(typeOf(operand)) / 8 % (copyBytes * threads) != 0;
  };
  return copyBytes && (isPartial(Rhs, n * k) ||
                       (second ? isPartial(SecondRhs, n * width) : isPartial(Lhs, m * k)));
}

int64_t Candidate::readsOfLhs(const Workload &work) const {
  auto parts = std::ssize(work.siblings.ops);
  if (!isAsync() || !work.siblings.shareTiles || work.siblings.axis != 1)
    return 1;
  int64_t bytes = bitsOf(first->typeB) / 8;
  bool liesSideBySide = work.operands[Rhs].isTransposed
                            ? config.tile[1] / parts * bytes % longestRowBytes == 0
                            : config.tile[2] * bytes <= longestRowBytes;
  return isSpecialized && config.waves[1] == 1 && !first->longestK && liesSideBySide ? 1 : parts;
}

int64_t Candidate::stagingBytes(const Workload &work) const {
  int64_t bytes = mergesInLaunch() ? 4 : work.resultBytes;
  int64_t row = int64_t(llvm::bit_floor(uint64_t(config.tile[1] / config.waves[1]))) * bytes;
  return threads / work.chip.waveSize / first->waves() * first->m * std::min(row, longestRowBytes);
}

bool Candidate::loadsExtrasByTma(const Workload &work) const {
  int64_t extras = config.tile[0] * config.tile[1] * work.extraBytes;
  return isSpecialized && !work.isChain() && !config.streamK && config.split == 1 && extras > 0 &&
         3 * (tileBytes[Lhs] + tileBytes[Rhs]) + extras + stagingBytes(work) +
                 TmaBudget::overheadBytes <=
             work.chip.sharedBytes;
}

int64_t Candidate::expectedTmaStages(const Workload &work) const {
  TmaBudget budget;
  budget.operands.push_back({tileBytes[Lhs] + tileBytes[Rhs], /*isInLoop=*/true});
  budget.stores.push_back({stagingBytes(work), /*isInLoop=*/false});
  if (loadsExtrasByTma(work))
    budget.loads.push_back({config.tile[0] * config.tile[1] * work.extraBytes, /*isInLoop=*/false});
  if (!config.streamK)
    budget.steps = divideCeilSigned(work.k, config.tile[2] * config.split);
  budget.shareOut(work.chip.sharedBytes - TmaBudget::overheadBytes, tmaStages(), alternates);
  return budget.operands[0].count;
}

Obstacle obstacleTo(const Candidate &candidate, const Workload &work) {
  auto [m, n, k] = candidate.config.tile;
  auto [wavesM, wavesN] = candidate.config.waves;
  if (m % (wavesM * candidate.first->m) != 0 || n % (wavesN * columnUnit(*candidate.first)) != 0 ||
      (work.isChain() && wavesN != 1 && work.hasWorkspace) || work.scaleBlock % k != 0)
    return Obstacle::Division;
  if (!fitsSiblings(candidate, work.siblings) || !fitsReductions(candidate, work.reducedTile))
    return Obstacle::Fusion;
  if (candidate.threads > (candidate.isAsync() ? 512 : mostThreadsInWorkgroup))
    return Obstacle::Threads;
  if (!fitsSchedule(candidate, work) || (candidate.isSpecialized && candidate.scratchBytes))
    return Obstacle::Schedule;
  if (int64_t stages = candidate.config.stages;
      stages && ((!candidate.hasCopies() && !candidate.isSpecialized) || stages < 2 ||
                 stages > work.chip.mostCopyStages))
    return Obstacle::Stages;
  if (candidate.config.cluster > (candidate.isSpecialized ? widestMulticast : 1))
    return Obstacle::Cluster;
  if (!fitsMerge(candidate, work))
    return Obstacle::Merge;
  // An asynchronous dot's registers cannot spill. Other kernels may spill, up to a limit.
  if (candidate.isAsync()
          ? std::max(n / wavesN, candidate.width) > widestTile(candidate, work.chip) ||
                candidate.registers - candidate.prefetchRegisters >
                    candidate.registerLimit + spareRegisters / 2
          : m * n / candidate.threads > 1024)
    return Obstacle::Size;
  return candidate.sharedBytes > work.chip.sharedBytes ? Obstacle::SharedMemory : Obstacle::None;
}

std::string explain(Obstacle obstacle, const Candidate &candidate, const Workload &work) {
  auto [m, n, k] = candidate.config.tile;
  auto [wavesM, wavesN] = candidate.config.waves;
  StringRef chip = work.chip.name;
  switch (obstacle) {
  case Obstacle::Division:
    if (work.isChain() && wavesN != 1 && work.hasWorkspace)
      return "needs waves=Nx1: in attention a wave keeps whole rows of scores";
    return llvm::formatv("cannot divide a {0}x{1} tile among {2}x{3} waves in blocks of {4}x{5}", m,
                         n, wavesM, wavesN, candidate.first->m, columnUnit(*candidate.first));
  case Obstacle::Fusion:
    return "has a tile or a split that does not fit the siblings or the reductions of its kernel";
  case Obstacle::Threads:
    return llvm::formatv("needs {0} threads, which is too many for {1}", candidate.threads, chip);
  case Obstacle::Schedule:
    return llvm::formatv(
        "asks for a schedule that {0} lacks here: direct needs asynchronous copies; "
        "specialized TMA and an asynchronous matrix instruction; pingpong 8 waves of a chip with "
        "ping_pong and in attention a whole head, or one matmul on waves=1x1 with TMA and a static "
        "K",
        chip);
  case Obstacle::Stages:
    return llvm::formatv("asks for stages, which only schedule=direct, pingpong and specialized "
                         "have: from 2 to {0} on {1}",
                         work.chip.mostCopyStages, chip);
  case Obstacle::Cluster:
    return "asks for a cluster, which has at most 2 workgroups and needs TMA";
  case Obstacle::Merge:
    return llvm::formatv(
        "asks to merge inside the launch, which needs one matmul, a static K and no pingpong of "
        "warpgroups; streamk needs all sizes static; "
        "merge=cluster also needs a chip with clusters, no cluster= and a split of at most {0} "
        "that "
        "divides the tile's rows",
        largestCluster);
  case Obstacle::Size:
    return llvm::formatv(
        "gives each wave too large a tile: about {0} registers a lane; {1} has {2}",
        candidate.registers, chip, candidate.registerLimit);
  default:
    return llvm::formatv(
        "needs {0} KiB of {1}; {2} has {3}", divideCeil(candidate.sharedBytes, 1024),
        Target::of(work.chip).sharedMemoryName(), chip, work.chip.sharedBytes / 1024);
  }
}

std::optional<OperandNumber> Candidate::multicastOperand(const Workload &work) const {
  if (!isSpecialized || fallsBack || config.cluster <= 1 || work.mask ||
      work.computeUnits < config.cluster || config.streamK % config.cluster != 0)
    return std::nullopt;
  // A cluster takes neighbouring tiles of one matmul, which must run equally many steps.
  auto pairsUp = [&](unsigned axis) {
    const Siblings &siblings = work.siblings;
    return ceilDiv(work.exact[axis + 1], config.tile[axis]) % config.cluster == 0 &&
           (siblings.ops.size() == 1 || siblings.shareTiles || siblings.axis != axis);
  };
  bool alongM = pairsUp(0), alongN = !work.isChain() && pairsUp(1);
  if (alongN && (!alongM || tileBytes[Lhs] > tileBytes[Rhs]))
    return Lhs;
  return alongM ? std::optional(Rhs) : std::nullopt;
}

std::optional<int64_t> Candidate::stagesLeavingRoom(const Chip &chip) const {
  constexpr int64_t leastStages = 3;
  auto [m, n, k] = config.tile;
  int64_t lanes = threads + wavesPerWarpgroup * chip.waveSize;
  if (!isSpecialized || second || alternates || threads != lanes / 2 ||
      2 * (registers + spareRegisters) * lanes > 4 * chip.registersPerSimd * chip.waveSize)
    return std::nullopt;
  // A store by TMA has two buffers of at most one swizzled row for each row of a warpgroup.
  int64_t staging = 2 * first->m * std::min(n * 4, longestRowBytes);
  int64_t half = chip.sharedBytesPerUnit / 2 - chip.reservedSharedBytes - TmaBudget::overheadBytes;
  int64_t count = (half - staging) / llvm::sum_of(tileBytes);
  return count >= leastStages ? std::optional(count) : std::nullopt;
}

bool Candidate::leavesRoom(const Chip &chip) const {
  return chip.has(Capability::EarlyLaunch) && stagesLeavingRoom(chip) >= tmaStages();
}

StreamKShares Candidate::streamKShares(const Workload &work) const {
  auto [m, n, k] = config.tile;
  int64_t tiles = work.batches * divideCeilSigned(work.m, m) * divideCeilSigned(work.n, n);
  int64_t cluster = multicastOperand(work) ? config.cluster : 1;
  return {tiles / cluster, divideCeilSigned(work.k, k), config.streamK / cluster};
}

rock::PlanAttr Candidate::toPlan(const Workload &work, MLIRContext *context) const {
  Builder b(context);
  bool usesTma = isSpecialized && !fallsBack;
  rock::LoadPath loads = usesTma       ? rock::LoadPath::Tma
                         : hasCopies() ? rock::LoadPath::AsyncCopy
                                       : rock::LoadPath::Registers;
  std::optional<OperandNumber> shared = multicastOperand(work);
  int64_t cluster = mergesInCluster() ? config.split : shared ? config.cluster : 1;
  rock::ClusterAxis axis = mergesInCluster() ? rock::ClusterAxis::K
                           : shared == Lhs   ? rock::ClusterAxis::N
                                             : rock::ClusterAxis::M;
  auto schedule = b.getAttr<rock::ScheduleAttr>(
      b.getDenseI64ArrayAttr({config.waves[0] * first->waves(), config.waves[1]}), loads,
      usesTma ? tmaStages() : stages, config.schedule == Schedule::PingPong && !fallsBack, cluster,
      occupancy);

  SmallVector<int64_t> tile(config.tile.begin(), config.tile.end());
  SmallVector<StringRef> names{first->name};
  if (second) {
    tile.push_back(width);
    names.push_back(second->name);
  }
  return b.getAttr<rock::PlanAttr>(
      b.getDenseI64ArrayAttr(tile), b.getStrArrayAttr(names), mergesInCluster() ? 1 : config.split,
      axis, config.streamK ? streamKShares(work).units * cluster : 0, schedule);
}

} // namespace chert
