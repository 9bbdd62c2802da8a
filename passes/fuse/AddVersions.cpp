#include "dialect/rock/Launch.h"
#include "dialect/tile/Tile.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_ADDVERSIONSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Adds a launch of another kernel into the same buffers, behind the one that there is.
LaunchOp launchInstead(LaunchOp launch, StringAttr kernel) {
  OpBuilder b(launch->getNextNode());
  auto other = cast<LaunchOp>(b.clone(*launch));
  other.setKernelAttr(kernelSymbol(kernel));
  for (auto [result, written] : llvm::zip(launch.getResults(), other.getResults())) {
    Value old = result;
    auto update = old.hasOneUse() ? dyn_cast<OverwriteOp>(*old.user_begin()) : nullptr;
    if (update && update.getWritten() == old) {
      update->moveBefore(other);
      old = update;
    }
    b.setInsertionPointAfter(other);
    auto both = OverwriteOp::create(b, launch.getLoc(), old.getType(), old, written);
    old.replaceAllUsesExcept(both, both);
  }
  return other;
}

void addVersions(LaunchOp launch, SymbolTable &kernels) {
  auto kernel = kernels.lookup<func::FuncOp>(launch.getKernel().getLeafReference());
  if (!kernel || kernel.getOps<GemmOp>().empty())
    return;
  auto matmulOf = [](func::FuncOp function) { return *function.getOps<GemmOp>().begin(); };
  ArrayAttr versions = matmulOf(kernel).getVersionsAttr();
  if (!versions)
    return;
  matmulOf(kernel).removeVersionsAttr();
  auto others = llvm::filter_to_vector(versions.getAsRange<VersionAttr>(),
                                       [](VersionAttr version) { return version.getWhen() != 0; });
  Size otherwise = 1;
  for (VersionAttr version : others)
    otherwise = otherwise - version.getWhen();
  // The versions may leave no size to the kernel's own plan.
  if (otherwise == 0) {
    matmulOf(kernel).setPlanAttr(others.back().getPlan());
    otherwise = others.pop_back_val().getWhen();
  }
  if (others.empty())
    return;
  LaunchOp last = launch;
  for (VersionAttr version : others) {
    func::FuncOp copy = kernel.clone();
    matmulOf(copy).setPlanAttr(version.getPlan());
    last = launchInstead(last, kernels.insert(copy));
    last.setWhen(version.getWhen());
  }
  launch.setWhen(otherwise);
}

struct AddVersions : impl::AddVersionsPassBase<AddVersions> {
  void runOnOperation() override {
    ModuleOp module = kernelsOf(getOperation());
    if (!module)
      return;
    SymbolTable kernels(module);
    for (LaunchOp launch : tile::collect<LaunchOp>(getOperation()))
      addVersions(launch, kernels);
  }
};

} // namespace
} // namespace chert
