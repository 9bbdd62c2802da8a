// Finds contractions, which are matmuls and convolutions, in linalg's loop nests.
//
// Each loop gets its role from the factors that use it. In `C[b, i, j] += A[b, i, p] * B[b, p, j]`,
// `p` is reduced (K), `b` is in both factors (G), `i` is only in the left one (M) and `j` only in
// the right one (N). If the left factor is read at `i * stride + p`, it is a convolution.
#pragma once

#include "dialect/rock/Rock.h"
#include "passes/analysis/ElementGraph.h"

namespace chert {

/// The loops of a structured op. Loop `i` is variable `i` of the ElementGraph.
struct LoopNest {
  Sizes extents;
  /// Bit `i` is set if loop `i` is reduced.
  uint64_t reduced = 0;
  Sizes resultShape;
  /// Each loop's index in terms of the result's variables; 0 if it is reduced.
  llvm::SmallVector<Index> atResult;
  mlir::StringAttr perfConfig;
};

/// The sum of `term` over the reduced loops as a rock.gemm or a rock.conv, or null if it is
/// neither.
mlir::Value createContraction(mlir::ImplicitLocOpBuilder &b, ElementGraph &graph,
                              const LoopNest &nest, mlir::Value term);

/// `x` before any conversions that keep its value.
mlir::Value beforeExtension(mlir::Value x);

/// Any other reduction of `term` over the nest.
mlir::Value createReduction(mlir::ImplicitLocOpBuilder &b, ElementGraph &graph,
                            const LoopNest &nest, mlir::Value term, rock::Combiner combiner);

} // namespace chert
