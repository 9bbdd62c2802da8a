#include "dialect/rock/Launch.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"

#include "mlir/IR/OperationSupport.h"

#include <map>

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_MERGEKERNELSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

DictionaryAttr attributesButName(func::FuncOp kernel) {
  NamedAttrList attributes(kernel->getAttrDictionary());
  attributes.erase(kernel.getSymNameAttrName());
  return attributes.getDictionary(kernel.getContext());
}

size_t hashOf(func::FuncOp kernel) {
  llvm::hash_code hash = hash_value(attributesButName(kernel));
  kernel.getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(
        hash, OperationEquivalence::computeHash(op, OperationEquivalence::ignoreHashValue,
                                                OperationEquivalence::ignoreHashValue,
                                                OperationEquivalence::IgnoreLocations));
  });
  return hash;
}

bool areIdentical(func::FuncOp a, func::FuncOp b) {
  return attributesButName(a) == attributesButName(b) &&
         OperationEquivalence::isRegionEquivalentTo(&a.getBody(), &b.getBody(),
                                                    OperationEquivalence::IgnoreLocations);
}

struct MergeKernels : impl::MergeKernelsPassBase<MergeKernels> {
  void runOnOperation() override {
    // Each function then keeps a kernel of its own name.
    if (asksForOneLaunch(getOperation()))
      return;
    ModuleOp kernels = kernelsOf(getOperation());
    if (!kernels)
      return;
    std::map<size_t, SmallVector<func::FuncOp, 1>> kept;
    DenseMap<StringAttr, StringAttr> replacements;
    for (auto kernel : llvm::make_early_inc_range(kernels.getOps<func::FuncOp>())) {
      auto &alike = kept[hashOf(kernel)];
      auto *same = llvm::find_if(alike, [&](auto other) { return areIdentical(kernel, other); });
      if (same == alike.end()) {
        alike.push_back(kernel);
        continue;
      }
      replacements[kernel.getNameAttr()] = same->getNameAttr();
      kernel.erase();
    }
    getOperation().walk([&](rock::LaunchOp launch) {
      if (StringAttr name = replacements.lookup(launch.getKernel().getLeafReference()))
        launch.setKernelAttr(rock::kernelSymbol(name));
    });
  }
};

} // namespace
} // namespace chert
