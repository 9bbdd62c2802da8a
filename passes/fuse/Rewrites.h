// What several of the rewrites share.
#pragma once

#include "dialect/rock/Views.h"

namespace chert {

/// The digit of a batch number that has this place value and size.
struct BatchDigit {
  int64_t place, size;

  /// `rest` counts through the other digits.
  Index join(const Index &rest, const Index &digit) const {
    return (rest / place * size + digit) * place + rest % place;
  }
  Index restOf(const Index &batch) const { return batch / (place * size) * place + batch % place; }
};

/// Whether batches that differ only in this digit certainly have the same values.
bool ignores(mlir::Value tensor, BatchDigit digit);

/// The same rows in so many batches, all with the first B.
rock::GemmOp rebatch(rock::GemmOp gemm, int64_t batches);
/// The matmul of the transposed operands, in the other order.
void transpose(rock::GemmOp gemm);

/// `tensor` again, by way of a buffer in which `axis` is contiguous and its rows are aligned.
mlir::Value repacked(mlir::OpBuilder &b, mlir::Location loc, mlir::Value tensor, unsigned axis);

} // namespace chert
