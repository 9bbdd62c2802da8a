// What the timing model knows of each GPU. docs/timing.md gives the sources.
#pragma once

#include "targets/Chip.h"

namespace chert::timing {

/// What nobody has published. scripts/aiter-kernels fits it to timings; the defaults are guesses.
struct Calibration {
  /// What a launch adds to the time of its workgroups.
  double launchMicroseconds = 2.5;
  /// The part of the memory's peak bandwidth that kernels get.
  double memoryEfficiency = 0.7;
  /// Latencies beyond the L2 cache in a busy chip, over those in an idle one.
  double loadedLatency = 1.2;

  /// The power limit, over what the matrix units alone would draw on 16-bit inputs at the peak
  /// clock.
  double powerLimit = 0.6;
  /// The energy of a busy cycle, over that of a matrix unit on 16-bit inputs: for narrower inputs,
  /// and for a SIMD's vector unit.
  double narrowEnergy = 1;
  double vectorEnergy = 0.3;
  /// And of a KiB that moves through LDS or the L1 cache, or that comes from beyond the L2 cache.
  double nearEnergy = 3;
  double farEnergy = 30;
};

/// A compute unit, or on RDNA a workgroup processor. Times are in cycles.
struct UnitFigures {
  /// Between two instructions of a wave. A plain vector instruction is as long.
  int issue;
  /// Until a vector result can be used, where the hardware checks that and not the compiler.
  int vectorLatency;
  int transcendental;
  /// A 16x16 matrix instruction, and how long it keeps the vector unit from starting another.
  int matrix, matrixIssue;
  /// Multiply-adds of 16 bits in a cycle of one matrix unit, and the narrowest input that doubles
  /// it once more.
  int multiplyAdds, narrowestBits;
  /// Packed f32 instructions run on the matrix unit's multipliers.
  bool packedUsesMatrix;
  /// How many LDS arrays and L1 caches it has.
  int pipes;
  int ldsLatency, l1Latency, l2Latency;
};

struct Figures {
  /// Those of the GPU with this chip whose count of compute units is nearest.
  static Figures of(const Chip &chip, int64_t computeUnits);

  llvm::StringRef name, arch;
  int64_t computeUnits, dies;
  /// The peak clock, and the power of the clock by which the chip's power grows. That is over 1,
  /// since the voltage follows the clock.
  double gigahertz, clockExponent;
  /// The L2 cache of a die: its size, and the bytes that it reads and writes in a cycle.
  double l2Bytes, l2Reads, l2Writes;
  /// The last-level cache and the memory. Speeds are in bytes a nanosecond, and the memory's is its
  /// peak. Latencies are in nanoseconds.
  double cacheBytes, cacheSpeed, cacheLatency, memorySpeed, memoryLatency;
  UnitFigures unit;
  Calibration calibration;
  bool isCalibrated = false;
  /// Filled in by `of`: the compute units that the power limit is stated for.
  int64_t unitsOfChip = 0;
};

} // namespace chert::timing
