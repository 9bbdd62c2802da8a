// Which copy instruction, if any, can move the tiles of an access.
#pragma once

#include "dialect/tile/Tile.h"
#include "targets/Target.h"

#include "llvm/ADT/SetVector.h"

namespace chert {

/// The widest that can fill `shared` from the buffer, or null.
const AsyncCopy *asyncCopyFor(const Access &access, mlir::Value buffer, mlir::Type shared,
                              const Chip &chip);

std::optional<TmaCopy> tmaLoadFor(const Access &access, mlir::Value buffer, mlir::Type shared,
                                  const Chip &chip);

/// Each wave sends its own fragments, so they must be whole blocks that lie side by side.
std::optional<TmaCopy> tmaStoreFor(const Access &access, mlir::Type registers, const Chip &chip);
/// Of such a block.
Pair fragmentShape(const Layout &registers);

/// Whether the value is, or can be, in memory when its user runs: a kernel ends between two dots.
bool isStored(mlir::Value tensor);
/// How a batch of matrices lies in memory, if it is views of something that is stored.
std::optional<Access> plainAccess(mlir::Value matrices);
/// The value, and all that it is made of by views and maps.
llvm::SetVector<mlir::Value> sourcesOf(mlir::Value tensor);

/// Whether TMA can bring such tiles of a dot's operand as its asynchronous instruction reads them.
/// That transposes only 16-bit elements.
bool suitsTma(const Access &access, unsigned depthAxis, Pair tile, int64_t elementBytes,
              const Chip &chip);

} // namespace chert
