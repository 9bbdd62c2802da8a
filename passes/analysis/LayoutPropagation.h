// Spreads layouts from anchors to all the tiles in registers.
//
// A layout flows forward as far as it can, then one step back, and so on. The first to reach a tile
// stays. So in
//
//   %s = tile.dot ...                 an anchor: the instruction's accumulator
//   %m = tile.reduce %s along 1       forward: the same rows, replicated along the columns
//   %b = tile.load ...                backward from %p, so it is loaded as it will be used
//   %p = tile.map %s, %m, %b          forward from %s
//   %t = tile.transpose %p            forward: the layout, transposed
//   %u = tile.map %p, %t              forward from %p
//
// only %t disagrees with its user, and needs a tile.convert_layout.
#pragma once

#include "dialect/tile/Tile.h"

#include <deque>

namespace chert {

class LayoutPropagation {
public:
  /// Does nothing to a tile that has a layout.
  void anchor(mlir::Value tile, const Layout &layout);
  void propagate();

  /// Null if no anchor has reached the tile.
  const Layout *find(mlir::Value tile) const;
  /// The layout in which an op needs its operand, once all tiles have one.
  Layout wantedBy(mlir::OpOperand &use) const;
  /// The tiles without a layout, and of the same shape, that an anchor on this one would reach.
  llvm::SmallVector<mlir::Value> reachableFrom(mlir::Value tile) const;

private:
  void forward(mlir::Value tile);
  void backward(mlir::Value tile);

  llvm::DenseMap<mlir::Value, Layout> layouts;
  std::deque<mlir::Value> toForward, toBackward;
};

} // namespace chert
