// After partitioning, each `rock.overwrite` writes into the buffer of its old tensor. This pass
// keeps that from harming anything, and sees that a result with `rock.in_place` ends up in its
// argument's buffer. Where both are free, appending to a cache writes only the new entries.
#include "dialect/rock/Launch.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_COPYUPDATESPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// The launch, or the return, at which an op of the host function takes effect.
Operation *stepOf(Operation *op) {
  auto update = dyn_cast<OverwriteOp>(op);
  return update ? update.getWritten().getDefiningOp() : op;
}

/// Whether any use of the value, but for `own`, is at that step or later.
bool isNeededFrom(Value value, Operation *step, Operation *own = nullptr) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    return user != own && (stepOf(user) == step || step->isBeforeInBlock(stepOf(user)));
  });
}

class UpdatePlacer {
public:
  UpdatePlacer(func::FuncOp host, SymbolTable &kernels)
      : host(host), exit(host.front().getTerminator()), kernels(kernels) {}

  void run() {
    auto updates = llvm::to_vector(host.getOps<OverwriteOp>());
    for (OverwriteOp update : updates)
      if (isNeededFrom(update.getOld(), stepOf(update), update))
        copyFirst(update,
                  "this update copies the whole tensor, since its old value is still needed");
    for (OverwriteOp update : updates)
      if (isa<BlockArgument>(update.getOld()) && !endsInPlace(update.getOld()))
        copyFirst(
            update,
            "this update copies the whole argument, which no rock.in_place result follows from");
    // All results are complete before any is copied over an argument.
    SmallVector<std::pair<OpOperand *, Value>> late;
    for (OpOperand &result : exit->getOpOperands())
      if (Value argument = argumentUpdatedBy(host, result.getOperandNumber());
          argument && beforeUpdates(result.get()) != argument)
        late.emplace_back(&result, argument);
    for (auto [result, argument] : late)
      moveInto(*result, argument);
  }

private:
  bool endsInPlace(Value argument) {
    return llvm::any_of(exit->getOpOperands(), [&](OpOperand &result) {
      return argumentUpdatedBy(host, result.getOperandNumber()) == argument &&
             beforeUpdates(result.get()) == argument;
    });
  }

  Value launchCopy(Value tensor, Operation *before) {
    ImplicitLocOpBuilder b(before->getLoc(), before->getContext());
    Type type = tensor.getType();
    auto kernel = func::FuncOp::create(b, "copy", b.getFunctionType(type, type));
    StringAttr name = kernels.insert(kernel);
    b.setInsertionPointToStart(kernel.addEntryBlock());
    func::ReturnOp::create(b, kernel.getArgument(0));
    b.setInsertionPoint(before);
    return LaunchOp::create(b, type, kernelSymbol(name), tensor, LaunchAttr(),
                            b.getStrArrayAttr({}), ResourcesAttr(), /*when=*/nullptr)
        .getResult(0);
  }

  void copyFirst(OverwriteOp update, StringRef reason) {
    emitRemark(update.getLoc(), reason);
    update.getOldMutable().set(launchCopy(update.getOld(), stepOf(update)));
  }

  void moveInto(OpOperand &result, Value argument) {
    Value value = result.get();
    auto launch = value.getDefiningOp<LaunchOp>();
    if (!launch || isNeededFrom(argument, launch)) {
      emitRemark(exit->getLoc()) << "result " << result.getOperandNumber()
                                 << " is copied into its argument's buffer at the end";
      value = launchCopy(value, exit);
    }
    OpBuilder b(value.getDefiningOp()->getNextNode());
    auto update = OverwriteOp::create(b, exit->getLoc(), value.getType(), argument, value);
    value.replaceAllUsesExcept(update, update);
    result.set(update);
  }

  func::FuncOp host;
  Operation *exit;
  SymbolTable &kernels;
};

struct CopyUpdates : impl::CopyUpdatesPassBase<CopyUpdates> {
  void runOnOperation() override {
    if (ModuleOp module = kernelsOf(getOperation())) {
      SymbolTable kernels(module);
      for (auto host : getOperation().getOps<func::FuncOp>())
        if (!host.isExternal())
          UpdatePlacer(host, kernels).run();
    }
  }
};

} // namespace
} // namespace chert
