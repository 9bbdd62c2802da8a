// Takes the masks out of a score function, for the operands that rock.attention has for them.
#pragma once

#include "dialect/rock/Rock.h"
#include "passes/analysis/MaskRanges.h"

namespace chert {

/// All but the score may be null.
struct Masks {
  /// Nodes of i32 that depend on the batch alone.
  mlir::Value first, last;
  /// A node that is true where a key is visible.
  mlir::Value mask;
  /// What is left of the score without them.
  mlir::Value score;
};

/// `shape` is that of the scores.
Masks extractMasks(ElementGraph &graph, mlir::Value score, const Sizes &shape);

/// Makes the op's `diagonal` a part of its `mask`.
void expandDiagonal(rock::AttentionOp attention);

} // namespace chert
