#include "dialect/rock/Launch.h"
#include "passes/analysis/Weights.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using chert::rock::LaunchOp;

namespace chert {

#define GEN_PASS_DEF_FINDSETUPPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// A buffer that may differ between calls makes each call run the launches that use it, and so
/// the buffers that those write may differ too. The launches that this never reaches are setup.
class SetupFinder {
public:
  SetupFinder(func::FuncOp host, SymbolTable &kernels) : host(host), kernels(kernels) {
    for (auto launch : host.getOps<LaunchOp>())
      for (Value value :
           llvm::concat<Value>(ValueRange(launch.getInputs()), ValueRange(launch.getResults())))
        users[rock::ownerOf(value)].push_back(launch);
  }

  void run() {
    for (Value argument : host.getArguments())
      if (!isWeight(argument))
        varying.insert(argument);
    for (Value result : host.front().getTerminator()->getOperands())
      if (!isWeight(result))
        varying.insert(rock::ownerOf(result));
    for (auto launch : host.getOps<LaunchOp>())
      visit(launch);
    for (size_t next = 0; next < varying.size(); ++next)
      for (LaunchOp launch : users.lookup(varying[next]))
        runInEachCall(launch);
    moveSetupFirst();
  }

private:
  void visit(LaunchOp launch) {
    auto kernel = kernels.lookup<func::FuncOp>(launch.getKernel().getLeafReference());
    for (auto [input, argument] : llvm::zip(launch.getInputs(), kernel.getArguments()))
      if (rock::isScratch(argument))
        varying.insert(rock::ownerOf(input));
    if (launch.getWhen() || !llvm::all_of(kernel.getOps(), hasStaticResults))
      runInEachCall(launch);
  }

  void runInEachCall(LaunchOp launch) {
    if (!ofCall.insert(launch).second)
      return;
    for (Value result : launch.getResults())
      varying.insert(rock::ownerOf(result));
    // An update must stay behind the readers of the old contents.
    for (Value input : launch.getInputs())
      if (llvm::any_of(input.getUsers(), llvm::IsaPred<rock::OverwriteOp>))
        varying.insert(rock::ownerOf(input));
  }

  void moveSetupFirst() {
    Operation *firstOfCall = nullptr;
    for (Operation &op : llvm::make_early_inc_range(host.front().without_terminator())) {
      auto update = dyn_cast<rock::OverwriteOp>(op);
      auto launch =
          dyn_cast_if_present<LaunchOp>(update ? update.getWritten().getDefiningOp() : &op);
      if (!launch || ofCall.contains(launch)) {
        firstOfCall = firstOfCall ? firstOfCall : &op;
        continue;
      }
      launch.setSetup(true);
      if (firstOfCall)
        op.moveBefore(firstOfCall);
    }
  }

  func::FuncOp host;
  SymbolTable &kernels;
  /// By the value that owns a buffer.
  DenseMap<Value, SmallVector<LaunchOp>> users;
  llvm::SetVector<Value> varying;
  DenseSet<Operation *> ofCall;
};

struct FindSetup : impl::FindSetupPassBase<FindSetup> {
  void runOnOperation() override {
    ModuleOp module = kernelsOf(getOperation());
    if (!module || asksForOneLaunch(getOperation()))
      return;
    SymbolTable kernels(module);
    for (auto host : getOperation().getOps<func::FuncOp>())
      if (!host.isExternal() && llvm::any_of(host.getArguments(), isWeight))
        SetupFinder(host, kernels).run();
  }
};

} // namespace
} // namespace chert
