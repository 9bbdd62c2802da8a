// Finds matrix products and convolutions in nests of loops.
#pragma once

#include "passes/import/ElementGraph.h"

namespace chert {

/// A tensor, each of whose elements combines `term` over the reduced loops. Loop `i` is the graph's
/// variable `i`.
struct LoopNest {
  llvm::SmallVector<int64_t> extents;
  /// Bit `i` is set if loop `i` is reduced.
  uint64_t reduced = 0;
  llvm::ArrayRef<int64_t> resultShape;
  /// Each loop's index in terms of the result's variables; 0 if it is reduced.
  llvm::SmallVector<Index> atResult;
  mlir::StringAttr perfConfig;
};

/// The sum of `term` as a rock.gemm or a rock.conv, or null if it is no product that they can take.
mlir::Value createProduct(mlir::ImplicitLocOpBuilder &b, ElementGraph &graph, const LoopNest &nest,
                          mlir::Value term);

/// `x` before any conversions that keep its value.
mlir::Value beforeExtension(mlir::Value x);

} // namespace chert
