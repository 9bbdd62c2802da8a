// What a complete tuning configuration amounts to: instructions, threads, shared memory, registers.
#pragma once

#include "passes/planning/StreamK.h"
#include "passes/planning/Workload.h"
#include "targets/TuningConfig.h"

namespace chert {

/// A deeper TMA pipeline hides no more latency.
constexpr int64_t mostTmaStages = 8;

struct Candidate {
  Candidate(const Workload &work, const TuningConfig &complete, const InstructionChoices &choices);

  /// The element type in which the instruction takes an operand.
  Element typeOf(size_t operand) const {
    return operand == Lhs ? first->typeA : (operand == Rhs ? first : second)->typeB;
  }
  bool isAsync() const { return first->kind == MatrixInstruction::Kind::Async; }
  /// Whether asynchronous copies fill shared memory. Waves in ping-pong take them if `stages` is
  /// given.
  bool hasCopies() const {
    return config.schedule == Schedule::Direct ||
           (config.schedule == Schedule::PingPong && !isSpecialized && config.stages);
  }
  /// Whether some waves sit out the last copy of a tile.
  bool hasPartialCopies() const;
  /// How many asynchronous dots read each tile of A: one for each sibling that shares it, unless
  /// --tile-join-dots makes them one.
  int64_t readsOfLhs(const Workload &work) const;
  /// One buffer through which TMA stores a matmul's result.
  int64_t stagingBytes(const Workload &work) const;
  /// Whether TMA brings the tiles that the epilogue reads.
  bool loadsExtrasByTma(const Workload &work) const;
  /// The most that a TMA pipeline takes.
  int64_t tmaStages() const { return config.stages ? config.stages : mostTmaStages; }
  /// Those of them that fit, for one matmul.
  int64_t expectedTmaStages(const Workload &work) const;
  /// Whether the workgroups of the next launch fit beside its own, and so are ready when it ends.
  bool leavesRoom(const Chip &chip) const;
  bool mergesInCluster() const { return config.split > 1 && config.merge == Merge::Cluster; }
  bool mergesInLaunch() const { return config.split > 1 && !mergesInCluster(); }
  /// The operand whose loads a cluster shares by multicast, if any. `Rhs` stands for `SecondRhs`
  /// too.
  std::optional<OperandNumber> multicastOperand(const Workload &work) const;
  /// Only if `config.streamK` is set.
  StreamKShares streamKShares(const Workload &work) const;
  /// The stages with which `leavesRoom` would hold, if that is enough for a pipeline.
  std::optional<int64_t> stagesLeavingRoom(const Chip &chip) const;
  /// The decision as the later passes read it.
  rock::PlanAttr toPlan(const Workload &work, mlir::MLIRContext *context) const;

  /// Its K is clamped to the problem's, and rounded up to a multiple of the instruction's.
  TuningConfig config;
  const MatrixInstruction *first;
  const MatrixInstruction *second = nullptr;
  /// The columns of the second dot that one workgroup computes.
  int64_t width = 0;
  /// Warp specialisation: a producer feeds consumer warpgroups by TMA. `alternates` is its
  /// ping-pong form, in which each of two warpgroups has its own tile.
  bool isSpecialized;
  bool alternates;
  /// Warp specialisation was asked for, but TMA cannot load the operands, so the plan goes through
  /// registers.
  bool fallsBack = false;
  /// A has a prologue, and may be computed straight into registers: see --tile-bypass-shared.
  bool mayBypassShared;
  /// The operand whose prologue runs after shared memory: see --tile-stage-raw-operands.
  std::optional<size_t> rawOperand;
  /// The threads of a workgroup, not counting a producer warpgroup.
  int64_t threads;

  /// The size of each operand's tile in one step of the loop.
  std::array<int64_t, 3> tileBytes{};
  /// The size of the first dot's result, if it reaches the second through shared memory.
  int64_t scratchBytes = 0;
  /// What a lane moves in the widest asynchronous copy.
  int64_t copyBytes = 0;
  /// Buffers for each of those tiles. A TMA pipeline takes more if they fit.
  int64_t stages = 1;
  int64_t sharedBytes = 0;
  /// The estimated registers of a lane, and the most that it can have.
  int64_t registers = 0;
  int64_t registerLimit = 0;
  /// The part of `registers` that holds the next step's operands.
  int64_t prefetchRegisters = 0;
  /// Workgroups that fit one compute unit.
  int64_t occupancy = 1;
};

/// Why a candidate cannot be met, from the most basic reason to the least.
enum class Obstacle : uint8_t {
  Division,
  Fusion,
  Threads,
  Schedule,
  Stages,
  Cluster,
  Merge,
  Size,
  SharedMemory,
  None
};
Obstacle obstacleTo(const Candidate &candidate, const Workload &work);
std::string explain(Obstacle obstacle, const Candidate &candidate, const Workload &work);

} // namespace chert
