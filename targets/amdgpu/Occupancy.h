// How many workgroups of a kernel fit one compute unit.
#pragma once

#include "targets/Chip.h"

#include "llvm/Support/MathExtras.h"

namespace chert::amdgpu {

constexpr int64_t simdsInUnit = 4;

inline int64_t occupancyOf(const Chip &chip, int64_t registers, int64_t ldsBytes, int64_t threads) {
  // With two files the count is of the fuller one. Registers are granted in 64ths of a file.
  int64_t file = chip.registersPerSimd / (chip.hasAccumulatorFile() ? 2 : 1);
  int64_t slots = chip.hasAccumulatorFile() ? 10 : 512 / chip.waveSize;
  int64_t waves =
      std::min(slots, 64 / llvm::divideCeilSigned(std::max<int64_t>(registers, 1), file / 64));
  int64_t occupancy = simdsInUnit * waves / llvm::divideCeilSigned(threads, chip.waveSize);
  return ldsBytes > 0 ? std::min(occupancy, chip.sharedBytesPerUnit / ldsBytes) : occupancy;
}

} // namespace chert::amdgpu
