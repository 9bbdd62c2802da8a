// Threads, shuffles and barriers, in the ROCDL dialect.
#include "targets/amdgpu/Amdgpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace chert::amdgpu {
namespace {

void fenceShared(Emitter &b, LLVM::AtomicOrdering ordering) {
  auto fence = LLVM::FenceOp::create(b, ordering, "workgroup");
  fence->setDiscardableAttr(LLVM::LLVMDialect::getMmraAttrName(),
                            b.getAttr<LLVM::MMRATagAttr>("amdgpu-synchronize-as", "local"));
}

} // namespace

/// LLVM sinks a load past fences and barriers to its use, but not past what may store.
void orderMemory(Emitter &b) {
  LLVM::InlineAsmOp::create(b, TypeRange(), ValueRange(), "", "~{memory}",
                            /*has_side_effects=*/true, /*is_align_stack=*/false,
                            LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
}

void registerDialect(DialectRegistry &registry) { registerROCDLDialectTranslation(registry); }

void AmdgpuTarget::populateLowering(RewritePatternSet &, ConversionTarget &legal) const {
  legal.addLegalDialect<ROCDL::ROCDLDialect>();
}

Attribute AmdgpuTarget::describe(MLIRContext *context, const TargetId &id) const {
  return ROCDL::ROCDLTargetAttr::get(context, 3, "amdgcn-amd-amdhsa", id.chip->name, "", "500");
}

Value AmdgpuTarget::threadId(Emitter &b) const {
  return ROCDL::ThreadIdXOp::create(b, b.getI32Type());
}

Value AmdgpuTarget::workgroupId(Emitter &b) const {
  return ROCDL::BlockIdXOp::create(b, b.getI32Type());
}

Value AmdgpuTarget::makeUniform(Emitter &b, Value value) const {
  return ROCDL::ReadfirstlaneOp::create(b, value.getType(), value);
}

Value AmdgpuTarget::shuffleXor(Emitter &b, Value value, Value lane, int64_t distance,
                               const Chip &chip) const {
  Type type = value.getType();
  if (distance == 16 && chip.waveSize == 32)
    return ROCDL::PermlaneX16Op::create(b, type, value, value, constantI32(b, 0x76543210),
                                        constantI32(b, 0xfedcba98), true, false);
  if (distance < 32)
    return ROCDL::DsSwizzleOp::create(b, type, value, constantI32(b, distance << 10 | 0x1f));
  Value partner = arith::XOrIOp::create(b, lane, constantI32(b, distance));
  return ROCDL::DsBpermuteOp::create(b, type, arith::ShLIOp::create(b, partner, constantI32(b, 2)),
                                     value);
}

Value AmdgpuTarget::anyLane(Emitter &b, Value condition, const Chip &chip) const {
  Value lanes = ROCDL::BallotOp::create(b, b.getIntegerType(unsigned(chip.waveSize)), condition);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, lanes,
                               constantLike(b, lanes.getType(), 0));
}

void AmdgpuTarget::barrier(Emitter &b) const {
  fenceShared(b, LLVM::AtomicOrdering::release);
  ROCDL::SBarrierOp::create(b);
  orderMemory(b);
  fenceShared(b, LLVM::AtomicOrdering::acquire);
}

Value AmdgpuTarget::pin(Emitter &b, Value word) const {
  return LLVM::InlineAsmOp::create(b, word.getType(), word, "", "=v,0", /*has_side_effects=*/true,
                                   /*is_align_stack=*/false, LLVM::TailCallKind::None,
                                   LLVM::AsmDialectAttr(), ArrayAttr())
      .getRes();
}

void AmdgpuTarget::schedulingBarrier(Emitter &b) const { ROCDL::SchedBarrier::create(b, 0); }

void AmdgpuTarget::setPriority(Emitter &b, int64_t level) const {
  ROCDL::SetPrioOp::create(b, uint16_t(level));
}

} // namespace chert::amdgpu
