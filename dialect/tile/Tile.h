// The tile dialect: see TileOps.td and ScheduledOps.td.
#pragma once

#include "dialect/tile/Access.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"

#include "dialect/tile/dialects.h.inc"
#include "dialect/tile/enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialect/tile/attrdefs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/tile/typedefs.h.inc"
#define GET_OP_CLASSES
#include "dialect/tile/ops.h.inc"

namespace chert::tile {

inline Pair tileShape(mlir::Type type) {
  llvm::ArrayRef<int64_t> shape = llvm::cast<mlir::ShapedType>(type).getShape();
  return {shape[0], shape[1]};
}
inline Pair tileShape(mlir::Value value) { return tileShape(value.getType()); }

/// Null before scheduling.
LayoutAttr layoutAttrOf(mlir::Type type);
const Layout &layoutOf(mlir::Type type);
inline const Layout &layoutOf(mlir::Value value) { return layoutOf(value.getType()); }
mlir::Type withLayout(mlir::Type type, const Layout &layout);

/// Of one element in memory.
int64_t elementBytes(mlir::Type type);
int64_t tileBytes(mlir::Type type);

// Of a tile in shared memory.

/// In swizzled rows that are as long as the shape allows.
mlir::MemRefType rowMajorShared(Pair shape, mlir::Type element, int64_t bankBytes);
/// Engines that apply the swizzle themselves take it from the address.
int64_t slotAlignment(mlir::Type shared);
/// From one slot of a `tile.alloc` to the next.
int64_t slotBytes(mlir::Type shared);
/// The axis along which its rows run.
unsigned innerAxis(mlir::Type shared);
/// One row long, and as many rows as the tile has.
Pair panelShape(mlir::Type shared);

/// The load that the stage consists of, if it is nothing more.
LoadOp plainLoad(StageOp stage);

} // namespace chert::tile
