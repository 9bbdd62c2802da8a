// Hopper's TMA, mbarriers and warp specialisation.
#include "targets/nvptx/InlinePtx.h"
#include "targets/nvptx/Nvptx.h"
#include "targets/nvptx/TensorCopy.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace chert::nvptx {
namespace {

constexpr unsigned clusterAddressSpace = 7;

/// A workgroup's own shared memory has the same addresses in its cluster's.
Value inCluster(Emitter &b, Value pointer) {
  return LLVM::IntToPtrOp::create(b,
                                  LLVM::LLVMPointerType::get(b.getContext(), clusterAddressSpace),
                                  LLVM::PtrToIntOp::create(b, b.getI64Type(), pointer).getResult());
}

/// What `createpolicy.fractional.L2::evict_first` gives.
Value evictFirst(Emitter &b) { return constantLike(b, b.getI64Type(), 0x12F0'0000'0000'0000); }

class HopperTma final : public Tma {
  std::optional<TmaCopy> matchLoad(const Access &access, Pair tile,
                                   int64_t elementBytes) const override {
    return matchTensorLoad(access, tile, elementBytes);
  }

  std::optional<TmaCopy> matchStore(const Access &access, Pair tile,
                                    int64_t elementBytes) const override {
    return matchTensorStore(access, tile, elementBytes);
  }

  void initMbarrier(Emitter &b, Value mbarrier, int64_t arrivals) const override {
    NVVM::MBarrierInitOp::create(b, mbarrier, constantI32(b, arrivals), Value());
  }

  void publishMbarriers(Emitter &b, bool toCluster) const override {
    NVVM::FenceMbarrierInitOp::create(b);
    if (toCluster)
      clusterBarrier(b, /*publishes=*/false);
    else
      NVVM::Barrier0Op::create(b);
  }

  void waitForPhase(Emitter &b, Value mbarrier, Value parity) const override {
    constexpr int64_t nanosecondsPerTry = 10'000'000;
    NVVM::MBarrierTryWaitParityOp::create(b, mbarrier, parity, constantI32(b, nanosecondsPerTry));
  }

  void arriveExpecting(Emitter &b, Value mbarrier, int64_t bytes) const override {
    NVVM::MBarrierArriveExpectTxOp::create(b, Type(), mbarrier, constantI32(b, bytes),
                                           NVVM::MemScopeKind::CTA, false, Value());
  }

  void completeBytes(Emitter &b, Value mbarrier, int64_t bytes) const override {
    NVVM::MBarrierCompleteTxOp::create(b, mbarrier, constantI32(b, bytes), NVVM::MemScopeKind::CTA);
  }

  void arrive(Emitter &b, Value mbarrier, Value rank, Value condition) const override {
    Value address = LLVM::PtrToIntOp::create(b, b.getI32Type(), mbarrier);
    if (rank)
      address = inlinePtx(b, "mapa.shared::cluster.u32 $0, $1, $2;", address.getType(),
                          {address, rank})[0];
    // MLIR's op has no predicate, and a branch while wgmma is in flight makes ptxas wait for it.
    inlinePtx(
        b,
        llvm::formatv("@$1 mbarrier.arrive.shared::{0}.b64 _, [$0];", rank ? "cluster" : "cta")
            .str(),
        {}, {address, condition});
  }

  void clusterBarrier(Emitter &b, bool publishes) const override {
    if (publishes)
      NVVM::ClusterArriveOp::create(b, UnitAttr());
    else
      NVVM::ClusterArriveRelaxedOp::create(b, UnitAttr());
    NVVM::ClusterWaitOp::create(b, UnitAttr());
  }

  Value inWorkgroup(Emitter &b, Value pointer, int64_t rank) const override {
    return NVVM::MapaOp::create(b, LLVM::LLVMPointerType::get(b.getContext(), clusterAddressSpace),
                                pointer, constantI32(b, rank));
  }

  void namedBarrier(Emitter &b, Value id, int64_t threads, bool waits) const override {
    if (waits)
      NVVM::BarrierOp::create(b, Type(), id, constantI32(b, threads), NVVM::BarrierReductionAttr(),
                              Value());
    else
      NVVM::BarrierArriveOp::create(b, id, constantI32(b, threads));
  }

  void waveBarrier(Emitter &b) const override { NVVM::SyncWarpOp::create(b, constantI32(b, -1)); }

  Value addTensorMapParameter(Operation *function) const override {
    auto kernel = cast<LLVM::LLVMFuncOp>(function);
    Builder b(kernel.getContext());
    kernel->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
    // Anything but a grid constant would be copied to local memory, which TMA cannot read.
    return insertParameter(kernel, kernel.getNumArguments(), b.getType<LLVM::LLVMPointerType>(),
                           {{LLVM::LLVMDialect::getByValAttrName(),
                             TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), 128))},
                            {LLVM::LLVMDialect::getAlignAttrName(), b.getI64IntegerAttr(64)},
                            {NVVM::NVVMDialect::getGridConstantAttrName(), b.getUnitAttr()}});
  }

  void prefetchTensorMap(Emitter &b, Value map) const override {
    NVVM::PrefetchOp::create(b, NVVM::PrefetchCacheLevelAttr(), NVVM::CacheEvictionPriorityAttr(),
                             map, Value(), /*tensormap=*/true);
  }

  void loadBox(Emitter &b, Value target, Value map, ValueRange coordinates, ValueRange taps,
               Value mbarrier, int64_t receivers, bool isReadOnce) const override {
    auto offsets = llvm::map_to_vector(
        taps, [&](Value tap) -> Value { return arith::TruncIOp::create(b, b.getI16Type(), tap); });
    Value mask = receivers > 1 ? constantLike(b, b.getI16Type(), (1 << receivers) - 1) : Value();
    Value policy = isReadOnce ? evictFirst(b) : Value();
    NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
        b, inCluster(b, target), map, coordinates, mbarrier, offsets, mask, policy,
        taps.empty() ? NVVM::TMALoadMode::TILE : NVVM::TMALoadMode::IM2COL, false,
        NVVM::CTAGroupKindAttr(), Value());
  }

  void prefetchBox(Emitter &b, Value map, ValueRange coordinates) const override {
    NVVM::CpAsyncBulkTensorPrefetchOp::create(b, map, coordinates, ValueRange(),
                                              NVVM::TMALoadMode::TILE, evictFirst(b));
  }

  void storeBox(Emitter &b, Value source, Value map, ValueRange coordinates) const override {
    NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(b, map, source, coordinates, Value(),
                                                       NVVM::TMAStoreMode::TILE, Value());
    NVVM::CpAsyncBulkCommitGroupOp::create(b);
  }

  void waitForBoxStores(Emitter &b, int64_t pending) const override {
    NVVM::CpAsyncBulkWaitGroupOp::create(b, uint32_t(pending), b.getUnitAttr());
  }

  Value electLane(Emitter &b) const override {
    return NVVM::ElectSyncOp::create(b, b.getI1Type(), Value());
  }

  int64_t consumerRegisters(Warpgroups groups) const override {
    // Beside these the producer has 24 registers, or at least 32.
    using Table = std::array<int64_t, mostConsumerWarpgroups>;
    constexpr Table usual{248, 240, 160, 112}, besideBusyProducer{248, 232, 160, 112};
    return (groups.hasBusyProducer ? besideBusyProducer
                                   : usual)[std::min(groups.consumers, mostConsumerWarpgroups) - 1];
  }

  void redistributeRegisters(Emitter &b, Warpgroups groups, bool isProducer,
                             const Chip &chip) const override {
    using Action = NVVM::SetMaxRegisterAction;
    int64_t atStart = chip.registersPerSimd / (groups.consumers + 1) / 8 * 8;
    int64_t gain = consumerRegisters(groups) - atStart;
    if (gain > 0 && isProducer)
      NVVM::SetMaxRegisterOp::create(b, uint32_t(atStart - groups.consumers * gain),
                                     Action::decrease);
    else if (gain > 0)
      NVVM::SetMaxRegisterOp::create(b, uint32_t(atStart + gain), Action::increase);
  }
};

} // namespace

const Tma &hopperTma() {
  static const HopperTma tma;
  return tma;
}

} // namespace chert::nvptx
