// Sharing out shared memory among all that a copy engine moves.
#pragma once

#include "passes/schedule/Workgroup.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace chert {

/// Stages that are filled and freed together.
struct Ring {
  explicit Ring(tile::StageOp first, int64_t slots = 0)
      : stages{first}, isInLoop(llvm::isa<mlir::scf::ForOp>(first->getParentOp())), slots(slots) {}

  int64_t sum(int64_t (*bytesOf)(mlir::Type)) const;

  llvm::SmallVector<tile::StageOp> stages;
  /// It takes a slot for each step, and not one for each piece.
  bool isInLoop;
  int64_t slots;
  tile::RingOp barriers;
  /// One allocation for each stage.
  llvm::SmallVector<mlir::Value> rooms;
};

/// Whether the copy engine can do the load, into rows that run along `inner`.
bool isCopyable(tile::LoadOp load, unsigned inner);

/// Gives the stages their rings. As far as there is room, stores and the whole tiles that a tail or
/// a score function reads go by the copy engine too.
std::vector<Ring> makeRings(Emitter &b, Workgroup &group, int64_t teams);

} // namespace chert
