// What a host needs that can launch only one kernel, and has no workspace to give it.
#include "passes/analysis/Epilogues.h"
#include "passes/analysis/StoredTensors.h"
#include "passes/fuse/FunctionPass.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"
#include "targets/Target.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace chert::rock;

namespace chert {

#define GEN_PASS_DEF_TIERESULTSPASS
#define GEN_PASS_DEF_SUMATOMICALLYPASS
#define GEN_PASS_DEF_REQUIREONELAUNCHPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// Whether the map only multiplies or divides by constants and narrows, as that of a mean does.
bool isScaling(MapOp map) {
  Value value = map.getRegion().front().getTerminator()->getOperand(0);
  while (Operation *op = value.getDefiningOp()) {
    bool scales =
        isa<arith::MulFOp, arith::DivFOp>(op) && matchPattern(op->getOperand(1), m_Constant());
    if (!scales && !isa<arith::TruncFOp>(op))
      return false;
    value = op->getOperand(0);
  }
  return map.getInputs().size() == 1;
}

/// The use at which an epilogue would let go of a result: the terms of a sum, or the value itself.
OpOperand *endOfEpilogue(OpOperand &returned) {
  if (auto gaps = returned.get().getDefiningOp<ExpandStridesOp>())
    return &gaps->getOpOperand(0);
  Value last = beforeViews(returned.get());
  auto scaling = last.getDefiningOp<MapOp>();
  Value total = scaling && isScaling(scaling) ? beforeViews(scaling.getInputs()[0]) : last;
  auto sum = total.getDefiningOp<ReduceOp>();
  bool isLast = sum && isOnlyReturned(last) && (total == last || total.hasOneUse());
  return isLast ? &sum.getSourceMutable() : &returned;
}

struct Tier {
  void run() {
    if (!machine.hasOneLaunch || function.getNumResults() < 2)
      return;
    Block &block = function.front();
    EpilogueAnalysis epilogues(block);
    llvm::SetVector<OpOperand *> loose;
    Value leader;
    for (OpOperand &returned : block.getTerminator()->getOpOperands()) {
      OpOperand *end = endOfEpilogue(returned);
      if (epilogues.originOf(end->get()))
        leader = end->get();
      else
        loose.insert(end);
    }
    if (!leader && loose.size() == 1)
      return;
    Value first = leader ? leader : loose[0]->get();
    if (!llvm::all_of(
            loose, [&](OpOperand *end) { return numElements(end->get()) == numElements(first); }))
      return;
    OpBuilder b(block.getTerminator());
    if (!leader) {
      Value terms = createReshape(b, first.getLoc(), first, {numElements(first), 1});
      leader = ReduceOp::create(b, first.getLoc(), terms.getType(), Combiner::Sum, terms);
    }
    for (OpOperand *end : loose) {
      Value own = end->get(), unused = createReshape(b, own.getLoc(), leader, shapeOf(own));
      end->set(createMap(b, own.getLoc(), {own, unused}, [](ValueRange x) { return x[0]; }));
    }
    sortTopologically(&block);
  }

  func::FuncOp function;
  const Machine &machine;
};

struct TieResults : FunctionPass<impl::TieResultsPassBase<TieResults>, Tier> {};

struct Summer {
  void run() {
    if (!machine.hasOneLaunch)
      return;
    EpilogueAnalysis epilogues(function.front());
    auto sums = llvm::filter_to_vector(function.getOps<ReduceOp>(), [&](ReduceOp sum) {
      Type element = sum.getType().getElementType();
      return sum.getCombiner() == Combiner::Sum &&
             (element.getIntOrFloatBitWidth() == 32 || element.isF16()) &&
             epilogues.originOf(sum.getSource());
    });
    llvm::for_each(sums, makeAtomic);
  }

  static void makeAtomic(ReduceOp sum) {
    SmallVector<Value> chain{sum};
    while (chain.back().hasOneUse() && isa<ViewOp>(*chain.back().user_begin()))
      chain.push_back(chain.back().user_begin()->getResult(0));
    Value last = chain.back();
    auto scaling = last.hasOneUse() ? dyn_cast<MapOp>(*last.user_begin()) : nullptr;
    Type element = getElementTypeOrSelf(scaling ? Value(scaling) : last);
    if (scaling && isScaling(scaling) && numElements(last) == numElements(sum) &&
        (element.isF32() || element.isF16()) && isOnlyReturned(scaling)) {
      OpBuilder b(sum);
      Operation *early = b.clone(*scaling);
      early->setOperand(0, sum.getSource());
      early->getResult(0).setType(tensorType(shapeOf(sum.getSource()), element));
      sum.getSourceMutable().assign(early->getResult(0));
      for (Value value : chain)
        value.setType(tensorType(shapeOf(value), element));
      scaling.replaceAllUsesWith(last);
      scaling.erase();
    }
    if (isOnlyReturned(sum))
      addAtomically(sum);
  }

  func::FuncOp function;
  const Machine &machine;
};

struct SumAtomically : FunctionPass<impl::SumAtomicallyPassBase<SumAtomically>, Summer> {};

InFlightDiagnostic refuse(Location loc) { return emitError(loc, "--one-launch: "); }

/// Gives the kernel the host function's own arguments and results.
LogicalResult matchSignature(func::FuncOp host, LaunchOp launch, func::FuncOp kernel) {
  Block &body = kernel.front();
  SmallVector<Value> results;
  for (auto [number, result] : llvm::enumerate(host.front().getTerminator()->getOperands())) {
    if (result.getDefiningOp() != launch)
      return refuse(host.getLoc()) << "result " << number << " is no buffer that the kernel fills";
    results.push_back(body.getTerminator()->getOperand(cast<OpResult>(result).getResultNumber()));
    if (isAddedAtomically(results.back()))
      host.setResultAttr(number, zeroedAttrName, UnitAttr::get(host.getContext()));
  }
  unsigned old = body.getNumArguments();
  for (BlockArgument argument : host.getArguments()) {
    Value own = body.addArgument(argument.getType(), argument.getLoc());
    for (auto [input, parameter] : llvm::zip(launch.getInputs(), body.getArguments()))
      if (input == argument)
        parameter.replaceAllUsesWith(own);
  }
  body.eraseArguments(0, old);
  body.getTerminator()->setOperands(results);
  kernel.removeResAttrsAttr();
  kernel.setType(host.getFunctionType());
  for (unsigned number : llvm::seq(host.getNumResults()))
    if (Attribute adds = host.getResultAttr(number, accumulateAttrName))
      kernel.setResultAttr(number, accumulateAttrName, adds);

  OpBuilder b(launch);
  auto whole = LaunchOp::create(b, launch.getLoc(), host.getResultTypes(), host.getArguments(),
                                launch->getAttrs());
  host.front().getTerminator()->setOperands(whole.getResults());
  launch.erase();
  return success();
}

LogicalResult requireOneLaunch(func::FuncOp host, ModuleOp kernels) {
  std::optional<Machine> machine = machineOf(host);
  if (!machine)
    return failure();
  if (Target::of(machine->chip).sizesSharedMemoryAtLaunch())
    return refuse(host.getLoc()) << "kernels for " << machine->chip.name
                                 << " need dynamic shared memory";
  if (!llvm::all_of(host.getArguments(), [](Value x) { return shapeOf(x).isStatic(); }))
    return refuse(host.getLoc()) << "a size at run time needs an argument that is no pointer";
  auto launches = llvm::to_vector(host.getOps<LaunchOp>());
  if (launches.empty())
    return refuse(host.getLoc()) << "this function has nothing to launch";
  if (launches.size() > 1) {
    InFlightDiagnostic error = refuse(launches[1].getLoc());
    error << "this needs a second launch";
    error.attachNote(launches[0].getLoc()) << "the first is for this";
    return error;
  }
  return matchSignature(
      host, launches[0],
      kernels.lookupSymbol<func::FuncOp>(launches[0].getKernel().getLeafReference()));
}

struct RequireOneLaunch : impl::RequireOneLaunchPassBase<RequireOneLaunch> {
  void runOnOperation() override {
    ModuleOp module = getOperation(), kernels = kernelsOf(module);
    if (!asksForOneLaunch(module) || !kernels || kernels.getOps<func::FuncOp>().empty())
      return;
    for (auto host : module.getOps<func::FuncOp>())
      if (!host.isExternal() && failed(requireOneLaunch(host, kernels)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace chert
