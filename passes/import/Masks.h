// Proves that parts of a score function are the masks that rock.attention has operands for.
#pragma once

#include "passes/import/ElementGraph.h"

namespace chert {

/// The variables of a graph of scores.
enum ScoreAxis : uint8_t { BatchAxis, QueryAxis, KeyAxis };

/// Each bound is null, or an i32 node that depends on the batch alone.
struct Masks {
  mlir::Value first, last, diagonal;
  int64_t rowsPerQuery = 1;
  /// What is left of the score without them.
  mlir::Value score;
};

/// `shape` is that of the scores.
Masks extractMasks(ElementGraph &graph, mlir::Value score, llvm::ArrayRef<int64_t> shape);

} // namespace chert
