#include "targets/amdgpu/Amdgpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace chert::amdgpu {
namespace {

constexpr unsigned descriptorAddressSpace = 8;
/// Past the end of every buffer that has a descriptor, and far from wrapping round.
constexpr int64_t nowhere = 0x80000000;
/// What the offset field of every chip's buffer instructions holds.
constexpr int64_t immediateRange = 2048;

/// A buffer instruction's operands. The hardware drops what is outside the descriptor.
struct BufferOperands {
  Value descriptor, varying, uniform, flags;
};

BufferOperands bufferOperands(Emitter &b, const GlobalAddress &address, const Chip &chip,
                              bool useImmediate = true) {
  int64_t format = chip.has(Capability::Mfma) ? 0x27000 : 0x31027000;
  Value descriptor = ROCDL::MakeBufferRsrcOp::create(
      b, LLVM::LLVMPointerType::get(b.getContext(), descriptorAddressSpace), address.buffer,
      constantLike(b, b.getI16Type(), 0), constantLike(b, b.getI64Type(), address.bufferBytes),
      constantI32(b, format));
  int64_t immediate = address.ascends && useImmediate ? address.constant % immediateRange : 0;
  Value uniform =
      b.createOrFold<arith::AddIOp>(address.uniform, constantI32(b, address.constant - immediate));
  Value varying = address.varying;
  // Chips disagree on whether the range check covers the scalar offset, so both ways must be right.
  if (!address.ascends)
    varying = arith::AddIOp::create(b, varying, std::exchange(uniform, constantI32(b, 0)));
  if (address.exists)
    varying = arith::SelectOp::create(b, address.exists, varying, constantI32(b, nowhere));
  varying = b.createOrFold<arith::AddIOp>(varying, constantI32(b, immediate),
                                          arith::IntegerOverflowFlags::nuw);
  return {descriptor, varying, uniform, constantI32(b, 0)};
}

bool needsPointer(const GlobalAddress &address) { return address.varying.getType().isInteger(64); }

Value pointerTo(Emitter &b, const GlobalAddress &address) {
  Value pointer =
      offsetPointer(b, offsetPointer(b, address.buffer, address.uniform), address.varying);
  return offsetPointer(b, pointer, constantLike(b, b.getI64Type(), address.constant));
}

void fenceShared(Emitter &b, LLVM::AtomicOrdering ordering) {
  auto fence = LLVM::FenceOp::create(b, ordering, "workgroup");
  fence->setDiscardableAttr(LLVM::LLVMDialect::getMmraAttrName(),
                            b.getAttr<LLVM::MMRATagAttr>("amdgpu-synchronize-as", "local"));
}

/// The fragment in the pieces that the intrinsic takes. It has bf16 as i16, and no vector of one.
Value carried(Emitter &b, Value fragment, std::optional<Element> carrier) {
  Type piece = getElementTypeOrSelf(fragment);
  if (carrier)
    piece = b.getIntegerType(typeOf(*carrier, b.getContext()).getIntOrFloatBitWidth());
  int64_t count = bytesOf(fragment.getType()) / bytesOf(piece);
  return reinterpret(b, fragment, count == 1 ? piece : VectorType::get(count, piece));
}

int64_t scaledFormat(Element element) {
  return element == Element::E2M1 ? 4 : int64_t(element == Element::E5M2);
}

} // namespace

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

Value AmdgpuTarget::exchange(Emitter &b, Value value, Value lane, int64_t distance,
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

void AmdgpuTarget::barrier(Emitter &b, bool pinned) const {
  if (pinned)
    endStretch(b);
  fenceShared(b, LLVM::AtomicOrdering::release);
  ROCDL::SBarrierOp::create(b);
  // LLVM sinks a load past fences and barriers to its use, but not past what may store.
  LLVM::InlineAsmOp::create(b, TypeRange(), ValueRange(), "", "~{memory}",
                            /*has_side_effects=*/true, /*is_align_stack=*/false,
                            LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
  fenceShared(b, LLVM::AtomicOrdering::acquire);
  if (pinned)
    endStretch(b);
}

void AmdgpuTarget::endStretch(Emitter &b) const { ROCDL::SchedBarrier::create(b, 0); }

Value AmdgpuTarget::load(Emitter &b, Type type, const GlobalAddress &address,
                         const Chip &chip) const {
  if (!needsPointer(address)) {
    auto [descriptor, varying, uniform, flags] = bufferOperands(b, address, chip);
    return ROCDL::RawPtrBufferLoadOp::create(b, type, descriptor, varying, uniform, flags,
                                             ArrayAttr(), ArrayAttr(), ArrayAttr());
  }
  Value pointer = pointerTo(b, address);
  if (!address.exists)
    return LLVM::LoadOp::create(b, type, pointer, address.alignment);
  pointer = arith::SelectOp::create(b, address.exists, pointer, address.buffer);
  return arith::SelectOp::create(b, address.exists,
                                 LLVM::LoadOp::create(b, type, pointer, address.alignment),
                                 arith::ConstantOp::create(b, b.getZeroAttr(type)));
}

void AmdgpuTarget::store(Emitter &b, Value value, const GlobalAddress &address,
                         const Chip &chip) const {
  if (needsPointer(address))
    return emitIf(b, address.exists, [&] {
      LLVM::StoreOp::create(b, value, pointerTo(b, address), address.alignment);
    });
  auto [descriptor, varying, uniform, flags] = bufferOperands(b, address, chip);
  ROCDL::RawPtrBufferStoreOp::create(b, value, descriptor, varying, uniform, flags, ArrayAttr(),
                                     ArrayAttr(), ArrayAttr());
}

Value multiply(Emitter &b, const MatrixInstruction &instruction, const MatrixOperands &operands) {
  // B goes first: see Instructions.cpp.
  Value first = carried(b, operands.b, instruction.carrier);
  Value second = carried(b, operands.a, instruction.carrier);
  Value zero = constantI32(b, 0);
  SmallVector<Value> arguments{first, second, operands.sum};
  if (instruction.kind == MatrixInstruction::Kind::Scaled) {
    // Two constant zeros select the form without scales.
    auto scale = [&](Value byte) -> Value {
      return byte ? arith::ExtUIOp::create(b, b.getI32Type(), reinterpret(b, byte, b.getI8Type()))
                  : zero;
    };
    arguments.append({constantI32(b, scaledFormat(instruction.typeB)),
                      constantI32(b, scaledFormat(instruction.typeA)), zero, scale(operands.scaleB),
                      zero, scale(operands.scaleA)});
  } else if (countOf(instruction.c.lanes) == 64) {
    arguments.append(3, zero);
  } else if (instruction.typeA == Element::I8) {
    Value isSigned = constantLike(b, b.getI1Type(), 1);
    Value saturates = constantLike(b, b.getI1Type(), 0);
    arguments = {isSigned, first, isSigned, second, operands.sum, saturates};
  }
  return callIntrinsic(b, operands.sum.getType(), instruction.intrinsic, arguments);
}

void setPriority(Emitter &b, int64_t level) { ROCDL::SetPrioOp::create(b, uint16_t(level)); }

void copyToShared(Emitter &b, Value target, const GlobalAddress &source, int64_t bytes,
                  const Chip &chip) {
  // An immediate offset would move the target too.
  auto [descriptor, varying, uniform, flags] = bufferOperands(b, source, chip, false);
  ROCDL::RawPtrBufferLoadLdsOp::create(b, descriptor, target, constantI32(b, bytes), varying,
                                       uniform, constantI32(b, 0), flags, ArrayAttr(), ArrayAttr(),
                                       ArrayAttr());
}

void waitForCopies(Emitter &b) {
  constexpr uint32_t vectorMemoryAlone = 0x0f70;
  ROCDL::SWaitcntOp::create(b, vectorMemoryAlone);
}

void separateFromCopies(Operation *root) {
  Builder b(root->getContext());
  auto name = b.getStringAttr("copies");
  auto domain = LLVM::AliasScopeDomainAttr::get(b.getContext(), name, StringAttr());
  ArrayAttr scopes =
      b.getArrayAttr(LLVM::AliasScopeAttr::get(b.getContext(), name, domain, StringAttr()));
  root->walk([&](LLVM::AliasAnalysisOpInterface op) {
    if (isa<ROCDL::RawPtrBufferLoadLdsOp>(op))
      op.setAliasScopes(scopes);
    else
      op.setNoAliasScopes(scopes);
  });
}

Value readTransposed(Emitter &b, Value pointer) {
  return ROCDL::ds_read_tr16_b64::create(b, VectorType::get(4, b.getI16Type()), pointer,
                                         ArrayAttr(), ArrayAttr(), ArrayAttr());
}

} // namespace chert::amdgpu
