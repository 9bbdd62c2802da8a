#include "dialect/rock/Scalars.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_RESHAPEWORKPASS
#include "passes/fuse/Passes.h.inc"

namespace {

bool turnsMatrixOff(StringAttr text, const Chip &chip) {
  auto config = llvm::expectedToOptional(Config::parse(text ? text.getValue() : "", chip));
  return config && config->matrixOff;
}

struct ReshapeWork : impl::ReshapeWorkPassBase<ReshapeWork> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      std::optional<Machine> machine = machineOf(function);
      if (!machine)
        return signalPassFailure();
      function.walk([&](GemmOp gemm) {
        gemm = foldScales(gemm, machine->chip,
                          turnsMatrixOff(gemm.getPerfConfigAttr(), machine->chip));
        if (!sumDepthwise(gemm))
          repackOperands(rearrange(gemm, *machine), *machine);
      });
      function.walk([&](AttentionOp attention) { repackOperands(packHeads(attention), *machine); });
      function.walk([&](ReduceOp reduce) { splitReduction(reduce, *machine); });
    }
  }
};

} // namespace

GemmOp foldScales(GemmOp gemm, const Chip &chip, bool matrixOff) {
  if (!gemm.getScaleA())
    return gemm;
  auto types =
      llvm::map_to_vector(gemm.getOperands(), [](Value v) { return getElementTypeOrSelf(v); });
  int64_t block = shapeOf(gemm.getA())[2] / shapeOf(gemm.getScaleA())[2];
  bool areExponents = isa<Float8E8M0FNUType>(types[2]) && isa<Float8E8M0FNUType>(types[3]);
  if (areExponents && block == elementsPerScale && !matrixOff &&
      !suitableInstructions(chip, types[0], types[1], 16, /*scaled=*/true).empty())
    return gemm;

  OpBuilder b(gemm);
  Location loc = gemm.getLoc();
  bool fitsBf16 =
      areExponents && canHold(b.getBF16Type(), types[0]) && canHold(b.getBF16Type(), types[1]);
  Type wide = fitsBf16 ? Type(b.getBF16Type()) : b.getF32Type();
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
  return gemm;
}

} // namespace chert
