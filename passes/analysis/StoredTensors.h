// Which tensors of a rock function lie in memory, and how a matmul's operand reads them.
#pragma once

#include "dialect/tile/Tile.h"

#include "llvm/ADT/SetVector.h"

namespace chert {

/// Whether the tensor is certain to lie in memory: an argument, a `rock.materialize`, or an update
/// of one.
bool isBuffer(mlir::Value tensor);
/// Whether the tensor can be expected in memory when a matmul reads it: it is an argument, is
/// materialised, or comes from another matmul or reduction, whose kernel can store it.
bool isStored(mlir::Value tensor);
/// The access to a batch of matrices, if only views and gathers lie between it and such a tensor.
std::optional<Access> accessIfStored(mlir::Value matrices);
/// The same after --rock-store-operands, when a map that is not materialised is a prologue.
std::optional<Access> plainAccess(mlir::Value matrices);
mlir::Value beforeViews(mlir::Value tensor);
/// Whether the tensor needs no kernel that starts at `op` or later.
bool isReadyBefore(mlir::Value tensor, mlir::Operation *op);
/// The value, and all that it is made of by views, gathers and maps.
llvm::SetVector<mlir::Value> sourcesOf(mlir::Value tensor);

} // namespace chert
