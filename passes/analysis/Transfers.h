// Which copy instruction, if any, can move the tiles of an access.
#pragma once

#include "dialect/tile/Tile.h"
#include "targets/Target.h"

namespace chert {

/// The widest asynchronous copy that can fill `shared` from the buffer, or null. Given the number
/// of threads, it may be a narrower one that has work for all of them.
const AsyncCopy *asyncCopyFor(const Access &access, mlir::Value buffer, mlir::Type shared,
                              const Chip &chip, int64_t threads = 0);

std::optional<TmaCopy> tmaLoadFor(const Access &access, mlir::Value buffer, mlir::Type shared,
                                  const Chip &chip);

/// Each wave stores its own fragments by TMA, so these must be dense blocks that are adjacent along
/// the columns.
std::optional<TmaCopy> tmaStoreFor(const Access &access, mlir::Type registers, const Chip &chip);
/// The shape of the block that one fragment covers, over all the lanes of a wave.
Pair fragmentShape(const Layout &registers);

/// Whether TMA can load such tiles of a dot's operand in a layout that an asynchronous matrix
/// instruction reads.
bool canLoadByTma(const Access &access, unsigned depthAxis, Pair tile, int64_t elementBytes,
                  const Chip &chip);

} // namespace chert
