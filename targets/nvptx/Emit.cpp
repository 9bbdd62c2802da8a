#include "targets/nvptx/InlinePtx.h"
#include "targets/nvptx/Nvptx.h"

#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace chert::nvptx {
namespace {

constexpr unsigned clusterAddressSpace = 7;

Value allLanes(Emitter &b) { return constantI32(b, -1); }

/// A workgroup's own shared memory has the same addresses in its cluster's.
Value inCluster(Emitter &b, Value pointer) {
  return LLVM::IntToPtrOp::create(b,
                                  LLVM::LLVMPointerType::get(b.getContext(), clusterAddressSpace),
                                  LLVM::PtrToIntOp::create(b, b.getI64Type(), pointer).getResult());
}

/// A predicated access to global memory. As a branch it would cost a block each, and LLVM would
/// unpack a loaded value inside it, which waits for the load.
struct Transfer {
  Transfer(Emitter &b, Type type, const GlobalAddress &address) {
    int64_t bytes = bytesOf(type);
    count = llvm::divideCeil(bytes, 4);
    piece = b.getIntegerType(bytes < 4 ? 16 : 32);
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
  Type piece;
  std::string guard, width, place;
  SmallVector<Value> operands;
};

NVVM::LdStMatrixShapeAttr eightByEight(Emitter &b) {
  return NVVM::LdStMatrixShapeAttr::get(b.getContext(), 8, 8);
}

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
  return NVVM::NVVMTargetAttr::get(context, 3, "nvptx64-nvidia-cuda", (id.chip->name + "a").str(),
                                   "+ptx80");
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

Value NvptxTarget::exchange(Emitter &b, Value value, Value, int64_t distance, const Chip &) const {
  return NVVM::ShflOp::create(b, value.getType(), allLanes(b), value, constantI32(b, distance),
                              constantI32(b, 31), NVVM::ShflKind::bfly, UnitAttr());
}

void NvptxTarget::barrier(Emitter &b, bool) const { NVVM::Barrier0Op::create(b); }

Value NvptxTarget::load(Emitter &b, Type type, const GlobalAddress &address, const Chip &) const {
  Transfer transfer(b, type, address);
  size_t tied = address.exists ? transfer.count : 0;
  SmallVector<Value> inputs(tied, constantLike(b, transfer.piece, 0));
  inputs.append(transfer.operands);
  std::string text = llvm::formatv("{0}ld.global.{1} {2}, {3};", transfer.guard, transfer.width,
                                   registerList(0, transfer.count), transfer.place);
  SmallVector<Value> pieces =
      inlinePtx(b, text, SmallVector<Type>(transfer.count, transfer.piece), inputs, tied);
  if (transfer.count > 1)
    return vector::FromElementsOp::create(b, type, pieces);
  return type == transfer.piece ? pieces[0] : arith::TruncIOp::create(b, type, pieces[0]);
}

void NvptxTarget::store(Emitter &b, Value value, const GlobalAddress &address, const Chip &) const {
  Transfer transfer(b, value.getType(), address);
  SmallVector<Value> inputs{value};
  if (transfer.count > 1)
    inputs = vector::ToElementsOp::create(b, value).getResults();
  else if (value.getType() != transfer.piece)
    inputs = {arith::ExtUIOp::create(b, transfer.piece, value)};
  inputs.append(transfer.operands);
  std::string text = llvm::formatv("{0}st.global.{1} {2}, {3};", transfer.guard, transfer.width,
                                   transfer.place, registerList(0, transfer.count));
  inlinePtx(b, text, {}, inputs);
}

void endProducts(Emitter &b) { NVVM::WgmmaGroupSyncAlignedOp::create(b); }

void initBarrier(Emitter &b, Value barrier, int64_t arrivals) {
  NVVM::MBarrierInitOp::create(b, barrier, constantI32(b, arrivals), Value());
}

void publishBarriers(Emitter &b, bool toCluster) {
  NVVM::FenceMbarrierInitOp::create(b);
  if (toCluster)
    clusterBarrier(b);
  else
    NVVM::Barrier0Op::create(b);
}

void waitForPhase(Emitter &b, Value barrier, Value parity) {
  constexpr int64_t nanosecondsPerTry = 10'000'000;
  NVVM::MBarrierTryWaitParityOp::create(b, barrier, parity, constantI32(b, nanosecondsPerTry));
}

void arriveExpecting(Emitter &b, Value barrier, int64_t bytes) {
  NVVM::MBarrierArriveExpectTxOp::create(b, Type(), barrier, constantI32(b, bytes),
                                         NVVM::MemScopeKind::CTA, false, Value());
}

void arrive(Emitter &b, Value barrier, Value rank, Value condition) {
  Value address = LLVM::PtrToIntOp::create(b, b.getI32Type(), barrier);
  if (rank)
    address =
        inlinePtx(b, "mapa.shared::cluster.u32 $0, $1, $2;", address.getType(), {address, rank})[0];
  // MLIR's op has no predicate, and a branch among products in flight makes ptxas wait for them.
  inlinePtx(
      b,
      llvm::formatv("@$1 mbarrier.arrive.shared::{0}.b64 _, [$0];", rank ? "cluster" : "cta").str(),
      {}, {address, condition});
}

void clusterBarrier(Emitter &b) {
  NVVM::ClusterArriveRelaxedOp::create(b, UnitAttr());
  NVVM::ClusterWaitOp::create(b, UnitAttr());
}

void namedBarrier(Emitter &b, Value id, int64_t threads, bool waits) {
  if (waits)
    NVVM::BarrierOp::create(b, Type(), id, constantI32(b, threads), NVVM::BarrierReductionAttr(),
                            Value());
  else
    NVVM::BarrierArriveOp::create(b, id, constantI32(b, threads));
}

void waveBarrier(Emitter &b) { NVVM::SyncWarpOp::create(b, allLanes(b)); }

Value addTensorMapParameter(LLVM::LLVMFuncOp kernel) {
  Builder b(kernel.getContext());
  SmallVector<DictionaryAttr> attributes;
  kernel.getAllArgAttrs(attributes);
  // Anything but a grid constant would be copied to local memory, which the engine cannot read.
  attributes.push_back(
      b.getDictionaryAttr({{LLVM::LLVMDialect::getByValAttrName(),
                            TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), 128))},
                           {LLVM::LLVMDialect::getAlignAttrName(), b.getI64IntegerAttr(64)},
                           {NVVM::NVVMDialect::getGridConstantAttrName(), b.getUnitAttr()}}));
  Value parameter = kernel.front().addArgument(b.getType<LLVM::LLVMPointerType>(), kernel.getLoc());
  kernel.setFunctionType(LLVM::LLVMFunctionType::get(
      b.getType<LLVM::LLVMVoidType>(), llvm::to_vector(kernel.front().getArgumentTypes())));
  kernel.setAllArgAttrs(attributes);
  kernel->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
  return parameter;
}

void prefetchTensorMap(Emitter &b, Value map) {
  NVVM::PrefetchOp::create(b, NVVM::PrefetchCacheLevelAttr(), NVVM::CacheEvictionPriorityAttr(),
                           map, Value(), /*tensormap=*/true);
}

void loadBox(Emitter &b, Value target, Value map, ValueRange coordinates, ValueRange taps,
             Value barrier, int64_t receivers) {
  SmallVector<Value> offsets;
  for (Value tap : taps)
    offsets.push_back(arith::TruncIOp::create(b, b.getI16Type(), tap));
  Value mask = receivers > 1 ? constantLike(b, b.getI16Type(), (1 << receivers) - 1) : Value();
  NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
      b, inCluster(b, target), map, coordinates, barrier, offsets, mask, Value(),
      taps.empty() ? NVVM::TMALoadMode::TILE : NVVM::TMALoadMode::IM2COL, false,
      NVVM::CTAGroupKindAttr(), Value());
}

void storeBox(Emitter &b, Value source, Value map, ValueRange coordinates) {
  NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(b, map, source, coordinates, Value(),
                                                     NVVM::TMAStoreMode::TILE, Value());
  NVVM::CpAsyncBulkCommitGroupOp::create(b);
}

void waitForBoxStores(Emitter &b, int64_t pending) {
  NVVM::CpAsyncBulkWaitGroupOp::create(b, uint32_t(pending), b.getUnitAttr());
}

void fenceEngines(Emitter &b) {
  NVVM::FenceProxyOp::create(
      b, NVVM::ProxyKind::async_shared,
      NVVM::SharedSpaceAttr::get(b.getContext(), NVVM::SharedSpace::shared_cta));
}

SmallVector<Value> loadMatrices(Emitter &b, Value row) {
  Type four =
      LLVM::LLVMStructType::getLiteral(b.getContext(), SmallVector<Type>(4, b.getI32Type()));
  Value all = NVVM::LdMatrixOp::create(b, four, row, 4, NVVM::MMALayout::row, eightByEight(b),
                                       NVVM::LdStMatrixEltType::B16);
  return llvm::map_to_vector(llvm::seq<int64_t>(4), [&](int64_t i) -> Value {
    return LLVM::ExtractValueOp::create(b, all, i);
  });
}

void storeMatrices(Emitter &b, Value row, ValueRange matrices) {
  NVVM::StMatrixOp::create(b, row, matrices, NVVM::MMALayout::row, eightByEight(b),
                           NVVM::LdStMatrixEltType::B16);
}

Value electLane(Emitter &b) { return NVVM::ElectSyncOp::create(b, b.getI1Type(), Value()); }

void setRegisterCount(Emitter &b, int64_t count, bool grows) {
  using Action = NVVM::SetMaxRegisterAction;
  NVVM::SetMaxRegisterOp::create(b, uint32_t(count), grows ? Action::increase : Action::decrease);
}

void joinEarlierLaunch(Emitter &b) {
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::launch_dependents);
}

} // namespace chert::nvptx
