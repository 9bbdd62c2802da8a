#include "harness/pasted/Calls.h"

#include "dialect/rock/Rock.h"
#include "harness/Session.h"
#include "passes/import/Functions.h"
#include "passes/import/Import.h"
#include "support/Text.h"
#include "support/Tool.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/SCCIterator.h"

using namespace mlir;

namespace chert {
namespace {

/// The ops of a source have no effects, so any may be inlined anywhere.
struct InlineAll : InlinerInterface {
  using InlinerInterface::InlinerInterface;

  bool isLegalToInline(Operation *, Operation *, bool) const override { return true; }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const override { return true; }
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const override { return true; }
};

class Inlining {
public:
  explicit Inlining(ModuleOp module) : module(module), symbols(module) {}

  /// Callees come first, so that each body is flat by the time that it is copied.
  SmallVector<func::FuncOp> calleesFirst() const {
    SmallVector<func::FuncOp> order;
    const CallGraph graph(module);
    for (auto group = llvm::scc_begin(&graph); !group.isAtEnd(); ++group)
      for (CallGraphNode *node : *group)
        if (!node->isExternal())
          if (auto function = dyn_cast<func::FuncOp>(node->getCallableRegion()->getParentOp()))
            order.push_back(function);
    return order;
  }

  SmallVector<std::pair<func::CallOp, func::FuncOp>> callsIn(func::FuncOp function) const {
    SmallVector<std::pair<func::CallOp, func::FuncOp>> calls;
    function.walk([&](func::CallOp call) {
      calls.emplace_back(call, symbols.lookup<func::FuncOp>(call.getCallee()));
    });
    return calls;
  }

  LogicalResult flatten(func::FuncOp function) {
    for (auto [call, callee] : callsIn(function)) {
      if (!callee || !callee.getBody().hasOneBlock())
        return call.emitOpError("needs a function of this module, with a body of one block");
      if (!flat.contains(callee))
        return call.emitOpError("is recursive, and a kernel has no control flow");
      callee.walk([&](Operation *) { ++copied; });
      if (copied > maxSourceOps)
        return call.emitError("inlining takes the problem over the limit of ")
               << maxSourceOps << " ops";
      keepSettings(callee, function);
      InlineAll interface(function.getContext());
      if (failed(inlineCall(interface, InlinerConfig().getCloneCallback(), call, callee,
                            &callee.getBody())))
        return call.emitOpError("cannot be inlined");
      call.erase();
    }
    flat.insert(function);
    return success();
  }

private:
  static void keepSettings(func::FuncOp from, func::FuncOp to) {
    for (StringRef name : {rock::archAttrName, rock::computeUnitsAttrName, perfConfigAttrName})
      if (from->hasAttr(name) && !to->hasAttr(name))
        to->setAttr(name, from->getAttr(name));
  }

  ModuleOp module;
  SymbolTable symbols;
  DenseSet<Operation *> flat;
  int64_t copied = 0;
};

/// rocMLIR's `--clone-harness` adds `NAME_wrapper`, and later stages of a pipeline ask for that.
func::FuncOp findChosen(ModuleOp module, StringRef name) {
  auto function = module.lookupSymbol<func::FuncOp>(name);
  return function || !name.consume_back("_wrapper") ? function
                                                    : module.lookupSymbol<func::FuncOp>(name);
}

} // namespace

LogicalResult inlineCalls(ModuleOp module, StringRef chosen) {
  func::FuncOp only = findChosen(module, chosen);
  if (!chosen.empty() && (!only || only.isExternal()))
    return emitError(module.getLoc()) << "there is no function '" << chosen << "'";
  if (!only && !module.walk([](func::CallOp) { return WalkResult::interrupt(); }).wasInterrupted())
    return success();
  modernizeAttributes(module);

  Inlining inlining(module);
  SmallVector<func::FuncOp> functions = inlining.calleesFirst();
  DenseSet<Operation *> callees, hosts, roots, called;
  for (func::FuncOp function : functions)
    callees.insert_range(llvm::make_second_range(inlining.callsIn(function)));
  for (func::FuncOp function : functions) {
    bool isMain = function.getNumResults() == 0 && !callees.contains(function);
    for (auto [call, callee] : inlining.callsIn(function))
      if (!only && callee && !callee.isExternal() &&
          (isMain || hosts.contains(callee) || callee->hasAttr("rock.kernel")) &&
          hosts.insert(function).second)
        note("@" + printable(function.getName()) +
             " is taken for the host's, and left out; -fut chooses it");
  }
  for (func::FuncOp function : llvm::reverse(functions)) {
    if (only ? function == only : !hosts.contains(function) && !called.contains(function))
      roots.insert(function);
    if (roots.contains(function) || called.contains(function))
      called.insert_range(llvm::make_second_range(inlining.callsIn(function)));
  }
  for (func::FuncOp function : functions)
    if ((roots.contains(function) || called.contains(function)) &&
        failed(inlining.flatten(function)))
      return failure();
  for (auto function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (!roots.contains(function))
      function.erase();
  return success();
}

} // namespace chert
