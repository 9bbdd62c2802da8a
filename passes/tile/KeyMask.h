// Attention's masks: which keys the queries of one tile see.
//
// With a causal mask, blocks of 64 keys and queries 128 to 255, blocks 0 and 1 need no mask, blocks
// 2 and 3 are masked element by element, and the later ones are never visited.
#pragma once

#include "passes/tile/Fusion.h"

namespace chert {

class KeyMask {
public:
  KeyMask(KernelBuilder &kernel, rock::AttentionOp attention, const Window &scores);

  /// The blocks of keys to visit. There is always one, so that no schedule needs an empty case.
  std::pair<mlir::Value, mlir::Value> blocks();
  /// Only the blocks on an edge pay for the comparisons.
  mlir::Value apply(mlir::Value scores, const Window &window);
  /// Where in a block the keys that any query sees begin and end.
  llvm::SmallVector<mlir::Value, 2> usedRows(mlir::Value block);

private:
  /// From a first key to a last. Either is null where there is no limit.
  struct Range {
    mlir::Value first, last;

    /// Whether it holds all keys from `left` to `right`.
    mlir::Value holds(Emitter &e, mlir::Value left, mlir::Value right) const;
  };

  mlir::Value clamp(mlir::Value value, int64_t low, const Size &high);
  /// The keys that exist, as far as they lie between two of the op's bounds.
  Range within(mlir::ValueRange bounds, const Window &scores);

  KernelBuilder &kernel;
  Emitter &b;
  Size keys;
  int64_t step;
  mlir::Value mask;
  /// The keys that exist, those that any query may see, and those that all see.
  Range existing, ofAny, ofAll;
};

} // namespace chert
