// Buffer instructions, and the rows for copies into and out of LDS.
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "targets/amdgpu/Amdgpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;

namespace chert::amdgpu {
namespace {

constexpr unsigned descriptorAddressSpace = 8;
/// The offset of a masked lane: past the end of every buffer that has a descriptor, and far from
/// wrapping round.
constexpr int64_t nowhere = 0x80000000;
/// What the offset field of every chip's buffer instructions holds.
constexpr int64_t immediateRange = 2048;

/// A buffer instruction's operands. The hardware drops what is outside the descriptor.
struct BufferOperands {
  Value descriptor, varying, uniform, flags;
};

BufferOperands bufferOperands(Emitter &b, const GlobalAddress &address, const Chip &chip,
                              bool useImmediate = true) {
  // The descriptor's last word asks for raw 32-bit data. From gfx10 on it also selects the bounds
  // check.
  int64_t format = llvm::AMDGPU::getIsaVersion(chip.name).Major < 10 ? 0x27000 : 0x31027000;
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

void loadToLds(Emitter &b, const AsyncCopy &row, Value target, Value, const GlobalAddress &source,
               const Chip &chip) {
  // An immediate offset would move the target too.
  auto [descriptor, varying, uniform, flags] = bufferOperands(b, source, chip, false);
  ROCDL::RawPtrBufferLoadLdsOp::create(b, descriptor, target, constantI32(b, row.bytes), varying,
                                       uniform, constantI32(b, 0), flags, ArrayAttr(), ArrayAttr(),
                                       ArrayAttr());
}

Value readTransposed(Emitter &b, const SharedCopy &, Value pointer) {
  return ROCDL::ds_read_tr16_b64::create(b, VectorType::get(4, b.getI16Type()), pointer,
                                         ArrayAttr(), ArrayAttr(), ArrayAttr());
}

std::pair<Value, Value> swapLanes(Emitter &b, Value x, Value y, Value /*lane*/, int64_t distance) {
  Value no = constantLike(b, b.getI1Type(), 0);
  Value both =
      callIntrinsic(b, LLVM::LLVMStructType::getLiteral(b.getContext(), {x.getType(), y.getType()}),
                    "llvm.amdgcn.permlane" + Twine(distance) + ".swap", {x, y, no, no});
  Value first = LLVM::ExtractValueOp::create(b, both, ArrayRef<int64_t>{0});
  return {first, LLVM::ExtractValueOp::create(b, both, ArrayRef<int64_t>{1})};
}

} // namespace

InstructionSet AmdgpuTarget::listInstructions(const Chip &chip) const {
  constexpr int64_t descriptorRange = int64_t(1) << 29;
  InstructionSet set{matrixInstructions(chip)};
  if (chip.has(Capability::TransposingReads))
    set.sharedCopies.push_back({2, 4, "l0 l1", "l2 l3 e0 e1 l4 l5", readTransposed, nullptr});
  if (chip.has(Capability::WideDirectToLds))
    set.asyncCopies.push_back({16, descriptorRange, loadToLds});
  if (chip.has(Capability::DirectToLds))
    set.asyncCopies.push_back({4, descriptorRange, loadToLds});
  if (chip.has(Capability::LaneSwaps)) {
    set.swapDistances = {16, 32};
    set.swapLanes = swapLanes;
  }
  return set;
}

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
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
  auto loadAt = [&](Value at) -> Value {
    return LLVM::LoadOp::create(b, type, at, address.alignment);
  };
  // Masked lanes read the buffer's start, which saves a branch, unless it may have none.
  if (!address.mayBeEmpty)
    return arith::SelectOp::create(
        b, address.exists,
        loadAt(arith::SelectOp::create(b, address.exists, pointer, address.buffer)), zero);
  return scf::IfOp::create(
             b, address.exists,
             [&](OpBuilder &, Location) { scf::YieldOp::create(b, loadAt(pointer)); },
             [&](OpBuilder &, Location) { scf::YieldOp::create(b, zero); })
      .getResult(0);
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

/// The counter is of instructions, which complete in order. Other loads among the copies only make
/// the wait longer than it need be.
void AmdgpuTarget::waitForCopies(Emitter &b, int64_t groups, int64_t copies) const {
  constexpr uint32_t otherCounters = 0x0f70;
  auto count = uint32_t(std::min<int64_t>(groups * copies, 63));
  ROCDL::SWaitcntOp::create(b, otherCounters | (count & 15) | count >> 4 << 14);
}

void AmdgpuTarget::finishKernel(Operation *root) const {
  // Without these promises, a float is added by a loop that compares and swaps.
  root->walk([](LLVM::AtomicRMWOp add) {
    if (add.getBinOp() == LLVM::AtomicBinOp::fadd)
      for (StringRef promise : {"rocdl.no_fine_grained_memory", "rocdl.no_remote_memory"})
        add->setDiscardableAttr(promise, UnitAttr::get(add.getContext()));
  });
  // Accesses to LDS need not wait for the copies in flight, since the schedule does its own
  // waiting.
  if (!root->walk([](ROCDL::RawPtrBufferLoadLdsOp) { return WalkResult::interrupt(); })
           .wasInterrupted())
    return;
  Emitter b(root->getLoc(), root->getContext());
  // A fence before a barrier would wait for all of them too.
  root->walk([&](LLVM::FenceOp fence) {
    if (!fence->hasAttr(LLVM::LLVMDialect::getMmraAttrName()))
      return;
    if (fence.getOrdering() == LLVM::AtomicOrdering::release) {
      b.setInsertionPoint(fence);
      orderMemory(b);
      constexpr uint32_t onlyLds = 0xc07f;
      ROCDL::SWaitcntOp::create(b, onlyLds);
    }
    fence.erase();
  });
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

} // namespace chert::amdgpu
