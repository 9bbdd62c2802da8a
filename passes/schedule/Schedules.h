// The two families of schedule, and what they share. Both take the same tile program.
#pragma once

#include "passes/schedule/Workgroup.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace chert {

/// Every wave both loads and multiplies, and barriers keep them in step.
Launch scheduleStaged(Workgroup &group);
/// A producer drives the copy engine through tile after tile, and consumers multiply. There is no
/// launch, and the kernel is as it was, if the engine cannot do all the stages.
std::optional<Launch> scheduleRoles(Workgroup &group);

/// The batch, row and column of piece `number` of the grid, in an order that suits the caches.
std::array<mlir::Value, 3> pieceOf(Emitter &b, tile::GridOp grid, mlir::Value number);
/// The piece for a workgroup, such that each chiplet, with its own cache, gets runs of them.
mlir::Value spreadOverChiplets(Emitter &b, mlir::Value workgroup, int64_t pieces,
                               const Machine &machine);
/// For uneven pieces that at most `workgroups` take in rounds, back and forth. That evens out only
/// if bands and rounds keep in step, so this may narrow the band and give fewer workgroups.
int64_t balanceRounds(tile::GridOp grid, int64_t workgroups);
inline int64_t piecesOf(tile::GridOp grid) {
  return mlir::ShapedType::getNumElements(grid.getExtents());
}
/// Moves the grid's body to the builder's place, for that piece, and erases the grid.
void inlineGrid(Emitter &b, tile::GridOp grid, std::array<mlir::Value, 3> piece);

/// Follows each asynchronous product by a wait for it.
void waitAfterProducts(Workgroup &group);
/// The wait for the loop's one product, if that only adds to the sum that the loop carries.
tile::WaitDotsOp waitForCarriedSum(mlir::scf::ForOp loop);
/// Waits for that sum behind the loop, so that it may stay in flight from step to step.
tile::WaitDotsOp waitBehind(mlir::scf::ForOp loop);

/// In a loop of two chained products, starts the first of the next step with the second of this
/// one, so that the work between them overlaps a product. With `inTurns`, teams start theirs in
/// turn.
void overlapChainedProducts(mlir::scf::ForOp loop, bool inTurns);

/// The bytes of each lane in a direct load of this tile, or 0 if there can be none.
int64_t directLoadBytes(const Access &access, mlir::Type buffer, mlir::Type shared,
                        const Chip &chip);

} // namespace chert
