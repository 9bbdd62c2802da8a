// The layouts in which tiles move between global memory, registers and shared memory.
#pragma once

#include "passes/analysis/Contiguity.h"
#include "passes/common/TileKernel.h"

namespace chert {

/// For tiles that no dot has a say in: the one with the widest loads and stores. If they are
/// reduced along an axis, it keeps that within a wave where it can.
Layout coalescedLayout(const TileKernel &kernel, Pair shape, const Contiguity &memory,
                       std::optional<unsigned> reducedAxis);

struct StageLayouts {
  /// Of the tiles inside the stage, and of its result.
  Layout registers, shared;
};

/// Those that suit one use of the stage, as an operand of a dot.
StageLayouts stageLayouts(const TileKernel &kernel, mlir::OpOperand &use);

/// Of all the tiles inside the stage.
void setLayouts(tile::StageOp stage, const Layout &layout);

} // namespace chert
