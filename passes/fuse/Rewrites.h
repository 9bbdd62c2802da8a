// Rewrites of one rock op into others that compute the same. Each replaces the op's results.
#pragma once

#include "passes/config/Plan.h"

namespace chert {

/// Multiplies the scales into the operands, unless the chip's instructions take them.
rock::GemmOp foldScales(rock::GemmOp gemm, const Chip &chip, bool matrixOff);
/// A batch of windows times vectors would fill one column of each matrix instruction.
bool sumDepthwise(rock::GemmOp gemm);
/// Makes batches that share their B rows of one product, and transposes where that suits the chip.
rock::GemmOp rearrange(rock::GemmOp gemm, const Machine &machine);
/// With few queries, those of the batches that share keys and values become rows of one batch.
rock::AttentionOp packHeads(rock::AttentionOp attention);
/// `tensor` again, by way of a buffer in which `axis` is contiguous and its rows are aligned.
mlir::Value repacked(mlir::OpBuilder &b, mlir::Location loc, mlir::Value tensor, unsigned axis);
/// Gives the operands that the copy engine cannot address a launch that lays them out anew.
void repackOperands(mlir::Operation *op, const Machine &machine);

/// The op on `parts` times as many batches, each a multiple of `step` of the sum, and a merge.
mlir::Operation *splitSum(rock::GemmOp gemm, int64_t parts, int64_t step);
mlir::Operation *splitKeys(rock::AttentionOp attention, int64_t parts, int64_t step);
/// Two levels, if one would leave most of the chip idle.
void splitReduction(rock::ReduceOp reduce, const Machine &machine);

} // namespace chert
