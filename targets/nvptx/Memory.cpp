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

/// A pointer, and what an instruction's own field adds to it.
std::pair<Value, int64_t> pointerAndImmediate(Emitter &b, const GlobalAddress &address) {
  Value pointer =
      offsetPointer(b, offsetPointer(b, address.buffer, address.uniform), address.varying);
  if (llvm::isInt<24>(address.constant))
    return {pointer, address.constant};
  return {offsetPointer(b, pointer, constantLike(b, b.getI64Type(), address.constant)), 0};
}

/// A predicated access to global memory. As a branch it would cost a block each, and LLVM would
/// unpack a loaded value inside it, which waits for the load.
struct Transfer {
  Transfer(Emitter &b, Type type, const GlobalAddress &address) {
    int64_t bytes = bytesOf(type);
    count = llvm::divideCeil(bytes, 4);
    word = b.getIntegerType(bytes < 4 ? 16 : 32);
    width = count > 1 ? llvm::formatv("v{0}.b32", count).str() : "b" + std::to_string(bytes * 8);
    auto [pointer, immediate] = pointerAndImmediate(b, address);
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

constexpr auto plain = loadMatrices<NVVM::MMALayout::row>;
constexpr auto transposing = loadMatrices<NVVM::MMALayout::col>;

// clang-format off
constexpr SharedCopy matrixCopies[] = {
    {2,  8, "e0 l0 l1",    "l2 l3 l4 e1 e2", plain,       storeMatrices},
    {2,  8, "l2 l3 l4",    "e0 l0 l1 e1 e2", transposing, nullptr},
    {1, 16, "e0 e1 l0 l1", "l2 l3 l4 e2 e3", plain,       nullptr},
    {2,  4, "e0 l0 l1",    "l2 l3 l4 e1",    plain,       nullptr},
    {2,  4, "l2 l3 l4",    "e0 l0 l1 e1",    transposing, nullptr},
    {1,  8, "e0 e1 l0 l1", "l2 l3 l4 e2",    plain,       nullptr},
};
// clang-format on

/// A copy of no bytes fills its place with zeros. Only the widest kind can skip the L1 cache.
void copyAsync(Emitter &b, const AsyncCopy &row, Value target, Value lane,
               const GlobalAddress &source, const Chip &) {
  auto [pointer, immediate] = pointerAndImmediate(b, source);
  Value own = arith::AddIOp::create(b, LLVM::PtrToIntOp::create(b, b.getI32Type(), target),
                                    arith::MulIOp::create(b, lane, constantI32(b, row.bytes)));
  SmallVector<Value> operands{own, pointer};
  if (source.exists)
    operands.push_back(
        arith::SelectOp::create(b, source.exists, constantI32(b, row.bytes), constantI32(b, 0)));
  std::string text = llvm::formatv("cp.async.{0}.shared.global [$0], [$1+{1}], {2}{3};",
                                   row.bytes == 16 ? "cg" : "ca", immediate, row.bytes,
                                   source.exists ? ", $2" : "");
  inlinePtx(b, text, {}, operands);
}

std::pair<Value, Value> swapLanes(Emitter &b, Value x, Value y, Value lane, int64_t distance) {
  Value isUpper = arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                                        arith::AndIOp::create(b, lane, constantI32(b, distance)),
                                        constantI32(b, 0));
  Value received = shuffleXor(b, arith::SelectOp::create(b, isUpper, x, y), distance);
  Value first = arith::SelectOp::create(b, isUpper, received, x);
  return {first, arith::SelectOp::create(b, isUpper, y, received)};
}

} // namespace

InstructionSet NvptxTarget::listInstructions(const Chip &chip) const {
  InstructionSet set;
  if (chip.has(Capability::Wgmma)) {
    set.matrix = wgmmaInstructions();
    set.asyncTransposedBytes = 2;
  }
  llvm::append_range(set.matrix, mmaSyncInstructions(chip));
  for (SharedCopy row : matrixCopies) {
    row.store = chip.has(Capability::StoreMatrix) ? row.store : nullptr;
    set.sharedCopies.push_back(row);
  }
  for (int64_t bytes : {16, 8, 4})
    set.asyncCopies.push_back({bytes, INT64_MAX, copyAsync});
  set.swapDistances = {1, 2};
  set.swapLanes = swapLanes;
  if (chip.has(Capability::TensorCopies))
    set.tma = &hopperTma();
  return set;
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

void NvptxTarget::prefetch(Emitter &b, const GlobalAddress &address) const {
  auto [pointer, immediate] = pointerAndImmediate(b, address);
  SmallVector<Value> operands{pointer};
  if (address.exists)
    operands.push_back(address.exists);
  std::string text =
      llvm::formatv("{0}prefetch.global.L2 [$0+{1}];", address.exists ? "@$1 " : "", immediate);
  inlinePtx(b, text, {}, operands);
}

void NvptxTarget::commitCopies(Emitter &b) const { NVVM::CpAsyncCommitGroupOp::create(b); }

void NvptxTarget::waitForCopies(Emitter &b, int64_t groups, int64_t) const {
  NVVM::CpAsyncWaitGroupOp::create(b, uint32_t(groups));
}

void NvptxTarget::fenceAsyncProxy(Emitter &b) const {
  NVVM::FenceProxyOp::create(
      b, NVVM::ProxyKind::async_shared,
      NVVM::SharedSpaceAttr::get(b.getContext(), NVVM::SharedSpace::shared_cta));
}

} // namespace chert::nvptx
