// A workgroup's trace as the compute unit replays it, with what the caches make of each access.
#pragma once

#include "targets/amdgpu/timing/Sites.h"

namespace chert::timing {

constexpr double lineBytes = 128, l1Bytes = 32 << 10;

struct Step {
  uint32_t site;
  /// Cycles of LDS or of the L1 cache, and the bytes of all lanes.
  uint16_t cycles = 0, bytes = 0;
  /// Bytes that reach the L2 cache, the last-level cache and the memory. The last two are means.
  float l2 = 0, cache = 0, memory = 0;
  /// The chance that some line of the access misses the L2 cache.
  float miss = 0;
};

struct WaveScript {
  /// How many executed instructions a step stands for.
  double weight(size_t step) const { return step >= steady && step < cut ? 1 + repeats : 1; }

  std::vector<Step> steps;
  /// The steps from `steady` up to `cut` come so many more times in place of an omitted middle.
  size_t steady = 0, cut = 0;
  double repeats = 0;
};

/// What becomes of a buffer's lines that are new to a workgroup.
struct Sharing {
  /// The parts that are also new to its die, and to the chip, within one round of workgroups.
  double newToDie = 1, newToChip = 1;
  /// An earlier launch has just written it.
  bool isWarm = false;
};

/// For each buffer of the dispatch, from the first accesses of all the workgroups that start
/// together. They are taken to stay in step.
llvm::Expected<std::vector<Sharing>> measureSharing(emulator::Sampler &sampler,
                                                    llvm::ArrayRef<Site> sites, int64_t dies,
                                                    uint64_t together, uint64_t budget);

/// A workgroup's use of each unit, in busy cycles or in bytes.
struct Usage {
  double matrix = 0, vector = 0, lds = 0, l1 = 0;
  double nearBytes = 0, l2Reads = 0, l2Writes = 0, cacheBytes = 0, memoryBytes = 0;
  double multiplyAdds = 0;
  /// The matrix units' cycles at their peak rates, and the same weighted by energy.
  double peakCycles = 0, wholeEnergy = 0, narrowEnergy = 0;
};

struct Script {
  /// The launch amounts to `copies` of this workgroup, of which `together` share a compute unit.
  Script(llvm::ArrayRef<emulator::WaveTrace> traces, llvm::ArrayRef<Site> sites,
         const emulator::Launch &launch, llvm::ArrayRef<Sharing> sharing, const Figures &gpu,
         double copies, int64_t together);

  std::vector<WaveScript> waves;
  Usage usage;
  /// The least that the whole launch moves to and from memory.
  double compulsoryBytes = 0;
};

} // namespace chert::timing
