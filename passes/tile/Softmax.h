// The online softmax of FlashAttention, which takes its scores a tile at a time.
//
// A weight is exp2(x f - base), which is one FMA and one exponential. Here f is the scale times
// log2(e), and base is the row's running maximum m times f. Rounding that product leaves a residue
// r = m f - base, so every weight of the row is 2^r times too large. The factor cancels when the
// row is normalised, and is harmless while it is small. But r grows with m:
//
//   m f = 1000.00002     base = 1000          r = 0.00002
//   m f = 1.44e30        base = 1.44e30       r is up to 7e22, and every weight overflows
//
// So a row whose maximum is huge takes a power of two for f, and has no residue. Neighbouring
// floats are then so far apart that only the largest scores have any weight, whichever f it is.
//
// Any m serves as long as no weight overflows. So a step first tries the m that it already has,
// which takes no maximum, no shuffle and no rescaling of the accumulator. Only if a weight comes
// out too large for f16 does it start again, with the true maximum:
//
//   largest x f of a block    3     5     9     25            24
//   base                      3     3     3     3, then 25    25
//   largest weight            1     4     64    2^22, then 1  1/2
#pragma once

#include "passes/common/MapBuilder.h"

namespace chert {

class OnlineSoftmax {
public:
  /// The softmax of the scores times `scale`, as `takeFinalScale` gives it.
  OnlineSoftmax(Emitter &b, double scale);

  /// One column for each row of scores. `maximum` is m, which later scores may exceed a little.
  struct State {
    mlir::Value maximum, sum;
  };
  struct Step {
    State next;
    mlir::Value weights;
    /// What the weights so far, and anything summed from them, must now be multiplied by.
    mlir::Value rescale;
    /// An i1 that is false where that multiplication would change nothing.
    mlir::Value needsRescale;
  };

  State start(int64_t rows, mlir::Type element);
  /// `isFirst` is an i1. The weights are rounded to `weightType` once they have been summed.
  Step step(mlir::Value scores, const State &state, mlir::Value isFirst, mlir::Type weightType);
  /// The log-sum-exp as two terms: m times the scale, and the rest.
  std::array<mlir::Value, 2> logSumExp(const State &state);

private:
  /// The weights, their sums, and whether some weight may be too large, all without a new m.
  llvm::SmallVector<mlir::Value> tryOldMaximum(mlir::Value scores, mlir::Value maximum,
                                               mlir::Type weightType);
  /// The weights, their sums, the new m and the rescaling.
  llvm::SmallVector<mlir::Value> raiseMaximum(mlir::Value scores, mlir::Value maximum,
                                              mlir::Type weightType);
  /// Gives f and minus the base.
  std::array<mlir::Value, 2> baseOf(mlir::Value maximum);
  mlir::Value isModerate(Emitter &e, mlir::Value maximum) const;
  mlir::Value factorFor(Emitter &e, mlir::Value maximum) const;

  Emitter &b;
  double scale;
  /// The usual f.
  double factor;
};

/// Removes the positive constant factors that the region ends with, and gives their product. The
/// softmax has to multiply by a constant anyway. The product is above 1 only if the scores are
/// bounded.
double takeFinalScale(mlir::Region &region);

} // namespace chert
