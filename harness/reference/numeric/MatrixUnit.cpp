#include "harness/reference/numeric/MatrixUnit.h"

namespace chert::reference {
namespace {

// docs/numerics.md gives the source of each row. gfx908 and RDNA2 need none.
const MatrixUnit units[] = {
    {.chips = "gfx90a", .flushesF16 = true, .flushesBF16 = true},
    {.chips = "gfx942", .alignsByExponents = true, .drift = 0x1p-10},
    {.chips = "gfx950", .alignsByExponents = true, .drift = 0x1p-10},
    {.chips = "gfx11",
     .flushesBF16 = true,
     .alignsByExponents = true,
     .inexactness = 0x1p-21,
     .drift = 0x1p-4},
    {.chips = "gfx12", .alignsByExponents = true, .drift = 0x1p-5},
    {.chips = "sm_89", .alignsByExponents = true, .drift = 0x1p-3, .hasShortFp8Sums = true},
    {.chips = "sm_8", .alignsByExponents = true, .drift = 0x1p-3},
    {.chips = "sm_120", .alignsByExponents = true, .drift = 0x1p-4},
    {.chips = "sm_90", .alignsByExponents = true, .drift = 0x1p-4, .hasShortFp8Sums = true},
};

} // namespace

MatrixUnit MatrixUnit::of(llvm::StringRef arch) {
  arch.consume_front("amdgcn-amd-amdhsa:");
  for (const MatrixUnit &unit : units)
    if (arch.starts_with(unit.chips))
      return unit;
  return {};
}

double MatrixUnit::flushThreshold(ElementType type) const {
  if (type->bits > 16)
    return 0;
  if (type->name == "bf16")
    return flushesBF16 ? type->smallestNormal : 0;
  // A chip without instructions for a narrower float widens it to f16.
  return flushesF16 ? 0x1p-14 : 0;
}

} // namespace chert::reference
