// A softmax that takes its scores a tile at a time.
#pragma once

#include "passes/tile/MapBuilder.h"

namespace chert {

/// The running maximum and sum of each row, in base 2.
class OnlineSoftmax {
public:
  /// `exp2(x * factor - greatest * factor)` is one FMA and the exponential, but the rounding of the
  /// second product grows with the maximum. That rules it out where a mask may be a huge number.
  OnlineSoftmax(Emitter &b, double scale, bool mayBeHuge);

  struct Step {
    mlir::Value greatest, sum, weights, rescale;
  };

  /// Each lane keeps its own share of the sum, until `total` brings them together.
  Step step(mlir::Value scores, mlir::Value greatest, mlir::Value sum);
  mlir::Value total(mlir::Value sum, mlir::Type scores);
  mlir::Value logSumExp(mlir::Value greatest, mlir::Value total);

private:
  template <typename Op>
  mlir::Value reduce(mlir::Value source, tile::Scope scope);
  mlir::Value scaled(Emitter &e, mlir::Value x) const;
  /// A row with no key yet takes 0, so that its weights are 0 and not NaN.
  mlir::Value baseOf(Emitter &e, mlir::Value greatest) const;
  mlir::Value weight(Emitter &e, mlir::Value score, mlir::Value base) const;

  Emitter &b;
  double factor;
  bool subtractsFirst;
};

/// Removes the positive constant factors that the region ends with, and gives their product. The
/// softmax has to multiply by a constant anyway.
double takeFinalScale(mlir::Region &region);

} // namespace chert
