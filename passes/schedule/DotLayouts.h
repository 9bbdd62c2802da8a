// The layouts of a dot's tiles, from those of one instruction and the waves that share the dot.
#pragma once

#include "passes/common/TileKernel.h"

namespace chert {

/// The instruction must have been selected.
const MatrixInstruction &instructionOf(const TileKernel &kernel, tile::DotOp dot);

/// How many waves, or warpgroups if the instruction needs one, divide the rows and the columns of a
/// dot. That is the schedule's choice if it divides the shape, else the nearest that does. Any
/// waves that are left over repeat the others' work.
Pair waveGrid(const TileKernel &kernel, const MatrixInstruction &instruction, Pair shape);

/// Each wave or warpgroup of that grid holds one rectangle of the accumulator.
Layout accumulatorLayout(const TileKernel &kernel, const MatrixInstruction &instruction,
                         Pair shape);

/// The same layout with its rows renumbered, so that each lane's are neighbours. A dot does not
/// care which row is which, as long as an A in registers and the accumulator agree. A lane can then
/// read and write more at once where memory runs along the rows.
///
///   element [2:n1, 2:m8], lane [4:n2, 8:m1]   gives   element [2:n1, 2:m1], lane [4:n2, 8:m2]
Layout withRowsInRuns(Layout layout);
/// Whether that is allowed: the instruction's A and accumulator hold their rows alike.
bool allowsRowsInRuns(const MatrixInstruction &instruction);
/// The layout of the accumulator that goes with this A, which need not have a layout yet.
Layout accumulatorLayout(const TileKernel &kernel, const MatrixInstruction &instruction, Pair shape,
                         mlir::Value lhs);

/// Which K each place of one slice of an operand holds. Any order of K will do that A
/// and B agree on. For an instruction that takes 4 of K from each of 4 lanes:
///
///   hardware order   lane 0 has 0..3, and lane 1 has 4..7
///   wide order       lane 0 has 0..7, in one load of 16 bytes, and feeds two instructions
struct DepthOrder {
  /// The digits of K within one instruction, and those from one instruction to the next. All are on
  /// axis 1.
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
  /// The order in which this instruction leaves its result, if the result can be the next dot's A
  /// without moving.
  static std::optional<DepthOrder> chained(const MatrixInstruction &instruction);
  /// That of one slice of an operand which the waves compute from shared memory. Side 0 is A.
  static DepthOrder computed(const MatrixInstruction &instruction, unsigned side,
                             const Layout &accumulator, int64_t depth);
  /// That of as many slices, one after another, as make up `depth`.
  DepthOrder repeatedTo(int64_t depth) const;
};

/// The layout of one slice of A: each wave gets the rows that it has in the accumulator. For B,
/// pass the transposed atom and accumulator, and transpose the result.
Layout operandLayout(const Layout &atom, const Layout &accumulator, const DepthOrder &order);

} // namespace chert
