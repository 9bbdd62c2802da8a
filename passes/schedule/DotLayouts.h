// The layouts of a dot's tiles, from those of one instruction and the waves that share the dot.
#pragma once

#include "passes/common/TileKernel.h"

namespace chert {

/// The instruction must have been selected.
const MatrixInstruction &instructionOf(const TileKernel &kernel, tile::DotOp dot);

/// Among how many waves, or warpgroups if the instruction takes one, the rows and the columns are
/// shared out. That is the schedule's choice if it divides the shape, else the nearest that does.
/// Any waves that are left over repeat the others' work.
Pair waveGrid(const TileKernel &kernel, const MatrixInstruction &instruction, Pair shape);

/// Each of those has one rectangle.
Layout accumulatorLayout(const TileKernel &kernel, const MatrixInstruction &instruction,
                         Pair shape);

/// Which K each place of one slice of an operand holds. A sum has no order, so any will do that A
/// and B agree on. For an instruction that takes 4 of K from each of 4 lanes:
///
///   hardware order   lane 0 has 0..3, and lane 1 has 4..7
///   wide order       lane 0 has 0..7, in one load of 16 bytes, and feeds two instructions
struct DepthOrder {
  /// Of one instruction, and from one instruction to the next. All are on axis 1.
  Digits elements, steps;
  /// 0 if each lane has all of K.
  int64_t laneStride = 0;
  int64_t length = 0;

  bool operator==(const DepthOrder &) const = default;

  /// That of a whole operand, seen as an A.
  static DepthOrder of(const Layout &operand);
  /// `operand` is one instruction's A, or its B transposed.
  static DepthOrder hardware(const Layout &operand, int64_t steps = 1);
  static DepthOrder wide(const MatrixInstruction &instruction, int64_t depth, int64_t elementBytes);
  /// The one in which an instruction like this leaves its result, if it can serve as an A.
  static std::optional<DepthOrder> chained(const MatrixInstruction &instruction);
};

/// An operand seen as an A, with the rows that the accumulator, seen likewise, gives each wave.
Layout operandLayout(const Layout &atom, const Layout &accumulator, const DepthOrder &order);

} // namespace chert
