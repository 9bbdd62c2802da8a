// The space of settings that the cost model ranks.
#include "dialect/tile/Tile.h"
#include "passes/config/CostModel.h"
#include "support/Failure.h"
#include "targets/nvptx/TensorCopy.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using llvm::divideCeil;

namespace chert {
namespace {

using Kind = MatrixInstruction::Kind;
using Numbers = SmallVector<int64_t, 16>;

/// A merge of attention reads each part's log-sum-exp as an operand of its own.
constexpr int64_t maxKeySplit = 32;
/// A shorter sum is never parted from its tail unasked.
constexpr int64_t deepSum = 1024;

Numbers givenOr(int64_t given, Numbers others) { return given ? Numbers{given} : others; }

/// Up to the first that covers the problem.
Numbers upTo(int64_t extent, ArrayRef<int64_t> sizes, int64_t multiple) {
  Numbers kept;
  for (int64_t size : sizes)
    if (size % multiple == 0 && (kept.empty() || kept.back() < extent))
      kept.push_back(size);
  return kept;
}

/// With an axis cut into equal parts, which become batches.
Access inParts(const Access &whole, unsigned axis, int64_t parts) {
  Triple shape = whole.shape;
  shape[0] *= parts;
  shape[axis] /= parts;
  SmallVector<Index> at = Index::variables(shape);
  at[axis] = at[axis] + at[0] % parts * shape[axis];
  at[0] = at[0] / parts;
  return whole.substitute(shape, at);
}

class Search {
public:
  Search(const Product &product, const Config &wanted) : product(product), wanted(wanted) {
    for (Value operand : product.operands)
      accesses.push_back(product.chip.has(Capability::TensorCopies) ? plainAccess(operand)
                                                                    : std::nullopt);
  }

  /// False if no instruction of this size takes the types.
  bool explore(int64_t size) {
    choices = suitableInstructions(product, size);
    if (choices[0].empty())
      return false;
    const MatrixInstruction &row = *choices[0].front();
    isAsync = row.kind == Kind::Shared;
    Numbers sizes{16, 32, 48, 64, 96, 128, 160, 192, 256};
    Numbers widths =
        isAsync ? Numbers(llvm::map_range(llvm::seq(1, 17), [](int i) { return 16 * i; })) : sizes;
    Config config{.matrixOff = size == 0, .instruction = size};
    for (int64_t m : givenOr(wanted.tile[0], upTo(product.m, sizes, row.m)))
      for (int64_t n : givenOr(wanted.tile[1], upTo(product.n, widths, row.n)))
        for (int64_t k : givenOr(wanted.tile[2], depths(row))) {
          config.tile = {m, n, k};
          exploreTile(config, row);
        }
    return true;
  }

  llvm::Expected<std::vector<Plan>> best(size_t count) {
    if (ranked.empty())
      return badInput("{0}", explain(obstacle, *nearest, product));
    llvm::stable_sort(ranked, llvm::less_first());
    std::vector<Plan> plans;
    llvm::StringSet<> seen;
    for (const auto &[cycles, number] : ranked)
      if (plans.size() < count && seen.insert(found[number].config.str()).second)
        plans.push_back(found[number]);
    return plans;
  }

private:
  Numbers depths(const MatrixInstruction &row) const {
    int64_t line =
        128 * 8 / typeOf(row.typeA, product.operands[0].getContext()).getIntOrFloatBitWidth();
    if (product.isChain())
      return product.k <= 256 ? Numbers{int64_t(llvm::alignTo(product.k, row.k)), line / 2}
                              : Numbers{line, line / 2};
    Numbers depths{line, line / 2, 2 * line};
    // Rows this short meet bank conflicts when they are written transposed, or read for MFMA.
    bool conflicts = llvm::any_of(product.feeds, std::mem_fn(&Feed::runsAcross)) ||
                     product.chip.has(Capability::Mfma);
    if (isAsync || row.k == 1 || product.k <= line || !conflicts)
      depths.push_back(line / 4);
    if (std::min(product.m, product.n) <= 32)
      depths.push_back(4 * line);
    return depths;
  }

  SmallVector<Pair> waveGrids(const Config &config, const MatrixInstruction &row) const {
    if (wanted.waves[0])
      return {wanted.waves};
    SmallVector<Pair> grids;
    int64_t lanes = product.chip.waveSize * row.waves();
    for (int64_t m : {1, 2, 3, 4, 8})
      for (int64_t n : {1, 2, 4, 8}) {
        bool usual = isAsync ? m * n <= 3 : m != 3 && m * n <= 8;
        if (config.tile[0] % (m * row.m) == 0 && config.tile[1] % (n * row.n) == 0 &&
            (wanted.threads ? m * n * lanes == wanted.threads : usual) &&
            (n == 1 || !product.isChain()))
          grids.push_back({m, n});
      }
    return grids.empty() ? SmallVector<Pair>{{1, 1}} : grids;
  }

  /// The copy engine cannot follow a filter's taps through every cut of the sum.
  bool staysCopyable(int64_t parts, int64_t step) {
    auto [entry, isNew] = copyableCuts.try_emplace({parts, step}, true);
    for (unsigned i = 0; isNew && isAsync && !product.isChain() && i < 2; ++i) {
      if (!product.feeds[i].isTangled || product.feeds[i].runsAcross || !accesses[i])
        continue;
      Pair tile = i == 0 ? Pair{64, step} : Pair{step, 64};
      int64_t bytes = tile::elementBytes(product.operands[i].getType());
      entry->second &= !isCopyable(*accesses[i], i, tile, bytes) ||
                       (product.k % (parts * step) == 0 &&
                        isCopyable(inParts(*accesses[i], 2 - i, parts), i, tile, bytes));
    }
    return entry->second;
  }

  Numbers splits(const Config &config) {
    auto [m, n, k] = config.tile;
    int64_t steps = product.isChain() ? divideCeil(product.n, n) : divideCeil(product.k, k);
    if (product.isChain())
      steps = std::min(steps, 2 * maxKeySplit);
    if (wanted.split)
      return {std::min({wanted.split, steps, product.isChain() ? maxKeySplit : steps})};
    int64_t tiles = product.batches * divideCeil(product.m, m) *
                    (product.isChain() ? 1 : divideCeil(product.n, n));
    Numbers parts{1};
    if (product.hasSoftmax ||
        (!product.isChain() && (product.tailOps == 0 || product.k >= deepSum)))
      for (int64_t halfRounds : {2, 1, 4, 8}) {
        int64_t count =
            std::min({halfRounds * product.computeUnits / tiles / 2, steps / 2, int64_t(256)});
        // No part is empty.
        count = count > 1 ? divideCeil(steps, divideCeil(steps, count)) : 1;
        while (count > 1 && !staysCopyable(count, k))
          --count;
        if (count > 1 && !llvm::is_contained(parts, count))
          parts.push_back(count);
      }
    return parts;
  }

  /// Only a window's channels constrain M and N, so a few matches serve the whole search.
  bool areCopyable(const Plan &plan) {
    auto [m, n, k] = plan.config.tile;
    auto across = [&](unsigned i, int64_t extent) {
      return product.feeds[i].isTangled && product.feeds[i].runsAcross ? extent : 64;
    };
    Triple key{across(0, m), across(1, n), k};
    const std::array<Pair, 3> tiles{{{key[0], k}, {k, key[1]}, {64, 64}}};
    auto [entry, isNew] =
        copyable.try_emplace(key, !product.hasKeyRange || product.feeds[2].runsAcross);
    for (unsigned i = 0; isNew && i < accesses.size(); ++i) {
      Type type = getElementTypeOrSelf(product.operands[i]);
      entry->second &= accesses[i] && type == typeOf(plan.typeOf(i), type.getContext()) &&
                       isCopyable(*accesses[i], i, tiles[i], tile::elementBytes(type));
    }
    return entry->second;
  }

  void exploreTile(Config config, const MatrixInstruction &row) {
    using enum Schedule;
    SmallVector<Schedule> schedules{Double, Single, Direct, PingPong, Specialized};
    if (wanted.schedule)
      schedules = {*wanted.schedule};
    bool pairsUp = isAsync && divideCeil(product.m, config.tile[0]) % 2 == 0 && !product.isCausal;
    Numbers parts = splits(config);
    for (Pair waves : waveGrids(config, row))
      for (Schedule schedule : schedules)
        for (int64_t cluster : givenOr(wanted.cluster, pairsUp ? Numbers{1, 2} : Numbers{1}))
          for (int64_t split : parts) {
            config.waves = waves;
            config.schedule = schedule;
            config.cluster = cluster > 1 ? cluster : 0;
            config.split = split;
            if (!consider(Plan(product, config, choices)))
              break;
          }
  }

  bool consider(const Plan &plan) {
    Obstacle own = obstacleTo(plan, product);
    if (own != Obstacle::None) {
      if (!nearest || own > obstacle ||
          (own == obstacle && plan.sharedBytes < nearest->sharedBytes)) {
        nearest.emplace(plan);
        obstacle = own;
      }
      return false;
    }
    // Loads are shared out by powers of two.
    if (!plan.hasRoles && plan.config.waves[0] == 3 && !wanted.waves[0] && !wanted.tile[0])
      return false;
    // Roles that were asked for give way to a staged loop if they must, with a remark.
    bool fallsBack = plan.hasRoles && !areCopyable(plan);
    if (fallsBack && !wanted.schedule && !wanted.cluster)
      return false;
    ranked.emplace_back(estimateCycles(plan, product) * (fallsBack ? 4 : 1), found.size());
    found.push_back(plan);
    return true;
  }

  const Product &product;
  const Config &wanted;
  SmallVector<std::optional<Access>, 3> accesses;
  std::map<Triple, bool> copyable;
  std::map<Pair, bool> copyableCuts;
  InstructionChoices choices;
  bool isAsync = false;

  std::vector<Plan> found;
  std::vector<std::pair<double, size_t>> ranked;
  std::optional<Plan> nearest;
  Obstacle obstacle = Obstacle::None;
};

} // namespace

bool isCopyable(const Access &access, unsigned operand, Pair tile, int64_t elementBytes) {
  auto copy = nvptx::matchTensorLoad(access, tile, elementBytes);
  unsigned depthAxis = operand == 0 ? 1 : 0;
  return copy && (elementBytes == 2 || copy->inner == depthAxis);
}

llvm::Expected<std::vector<Plan>> rankPlans(const Product &product, const Config &wanted,
                                            size_t count) {
  Search search(product, wanted);
  // The larger of two instructions has the same rate and draws more power, so it must be asked for.
  int64_t usual = product.chip.has(Capability::Wgmma) ? 64 : 16;
  bool hasMatrix = !wanted.matrixOff && !suitableInstructions(product, usual)[0].empty();
  if (!search.explore(!hasMatrix ? 0 : wanted.instruction ? wanted.instruction : usual))
    return hasMatrix
               ? badInput("asks for a matrix instruction of size {0}, which {1} lacks",
                          wanted.instruction, product.chip.name)
               : badInput("has types that no instruction of {0} multiplies", product.chip.name);
  return search.best(count);
}

} // namespace chert
