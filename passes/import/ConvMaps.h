// The indexing maps with which convolutions are written in linalg, and found again.
#pragma once

#include "mlir/IR/AffineMap.h"

namespace chert {

/// The maps of `result[n, g, k, o...] += input[n, g, c, position...] * filter[g, k, c, t...]` over
/// the loops `(n, g, k, o..., c, t...)`, where `position = o * stride + t * dilation + start`.
/// A data gradient has the filter `[g, c, k, t...]`.
inline llvm::SmallVector<mlir::AffineMap> convolutionMaps(mlir::MLIRContext *context,
                                                          llvm::ArrayRef<int64_t> strides,
                                                          llvm::ArrayRef<int64_t> dilations,
                                                          llvm::ArrayRef<int64_t> starts,
                                                          bool isGradient) {
  unsigned spatial = strides.size();
  auto loop = [&](unsigned position) { return mlir::getAffineDimExpr(position, context); };
  mlir::AffineExpr n = loop(0), g = loop(1), k = loop(2), c = loop(spatial + 3);
  llvm::SmallVector<mlir::AffineExpr> input{n, g, c}, result{n, g, k};
  llvm::SmallVector<mlir::AffineExpr> filter{g, isGradient ? c : k, isGradient ? k : c};
  for (unsigned d = 0; d < spatial; ++d) {
    result.push_back(loop(d + 3));
    filter.push_back(loop(d + spatial + 4));
    input.push_back(result.back() * strides[d] + filter.back() * dilations[d] + starts[d]);
  }
  return mlir::AffineMap::inferFromExprList({input, filter, result}, context);
}

} // namespace chert
