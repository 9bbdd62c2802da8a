#include "targets/Target.h"

#include "targets/amdgpu/Amdgpu.h"
#include "targets/nvptx/Nvptx.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert {

const Target &Target::of(const Chip &chip) {
  static const amdgpu::AmdgpuTarget amd;
  static const nvptx::NvptxTarget nvidia;
  return chip.vendor == Vendor::Amd ? static_cast<const Target &>(amd) : nvidia;
}

void Target::registerDialects(DialectRegistry &registry) {
  amdgpu::registerDialect(registry);
  nvptx::registerDialect(registry);
}

Value constantLike(Emitter &b, Type type, int64_t value) {
  return arith::ConstantOp::create(
      b, b.getIntegerAttr(type, APInt(64, value).trunc(type.getIntOrFloatBitWidth())));
}

int64_t bytesOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return (vector ? vector.getNumElements() : 1) *
         getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8;
}

Type bitsType(Emitter &b, int64_t bytes) {
  if (bytes <= 4)
    return b.getIntegerType(bytes * 8);
  return VectorType::get(bytes / 4, b.getI32Type());
}

Value reinterpret(Emitter &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  auto asVector = [](Type some) {
    return isa<VectorType>(some) ? cast<VectorType>(some) : VectorType::get(1, some);
  };
  if (!isa<VectorType>(value.getType()))
    value = vector::BroadcastOp::create(b, asVector(value.getType()), value);
  if (value.getType() != asVector(type))
    value = vector::BitCastOp::create(b, asVector(type), value);
  return isa<VectorType>(type) ? value : vector::ExtractOp::create(b, value, 0);
}

Value offsetPointer(Emitter &b, Value pointer, Value bytes) {
  return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer, bytes);
}

Value callIntrinsic(Emitter &b, Type result, StringRef name, ValueRange arguments) {
  return LLVM::CallIntrinsicOp::create(b, result, b.getStringAttr(name), arguments).getResult(0);
}

void emitIf(Emitter &b, Value condition, function_ref<void()> body) {
  if (!condition)
    return body();
  auto branch = scf::IfOp::create(b, condition, /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  body();
}

} // namespace chert
