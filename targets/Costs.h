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
  /// The target spreads a loop's loads and stores among its matrix instructions.
  bool interleavesLoads = false;

  /// What the workgroups that run at the same time can count on the last cache to keep.
  int64_t cachedBytes = 24 << 20;

  /// A cache line, and the smallest part of one that is fetched.
  int64_t lineBytes = 128;
  int64_t sectorBytes = 32;
  /// The loads that a compute unit must have outstanding to keep the memory busy.
  int64_t bytesInFlight = 64 << 10;

  /// The part of the work on a computed operand that remains if it stays in registers.
  double bypassShare = 0.5;
  /// The latency of one op of a prologue, in a wave that is alone on its SIMD.
  double prologueLatency = 3;

  // The rest can be fitted. Times are in cycles, and speeds in bytes for each compute unit and
  // cycle.

  double memoryBytes = 22;
  /// What the cache gives all compute units, and the most that one can take.
  double cacheBytes = 32;
  double receivedBytes = 56;
  double memoryLatency = 1500;
  double launchLatency = 5000;
  /// How the cost of a byte grows as rows fall short of a cache line.
  double shortRowPower = 0.4;
  /// The instructions that turn one packed or 8-bit weight in shared memory into an operand.
  double unpackingOps = 3;
  /// The instructions for each block scale of a column.
  double scaleOps = 8;

  // Epilogues.
  double epilogueLatency = 170;
  double laneLoadBytes = 7;
  double laneStoreBytes = 7;
  double tmaStoreBytes = 19;
  /// The instructions for each op that `costOf` counts.
  double epilogueOpCost = 1;

  // Splits that merge in a launch, by stream-K, and within a cluster.
  double partialSumBytes = 5;
  /// By this factor a split must win, if it moves an epilogue to the second launch.
  double unfusingCost = 1.5;
  double streamKBytes = 12;
  /// The part of the cache's traffic that stream-K turns into misses.
  double streamKMisses = 0.05;
  /// Of the launch that clears the counters, and of one arrival at a counter.
  double clearLatency = 3000;
  double arrivalLatency = 1500;
  double clusterBytes = 9;
  double clusterLatency = 1500;

  // Schedules in which every wave both loads and multiplies.
  double lockstepLatency = 1500;
  double barrierLatency = 50;
  /// Units that work side by side take the longest of their times, plus this part of the others.
  double unhidden = 0.065;
  /// The part of an idle unit's time that the others gain, as power and bandwidth.
  double idleGain = 0.05;
  /// The cost of moving a tile by asynchronous copies, over that of moving it through registers.
  /// Narrow copies take more instructions than they save.
  double asyncCopyShare = 0.3;
  /// The part of a step in which a wave only waits for its asynchronous dots.
  double asyncStallCost = 0.5;
  /// The cycles that a lanewise dot loses for each cycle of shared-memory reads, for each cycle of
  /// global loads, and for each wave in each step.
  double lanewiseReadCost = 0.56;
  double lanewiseLoadCost = 3.3;
  double lanewiseStepCost = 33;
  /// With so many waves on a compute unit, such dots take twice as long as with very many.
  double lanewiseStall = 4;

  // The start of a warp-specialised kernel, and what is added for each further warpgroup, for not
  // fitting beside the launch before, for multicast, and for a cluster that merges.
  double startLatency = 1500;
  double warpgroupLatency = 300;
  double handoverLatency = 300;
  double multicastLatency = 500;
  double clusterStartLatency = 500;

  // Its loads.
  double tmaLatency = 1200;
  /// Added where the cache misses.
  double missLatency = 500;
  /// Stages that are being read, and so are not filling.
  double heldStages = 1.2;
  /// The memory's loss of speed in a round that is almost empty.
  double idleMemory = 0.2;
  /// And for a tile with as many rows as each has bytes: short pieces of many rows open many pages.
  double tallTileLoss = 0.03;

  // Its steps. A cost is a factor on the cycles that a unit is busy.
  double stepLatency = 100;
  /// Of an instruction that adds to the one before, and of a whole dot that lanes wait for.
  double dependentDotLatency = 30;
  double dotLatency = 150;
  double sharedCost = 1;
  /// Vector work takes longer in a wave that is alone on its SIMD, and unpacking longer still.
  double loneWaveCost = 1.5;
  double loneUnpackingCost = 1.5;
  /// A further factor for weights that lie along the rows: lanes read them a byte at a time, and
  /// the scales of each step miss the cache.
  double transposedUnpackingCost = 1.5;
  /// The part of the vector work, in the loop and in the other warpgroup's epilogue, that holds up
  /// the matrix units.
  double vectorContention = 0.4;
  double epilogueContention = 0.5;
  double pingPongLatency = 100;

  // Those of attention.
  double chainStepLatency = 200;
  double chainWaveCost = 1.5;
  /// The part of a warpgroup's dots that its softmax does not hide, and of the softmax that nothing
  /// hides where there is no other warpgroup.
  double unhiddenDots = 0.5;
  double unhiddenAlone = 0.3;
  /// The part of one softmax that a tile's first and last step add.
  double chainEndCost = 0.5;

  // Where loads are interleaved with the matrix instructions.
  /// The part of a matrix instruction's time in which no vector instruction starts, for the usual
  /// size. A larger one blocks them no longer.
  double matrixBlocking = 0.4;
  /// The vector work of a lazy softmax, over that of an eager one.
  double softmaxCost = 0.5;
  /// Factors on the time that stores to shared memory hold up a workgroup with a single buffer,
  /// outside ping-pong and in it, and on the time to issue loads that are not interleaved.
  double singleStoreCost = 1.5;
  double pingPongStoreCost = 0.5;
  double bunchedLoadCost = 1;
  /// The cycles of a SIMD for each KiB that goes through registers, and by narrow copies.
  double stagingCycles = 3;
  double narrowCopyCycles = 12;
  /// How far the loads of a step are ahead of their use, beyond whole steps, with one buffer.
  double singleLead = 0.6;
  /// Added to a step if the number of buffers is no power of two, for their addresses.
  double oddStagesLatency = 50;
  /// A compute unit has at most so many bytes in flight.
  double mostInFlight = 32768;

  // Energy, as the time that it takes at the power limit: for a busy cycle of each unit, and the
  // cache's traffic as a speed.
  double matrixEnergy = 0.5;
  double vectorEnergy = 0.5;
  double memoryEnergy = 0.4;
  double cacheEnergyBytes = 100;
  double sharedEnergy = 0.3;
  /// Factors for inputs of under 16 bits, and for instructions above the usual size.
  double narrowEnergy = 1.2;
  double wideEnergy = 1.1;
  /// The power by which the time follows the energy, and not the cycles.
  double throttling = 0.6;
};

} // namespace chert
