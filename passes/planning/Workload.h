// A matmul, or two chained ones, as the planner sees it: sizes, and the cost of what is fused in.
#pragma once

#include "passes/analysis/MaskRanges.h"
#include "passes/analysis/RawOperands.h"
#include "passes/analysis/Siblings.h"
#include "passes/common/Module.h"
#include "passes/planning/Instructions.h"

namespace chert {

/// The matrices that come from memory: A and B of the first dot, and B of the second.
enum OperandNumber : uint8_t { Lhs, Rhs, SecondRhs };

/// What it takes to bring an operand from memory.
struct Operand {
  mlir::Value value;
  /// The axis of its tiles that is K.
  unsigned depthAxis;
  /// Memory runs along M or N, and not along K.
  bool isTransposed = false;
  /// K counts through several axes of memory, as it does through a filter's taps.
  bool spansAxes = false;
  /// It has a prologue.
  bool isComputed = false;
  /// What one load of a lane fetches.
  int64_t loadBytes = 16;
  /// Scalar ops for each element, loads and their addresses included.
  double ops = 0;
  /// What it reads from memory for each element.
  double bytesEach = 0;
  bool isGathered = false;
  /// The size of its source, if gathers or a filter's taps read that many times.
  double mostBytes = HUGE_VAL;
  /// The large loads of its prologue, if copies can bring them all to shared memory as they are.
  llvm::SmallVector<RawAccess, 1> raw;
};

struct Workload {
  Workload(rock::MatmulOpInterface op, const Machine &machine);

  const Chip &chip;
  int64_t computeUnits;
  /// The batches, M, N and K, and their typical values.
  Sizes exact;
  int64_t batches, m, n, k;
  /// Data says how many of the batches are used, and `batches` is a guess at that.
  bool skipsBatches = false;
  /// Whether the parts of a split may be merged by another launch.
  bool mayAddLaunch = true;
  /// Without one there is no stream-K, and a split only if its parts may be added atomically.
  bool hasWorkspace = true;
  bool mayAddAtomically = false;
  /// The N of the second dot, or 0 if there is none.
  int64_t width = 0;
  llvm::SmallVector<Operand, 3> operands;
  /// The instruction takes block scales.
  bool isScaled = false;
  /// If not 0, the K loop scales the sum of each step, which must lie within a block of this
  /// length.
  int64_t scaleBlock = 0;
  /// So many neighbouring columns then share their scales.
  int64_t columnsPerScale = 1;
  bool hasSoftmax = false;
  std::optional<MaskShape> mask;
  /// Some keys are left out by a value that is known only at run time.
  bool hasKeyRange = false;
  /// Bytes stored for each element of the result, and bytes that the epilogue loads for each. In
  /// attention, the latter are those that the score function loads for each score.
  int64_t resultBytes = 0;
  int64_t extraBytes = 0;
  /// Scalar ops for each element of the result, and for each score.
  int64_t epilogueOps = 0;
  int64_t scoreOps = 0;

  /// The length that a tile must have along an axis on which the epilogue reduces it, or else 0.
  Pair reducedTile{};
  /// The matmuls that share the kernel. `m` or `n` above is the sum of theirs.
  Siblings siblings;

  bool isChain() const { return width != 0; }
  bool isPaged() const { return hasKeyRange && operands[Rhs].isGathered; }
};

/// The rough cost of a scalar region, in multiply-adds.
int64_t costOf(mlir::Region &region);

/// The instructions for the first dot and for the second. Both lists are empty if either dot has
/// none.
using InstructionChoices = std::array<Instructions, 2>;
InstructionChoices suitableInstructions(const Workload &work, int64_t size);

} // namespace chert
