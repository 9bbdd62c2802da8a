#include "targets/amdgpu/timing/Figures.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace chert::timing {
namespace {

constexpr Calibration fitted942 = [] {
  Calibration fitted;
#include "targets/amdgpu/timing/gfx942.inc"
  return fitted;
}();
constexpr Calibration fitted950 = [] {
  Calibration fitted;
#include "targets/amdgpu/timing/gfx950.inc"
  return fitted;
}();
/// These chips hold their clocks far better.
constexpr Calibration guessed{.memoryEfficiency = 0.8, .powerLimit = 1};

constexpr double MiB = 1 << 20;

// clang-format off
//                          issue  vector    exp  matrix     multiply-  packed  pipes  latencies
//                                 latency        all issue  adds bits                 LDS  L1   L2
constexpr UnitFigures cdna1{4,     0,        16,  32, 4,     128, 16,   false,  1,     64,  120, 300};
constexpr UnitFigures cdna3{4,     0,        16,  16, 4,     256, 8,    true,   1,     51,  116, 288};
constexpr UnitFigures cdna4{4,     0,        8,   16, 8,     512, 4,    true,   1,     48,  112, 256};
constexpr UnitFigures rdna2{1,     5,        4,   0,  0,     64,  8,    false,  2,     50,  80,  220};
constexpr UnitFigures rdna3{1,     5,        4,   32, 32,    128, 16,   false,  2,     50,  80,  220};
constexpr UnitFigures rdna4{1,     5,        4,   16, 16,    256, 8,    false,  2,     50,  80,  220};

//                           units dies GHz    power L2 of a die           last-level cache        memory
//                                                   size     read  write  size       speed  ns    speed ns
constexpr Figures gpus[] = {
    {"MI100",       "gfx908",  120, 1,  1.5,   2.2,  8 * MiB, 2048, 1024,  0,         1229,  400,  1229, 400, cdna1, guessed},
    {"MI210",       "gfx90a",  104, 1,  1.7,   2.2,  8 * MiB, 2048, 1024,  0,         1638,  400,  1638, 400, cdna1, guessed},
    {"MI300X",      "gfx942",  304, 8,  2.1,   1.35, 4 * MiB, 918,  419,   256 * MiB, 5800,  238,  5300, 429, cdna3, fitted942, true},
    {"MI308X",      "gfx942",  80,  4,  1.42,  1.35, 4 * MiB, 918,  419,   256 * MiB, 2900,  238,  5300, 429, cdna3, fitted942, true},
    {"MI355X",      "gfx950",  256, 8,  2.4,   2.2,  4 * MiB, 1525, 697,   256 * MiB, 13000, 202,  8000, 349, cdna4, fitted950, true},
    {"RX 6900 XT",  "gfx1030", 40,  1,  2.25,  2.2,  4 * MiB, 2048, 1024,  128 * MiB, 1900,  130,  512,  250, rdna2, guessed},
    {"RX 7900 XTX", "gfx1100", 48,  1,  2.5,   2.2,  6 * MiB, 3072, 1536,  96 * MiB,  2800,  150,  960,  250, rdna3, guessed},
    {"RX 9070 XT",  "gfx1201", 32,  1,  2.97,  2.2,  8 * MiB, 2048, 1024,  64 * MiB,  2200,  130,  640,  250, rdna4, guessed},
};
// clang-format on

} // namespace

Figures Figures::of(const Chip &chip, int64_t computeUnits) {
  auto distance = [&](const Figures &gpu) {
    const Chip &own = *llvm::cantFail(TargetId::parse(gpu.arch)).chip;
    return std::pair(own.capabilities != chip.capabilities,
                     std::abs(gpu.computeUnits - computeUnits));
  };
  Figures figures = *std::ranges::min_element(gpus, {}, distance);
  figures.unitsOfChip = chip.computeUnits;
  // A smaller chip of the family, or a part of this one, has a like part of everything.
  if (figures.arch != chip.name || figures.computeUnits != computeUnits) {
    double part = double(computeUnits) / double(figures.computeUnits);
    int64_t dies = std::max<int64_t>(std::lround(part * double(figures.dies)), 1);
    for (double *ofDie : {&figures.l2Reads, &figures.l2Writes})
      *ofDie *= part * double(figures.dies) / double(dies);
    figures.cacheSpeed *= part;
    figures.memorySpeed *= part;
    figures.name = figures.arch = chip.name;
    figures.computeUnits = figures.unitsOfChip = computeUnits;
    figures.dies = dies;
    figures.isCalibrated = false;
  }
  return figures;
}

} // namespace chert::timing
