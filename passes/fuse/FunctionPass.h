// The frame of a pass that rewrites whole functions on tensors.
#pragma once

#include "passes/common/Module.h"

namespace chert {

/// Runs a `Rewriter` on each function that has a body. Dead ops, which would count as readers of
/// their operands, are erased before and after.
template <typename Base, typename Rewriter>
struct FunctionPass : Base {
  void runOnOperation() override {
    for (auto function : this->getOperation().template getOps<mlir::func::FuncOp>()) {
      if (function.isExternal())
        continue;
      std::optional<Machine> machine = machineOf(function);
      if (!machine || mlir::failed(checkKernelLevel(function)))
        return this->signalPassFailure();
      eraseDeadOps(function);
      Rewriter(function, *machine).run();
      eraseDeadOps(function);
    }
  }
};

} // namespace chert
