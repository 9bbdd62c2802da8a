// What the passes that move the waits of asynchronous tile.mma share.
#pragma once

#include "dialect/tile/Tile.h"

namespace chert {

/// The wait that directly follows an asynchronous `tile.mma` and is for it alone, or null.
inline tile::MmaWaitOp ownWait(tile::MmaOp mma) {
  auto wait = llvm::dyn_cast_if_present<tile::MmaWaitOp>(mma->getNextNode());
  bool isOwn = wait && wait.getPending() == 0 && mma->hasOneUse() &&
               llvm::equal(wait.getStarted(), mma->getResults());
  return isOwn ? wait : nullptr;
}

/// The pipeline that has filled the buffer, or null.
inline tile::PipelineOp pipelineOf(mlir::Value shared) {
  auto buffer = shared.getDefiningOp<tile::SharedIndexOp>();
  auto wait = buffer ? buffer.getIndex().getDefiningOp<tile::ConsumerWaitOp>() : nullptr;
  return wait ? wait.getPipeline().getDefiningOp<tile::PipelineOp>() : nullptr;
}

} // namespace chert
