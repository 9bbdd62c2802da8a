// Branches that give tiles.
#pragma once

#include "targets/Emitter.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace chert {

/// Emits its ops, and gives what they yield.
using BranchBody = llvm::function_ref<llvm::SmallVector<mlir::Value>()>;

inline mlir::ValueRange emitIfElse(Emitter &b, mlir::Value condition, BranchBody thenBody,
                                   BranchBody elseBody) {
  using mlir::scf::YieldOp;
  return mlir::scf::IfOp::create(
             b, condition, [&](auto &, auto) { YieldOp::create(b, thenBody()); },
             [&](auto &, auto) { YieldOp::create(b, elseBody()); })
      .getResults();
}

} // namespace chert
