// What several of the rewrites share.
#pragma once

#include "dialect/rock/Views.h"

namespace chert {

/// One mixed-radix digit of a batch number: `batch / place % size`.
struct BatchDigit {
  Size place, size;

  /// `rest` counts through the other digits.
  Index join(const Index &rest, const Index &digit) const {
    return (rest / place * size + digit) * place + rest % place;
  }
  Index restOf(const Index &batch) const { return batch / (place * size) * place + batch % place; }
};

/// Whether batches that differ only in this digit certainly have the same values.
bool ignores(mlir::Value tensor, BatchDigit digit);

/// Regroups the rows of A into so many batches, which all use the first batch of B.
rock::GemmOp rebatch(rock::GemmOp gemm, const Size &batches);
/// Replaces `A B` by the transpose of `B^T A^T`.
rock::GemmOp transpose(rock::GemmOp gemm);
/// Makes each run of so many columns a batch of its own.
rock::GemmOp batchColumns(rock::GemmOp gemm, const Size &columns);

/// Has every user of an op's result read it from memory, and gives the reason as a remark.
void materialize(mlir::Value result, llvm::StringRef reason);

/// The use that already puts the tensor in a row-major buffer which kernels may read: a result of
/// the function, or a `rock.materialize`. Reshapes may lie between. Null if there is none.
mlir::OpOperand *findBuffer(mlir::Value tensor);
/// An op's result as it is read from memory: from that buffer, or else from a new one.
mlir::Value readBack(mlir::Value result);
/// Copies the views that lead to `tensor`, and applies them to `source` instead.
mlir::Value withSource(mlir::OpBuilder &b, mlir::Value tensor, mlir::Value source);
/// Moves the ops that `tensor` needs, as far as they stand after `op`, to just before it.
void hoistAbove(mlir::Value tensor, mlir::Operation *op);

/// `tensor` again, by way of a buffer in which `axis` is contiguous. Aligning its rows may pad
/// them, which no epilogue can do.
mlir::Value repacked(mlir::OpBuilder &b, mlir::Location loc, mlir::Value tensor, unsigned axis,
                     bool alignsRows = true);

/// For a sum that is only returned.
void addAtomically(rock::ReduceOp sum);

} // namespace chert
