// Choosing among a chip's matrix instructions.
#pragma once

#include "targets/Target.h"

namespace chert {

using Instructions = llvm::SmallVector<const MatrixInstruction *>;

/// The M of the instructions that are taken unless others are asked for. Of two sizes with the same
/// rate, the larger draws more power.
int64_t usualSize(const Chip &chip);

/// The instructions of one size, fastest first, on the types that suit A and B best. Size 0 means
/// lanewise.
Instructions suitableInstructions(const Chip &chip, mlir::Type a, mlir::Type b, int64_t size,
                                  bool scaled);

/// Whether the result of `first` can be the A operand of `second` without shared memory.
bool chainsInRegisters(const MatrixInstruction &first, const MatrixInstruction &second);

/// What the N of a wave's tile is a multiple of. Fewer columns would be too short a row to swizzle.
inline int64_t columnUnit(const MatrixInstruction &row) { return std::max<int64_t>(row.n, 16); }

/// Up to this N, a computed A stays in registers. Wider asynchronous dots keep shared memory busy
/// with B anyway, and should run on while the lanes compute.
constexpr int64_t widestBypass = 64;

} // namespace chert
