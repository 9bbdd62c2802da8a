#include "dialect/rock/Launch.h"
#include "passes/analysis/Weights.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"

using namespace mlir;
using chert::rock::LaunchOp;

namespace chert {

#define GEN_PASS_DEF_FINDSETUPPASS
#include "passes/fuse/Passes.h.inc"

namespace {

bool isConstant(Value buffer) {
  auto launch = buffer.getDefiningOp<LaunchOp>();
  return launch ? launch.getSetup() : isWeight(buffer);
}

void findSetup(func::FuncOp host, SymbolTable &kernels) {
  auto kernelOf = [&](LaunchOp launch) {
    return kernels.lookup<func::FuncOp>(launch.getKernel().getLeafReference());
  };
  auto onlyReads = [&](OpOperand &use) {
    auto reader = dyn_cast<LaunchOp>(use.getOwner());
    return reader && !rock::isScratch(kernelOf(reader).getArgument(use.getOperandNumber()));
  };
  auto isStatic = [](Type type) { return cast<ShapedType>(type).hasStaticShape(); };
  Operation *firstOfCall = nullptr;
  for (LaunchOp launch : llvm::make_early_inc_range(host.getOps<LaunchOp>())) {
    if (!llvm::all_of(launch.getInputs(), isConstant) ||
        !llvm::all_of(launch->getUses(), onlyReads) || launch.getWhen() ||
        !llvm::all_of(kernelOf(launch).getOps(),
                      [&](Operation &op) { return llvm::all_of(op.getResultTypes(), isStatic); })) {
      firstOfCall = firstOfCall ? firstOfCall : launch;
      continue;
    }
    launch.setSetup(true);
    if (firstOfCall)
      launch->moveBefore(firstOfCall);
  }
}

struct FindSetup : impl::FindSetupPassBase<FindSetup> {
  void runOnOperation() override {
    ModuleOp module = kernelsOf(getOperation());
    if (!module || asksForOneLaunch(getOperation()))
      return;
    SymbolTable kernels(module);
    for (auto host : getOperation().getOps<func::FuncOp>())
      if (!host.isExternal() && llvm::any_of(host.getArguments(), isWeight))
        findSetup(host, kernels);
  }
};

} // namespace
} // namespace chert
