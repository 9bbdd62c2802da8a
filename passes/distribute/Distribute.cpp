#include "passes/analysis/Allocation.h"
#include "passes/arithmetic/Arithmetic.h"
#include "passes/distribute/Legality.h"
#include "passes/distribute/Passes.h"
#include "passes/distribute/Thread.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_DISTRIBUTEPASS
#include "passes/distribute/Passes.h.inc"

namespace {

Launch launchOf(TileKernel &kernel) {
  bool isSpecialized = tile::contains<tile::WarpSpecializeOp>(kernel.op);
  Launch launch{.grid = *kernel.op.getWorkgroups(),
                .block =
                    isSpecialized ? kernel.mostThreads() : kernel.waves() * kernel.chip().waveSize,
                .cluster = kernel.cluster(),
                .occupancy = isSpecialized ? 1 : kernel.schedule.getOccupancy(),
                .mayStartEarly = kernel.chip().has(Capability::EarlyLaunch)};
  kernel.op.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op).Case<tile::SharedAllocOp, tile::PipelineOp>([&](auto allocated) {
      launch.sharedBytes =
          std::max(launch.sharedBytes, int64_t(*allocated.getOffset()) + allocatedBytes(op));
    });
  });
  return launch;
}

LogicalResult distribute(TileKernel &kernel) {
  if (failed(checkScheduled(kernel)))
    return failure();
  Emitter b(kernel.op.getLoc(), kernel.op);
  SmallVector<Type> buffers(kernel.op.getNumArguments(),
                            LLVM::LLVMPointerType::get(b.getContext(), globalAddressSpace));
  auto function = LLVM::LLVMFuncOp::create(
      b, kernel.op.getName(),
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), buffers));
  Thread thread(kernel, function, launchOf(kernel));
  // A warp-specialised kernel sets up its mbarriers first.
  if (thread.launch.mayStartEarly && !tile::contains<tile::WarpSpecializeOp>(kernel.op))
    emitEarlyStart(thread);
  thread.emitBlock(*kernel.op.getBody());
  // Shared memory must outlive what the other workgroups of a cluster do to it.
  if (thread.launch.cluster > 1)
    thread.tma().clusterBarrier(thread.b, /*publishes=*/false);
  LLVM::ReturnOp::create(thread.b, ValueRange());
  thread.target.finishKernel(function);
  expandArithmetic(function, kernel.chip());
  function->setAttr(launchAttrName, toAttribute(thread.launch, b.getContext()));
  kernel.op.erase();
  return success();
}

struct Distribute : TileKernelPass<impl::DistributePassBase<Distribute>, distribute> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect, vector::VectorDialect, scf::SCFDialect, math::MathDialect>();
    Target::registerDialects(registry);
  }
};

} // namespace
} // namespace chert
