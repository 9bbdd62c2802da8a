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
  mlir::Value clamp(mlir::Value value, int64_t low, int64_t high);
  /// Either limit may be null.
  static mlir::Value sees(Emitter &e, mlir::Value left, mlir::Value right, mlir::Value low,
                          mlir::Value high);
  mlir::Value sees(MapBuilder &map, mlir::Value numbers, mlir::Value high);

  KernelBuilder &kernel;
  Emitter &b;
  int64_t keys, step;
  mlir::Value first, last;
  /// The last key that all rows see, that any row sees, and that each sees.
  mlir::Value lastOfAll, lastOfAny, lastOfEach;
};

} // namespace chert
