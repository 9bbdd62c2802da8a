// The frame of a pass that replaces single rock ops by others that compute the same.
#pragma once

#include "passes/common/Module.h"

namespace chert {

/// Calls `Rewrite` for each `Op` of each function, but for those that already have their plan.
template <typename Base, typename Op, void (*Rewrite)(Op, const Machine &)>
struct RewritePass : Base {
  void runOnOperation() override {
    for (auto function : this->getOperation().template getOps<mlir::func::FuncOp>()) {
      std::optional<Machine> machine = machineOf(function);
      if (!machine)
        return this->signalPassFailure();
      for (Op op : llvm::to_vector(function.template getOps<Op>()))
        if (auto matmul = llvm::dyn_cast<rock::MatmulOpInterface>(*op);
            !matmul || !matmul.getPlanAttr())
          Rewrite(op, *machine);
    }
  }
};

} // namespace chert
