// Where each chip's matrix and dot instructions depart from IEEE 754 multiply-adds in f32.
#pragma once

#include "harness/tensors/ElementType.h"

namespace chert::reference {

/// It concerns products of floats of at most 16 bits. The default departs in nothing.
struct MatrixUnit {
  /// How the names of its chips begin.
  llvm::StringRef chips;
  /// Subnormal operands of these types count as zero.
  bool flushesF16 = false, flushesBF16 = false;
  /// Products are cut to a grid that follows from their operands' exponents, so a subnormal operand
  /// costs the other terms as many bits as the smallest normal one does.
  bool alignsByExponents = false;
  /// The error of a sum that f32 could hold exactly, as a share of the sum of its terms'
  /// magnitudes.
  double inexactness = 0;
  /// What each term loses on average, always in the same direction, in last places of the
  /// accumulator. It counts only in very long sums.
  double drift = 0;
  /// It keeps about 13 bits within a run of 128 fp8 products.
  bool hasShortFp8Sums = false;

  /// Of a chip such as "gfx90a:xnack-". One that has no row is taken to follow IEEE 754.
  static MatrixUnit of(llvm::StringRef arch);

  /// The magnitude below which an operand of that type may count as zero.
  double flushThreshold(ElementType type) const;
};

} // namespace chert::reference
