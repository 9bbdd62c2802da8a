// What a candidate asks of the chip, whatever its schedule makes of that.
#pragma once

#include "passes/planning/Candidate.h"

namespace chert {

/// Times are in cycles of one compute unit.
struct Demand {
  Demand(const Candidate &candidate, const Workload &work, const Costs &costs);

  /// Tiles for each compute unit: on average, and at most.
  double load, rounds;
  /// Of a tile's loop, and of attention's first dot over the head dimension in each of them.
  double steps, chunks;

  /// What one step asks of each unit.
  double matrix = 0, vector = 0, shared = 0;
  /// Vector work for loads and prologues, unless TMA does the loading.
  double loading = 0;
  /// The bytes of a step's tiles. With the waste of short rows, those that the compute unit
  /// receives, and those that it fetches from the cache itself.
  double loadedBytes = 0, receivedBytes = 0, fetchedBytes = 0;

  /// For one tile's epilogue: its arithmetic, and its loads and stores.
  double epilogueVector, epilogueMoves;
  /// The lanes load tiles there, and must wait for them.
  bool epilogueWaits;
  double accumulatorBytes;

  /// For each operand and result to pass through memory once.
  double memory;
  /// The launch that merges a split, or 0.
  double merge = 0;
};

} // namespace chert
