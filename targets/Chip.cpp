#include "targets/Chip.h"

#include "support/Failure.h"
#include "targets/Costs.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/TargetParser.h"

using llvm::StringRef;

namespace chert {
namespace {

using enum Capability;

template <typename... Capabilities>
constexpr uint32_t with(Capabilities... capabilities) {
  return ((1U << unsigned(capabilities)) | ...);
}

constexpr int64_t KiB = 1024;
constexpr uint32_t cdna = with(Mfma, Dot, DirectToLds, PingPong, UnalignedAccess);
constexpr uint32_t rdna = with(Dot, UnalignedAccess);
constexpr uint32_t ampere = with(MmaSync, Bf16Conversions);
constexpr Vendor amd = Vendor::Amd, nvidia = Vendor::Nvidia;

// No AMD chip has been timed. CDNA's tables are fitted to modelled times, and the older chips take
// gfx942's. RDNA's differ from the defaults only where the hardware plainly does.
constexpr Costs mfmaCosts{.lanesPerCycle = 64,
                          .shortRowsConflict = true,
                          .interleavesLoads = true,
                          .cachedBytes = 128 << 20};
constexpr Costs cdnaCosts = [] {
  Costs costs = mfmaCosts;
#include "targets/costs/gfx942.inc"
  return costs;
}();
constexpr Costs cdna4Costs = [] {
  Costs costs = mfmaCosts;
#include "targets/costs/gfx950.inc"
  return costs;
}();
constexpr Costs rdnaCosts{}, rdna4Costs{.cacheBytes = 48};
constexpr Costs nvidiaCosts{.sumChains = 4, .otherChains = 4, .cacheBytes = 40};
constexpr Costs hopperCosts = [] {
  Costs costs = nvidiaCosts;
#include "targets/costs/sm_90.inc"
  return costs;
}();

// clang-format off
//                                           shared memory                      registers   copy
//                                     wave  workgroup  unit      kept  banks  lane  SIMD  stages
constexpr Architecture cdna1  {amd,    64,  64 * KiB,  64 * KiB,   0,   128,  256,  512,  2, cdnaCosts,  cdna | with(MfmaI8x4)};
constexpr Architecture cdna2  {amd,    64,  64 * KiB,  64 * KiB,   0,   128,  256,  512,  4, cdnaCosts,  cdna | with(MfmaI8x4, MfmaBf16x4, UnifiedRegisters)};
constexpr Architecture cdna3  {amd,    64,  64 * KiB,  64 * KiB,   0,   128,  256,  512,  4, cdnaCosts,  cdna | with(MfmaI8x8, MfmaBf16x4, UnifiedRegisters,
    FullRateMma, Fp8Fnuz)};
constexpr Architecture cdna4  {amd,    64, 160 * KiB, 160 * KiB,   0,   256,  256,  512,  5, cdna4Costs, cdna | with(MfmaI8x8, MfmaBf16x4, UnifiedRegisters,
    FullRateMma, Fp8Ocp, MfmaWide, ScaledMatrix, ScalingConversions, Bf16Conversions, WideDirectToLds, TransposingReads, LaneSwaps)};
constexpr Architecture rdna2  {amd,    32,  64 * KiB, 128 * KiB,   0,   128,  256, 1024,  0, rdnaCosts,  rdna};
constexpr Architecture rdna3  {amd,    32,  64 * KiB, 128 * KiB,   0,   128,  256, 1536,  0, rdnaCosts,  rdna | with(Wmma)};
constexpr Architecture rdna3s {amd,    32,  64 * KiB, 128 * KiB,   0,   128,  256, 1024,  0, rdnaCosts,  rdna | with(Wmma)};
constexpr Architecture rdna4  {amd,    32,  64 * KiB, 128 * KiB,   0,   128,  256, 1536,  0, rdna4Costs, rdna | with(Wmma, WmmaUnrepeated, FullRateMma, Fp8Ocp)};
constexpr Architecture a100   {nvidia, 32, 163 * KiB, 164 * KiB, KiB,   128,  255,  512,  8, nvidiaCosts, ampere | with(FullRateMma)};
constexpr Architecture ga10x  {nvidia, 32,  99 * KiB, 100 * KiB, KiB,   128,  255,  512,  8, nvidiaCosts, ampere};
constexpr Architecture ada    {nvidia, 32,  99 * KiB, 100 * KiB, KiB,   128,  255,  512,  8, nvidiaCosts, ampere | with(Fp8Ocp)};
constexpr Architecture hopper {nvidia, 32, 227 * KiB, 228 * KiB, KiB,   128,  255,  512,  8, hopperCosts, ampere | with(FullRateMma, Fp8Ocp,
    Wgmma, TensorCopies, StoreMatrix, EarlyLaunch)};

constexpr Chip chips[] = {
    {cdna1,  "gfx908",  120, 1},
    {cdna2,  "gfx90a",  104, 1},
    {cdna3,  "gfx942",  304, 8},
    {cdna4,  "gfx950",  256, 8},
    {rdna2,  "gfx1030",  40, 1},
    {rdna2,  "gfx1031",  20, 1},
    {rdna2,  "gfx1032",  16, 1},
    {rdna2,  "gfx1033",   4, 1},
    {rdna2,  "gfx1034",   8, 1},
    {rdna2,  "gfx1035",   6, 1},
    {rdna2,  "gfx1036",   1, 1},
    {rdna3,  "gfx1100",  48, 1},
    {rdna3,  "gfx1101",  30, 1},
    {rdna3s, "gfx1102",  16, 1},
    {rdna3s, "gfx1103",   6, 1},
    {rdna3s, "gfx1150",   8, 1},
    {rdna3,  "gfx1151",  20, 1},
    {rdna3s, "gfx1152",   4, 1},
    {rdna3s, "gfx1153",   2, 1},
    {rdna4,  "gfx1200",  16, 1},
    {rdna4,  "gfx1201",  32, 1},
    {a100,   "sm_80",   108, 1},
    {ga10x,  "sm_86",    82, 1},
    {ada,    "sm_89",   128, 1},
    {hopper, "sm_90",   132, 1},
    {ada,    "sm_120",  170, 1},
};
// clang-format on

} // namespace

StringRef capabilityName(Capability capability) {
  static constexpr std::array<const char *, capabilityCount> names{"mfma",
                                                                   "mfma_bf16x4",
                                                                   "mfma_i8x4",
                                                                   "mfma_i8x8",
                                                                   "mfma_wide",
                                                                   "wmma",
                                                                   "wmma_unrepeated",
                                                                   "wgmma",
                                                                   "dot",
                                                                   "fp8_fnuz",
                                                                   "fp8_ocp",
                                                                   "scaled_matrix",
                                                                   "scaling_conversions",
                                                                   "bf16_conversions",
                                                                   "direct_to_lds",
                                                                   "wide_direct_to_lds",
                                                                   "transposing_reads",
                                                                   "lane_swaps",
                                                                   "tensor_copies",
                                                                   "mma_sync",
                                                                   "full_rate_mma",
                                                                   "unified_registers",
                                                                   "store_matrix",
                                                                   "ping_pong",
                                                                   "early_launch",
                                                                   "unaligned_access"};
  return names[unsigned(capability)];
}

llvm::ArrayRef<Chip> allChips() { return chips; }

llvm::Expected<TargetId> TargetId::parse(StringRef text) {
  StringRef rest = text;
  if (rest.consume_front("amdgcn-amd-amdhsa"))
    rest = rest.ltrim(":-");
  llvm::SmallVector<StringRef> fields;
  rest.split(fields, ':');
  StringRef name = fields[0] == "sm_90a" ? "sm_90" : fields[0];
  const Chip *chip = llvm::find_if(chips, [&](const Chip &row) { return row.name == name; });
  if (chip == std::end(chips))
    return badInput("unknown chip '{0}'; chert knows {1}", name,
                    llvm::join(llvm::map_range(chips, [](const Chip &c) { return c.name; }), ", "));

  TargetId id{chip};
  for (StringRef setting : llvm::drop_begin(fields)) {
    if (!llvm::is_contained({"sramecc+", "sramecc-", "xnack+", "xnack-"}, setting))
      return badInput("unknown setting '{0}' in '{1}'; expected sramecc or xnack, then + or -",
                      setting, text);
    if (llvm::any_of(id.settings,
                     [&](StringRef s) { return s.drop_back() == setting.drop_back(); }))
      return badInput("'{0}' sets {1} twice", text, setting.drop_back());
    // On a chip without the mode, "off" is what the code is built for anyway.
    if (llvm::AMDGPU::getArchAttrAMDGCN(llvm::AMDGPU::parseArchAMDGCN(name)) &
        (setting.starts_with("xnack") ? llvm::AMDGPU::FEATURE_XNACK
                                      : llvm::AMDGPU::FEATURE_SRAMECC))
      id.settings.push_back(setting.str());
    else if (setting.back() == '+')
      return badInput("{0} has no {1} mode", name, setting.drop_back());
  }
  llvm::sort(id.settings);
  return id;
}

std::string TargetId::str() const {
  std::string text = chip->name.str();
  for (const std::string &setting : settings)
    text += ":" + setting;
  return text;
}

} // namespace chert
