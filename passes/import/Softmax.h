// Finds a softmax, and its log-sum-exp, however a graph spells them.
#pragma once

#include "dialect/rock/Rock.h"
#include "passes/analysis/ElementGraph.h"

namespace chert {

struct Softmax {
  /// The node of the input.
  mlir::Value score;
  /// The nodes of the row's maximum and sum: leaves of rock.reduce, unless there is only one key.
  mlir::Value max, sum;
  /// The node of one more score in each row, whose probability goes unused. It may be null.
  mlir::Value sink;
};

/// A quick test that `probabilities`, of shape `[batch, queries, keys]`, is worth tracing.
bool mayBeSoftmax(mlir::Value probabilities);

/// Whether the node `probability` is a softmax along the last axis of `shape`.
std::optional<Softmax> matchSoftmax(ElementGraph &graph, mlir::Value probability,
                                    const Sizes &shape);

/// A tensor of `max + log(sum)`.
struct LogSumExp {
  mlir::Value tensor;
  /// For each of its elements, `batch * queries + query`.
  Index row;
};

/// `matmul` is the tensor that the scores are computed from.
llvm::SmallVector<LogSumExp> findLogSumExps(ElementGraph &graph, const Softmax &softmax,
                                            const Sizes &shape, mlir::Value matmul);

} // namespace chert
