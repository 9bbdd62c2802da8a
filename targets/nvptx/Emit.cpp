// Threads, shuffles and barriers, in the NVVM dialect.
#include "targets/nvptx/InlinePtx.h"
#include "targets/nvptx/Nvptx.h"

#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace chert::nvptx {
namespace {

Value allLanes(Emitter &b) { return constantI32(b, -1); }

} // namespace

void registerDialect(DialectRegistry &registry) { registerNVVMDialectTranslation(registry); }

void NvptxTarget::populateLowering(RewritePatternSet &patterns, ConversionTarget &legal) const {
  legal.addDynamicallyLegalDialect<NVVM::NVVMDialect>([](Operation *op) {
    auto inlined = dyn_cast<NVVM::BasicPtxBuilderInterface>(op);
    return !inlined || inlined.hasIntrinsic();
  });
  populateNVVMToLLVMConversionPatterns(patterns);
}

Attribute NvptxTarget::describe(MLIRContext *context, const TargetId &id) const {
  PtxTarget target(*id.chip);
  return NVVM::NVVMTargetAttr::get(context, 3, "nvptx64-nvidia-cuda", target.processor,
                                   target.features);
}

Value NvptxTarget::threadId(Emitter &b) const {
  return NVVM::ThreadIdXOp::create(b, b.getI32Type());
}

Value NvptxTarget::workgroupId(Emitter &b) const {
  return NVVM::BlockIdXOp::create(b, b.getI32Type());
}

Value NvptxTarget::makeUniform(Emitter &b, Value value) const {
  return NVVM::ShflOp::create(b, value.getType(), allLanes(b), value, constantI32(b, 0),
                              constantI32(b, 31), NVVM::ShflKind::idx, UnitAttr());
}

Value shuffleXor(Emitter &b, Value value, int64_t distance) {
  return NVVM::ShflOp::create(b, value.getType(), allLanes(b), value, constantI32(b, distance),
                              constantI32(b, 31), NVVM::ShflKind::bfly, UnitAttr());
}

Value NvptxTarget::shuffleXor(Emitter &b, Value value, Value, int64_t distance,
                              const Chip &) const {
  return nvptx::shuffleXor(b, value, distance);
}

Value NvptxTarget::anyLane(Emitter &b, Value condition, const Chip &) const {
  return NVVM::VoteSyncOp::create(b, b.getI1Type(), allLanes(b), condition,
                                  NVVM::VoteSyncKind::any);
}

void NvptxTarget::barrier(Emitter &b) const { NVVM::Barrier0Op::create(b); }

Value NvptxTarget::pin(Emitter &b, Value word) const {
  return inlinePtx(b, "", word.getType(), word, 1)[0];
}

void NvptxTarget::joinEarlierLaunch(Emitter &b) const {
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
}

void NvptxTarget::admitNextLaunch(Emitter &b) const {
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::launch_dependents);
}

} // namespace chert::nvptx
