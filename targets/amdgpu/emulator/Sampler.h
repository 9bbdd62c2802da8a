// Follows single workgroups of a launch, for a model of their time.
//
// It runs only the slice of the kernel that decides branches and addresses, so it computes no
// result, checks almost nothing, and leaves memory as it was. That makes it many times faster than
// a run.
#pragma once

#include "targets/amdgpu/emulator/Probe.h"
#include "targets/amdgpu/emulator/Slice.h"
#include "targets/amdgpu/emulator/Workgroup.h"

namespace chert::emulator {

/// An instruction that a wave executed.
struct Event {
  /// In `Sampler::nodes`.
  uint32_t node;
  /// Of an access: the bytes of a lane, and the lanes that reach global memory.
  uint8_t width = 0, lanes = 0;
  /// Passes over the banks of LDS, or else entries of `WaveTrace::sectors`.
  uint16_t count = 0;
};

struct WaveTrace {
  std::vector<Event> events;
  /// Those of each access in turn, ascending.
  std::vector<uint64_t> sectors;
  /// So many instructions are left out before the event numbered `cut`.
  uint64_t omitted = 0;
  size_t cut = 0;
};

/// What a workgroup's first wave executes.
struct Length {
  uint64_t instructions = 0, barriers = 0;
  /// What it took to find out, in instructions.
  uint64_t effort = 0;
};

class Sampler {
public:
  Sampler(const Image &image, unsigned kernelIndex, const Code &code, const Dispatch &dispatch);

  llvm::Expected<Length> measure(uint64_t workgroup);
  /// About `budget` events of each wave. A longer workgroup loses its middle.
  llvm::Expected<std::vector<WaveTrace>> trace(uint64_t workgroup, Length length, uint64_t budget);
  /// The first events of the first wave.
  llvm::Expected<WaveTrace> traceStart(uint64_t workgroup, uint64_t events);

  const Options options;
  const Launch launch;
  const std::vector<FlowNode> nodes;

private:
  /// Events are kept outside `[head, tail)`, counted in barriers or else in instructions.
  struct Cut {
    uint64_t head = 0, tail = UINT64_MAX;
    bool countsBarriers = false;
    bool stopsAfterHead = false, stopsAfterWrite = false;
  };

  llvm::Error meetNeighbours(uint64_t workgroup);
  llvm::Expected<Length> follow(uint64_t workgroup, const Cut &cut,
                                llvm::MutableArrayRef<WaveTrace> traces);
  void skim(Wave &wave, uint64_t until);
  void record(Wave &wave, uint64_t until, WaveTrace &trace);
  void execute(Wave &wave, bool movesData);
  size_t placeOf(const Wave &wave) const { return wave.next - launch.code.all().begin(); }

  Slice slice;
  Workgroup group;
  Probe probe;
  /// For each instruction of the code: its node, and how many from it on need not run.
  std::vector<uint32_t> nodeAt, idleFrom;
  /// For each wave and node, what an LDS access took when it first ran.
  std::vector<std::optional<Event>> ldsEvents;
  uint64_t effort = 0;
};

} // namespace chert::emulator
