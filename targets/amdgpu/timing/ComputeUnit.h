// Replays workgroups on a model of one compute unit, instruction by instruction.
//
// A wave issues in order, and each of the four SIMDs has a port for each kind of instruction. LDS,
// the L1 cache and this unit's share of each level beyond are queues that serve one request after
// another. Two waves of one SIMD, with MFMAs (M) of 16 cycles and an issue slot of 4:
//
//   cycle    0    4    8    12   16   20   24   28   32
//   wave 0   M    ds_read   .    M    s_waitcnt .    .      waits for the matrix unit, then LDS
//   wave 1   .    v_add v_add v_add .  v_add     .    M     gets the slots that wave 0 leaves
#pragma once

#include "targets/amdgpu/timing/Script.h"

namespace chert::timing {

/// What a wave does with its time.
enum class Activity : uint8_t {
  Issue,
  MatrixUnit,
  VectorUnit,
  Dependence,
  LdsQueue,
  MemoryQueue,
  LdsWait,
  MemoryWait,
  Barrier,
};
constexpr size_t activityCount = size_t(Activity::Barrier) + 1;

/// Such as "waiting for LDS".
llvm::StringRef describe(Activity activity);

struct Conditions {
  double gigahertz;
  /// The compute units that share the caches and the memory.
  double activeUnits;
  /// The workgroups that are on the unit at once, and that it runs in all.
  int64_t together, total;
  bool keepsTimeline = false;
};

struct Interval {
  uint32_t wave, site;
  Activity activity;
  int64_t begin, end;
};

struct Replay {
  double cycles = 0;
  /// Over all waves.
  std::array<double, activityCount> spent{};
  /// For each site, what waves lose before it can issue.
  std::vector<double> stalls;
  /// It lacks an omitted middle.
  std::vector<Interval> timeline;
};

Replay replay(const Script &script, llvm::ArrayRef<Site> sites, const Figures &gpu,
              const Conditions &conditions);

} // namespace chert::timing
