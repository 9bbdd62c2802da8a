#include "dialect/rock/Scalars.h"
#include "passes/fuse/Factors.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/RewritePass.h"
#include "passes/planning/Search.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_FOLDSCALESPASS
#include "passes/fuse/Passes.h.inc"

namespace {

void foldScales(GemmOp gemm, const Machine &machine) {
  if (!gemm.getScaleA())
    return;
  const Chip &chip = machine.chip;
  // Planning reports a configuration that cannot be read.
  std::optional<TuningConfig> wanted = llvm::expectedToOptional(requestedConfig(gemm, chip));
  bool matrixOff = wanted && wanted->matrixOff;
  auto types =
      llvm::map_to_vector(gemm.getOperands(), [](Value v) { return getElementTypeOrSelf(v); });
  int64_t block = gemm.getScaleBlock();
  bool areExponents = isa<Float8E8M0FNUType>(types[2]) && isa<Float8E8M0FNUType>(types[3]);
  if (areExponents && block == elementsPerScale && !matrixOff &&
      !suitableInstructions(chip, types[0], types[1], usualSize(chip), /*scaled=*/true).empty())
    return;

  OpBuilder b(gemm);
  Location loc = gemm.getLoc();
  bool fitsBf16 =
      areExponents && canHold(b.getBF16Type(), types[0]) && canHold(b.getBF16Type(), types[1]);
  Type wide = fitsBf16 ? Type(b.getBF16Type()) : b.getF32Type();
  // Those that --rock-extract-block-scales takes out of the operands again cost nothing here.
  if (llvm::any_of(types, llvm::IsaPred<Float8E8M0FNUType>) ||
      !canScaleBlocks(chip, types[0], types[1], block))
    emitRemark(loc) << chip.name << " has no instruction for these block scales, so they are "
                    << "multiplied into " << wide << " operands";
  auto scaled = [&](Value operand, Value scales, unsigned axis) {
    SmallVector<Index> at = Index::variables(shapeOf(operand));
    at[axis] = at[axis] / block;
    Value each = createView(b, loc, scales, shapeOf(operand), at);
    return createMap(b, loc, {operand, each}, [&](ValueRange x) {
      Value element = convertScalar(b, loc, x[0], b.getF32Type());
      Value scale = convertScalar(b, loc, x[1], b.getF32Type());
      return convertScalar(b, loc, createMultiply(b, loc, element, scale), wide);
    });
  };
  gemm.getAMutable().assign(scaled(gemm.getA(), gemm.getScaleA(), 2));
  gemm.getBMutable().assign(scaled(gemm.getB(), gemm.getScaleB(), 1));
  gemm.getScaleAMutable().clear();
  gemm.getScaleBMutable().clear();
}

struct FoldScales : RewritePass<impl::FoldScalesPassBase<FoldScales>, GemmOp, foldScales> {};

} // namespace
} // namespace chert
