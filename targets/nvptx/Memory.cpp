// Loads and stores, and the rows for copies into and out of shared memory.
#include "targets/nvptx/InlinePtx.h"
#include "targets/nvptx/Nvptx.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace chert::nvptx {
namespace {

/// A predicated access to global memory. As a branch it would cost a block each, and LLVM would
/// unpack a loaded value inside it, which waits for the load.
struct Transfer {
  Transfer(Emitter &b, Type type, const GlobalAddress &address) {
    int64_t bytes = bytesOf(type);
    count = llvm::divideCeil(bytes, 4);
    word = b.getIntegerType(bytes < 4 ? 16 : 32);
    width = count > 1 ? llvm::formatv("v{0}.b32", count).str() : "b" + std::to_string(bytes * 8);
    Value pointer =
        offsetPointer(b, offsetPointer(b, address.buffer, address.uniform), address.varying);
    int64_t immediate = llvm::isInt<24>(address.constant) ? address.constant : 0;
    if (immediate != address.constant)
      pointer = offsetPointer(b, pointer, constantLike(b, b.getI64Type(), address.constant));
    place = llvm::formatv("[${0}+{1}]", count, immediate);
    operands.push_back(pointer);
    if (address.exists) {
      guard = llvm::formatv("@${0} ", count + 1);
      operands.push_back(address.exists);
    }
  }

  size_t count;
  Type word;
  std::string guard, width, place;
  SmallVector<Value> operands;
};

// ldmatrix and stmatrix move 8x8 matrices of 16-bit elements, each an i32 in every lane.

NVVM::LdStMatrixShapeAttr eightByEight(Emitter &b) {
  return NVVM::LdStMatrixShapeAttr::get(b.getContext(), 8, 8);
}

template <NVVM::MMALayout Order>
Value loadMatrices(Emitter &b, const SharedCopy &row, Value pointer) {
  int64_t count = row.elements * row.elementBytes / 4;
  Type words =
      LLVM::LLVMStructType::getLiteral(b.getContext(), SmallVector<Type>(count, b.getI32Type()));
  Value all = NVVM::LdMatrixOp::create(b, words, pointer, count, Order, eightByEight(b),
                                       NVVM::LdStMatrixEltType::B16);
  return gather(b, cellsOf(llvm::map_to_vector(llvm::seq(count), [&](int64_t i) -> Value {
                  return LLVM::ExtractValueOp::create(b, all, i);
                })));
}

void storeMatrices(Emitter &b, const SharedCopy &, Value pointer, Value bits) {
  NVVM::StMatrixOp::create(b, pointer, wordsOf(b, bits), NVVM::MMALayout::row, eightByEight(b),
                           NVVM::LdStMatrixEltType::B16);
}

} // namespace

InstructionSet NvptxTarget::listInstructions(const Chip &chip) const {
  constexpr auto plain = loadMatrices<NVVM::MMALayout::row>;
  return {.matrix = wgmmaInstructions(),
          .sharedCopies = {{2, 8, "e0 l0 l1", "l2 l3 l4 e1 e2", plain, storeMatrices}},
          .tma = &hopperTma()};
}

Value NvptxTarget::load(Emitter &b, Type type, const GlobalAddress &address, const Chip &) const {
  Transfer transfer(b, type, address);
  size_t tied = address.exists ? transfer.count : 0;
  SmallVector<Value> inputs(tied, constantLike(b, transfer.word, 0));
  inputs.append(transfer.operands);
  std::string text = llvm::formatv("{0}ld.global.{1} {2}, {3};", transfer.guard, transfer.width,
                                   registerList(0, transfer.count), transfer.place);
  SmallVector<Value> words =
      inlinePtx(b, text, SmallVector<Type>(transfer.count, transfer.word), inputs, tied);
  if (transfer.count > 1)
    return vector::FromElementsOp::create(b, type, words);
  return type == transfer.word ? words[0] : arith::TruncIOp::create(b, type, words[0]);
}

void NvptxTarget::store(Emitter &b, Value value, const GlobalAddress &address, const Chip &) const {
  Transfer transfer(b, value.getType(), address);
  SmallVector<Value> inputs{value};
  if (transfer.count > 1)
    inputs = vector::ToElementsOp::create(b, value).getResults();
  else if (value.getType() != transfer.word)
    inputs = {arith::ExtUIOp::create(b, transfer.word, value)};
  inputs.append(transfer.operands);
  std::string text = llvm::formatv("{0}st.global.{1} {2}, {3};", transfer.guard, transfer.width,
                                   transfer.place, registerList(0, transfer.count));
  inlinePtx(b, text, {}, inputs);
}

void NvptxTarget::commitCopies(Emitter &b) const { NVVM::CpAsyncCommitGroupOp::create(b); }

void NvptxTarget::waitForCopies(Emitter &b, int64_t pending) const {
  NVVM::CpAsyncWaitGroupOp::create(b, uint32_t(pending));
}

void NvptxTarget::fenceAsyncProxy(Emitter &b) const {
  NVVM::FenceProxyOp::create(
      b, NVVM::ProxyKind::async_shared,
      NVVM::SharedSpaceAttr::get(b.getContext(), NVVM::SharedSpace::shared_cta));
}

} // namespace chert::nvptx
