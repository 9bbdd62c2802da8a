#include "harness/fuzz/Fuzz.h"

#include "support/Failure.h"
#include <numeric>

#include "llvm/ADT/StringExtras.h"

#include <random>
#include <set>

using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace chert {
namespace {

using enum ProblemKind;

/// Draws sizes that an emulator gets through in a fraction of a second. It uses none of the
/// standard distributions, whose results differ between libraries.
class CaseDrawer {
public:
  CaseDrawer(uint64_t seed, uint64_t index) {
    std::seed_seq words{uint32_t(seed), uint32_t(seed >> 32), uint32_t(index)};
    engine.seed(words);
  }

  Case draw(ArrayRef<std::string> archs, ArrayRef<ProblemKind> kinds, bool oneLaunch) {
    p.arch = archs[below(archs.size())];
    p.kind = kinds[below(kinds.size())];
    p.isFusible = oneLaunch && p.kind == Graph;
    if (p.kind == Graph)
      p.graphSeed = below(1'000'000'000);
    else if (p.kind == Gemm)
      drawGemm();
    else if (p.kind == GemmGemm)
      drawGemmGemm();
    else if (p.kind == Attention)
      drawAttention();
    else
      drawConv();
    // A few units make a persistent kernel take several tiles each.
    if (oneIn(4))
      p.computeUnits = between(1, 8);
    std::optional<uint64_t> config = oneIn(2) ? std::optional(engine()) : std::nullopt;
    if (p.kind != Graph && !oneLaunch && oneIn(4))
      drawDynamic();
    return {.problem = p, .perfConfigDraw = config};
  }

private:
  int64_t below(uint64_t limit) { return int64_t(engine() % limit); }
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  bool oneIn(int64_t times) { return below(times) == 0; }
  std::string oneOf(ArrayRef<const char *> words) { return words[below(words.size())]; }

  void flip(std::initializer_list<bool *> flags, int64_t times = 2) {
    for (bool *flag : flags)
      *flag = oneIn(times);
  }

  static bool isPrime(int64_t number) {
    return llvm::none_of(llvm::seq<int64_t>(2, number), [&](int64_t d) { return number % d == 0; });
  }

  /// Mostly sizes at which kernels go wrong: 1, primes, and multiples of a tile or their
  /// neighbours.
  int64_t size(int64_t limit) {
    int64_t any = between(1, limit);
    int64_t aligned = std::min<int64_t>(llvm::alignTo(any, 8 << below(4)), limit);
    switch (below(8)) {
    case 0:
      return 1;
    case 1:
    case 2:
      while (!isPrime(any))
        --any;
      return any;
    case 3:
    case 4:
      return aligned;
    case 5:
      return std::max<int64_t>(aligned + (oneIn(2) ? 1 : -1), 1);
    default:
      return any;
    }
  }

  void drawTypes(ArrayRef<const char *> names) {
    p.typeA = p.typeB = oneOf(names);
    if (p.typeA == "fp8" || p.typeA == "bf8") {
      p.typeB = oneOf({"fp8", "bf8"});
      p.fp8Family = oneOf({"arch", "arch", "ocp", "fnuz"});
    }
    if (p.typeA.ends_with("16") && oneIn(4))
      p.typeResult = "f32";
  }

  void drawSizes(int64_t limit) {
    p.groups = oneIn(3) ? between(2, 3) : 1;
    p.m = size(limit);
    p.n = size(limit);
    p.k = size(limit);
    flip({&p.transA, &p.transB, &p.transC});
  }

  void drawGemm() {
    drawTypes({"f16", "f16", "f16", "bf16", "bf16", "f32", "i8", "i8", "fp8", "bf8", "f4E2M1FN"});
    drawSizes(320);
    if (oneIn(8)) {
      p.m = size(64);
      p.n = size(64);
      p.k = size(4096);
    }
    if (oneIn(10))
      p.storeMethod = "atomic_add";
    p.scaled = p.typeA == "f4E2M1FN" ? !oneIn(3) : p.typeA == "fp8" && oneIn(4);
    if (p.scaled) {
      p.k = int64_t(llvm::alignTo(p.k, p.scaleBlock));
      flip({&p.transScaleA, &p.transScaleB});
    }
  }

  void drawGemmGemm() {
    drawTypes({"f16", "bf16", "f32"});
    drawSizes(192);
    p.gemmO = size(160);
    flip({&p.transO});
  }

  std::string shuffled(std::string letters) {
    for (size_t i = letters.size(); i > 1; --i)
      std::swap(letters[i - 1], letters[below(i)]);
    return letters;
  }

  void drawLayouts(const std::string &spatial) {
    bool channelsLast = oneIn(2);
    bool anyOrder = oneIn(3);
    auto layout = [&](const std::string &outer, const std::string &channels) {
      if (anyOrder)
        return shuffled(outer + channels + spatial);
      return channelsLast ? outer + spatial + channels : outer + channels + spatial;
    };
    p.filterLayout = layout("gk", "c");
    p.inputLayout = layout("n", "gc");
    p.outputLayout = layout("n", "gk");
  }

  void drawConv() {
    if (p.kind == ConvGemm) {
      drawTypes({"f16", "bf16", "f32"});
      p.gemmO = size(96);
      flip({&p.transC, &p.transO});
    } else {
      drawTypes({"f16", "f16", "bf16", "f32", "i8", "fp8"});
      p.groups = oneIn(3) ? between(2, 8) : 1;
    }
    bool depthwise = p.groups > 1 && oneIn(2);
    p.batch = between(1, 3);
    p.inChannels = p.groups * (depthwise ? 1 : size(64 / p.groups));
    p.outChannels = p.groups * (depthwise ? between(1, 2) : size(96 / p.groups));
    int64_t rank = oneIn(3) ? between(1, 3) : 2;
    for (SpatialAxis &axis : llvm::MutableArrayRef(p.axes).take_front(rank)) {
      axis.input = size(std::array{96, 18, 6}[rank - 1]);
      axis.filter = between(1, 6 - rank);
      axis.stride = oneIn(2) ? 1 : between(1, 3);
      axis.dilation = oneIn(4) ? between(2, 3) : 1;
      axis.padBefore = below(3);
      axis.padAfter = oneIn(3) ? below(3) : axis.padBefore;
    }
    drawLayouts(std::string("012", rank));
  }

  std::vector<int64_t> keyPerGroup() {
    std::vector<int64_t> keys(p.groups);
    std::ranges::generate(keys, [&] { return size(p.keys) % p.keys; });
    return keys;
  }

  void drawAttention() {
    drawTypes({"f16", "f16", "bf16", "f32", "i8"});
    p.groups = between(1, 2);
    p.keyHeads = between(1, 2);
    p.queryHeads = p.keyHeads * (oneIn(3) ? between(2, 4) : 1);
    p.queries = size(p.queryHeads > 2 ? 48 : 160);
    p.keys = size(288);
    p.headSize = size(oneIn(16) ? 512 : 128);
    p.valueSize = oneIn(2) ? p.headSize : size(128);
    flip({&p.transQ, &p.transK, &p.transV, &p.transO});
    flip({&p.withScale, &p.withBias, &p.causal, &p.returnLse}, 3);
    if (oneIn(3)) {
      p.lastKeys = keyPerGroup();
      p.window = oneIn(3) ? size(p.keys) : 0;
    }
    if (oneIn(6))
      p.prefixOffsets = keyPerGroup();
    if (p.returnLse && oneIn(2))
      p.splitKv = between(2, 8);
    p.withSinks = !p.returnLse && oneIn(5);
    p.causalWindow = oneIn(5) ? size(p.keys) : 0;
    if (oneIn(4)) {
      p.pageSize = oneIn(2) ? 8 << below(4) : size(64);
      p.transK = p.transV = false;
    }
    if (oneIn(6)) {
      p.queries = p.keys;
      for (int64_t left = p.keys; left > 0; left -= p.packedLengths.back())
        p.packedLengths.push_back(between(1, left));
    }
    // On few compute units, even a small mask is worth the launches that bound it.
    if (!p.packedLengths.empty() && oneIn(2))
      p.computeUnits = 1;
  }

  /// The size that has been drawn becomes the typical one, and the run has another.
  void makeDynamic(const std::string &flag, int64_t limit, int64_t least = 0, int64_t unit = 1) {
    if (oneIn(3))
      return;
    int64_t divisor = oneIn(3) ? 2 << below(4) : 1;
    int64_t actual = oneIn(16) ? least : std::max(size(limit), least);
    p.dynamic.push_back(divisor == 1 ? flag : flag + ":" + std::to_string(divisor));
    p.sizes.push_back(flag + "=" + std::to_string(llvm::alignTo(actual, std::lcm(divisor, unit))));
  }

  void drawDynamic() {
    if (p.kind == Gemm || p.kind == GemmGemm) {
      makeDynamic("g", 3);
      makeDynamic("m", 192);
      makeDynamic("n", 192);
      if (p.kind == Gemm)
        makeDynamic("k", 2 * p.k, 0, p.scaled ? p.scaleBlock : 1);
    } else if (p.kind == Attention) {
      if (p.lastKeys.empty() && p.prefixOffsets.empty() && p.queryHeads <= 2)
        makeDynamic("g", 3);
      if (p.packedLengths.empty())
        makeDynamic("seq_len_q", 96);
      if (p.packedLengths.empty() && p.splitKv == 1)
        makeDynamic("seq_len_k", 288, 0, std::max<int64_t>(p.pageSize, 1));
    } else {
      makeDynamic("batchsize", 3);
      for (auto [flag, axis] : llvm::zip(std::array{"in_h", "in_w"}, p.axes))
        if (axis.input != 0 && p.kind != ConvBackwardData)
          makeDynamic(flag, 2 * axis.input, (axis.filter - 1) * axis.dilation + 1);
    }
  }

  std::mt19937_64 engine;
  Problem p;
};

/// The first AMD chip with each set of capabilities.
Words chipOfEachDesign() {
  Words names;
  std::set<uint32_t> seen;
  for (const Chip &chip : allChips())
    if (chip.vendor == Vendor::Amd && seen.insert(chip.capabilities).second)
      names.push_back(chip.name.str());
  return names;
}

/// By their shares of the cases.
Expected<std::vector<ProblemKind>> kindsNamed(const Words &names) {
  std::vector<ProblemKind> kinds{Gemm,
                                 Gemm,
                                 Gemm,
                                 Conv,
                                 Conv,
                                 ConvBackwardData,
                                 ConvBackwardWeight,
                                 Attention,
                                 Attention,
                                 Attention,
                                 GemmGemm,
                                 ConvGemm,
                                 Graph,
                                 Graph,
                                 Graph,
                                 Graph};
  Words known;
  for (ProblemKind kind : kinds)
    known.emplace_back(nameOf(kind));
  known.erase(llvm::unique(known), known.end());
  for (const std::string &name : names)
    if (!llvm::is_contained(known, name))
      return badInput("cannot draw '{0}'; expected one of {1}", name, llvm::join(known, ", "));
  if (!names.empty())
    llvm::erase_if(kinds,
                   [&](ProblemKind kind) { return !llvm::is_contained(names, nameOf(kind)); });
  return kinds;
}

} // namespace

Expected<std::vector<Case>> drawCases(const FuzzOptions &options) {
  if (options.count > maxCasesInSweep)
    return badInput("--fuzz is over the limit of {0} cases", maxCasesInSweep);
  Words archs = options.archs.empty() ? chipOfEachDesign() : options.archs;
  for (const std::string &arch : archs)
    if (Error error = TargetId::parse(arch).takeError())
      return error;
  Expected<std::vector<ProblemKind>> kinds = kindsNamed(options.kinds);
  if (!kinds)
    return kinds.takeError();
  std::vector<Case> cases;
  cases.reserve(options.count);
  for (size_t index = 1; index <= options.count; ++index) {
    cases.push_back(CaseDrawer(options.seed, index).draw(archs, *kinds, options.oneLaunch));
    cases.back().name = llvm::formatv("fuzz/{0}/{1}", options.seed, index);
  }
  return cases;
}

} // namespace chert
