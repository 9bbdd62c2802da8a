#include "passes/analysis/Contiguity.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/analysis/Weights.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/fuse/Rewrites.h"
#include "passes/planning/FusionCosts.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "passes/fuse/Passes.h.inc"

namespace {

void packWeights(rock::GemmOp gemm, const Machine &machine) {
  if (machine.hasOneLaunch || llvm::none_of(gemm.getMatrices(), [](OpOperand &use) {
        return followsFromWeights(use.get());
      }))
    return;
  Workload work(gemm, machine);
  // TMA, and matrix instructions that read shared memory, take either order.
  bool takesTransposed = InstructionSet::of(machine.chip).tma;
  for (auto [use, operand] : llvm::zip(gemm.getMatrices(), work.operands)) {
    Value weights = use.get();
    bool isAwkward = operand.loadBytes < vectorBytes ||
                     (operand.isTransposed && (operand.spansAxes || !takesTransposed));
    if (!isAwkward || !followsFromWeights(weights) || !plainAccess(weights) ||
        elementsOf(weights) > 2 * elementsOf(beforeViews(weights)))
      continue;
    emitRemark(gemm.getLoc(), "these weights are stored once with K contiguous");
    OpBuilder b(gemm);
    use.set(repacked(b, gemm.getLoc(), weights, operand.depthAxis + 1));
  }
}

struct PackWeights
    : RewritePass<impl::PackWeightsPassBase<PackWeights>, rock::GemmOp, packWeights> {};

} // namespace
} // namespace chert
