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
#pragma once

#include "passes/common/MapBuilder.h"

namespace chert {

class OnlineSoftmax {
public:
  /// The softmax of the scores times `scale`, as `takeFinalScale` gives it.
  OnlineSoftmax(Emitter &b, double scale);

  /// One column for each row of scores.
  struct State {
    mlir::Value maximum, sum;
  };
  struct Step {
    State next;
    mlir::Value weights;
    /// What the weights so far, and anything summed from them, must now be multiplied by.
    mlir::Value rescale;
  };

  State start(int64_t rows, mlir::Type element);
  Step step(mlir::Value scores, const State &state);
  /// The log-sum-exp as two terms: the largest scaled score, and the rest.
  std::array<mlir::Value, 2> logSumExp(const State &state);

private:
  /// Gives f and minus the base.
  std::array<mlir::Value, 2> baseOf(mlir::Value maximum);
  mlir::Value factorFor(Emitter &e, mlir::Value maximum) const;

  Emitter &b;
  double scale;
};

/// Removes the positive constant factors that the region ends with, and gives their product. The
/// softmax has to multiply by a constant anyway. The product is above 1 only if the scores are
/// bounded.
double takeFinalScale(mlir::Region &region);

} // namespace chert
