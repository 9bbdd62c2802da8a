// The layouts in which tiles move between global memory, registers and shared memory.
#pragma once

#include "passes/analysis/Contiguity.h"
#include "passes/common/TileKernel.h"

namespace chert {

/// The layout with the widest loads and stores, for tiles that no dot constrains. A reduced axis is
/// kept within each wave if possible.
Layout coalescedLayout(const TileKernel &kernel, Pair shape, const Contiguity &memory,
                       std::optional<unsigned> reducedAxis);

struct StageLayouts {
  /// The layout of the tiles inside the stage, and that of its result.
  Layout registers, shared;
};

/// The best layouts for one use of the stage, as an operand of a dot.
StageLayouts stageLayouts(const TileKernel &kernel, mlir::OpOperand &use);

/// Gives this layout to all the tiles inside the stage.
void setLayouts(tile::StageOp stage, const Layout &layout);

} // namespace chert
