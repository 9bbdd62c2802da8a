#include "passes/fuse/Factors.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_EXTRACTBLOCKSCALESPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Operands of 16 bits have matrix instructions already, so only long blocks repay the scaling.
constexpr int64_t leastBlockAgainstHalves = 128;

bool extractScales(GemmOp gemm, const Chip &chip, int64_t block) {
  Factoring factoring(gemm, block);
  std::array ways{factoring.waysToFactor(0), factoring.waysToFactor(1)};
  std::array operands{ways[0].front(), ways[1].front()};
  bool areHalves = ways[0].back().core.bits() <= 16 && ways[1].back().core.bits() <= 16;
  if ((operands[0].factors.empty() && operands[1].factors.empty()) || operands[0].core.isUnsigned ||
      operands[1].core.isUnsigned || (areHalves && block < leastBlockAgainstHalves) ||
      !canScaleBlocks(chip, operands[0].core.step.type(), operands[1].core.step.type(), block))
    return false;
  // Powers of two go into bf16 operands exactly, which is finer than some chips' fp8 sums.
  std::array scales{factoring.scaleOf(operands[0]), factoring.scaleOf(operands[1])};
  for (Value scale : scales)
    if (llvm::any_of(ValueRange(factoring.graph.leavesOf(scale)).getTypes(),
                     llvm::IsaPred<Float8E8M0FNUType>))
      return false;

  OpBuilder b(gemm);
  for (unsigned side : {0, 1}) {
    Sizes shape(shapeOf(gemm->getOperand(side)));
    shape[2 - side] /= block;
    SmallVector<Index> at = Index::variables(shape);
    at.push_back(at[2 - side]);
    scales[side] = factoring.graph.materialize(b, scales[side], shape, at);
    gemm->setOperand(side, operands[side].core.step.materialize(b));
  }
  gemm.getScaleAMutable().assign(scales[0]);
  gemm.getScaleBMutable().assign(scales[1]);
  return true;
}

void extractBlockScales(GemmOp gemm, const Machine &machine) {
  auto isSingleOrLess = [](Value operand) {
    Type type = getElementTypeOrSelf(operand);
    return type.isFloat() && type.getIntOrFloatBitWidth() <= 32;
  };
  if (gemm.getScaleA() || !llvm::all_of(gemm.getOperands().take_front(2), isSingleOrLess))
    return;
  Size depth = depthOf(gemm);
  for (int64_t block : {256, 128, 64, 32})
    if (block < depth.typical() && depth % block == 0 && extractScales(gemm, machine.chip, block)) {
      emitRemark(gemm.getLoc()) << "the operands stay in 8 bits, and their scales go to the sum of "
                                << "each block of " << block << " terms";
      return;
    }
}

struct ExtractBlockScales : RewritePass<impl::ExtractBlockScalesPassBase<ExtractBlockScales>,
                                        GemmOp, extractBlockScales> {
  void runOnOperation() override {
    RewritePass::runOnOperation();
    eraseDeadOpsOfKernels(getOperation());
  }
};

} // namespace
} // namespace chert
