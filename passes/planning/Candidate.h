// What a complete tuning configuration amounts to: instructions, threads, shared memory, registers.
#pragma once

#include "passes/planning/Workload.h"
#include "targets/TuningConfig.h"

namespace chert {

struct Candidate {
  Candidate(const Workload &work, const TuningConfig &complete, const InstructionChoices &choices);

  /// What an operand is multiplied as.
  Element typeOf(size_t operand) const {
    return operand == Lhs ? first->typeA : (operand == Rhs ? first : second)->typeB;
  }
  bool isAsync() const { return first->kind == MatrixInstruction::Kind::Async; }
  /// The decision as the later passes read it.
  rock::PlanAttr toPlan(const Workload &work, mlir::MLIRContext *context) const;

  /// With its K cut to the problem, and raised to a whole instruction.
  TuningConfig config;
  const MatrixInstruction *first;
  const MatrixInstruction *second = nullptr;
  /// The columns of the second dot that one workgroup computes.
  int64_t width = 0;
  /// A producer feeds consumer warpgroups by TMA. If they alternate, each has its own tile.
  bool isSpecialized;
  bool alternates;
  /// That was asked for, but TMA cannot bring the operands, so the plan does without.
  bool givesWay = false;
  /// A is computed, and each lane can compute just what it then multiplies.
  bool mayBypassShared;
  /// Without a producer's.
  int64_t threads;

  /// Of one step's tile of each operand.
  std::array<int64_t, 3> tileBytes{};
  /// Of the first dot's result, if it reaches the second through shared memory.
  int64_t scratchBytes = 0;
  /// Buffers for each of those tiles. A TMA pipeline takes more if they fit.
  int64_t stages = 1;
  int64_t sharedBytes = 0;
  /// An estimate, for each lane, and how many it can have.
  int64_t registers = 0;
  int64_t registerLimit = 0;
  /// Those of them that hold the next step's operands.
  int64_t prefetchRegisters = 0;
  /// Workgroups that fit one compute unit.
  int64_t occupancy = 1;
};

/// Why a candidate cannot be met, from the most basic reason to the least.
enum class Obstacle : uint8_t {
  Division,
  Threads,
  Schedule,
  Stages,
  Cluster,
  Size,
  SharedMemory,
  None
};
Obstacle obstacleTo(const Candidate &candidate, const Workload &work);
std::string explain(Obstacle obstacle, const Candidate &candidate, const Workload &work);

/// A deeper TMA pipeline hides no more latency.
constexpr int64_t mostTmaStages = 8;

} // namespace chert
