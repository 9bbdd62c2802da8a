#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/arithmetic/Arithmetic.h"
#include "passes/distribute/Passes.h"
#include "passes/distribute/Thread.h"
#include "targets/amdgpu/Amdgpu.h"
#include "targets/nvptx/Nvptx.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_DISTRIBUTEPASS
#include "passes/distribute/Passes.h.inc"

namespace {

/// A scheduled kernel may have been edited, or scheduled for another chip.
LogicalResult checkScheduled(func::FuncOp kernel, const Chip &chip) {
  WalkResult walk = kernel.walk([&](Operation *op) -> WalkResult {
    if (isa<tile::GridOp, tile::StageOp>(op) || llvm::any_of(op->getResultTypes(), [](Type type) {
          return isa<TensorType>(type) && !tile::layoutAttrOf(type);
        }))
      return op->emitOpError("has not been scheduled");
    auto dot = dyn_cast<tile::DotOp>(op);
    if ((dot && !findInstruction(chip, dot.getInstruction())) ||
        (isa<tile::CopyOp, tile::PriorityOp>(op) && !chip.has(Capability::DirectToLds)) ||
        (isa<tile::RolesOp, tile::RingOp>(op) && !chip.has(Capability::TensorCopies)))
      return op->emitOpError("cannot run on ") << chip.name;
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

LogicalResult distribute(func::FuncOp kernel, const Chip &chip) {
  std::optional<Launch> launch = launchFrom(kernel->getAttr(launchAttrName));
  if (!launch)
    return kernel.emitError("has not been scheduled");
  if (failed(checkScheduled(kernel, chip)))
    return failure();

  Emitter b(kernel.getLoc(), kernel);
  SmallVector<Type> buffers(kernel.getNumArguments(),
                            LLVM::LLVMPointerType::get(b.getContext(), globalAddressSpace));
  auto function = LLVM::LLVMFuncOp::create(
      b, kernel.getName(), LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), buffers));
  Thread thread(kernel, function, chip, *launch);
  // Roles set up their barriers first.
  if (launch->mayStartEarly && kernel.getOps<tile::RolesOp>().empty())
    nvptx::joinEarlierLaunch(thread.b);
  thread.emitBlock(kernel.front());
  if (kernel.walk([](tile::CopyOp) { return WalkResult::interrupt(); }).wasInterrupted())
    amdgpu::separateFromCopies(function);
  expandArithmetic(function, chip);
  function->setAttr(launchAttrName, toAttribute(thread.launch, b.getContext()));
  kernel.erase();
  return success();
}

struct Distribute : impl::DistributePassBase<Distribute> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect, vector::VectorDialect, scf::SCFDialect, math::MathDialect>();
    Target::registerDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp kernels = kernelsOf(getOperation());
    std::optional<Machine> machine = machineOf(getOperation());
    if (!machine)
      return signalPassFailure();
    if (kernels)
      for (auto kernel : llvm::to_vector(kernels.getOps<func::FuncOp>()))
        if (failed(distribute(kernel, machine->chip)))
          return signalPassFailure();
  }
};

} // namespace
} // namespace chert
