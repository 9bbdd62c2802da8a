#include "passes/planning/Search.h"

#include "passes/analysis/StoredTensors.h"
#include "passes/analysis/Transfers.h"
#include "passes/planning/CostModel.h"
#include "support/Failure.h"
#include "targets/Costs.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using llvm::divideCeil;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;
using Numbers = SmallVector<int64_t, 16>;

/// The most parts of a split of the keys, since the merge reads each part as an operand of its own.
constexpr int64_t maxKeySplit = 32;
/// Below this K, a matmul with an epilogue is split only if the user asks for it.
constexpr int64_t leastKToSplit = 1024;

/// Stream-K must save each workgroup so many steps, and leave it as many.
constexpr int64_t leastStreamKSteps = 4;
/// After more rounds of tiles than this, the last one hardly counts.
constexpr int64_t mostStreamKRounds = 32;

struct Cut {
  int64_t split;
  std::optional<Merge> merge;
};

Numbers givenOr(int64_t given, Numbers others) { return given ? Numbers{given} : others; }

/// The sizes that are multiples of `multiple`, up to the first that covers `extent`.
Numbers upTo(int64_t extent, ArrayRef<int64_t> sizes, int64_t multiple) {
  Numbers kept;
  for (int64_t size : sizes)
    if (size % multiple == 0 && (kept.empty() || kept.back() < extent))
      kept.push_back(size);
  return kept;
}

/// The access with an axis cut into equal parts, which become batches.
Access inParts(const Access &whole, unsigned axis, int64_t parts) {
  Extents shape = whole.shape;
  shape[0] *= parts;
  shape[axis] /= parts;
  SmallVector<Index> at = Index::variables(shape);
  at[axis] = at[axis] + at[0] % parts * shape[axis];
  at[0] = at[0] / parts;
  return whole.substitute(shape, at);
}

/// Packed weights and few rows. Only many waves on each compute unit hide the latencies of
/// unpacking, so small workgroups on plain instructions can beat a warp-specialised one.
bool isBoundByUnpacking(const Workload &work) {
  return !work.operands[Lhs].raw.empty() && !work.isChain() && work.n <= 64;
}

class Search {
public:
  Search(const Workload &work, const TuningConfig &wanted) : work(work), wanted(wanted) {
    bool hasTma = InstructionSet::of(work.chip).tma;
    for (const Operand &operand : work.operands)
      accesses.push_back(hasTma ? plainAccess(operand.value) : std::nullopt);
  }

  /// False if no instruction of this size takes the types.
  bool explore(int64_t size) {
    choices = suitableInstructions(work, size);
    if (choices[0].empty())
      return false;
    const MatrixInstruction &row = *choices[0].front();
    isAsync = row.kind == Kind::Async;
    Numbers sizes{16, 32, 48, 64, 96, 128, 160, 192, 256};
    Numbers widths =
        isAsync ? Numbers(llvm::map_range(llvm::seq(1, 17), [](int i) { return 16 * i; })) : sizes;
    // The waves that load pages need equal shares of them.
    if (isAsync && work.isPaged())
      widths = {64, 128};
    TuningConfig config{.matrixOff = size == 0, .instruction = size};
    for (int64_t m : givenOr(wanted.tile[0], upTo(work.m, sizes, row.m)))
      for (int64_t n : givenOr(wanted.tile[1], upTo(work.n, widths, row.n)))
        for (int64_t k : givenOr(wanted.tile[2], depths(row))) {
          config.tile = {m, n, k};
          exploreTile(config, row);
        }
    return true;
  }

  llvm::Expected<std::vector<Candidate>> best(size_t count) {
    if (ranked.empty())
      return badInput("{0}", explain(obstacle, *nearest, work));
    llvm::stable_sort(ranked, llvm::less_first());
    std::vector<Candidate> candidates;
    llvm::StringSet<> seen;
    for (const auto &[cycles, number] : ranked)
      if (candidates.size() < count && seen.insert(found[number].config.str()).second)
        candidates.push_back(found[number]);
    return candidates;
  }

private:
  Numbers depths(const MatrixInstruction &row) const {
    int64_t line =
        128 * 8 / typeOf(row.typeA, work.operands[Lhs].value.getContext()).getIntOrFloatBitWidth();
    if (work.isChain())
      return work.k <= 256 ? Numbers{int64_t(llvm::alignTo(work.k, row.k)), line / 2}
                           : Numbers{line, line / 2};
    // A lanewise dot is unrolled along all of K, and a long one takes LLVM minutes.
    bool isLanewise = row.kind == Kind::Lanewise, isTiny = std::max(work.m, work.n) <= 32;
    Numbers depths{line, line / 2};
    if (!isLanewise || !isTiny)
      depths.push_back(2 * line);
    // Rows this short meet bank conflicts when they are written transposed.
    bool conflicts = llvm::any_of(work.operands, std::mem_fn(&Operand::isTransposed)) ||
                     work.chip.costs.shortRowsConflict;
    if (isAsync || row.k == 1 || work.k <= line || !conflicts)
      depths.push_back(line / 4);
    bool isPacked = llvm::any_of(work.operands, [](const Operand &o) { return o.bytesEach < 1; });
    // The deepest tiles are for streaming a long operand past a short one.
    if (std::min(work.m, work.n) <= (isPacked ? 128 : 32) && !isTiny && !isLanewise)
      depths.push_back(4 * line);
    return depths;
  }

  SmallVector<Pair> waveGrids(const TuningConfig &config, const MatrixInstruction &row) const {
    if (wanted.waves[0])
      return {wanted.waves};
    SmallVector<Pair> grids;
    int64_t lanes = work.chip.waveSize * row.waves();
    for (int64_t m : {1, 2, 3, 4, 8})
      for (int64_t n : {1, 2, 4, 8}) {
        bool usual =
            isAsync ? m * n <= (work.operands[Lhs].raw.empty() ? 3 : 4) : m != 3 && m * n <= 8;
        if (config.tile[0] % (m * row.m) == 0 && config.tile[1] % (n * row.n) == 0 &&
            (wanted.threads ? m * n * lanes == wanted.threads : usual) &&
            (n == 1 || !work.isChain() || (m == 1 && !work.hasWorkspace)))
          grids.push_back({m, n});
      }
    return grids.empty() ? SmallVector<Pair>{{1, 1}} : grids;
  }

  /// Whether the operands that TMA can load remain so with K split into `parts`. A cut in the
  /// middle of a filter's taps has no im2col form.
  bool staysCopyable(int64_t parts, int64_t step) {
    auto [entry, isNew] = copyableCuts.try_emplace({parts, step}, true);
    for (unsigned i = 0; isNew && isAsync && !work.isChain() && i < 2; ++i) {
      if (!work.operands[i].spansAxes || work.operands[i].isTransposed || !accesses[i])
        continue;
      Pair tile = i == 0 ? Pair{64, step} : Pair{step, 64};
      int64_t bytes = tile::elementBytes(work.operands[i].value.getType());
      auto isCopyable = [&](const Access &access) {
        return canLoadByTma(access, work.operands[i].depthAxis, tile, bytes, work.chip);
      };
      entry->second &=
          !isCopyable(*accesses[i]) ||
          (work.exact[3] % (parts * step) == 0 && isCopyable(inParts(*accesses[i], 2 - i, parts)));
    }
    return entry->second;
  }

  Numbers splits(const TuningConfig &config) {
    auto [m, n, k] = config.tile;
    int64_t steps = work.isChain() ? divideCeil(work.n, n) : divideCeil(work.k, k);
    if (work.isChain())
      steps = std::min(steps, 2 * maxKeySplit);
    if (wanted.streamK)
      return {1};
    if (wanted.split)
      return {std::min({wanted.split, steps, work.isChain() ? maxKeySplit : steps})};
    int64_t tiles =
        work.batches * divideCeil(work.m, m) * (work.isChain() ? 1 : divideCeil(work.n, n));
    Numbers parts{1};
    if (work.hasSoftmax || (!work.isChain() && (work.epilogueOps == 0 || work.k >= leastKToSplit)))
      for (int64_t halfRounds : {2, 1, 4, 8}) {
        int64_t count =
            std::min({halfRounds * work.computeUnits / tiles / 2, steps / 2, int64_t(256)});
        // No part is empty.
        count = count > 1 ? divideCeil(steps, divideCeil(steps, count)) : 1;
        while (count > 1 && !staysCopyable(count, k))
          --count;
        if (count > 1 && !llvm::is_contained(parts, count))
          parts.push_back(count);
      }
    return parts;
  }

  /// The splits to try, each with where it merges.
  SmallVector<Cut> cuts(const TuningConfig &config) {
    if (work.skipsBatches || !(work.hasWorkspace || work.mayAddAtomically))
      return {{1}};
    SmallVector<Cut> ways;
    bool hasClusters = InstructionSet::of(work.chip).tma && !work.isChain();
    auto add = [&](int64_t split, Merge merge) {
      if (wanted.merge.value_or(merge) == merge)
        ways.push_back({split, merge});
    };
    for (int64_t split : splits(config)) {
      if (split == 1)
        ways.push_back({1});
      else if (work.mayAddLaunch)
        add(split, Merge::Launch);
      if (split > 1 && wanted.split && (hasClusters || wanted.merge))
        add(split, Merge::Cluster);
    }
    auto [m, n, k] = config.tile;
    int64_t tiles = work.batches * divideCeil(work.m, m) * divideCeil(work.n, n);
    // Where a slice's rows are no power of two long, its lanes read too little at a time.
    for (int64_t split = 2;
         hasClusters && !wanted.split && !wanted.streamK && split <= largestCluster; ++split)
      if (m % split == 0 && llvm::isPowerOf2_64(n) && 2 * split * k <= work.k &&
          tiles * split <=
              work.computeUnits * (llvm::isPowerOf2_64(split) && isBoundByUnpacking(work) ? 6 : 1))
        add(split, Merge::Cluster);
    return ways;
  }

  /// Whether TMA can load all the operands. The answer is cached, and depends on the tile's M or N
  /// only for a transposed convolution window.
  bool areCopyable(const Candidate &candidate) {
    auto [m, n, k] = candidate.config.tile;
    auto across = [&](unsigned i, int64_t extent) {
      return work.operands[i].spansAxes && work.operands[i].isTransposed ? extent : 64;
    };
    Triple key{across(0, m), across(1, n), k};
    const std::array<Pair, 3> tiles{{{key[0], k}, {k, key[1]}, {64, 64}}};
    // A computed operand's own loads have been checked.
    auto [entry, isNew] = copyable.try_emplace(
        {key, candidate.rawOperand}, !work.hasKeyRange || work.operands[SecondRhs].isTransposed);
    for (unsigned i = 0; isNew && i < accesses.size(); ++i) {
      if (i == candidate.rawOperand)
        continue;
      Type type = getElementTypeOrSelf(work.operands[i].value);
      entry->second &= accesses[i] && type == typeOf(candidate.typeOf(i), type.getContext()) &&
                       canLoadByTma(*accesses[i], work.operands[i].depthAxis, tiles[i],
                                    tile::elementBytes(type), work.chip);
    }
    return entry->second;
  }

  /// A configuration that is otherwise complete means the default number of stages. It then gives
  /// the kernel that it was printed for.
  bool choosesStages() const {
    return !wanted.stages && !(wanted.tile[0] && wanted.waves[0] && wanted.schedule);
  }

  /// The schedules to try, each with its number of stages, or 0 for its default.
  SmallVector<std::pair<Schedule, int64_t>> schedules() const {
    using enum Schedule;
    SmallVector<std::pair<Schedule, int64_t>> all;
    ArrayRef<AsyncCopy> copies = InstructionSet::of(work.chip).asyncCopies;
    for (Schedule schedule : {Double, Single, Direct, PingPong, Specialized}) {
      // Where TMA cannot feed an asynchronous instruction, wide copies cannot either.
      bool isUsual = schedule != Direct || !isAsync || wanted.stages || isBoundByUnpacking(work);
      if (wanted.schedule ? schedule != wanted.schedule : !isUsual)
        continue;
      all.emplace_back(schedule, wanted.stages);
      // Waves in ping-pong have no time for narrow copies.
      bool mayCopy =
          schedule == PingPong && !copies.empty() && copies.front().bytes == 16 && !isAsync;
      for (int64_t stages : {2, 3, 4, 5})
        if ((schedule == Direct ? stages > 2 : mayCopy) && choosesStages() &&
            stages <= work.chip.mostCopyStages)
          all.emplace_back(schedule, stages);
    }
    return all;
  }

  void exploreTile(TuningConfig config, const MatrixInstruction &row) {
    SmallVector<Cut> ways = cuts(config);
    for (Pair waves : waveGrids(config, row))
      for (auto [schedule, stages] : schedules())
        for (int64_t cluster : givenOr(wanted.cluster, isAsync ? Numbers{1, 2} : Numbers{1})) {
          config.waves = waves;
          config.schedule = schedule;
          config.stages = stages;
          config.cluster = cluster > 1 ? cluster : 0;
          exploreCuts(config, ways);
        }
  }

  void exploreCuts(TuningConfig config, ArrayRef<Cut> ways) {
    for (const Cut &cut : ways) {
      config.split = cut.split;
      config.merge = cut.merge;
      config.streamK = work.hasWorkspace ? wanted.streamK : 0;
      Candidate candidate(work, config, choices);
      // What rules out the first way rules out the others.
      bool isFirst = &cut == ways.begin() && !wanted.split;
      if (config.cluster > 1 && !wanted.cluster && !candidate.multicastOperand(work))
        return;
      if (!consider(candidate)) {
        if (isFirst)
          return;
        continue;
      }
      if (std::optional<int64_t> stages = candidate.stagesLeavingRoom(work.chip);
          stages && *stages < candidate.tmaStages() && choosesStages()) {
        Candidate shallow = candidate;
        shallow.config.stages = *stages;
        consider(shallow);
      }
      if (cut.split == 1 && !wanted.split && !wanted.streamK && !wanted.merge) {
        config.streamK = streamKWorkgroups(candidate);
        if (config.streamK)
          consider(Candidate(work, config, choices));
      }
    }
  }

  /// As many as run at once, if whole tiles would leave enough of them idle to be worth it.
  int64_t streamKWorkgroups(const Candidate &candidate) const {
    auto [m, n, k] = candidate.config.tile;
    int64_t tiles = work.batches * divideCeil(work.m, m) * divideCeil(work.n, n);
    int64_t steps = divideCeil(work.k, k);
    int64_t idle = llvm::alignTo(tiles, work.computeUnits) - tiles;
    int64_t workgroups = std::min({work.computeUnits * candidate.occupancy,
                                   tiles * steps / leastStreamKSteps, rock::mostStreamKWorkgroups});
    bool pays = !work.isChain() && !work.skipsBatches && work.hasWorkspace &&
                tiles <= mostStreamKRounds * work.computeUnits &&
                idle * steps >= leastStreamKSteps * work.computeUnits &&
                workgroups >= work.computeUnits;
    return pays ? workgroups / work.computeUnits * work.computeUnits : 0;
  }

  bool consider(Candidate candidate) {
    Obstacle own = obstacleTo(candidate, work);
    if (own != Obstacle::None) {
      if (!nearest || own > obstacle ||
          (own == obstacle && candidate.sharedBytes < nearest->sharedBytes)) {
        nearest.emplace(candidate);
        obstacle = own;
      }
      return false;
    }
    // Without TMA, three warpgroups cannot share the loads evenly.
    if (!candidate.isSpecialized && candidate.config.waves[0] == 3 && !wanted.waves[0] &&
        !wanted.tile[0])
      return false;
    // If TMA cannot load the operands, a schedule that the user asked for falls back to registers,
    // with a remark.
    candidate.fallsBack = candidate.isSpecialized && !areCopyable(candidate);
    if (candidate.fallsBack && !wanted.schedule && !wanted.cluster)
      return false;
    ranked.emplace_back(estimateCycles(candidate, work) * (candidate.fallsBack ? 4 : 1),
                        found.size());
    found.push_back(candidate);
    return true;
  }

  const Workload &work;
  const TuningConfig &wanted;
  SmallVector<std::optional<Access>, 3> accesses;
  std::map<std::pair<Triple, std::optional<size_t>>, bool> copyable;
  std::map<Pair, bool> copyableCuts;
  InstructionChoices choices;
  bool isAsync = false;

  std::vector<Candidate> found;
  std::vector<std::pair<double, size_t>> ranked;
  std::optional<Candidate> nearest;
  Obstacle obstacle = Obstacle::None;
};

} // namespace

llvm::Expected<TuningConfig> requestedConfig(rock::MatmulOpInterface op, const Chip &chip) {
  StringAttr text = op.getPerfConfigAttr();
  return TuningConfig::parse(text ? text.getValue() : "", chip);
}

llvm::Expected<std::vector<Candidate>> rankCandidates(const Workload &work,
                                                      const TuningConfig &wanted, size_t count) {
  Search search(work, wanted);
  int64_t usual = usualSize(work.chip);
  bool hasMatrix = !wanted.matrixOff && !suitableInstructions(work, usual)[0].empty();
  if (!search.explore(!hasMatrix ? 0 : wanted.instruction ? wanted.instruction : usual))
    return hasMatrix ? badInput("asks for a matrix instruction of size {0}, which {1} lacks",
                                wanted.instruction, work.chip.name)
                     : badInput("has types that no instruction of {0} multiplies", work.chip.name);
  if (constexpr int64_t plain = 16; hasMatrix && !wanted.instruction && !wanted.tile[0] &&
                                    usual != plain && InstructionSet::of(work.chip).tma &&
                                    isBoundByUnpacking(work))
    search.explore(plain);
  // Larger instructions leave a softmax more turns to issue.
  if (hasMatrix && !wanted.instruction && work.hasSoftmax && work.chip.costs.interleavesLoads)
    search.explore(2 * usual);
  return search.best(count);
}

} // namespace chert
