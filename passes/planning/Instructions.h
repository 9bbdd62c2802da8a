// Choosing among a chip's matrix instructions.
#pragma once

#include "targets/Target.h"

namespace chert {

using Instructions = llvm::SmallVector<const MatrixInstruction *>;

/// The M of the instructions that are taken unless others are asked for. Of two sizes with the same
/// rate, the larger draws more power.
int64_t usualSize(const Chip &chip);

/// The instructions with M = `size`, fastest first. All have the operand types of the fastest one
/// that can hold A and B. Size 0 means the lanewise ones.
Instructions suitableInstructions(const Chip &chip, mlir::Type a, mlir::Type b, int64_t size,
                                  bool scaled);

/// Whether the result of `first` can be the A operand of `second` without shared memory.
bool chainsInRegisters(const MatrixInstruction &first, const MatrixInstruction &second);

/// The N of a wave's tile is a multiple of this. Fewer columns would make too short a row to
/// swizzle.
inline int64_t columnUnit(const MatrixInstruction &row) { return std::max<int64_t>(row.n, 16); }

/// Whether the waves can compute this operand, 0 for A or 1 for B, straight into the instruction's
/// registers: see --tile-stage-raw-operands.
inline bool takesComputedOperand(const MatrixInstruction &row, unsigned side) {
  return row.async ? side == 0 : row.kind == MatrixInstruction::Kind::Registers;
}

/// Up to this N, a computed A stays in registers. A wider asynchronous dot gains more from
/// overlapping with the computation of the next A, which needs A in shared memory.
constexpr int64_t widestBypass = 64;

} // namespace chert
