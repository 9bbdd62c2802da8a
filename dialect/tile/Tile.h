// The tile dialect: see TileOps.td and ScheduledOps.td.
#pragma once

#include "dialect/tile/Access.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace chert::tile {

// For the constraints in ODS.
bool hasTileShape(mlir::Type type);
bool isStorable(mlir::Type element);
bool areExtents(mlir::Attribute attribute);
mlir::LogicalResult verifyAccess(mlir::Operation *op);

} // namespace chert::tile

#include "dialect/tile/dialects.h.inc"
#include "dialect/tile/enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialect/tile/attrdefs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/tile/typedefs.h.inc"

#include "dialect/tile/op-interfaces.h.inc"
#define GET_OP_CLASSES
#include "dialect/tile/ops.h.inc"

namespace chert::tile {

inline Pair tileShape(mlir::Type type) {
  llvm::ArrayRef<int64_t> shape = llvm::cast<mlir::ShapedType>(type).getShape();
  return {shape[0], shape[1]};
}
inline Pair tileShape(mlir::Value value) { return tileShape(value.getType()); }

inline bool inRegisters(mlir::Value value) {
  return llvm::isa<mlir::RankedTensorType>(value.getType());
}
inline bool inSharedMemory(mlir::Value value) {
  auto type = llvm::dyn_cast<mlir::MemRefType>(value.getType());
  return type && type.getRank() == 2;
}

/// Null before layouts are assigned.
LayoutAttr layoutAttrOf(mlir::Type type);
const Layout &layoutOf(mlir::Type type);
inline const Layout &layoutOf(mlir::Value value) { return layoutOf(value.getType()); }
mlir::Type withLayout(mlir::Type type, const Layout &layout);

/// The size of one element in memory.
int64_t elementBytes(mlir::Type type);
int64_t tileBytes(mlir::Type type);

/// Whether the slice of a tile at `origin` can change to layout `to` without shared memory: its
/// elements stay in their lanes, or whole words of them cross to the other half of the wave.
bool staysInRegisters(mlir::Type source, const Layout &to, Pair origin = {});

// Tiles in shared memory.

/// A type with swizzled rows along `inner`, which are as long as the shape allows.
mlir::MemRefType sharedType(Pair shape, mlir::Type element, int64_t bankBytes, unsigned inner = 1);
/// A swizzle's period, since TMA and asynchronous matrix instructions swizzle absolute addresses.
int64_t bufferAlignment(mlir::Type shared);
/// The distance from one buffer of a `tile.shared_alloc` to the next.
int64_t bufferBytes(mlir::Type shared);
/// The axis along which its rows run.
unsigned innerAxis(mlir::Type shared);
/// The shape of one panel: a swizzled row along the inner axis, and the whole tile along the other.
Pair panelShape(mlir::Type shared);
/// Whether it has whole rows of at least 32 bytes, swizzled over their length. TMA writes no other
/// layout, and asynchronous matrix instructions read no other.
bool hasSwizzledRows(mlir::Type shared);
/// The allocation that holds this buffer. Null for the result of a `tile.stage`.
SharedAllocOp allocationOf(mlir::Value shared);

/// Null once the grid has been mapped onto workgroups.
GridOp gridOf(KernelOp kernel);
/// The loop whose induction variable this is, or null. `scf::getForInductionVarOwner` would also
/// accept a loop's iter_args.
mlir::scf::ForOp loopCountedBy(mlir::Value value);
/// Whether the kernel stores to the buffer.
bool isStoredTo(mlir::Value buffer);
/// The load that the stage consists of, if it is nothing more.
LoadOp plainLoad(StageOp stage);

/// Whether there is one of these ops in `root`, which itself counts.
template <typename... Ops>
bool contains(mlir::Operation *root) {
  return root
      ->walk([](mlir::Operation *op) {
        return llvm::isa<Ops...>(op) ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

/// All such ops in `root`, inner ones first. Unlike a walk, the list survives changes to the IR.
template <typename Op>
llvm::SmallVector<Op> collect(mlir::Operation *root) {
  llvm::SmallVector<Op> ops;
  root->walk([&](Op op) { ops.push_back(op); });
  return ops;
}

} // namespace chert::tile
