// What the passes that choose layouts have in common.
#pragma once

#include "passes/schedule/Workgroup.h"

namespace chert {

constexpr int64_t vectorBytes = 16;

/// How the loads and stores of a whole tile would like to run.
struct Appetite {
  Appetite(mlir::Region &region, Pair shape, const Chip &chip);

  /// Neighbours that one lane can move together.
  Pair run{1, 1};
  std::optional<unsigned> contiguous;
};

/// Of the region's tiles, but for those in stages.
void setLayouts(mlir::Region &region, llvm::function_ref<Layout(Pair)> layoutFor);

/// If it pays, has the stage of an asynchronous product's A compute it in the layout of `operand`,
/// so that it need not pass through shared memory.
bool computeAsOperand(Workgroup &group, tile::DotOp dot, const Layout &operand);

} // namespace chert
