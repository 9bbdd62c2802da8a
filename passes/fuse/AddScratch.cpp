#include "dialect/rock/Launch.h"
#include "passes/common/Module.h"
#include "passes/fuse/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_ADDSCRATCHPASS
#include "passes/fuse/Passes.h.inc"

namespace {

/// The elements of the partial sums, of which each workgroup has at most two.
int64_t partialSumsOf(func::FuncOp kernel) {
  int64_t elements = 0;
  for (auto gemm : kernel.getOps<rock::GemmOp>())
    if (rock::PlanAttr plan = gemm.getPlanAttr())
      elements += 2 * plan.getStreamK() * plan.getTile()[0] * plan.getTile()[1];
  return elements;
}

/// A launch, before `user`, that writes the counters of a new buffer and leaves the rest.
Value launchClear(rock::LaunchOp user, int64_t partialSums, SymbolTable &kernels) {
  ImplicitLocOpBuilder b(user.getLoc(), user.getContext());
  auto counters = RankedTensorType::get(rock::mostStreamKWorkgroups, b.getI32Type());
  auto whole = counters.clone(rock::mostStreamKWorkgroups + partialSums);
  auto kernel = func::FuncOp::create(b, "clear_counters", b.getFunctionType({}, whole));
  StringAttr name = kernels.insert(kernel);
  b.setInsertionPointToStart(kernel.addEntryBlock());
  Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(counters));
  Value rest = rock::UnwrittenOp::create(b, whole);
  func::ReturnOp::create(b, rock::ExpandStridesOp::create(b, whole, zeros, rest).getResult());
  b.setInsertionPoint(user);
  return rock::LaunchOp::create(b, whole, rock::kernelSymbol(name), ValueRange(),
                                rock::LaunchAttr(), b.getStrArrayAttr({}), rock::ResourcesAttr(),
                                /*when=*/nullptr)
      .getResult(0);
}

void addScratch(func::FuncOp host, SymbolTable &kernels) {
  SmallVector<std::pair<rock::LaunchOp, func::FuncOp>> users;
  int64_t most = 0;
  for (auto launch : host.getOps<rock::LaunchOp>()) {
    auto kernel = kernels.lookup<func::FuncOp>(launch.getKernel().getLeafReference());
    if (!kernel || partialSumsOf(kernel) == 0 || scratchOf(kernel))
      continue;
    users.emplace_back(launch, kernel);
    most = std::max(most, partialSumsOf(kernel));
  }
  if (users.empty())
    return;
  Value scratch = launchClear(users.front().first, most, kernels);
  Builder b(host.getContext());
  for (auto [launch, kernel] : users) {
    launch.getInputsMutable().append(scratch);
    if (!scratchOf(kernel))
      std::ignore = kernel.insertArgument(
          kernel.getNumArguments(), scratch.getType(),
          b.getDictionaryAttr({{rock::scratchAttrName, b.getUnitAttr()}}), kernel.getLoc());
  }
}

struct AddScratch : impl::AddScratchPassBase<AddScratch> {
  void runOnOperation() override {
    if (ModuleOp module = kernelsOf(getOperation())) {
      SymbolTable kernels(module);
      for (auto host : getOperation().getOps<func::FuncOp>())
        addScratch(host, kernels);
    }
  }
};

} // namespace
} // namespace chert
