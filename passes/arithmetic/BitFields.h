// Finds the word in which a narrow integer was packed, however its unpacking is spelt.
//
// With `bytes` loaded as one i32, lane 5 of `(shuffle(bytes, [0, 0, 1, 1, 2, 2]) >> [0, 4, ...]) &
// 15` is the unsigned field of 4 bits at bit 20 of that word.
#pragma once

#include "passes/arithmetic/Term.h"

#include "mlir/Interfaces/InferIntRangeInterface.h"

namespace chert::arithmetic {

/// One element of a vector, or a scalar, traced back through the ops that only move elements.
struct Lane {
  /// Analyses look at most `depth` ops further back.
  Lane(mlir::Value vector, int64_t lane, int depth = 10);

  mlir::Operation *op() const { return value.getDefiningOp(); }
  /// The same lane of an operand of its element-wise op.
  Lane operand(unsigned number) const { return {op()->getOperand(number), index, depth - 1}; }
  unsigned bits() const;
  /// Of an integer.
  mlir::ConstantIntRanges range() const;
  Term emit(Emitter &b) const;

  mlir::Value value;
  int64_t index;
  int depth;
};

struct BitField {
  /// The field that an integer is the value of, if it has at most 8 bits.
  static std::optional<BitField> of(Lane integer, bool isSigned);

  int64_t least() const { return isSigned ? llvm::minIntN(width) : 0; }
  int64_t greatest() const { return least() + int64_t(llvm::maxUIntN(width)); }
  /// Whether it is known to start at a multiple of its width, and so to lie within a byte.
  bool isAligned() const;
  /// An i32 that holds the field, and the bit at which it starts there.
  std::pair<Term, Term> emit(Emitter &b) const;

  /// The field starts at bit `firstBit` of `holder`, plus all the `shifts`.
  Lane holder;
  int64_t firstBit = 0;
  llvm::SmallVector<Lane, 2> shifts;
  unsigned width = 0;
  bool isSigned = false;
};

} // namespace chert::arithmetic
