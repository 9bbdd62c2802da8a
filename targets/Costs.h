// The constants of the cost model, of which each architecture has a table. The defaults are round
// figures from Hopper. Where a chip has been timed, scripts/fit-costs fits its table to the
// timings.
#pragma once

#include <cstdint>

namespace chert {

struct Costs {
  /// Scalar ops of a compute unit in a cycle.
  double lanesPerCycle = 128;
  /// How many independent chains a lane uses to reduce its own elements: for a float sum, and for
  /// other reductions. More chains hide latency and allow packed instructions, but must be joined.
  int64_t sumChains = 2;
  int64_t otherChains = 1;
  /// Operand rows of 32 bytes meet bank conflicts even when they are not transposed.
  bool shortRowsConflict = false;

  /// What the workgroups that run at the same time can count on the last cache to keep.
  int64_t cachedBytes = 24 << 20;

  /// A cache line, and the smallest part of one that is fetched.
  int64_t lineBytes = 128;
  int64_t sectorBytes = 32;
  /// The loads that a compute unit must have outstanding to keep the memory busy.
  int64_t bytesInFlight = 64 << 10;

  // Bytes for each compute unit and cycle.
  double cacheBytes = 32;
  double memoryBytes = 22;
  double receivedBytes = 56;
  double laneStoreBytes = 7;
  double tmaStoreBytes = 19;
  double partialSumBytes = 5;
  /// Partial sums that merge inside a launch: through the cache, and within a cluster.
  double streamKBytes = 18;
  double clusterBytes = 9;

  // Latencies, in cycles.
  double memoryLatency = 1500;
  double barrierLatency = 50;
  double launchLatency = 5000;
  /// Of the launch that clears stream-K's counters, of one arrival at a counter, and of the
  /// barriers of a cluster that merges.
  double clearLatency = 3000;
  double arrivalLatency = 1500;
  double clusterLatency = 1500;
  /// From the end of one launch until the workgroups of the next have taken its place, and what
  /// clusters add to that.
  double startLatency = 1500;
  double clusterStartLatency = 100;
  double stepLatency = 16;
  double chainStepLatency = 200;
  double epilogueLatency = 170;
  /// The latency of one op of a prologue, in a wave that is alone on its SIMD.
  double prologueLatency = 3;

  /// Units that work side by side take the longest of their times, plus this fraction of the
  /// others.
  double unhidden = 0.065;
  /// The part of the vector work that dots do not hide, with one warpgroup and with ping-pong.
  double unhiddenAlone = 0.6;
  double unhiddenInPingPong = 0.3;
  /// The part of an idle unit's time that the others gain, as power and bandwidth.
  double idleGain = 0.05;
  /// How the cost of a byte grows as rows fall short of a cache line.
  double shortRowPower = 0.4;
  /// Stages of a TMA pipeline that are being read, and so are not filling.
  double heldStages = 1.2;
  /// The cost of moving a tile by asynchronous copies, over that of moving it through registers.
  /// Narrow copies take more instructions than they save.
  double asyncCopyShare = 0.3;
  /// The part of the work on a computed operand that remains if it stays in registers.
  double bypassShare = 0.5;
  /// The instructions that turn one packed or 8-bit weight in shared memory into an operand.
  double unpackingOps = 3;

  /// The cycles that a lanewise dot loses for each cycle of shared-memory reads, for each cycle of
  /// global loads, and for each wave in each step.
  double lanewiseReadCost = 0.56;
  double lanewiseLoadCost = 3.3;
  double lanewiseStepCost = 33;
  double laneLoadBytes = 7;
  double mergeLatency = 5000;
  double memoryGapBytes = 1;
  double scaleOps = 8;
  double epilogueOpCost = 1;
  double lockstepLatency = 1500;
  double dotLatency = 150;
  double lanewiseStall = 4;
  double pingPongLatency = 50;
  double epilogueContention = 0.2;
  double handoverLatency = 300;
  double loneWaveCost = 1.5;
  double unhiddenDots = 0.5;
  double chainWaveCost = 1.5;
  double scaleLatency = 400;
  double dependentDotLatency = 30;
  double shortStepLatency = 60;
  double vectorContention = 0.2;
  double sharedCost = 0.8;
  double tmaLatency = 1200;
  double chainEndCost = 1;
  double matrixEnergy = 0.7;
  double sharedEnergy = 0.2;
  double vectorEnergy = 0.2;
  double cacheEnergyBytes = 200;
  double memoryEnergy = 0.2;
  double unfusingCost = 1.5;
};

} // namespace chert
