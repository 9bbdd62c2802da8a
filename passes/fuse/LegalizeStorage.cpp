// Rewrites that leave a function storing only whole bytes, each written by one thread.
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "passes/analysis/Epilogues.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_LEGALIZESTORAGEPASS
#include "passes/fuse/Passes.h.inc"

namespace {

bool isNibbles(Value value) { return getElementTypeOrSelf(value).getIntOrFloatBitWidth() == 4; }

Value nibblesToBytes(OpBuilder &b, Location loc, Value tensor) {
  return createMap(b, loc, tensor, [&](ValueRange x) -> Value {
    Value bits = b.createOrFold<arith::BitcastOp>(loc, b.getI4Type(), x[0]);
    return arith::ExtUIOp::create(b, loc, b.getI8Type(), bits);
  });
}

Value pack(OpBuilder &b, Location loc, Value tensor) {
  Size bytes = bufferSize(tensor.getType());
  return PackOp::create(b, loc, tensorType(bytes, b.getI8Type()), tensor);
}

/// Routes a 4-bit value through a buffer that holds one element in each byte.
void passAsBytes(Value value) {
  OpBuilder b(value.getContext());
  b.setInsertionPointAfterValue(value);
  Location loc = value.getLoc();
  Value bytes = nibblesToBytes(b, loc, value);
  Value again = createMap(b, loc, {MaterializeOp::create(b, loc, bytes)}, [&](ValueRange x) {
    Value bits = arith::TruncIOp::create(b, loc, b.getI4Type(), x[0]);
    return b.createOrFold<arith::BitcastOp>(loc, getElementTypeOrSelf(value), bits);
  });
  value.replaceAllUsesExcept(again, bytes.getDefiningOp());
}

void overlay(ExpandStridesOp expand) {
  OpBuilder b(expand);
  Location loc = expand.getLoc();
  Sizes shape = shapeOf(expand.getOutput());
  auto small = tensorType(shapeOf(expand.getInput()), b.getI1Type());
  Value inside = arith::ConstantOp::create(b, loc, DenseElementsAttr::get(small, true));
  auto padded = [&](Value tensor) -> Value {
    return ViewOp::create(b, loc, tensorType(shape, getElementTypeOrSelf(tensor)), tensor,
                          b.getMultiDimIdentityMap(shape.size()));
  };
  std::array<Value, 3> inputs{padded(inside), padded(expand.getInput()), expand.getOutput()};
  expand.getResult().replaceAllUsesWith(createMap(b, loc, inputs, [&](ValueRange x) -> Value {
    return arith::SelectOp::create(b, loc, x[0], x[1], x[2]);
  }));
}

void legalizeStorage(func::FuncOp function) {
  Block &block = function.front();
  for (auto expand : block.getOps<ExpandStridesOp>())
    if (!expand.getOutput().getDefiningOp<UnwrittenOp>())
      overlay(expand);
  Operation *exit = block.getTerminator();
  OpBuilder b(exit);
  for (OpOperand &result : exit->getOpOperands())
    if (isNibbles(result.get()))
      result.set(pack(b, exit->getLoc(), result.get()));
  function.setType(b.getFunctionType(function.getArgumentTypes(), exit->getOperandTypes()));
  eraseDeadOps(function);

  bool hasNibbles =
      llvm::any_of(block, [](Operation &op) { return llvm::any_of(op.getResults(), isNibbles); });
  while (hasNibbles) {
    EpilogueAnalysis epilogues(block);
    const auto *cut = llvm::find_if(epilogues.cuts(), isNibbles);
    hasNibbles = cut != epilogues.cuts().end();
    if (hasNibbles)
      passAsBytes(*cut);
  }
}

struct LegalizeStorage : impl::LegalizeStoragePassBase<LegalizeStorage> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (function.isExternal())
        continue;
      if (failed(checkKernelLevel(function)))
        return signalPassFailure();
      legalizeStorage(function);
    }
  }
};

} // namespace
} // namespace chert
