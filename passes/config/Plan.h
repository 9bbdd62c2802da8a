// A product as the choice of settings sees it, and what a complete choice amounts to.
#pragma once

#include "passes/Kernel.h"
#include "passes/config/Config.h"
#include "targets/MatrixInstruction.h"

namespace chert {

/// What it takes to bring an operand from memory.
struct Feed {
  /// Memory runs along M or N, and not along the sum.
  bool runsAcross = false;
  /// The sum counts through several axes of memory, as it does through a filter's taps.
  bool isTangled = false;
  /// What one load of a lane fetches.
  int64_t loadBytes = 16;
  /// Scalar ops for each element, loads and their addresses included.
  double ops = 0;
  bool isComputed = false;
};

/// A `rock.gemm` or a `rock.attention`.
struct Product {
  Product(mlir::Operation *op, const Machine &machine);

  const Chip &chip;
  int64_t computeUnits;
  int64_t batches, m, n, k;
  /// The columns of the second product, or 0 if there is none.
  int64_t width = 0;
  /// A, B and V.
  llvm::SmallVector<mlir::Value, 3> operands;
  llvm::SmallVector<Feed, 3> feeds;
  bool isScaled = false;
  bool hasSoftmax = false;
  bool isCausal = false;
  /// Some keys are left out by a value that is known only at run time.
  bool hasKeyRange = false;
  /// Of all that is stored or loaded for each element of the result, or for each score.
  int64_t resultBytes = 0;
  int64_t extraBytes = 0;
  /// Scalar ops for each element of the result, and for each score.
  int64_t tailOps = 0;
  int64_t scoreOps = 0;

  bool isChain() const { return width != 0; }
};

/// Whether the value is in memory when its user runs: a kernel ends between two products.
bool isStored(mlir::Value value);
/// How a batch of matrices lies in memory, if it is views of something that is stored.
std::optional<Access> plainAccess(mlir::Value matrices);

/// The instructions of one size, best first, on the types that suit A and B best. Size 0 means
/// lanewise.
llvm::SmallVector<const MatrixInstruction *>
suitableInstructions(const Chip &chip, mlir::Type a, mlir::Type b, int64_t size, bool scaled);

/// For the first and for the second product; see above.
using InstructionChoices = std::array<llvm::SmallVector<const MatrixInstruction *>, 2>;
InstructionChoices suitableInstructions(const Product &product, int64_t size);

struct Plan {
  Plan(const Product &product, const Config &complete, const InstructionChoices &choices);

  /// What operand A, B or V is multiplied as.
  Element typeOf(size_t operand) const {
    return operand == 0 ? first->typeA : (operand == 1 ? first : second)->typeB;
  }

  /// With its K cut to the problem, and raised to a whole instruction.
  Config config;
  const MatrixInstruction *first;
  const MatrixInstruction *second = nullptr;
  /// The columns of the second product that one workgroup computes.
  int64_t width = 0;
  /// A producer feeds teams of consumers; if they take turns, each has its own tile.
  bool hasRoles;
  bool takesTurns;
  /// A is computed, and each lane can compute just what it then multiplies.
  bool mayBypassShared;
  /// Without a producer's.
  int64_t threads;

  /// Of one step's A, B and V, and of the probabilities if they pass through shared memory.
  std::array<int64_t, 4> stageBytes{};
  /// The least that the schedule needs.
  int64_t sharedBytes = 0;
  /// An estimate, for each lane, and how many it can have.
  int64_t registers = 0;
  int64_t registerLimit = 0;
  /// Those of them that hold the next step's operands.
  int64_t transitRegisters = 0;
  /// Workgroups that fit one compute unit.
  int64_t resident = 1;
};

/// The plan of an op whose `perf_config` is complete. Reports a failure at the op.
std::optional<Plan> planOf(mlir::Operation *op, const Product &product);

/// Why a plan cannot be met, from the most basic reason to the least.
enum class Obstacle : uint8_t { Division, Threads, Schedule, Cluster, Size, SharedMemory, None };
Obstacle obstacleTo(const Plan &plan, const Product &product);
std::string explain(Obstacle obstacle, const Plan &plan, const Product &product);

/// Whether the result of `first` can be an A operand of `second` without shared memory.
bool chainsInRegisters(const MatrixInstruction &first, const MatrixInstruction &second);

/// Wider products keep shared memory busy with B anyway, and should run on while lanes compute.
constexpr int64_t widestBypass = 64;
/// Of a ring between a producer and its consumers.
constexpr int64_t mostSlots = 8;

/// The registers that each consumer of so many teams has once the producer has given up its own.
int64_t consumerRegisters(int64_t teams);

} // namespace chert
