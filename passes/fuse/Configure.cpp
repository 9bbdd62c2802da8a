#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/config/CostModel.h"
#include "passes/fuse/Passes.h"
#include "passes/fuse/Rewrites.h"

using namespace mlir;

namespace chert {

#define GEN_PASS_DEF_CONFIGUREPASS
#include "passes/fuse/Passes.h.inc"

namespace {

constexpr StringLiteral settingName = "perf_config";

llvm::Expected<Plan> choosePlan(Operation *op, const Product &product, StringRef text) {
  llvm::Expected<Config> wanted = Config::parse(text, product.chip);
  if (!wanted)
    return wanted.takeError();
  bool isPorted = wanted->author == Config::Author::TritonPort;
  if (isPorted ||
      (wanted->author == Config::Author::Rocmlir && product.chip.vendor != Vendor::Amd)) {
    emitRemark(op->getLoc()) << "perf_config '" << text << "' is for "
                             << (isPorted ? "rocMLIR's Triton port" : "AMD chips") << ", so "
                             << product.chip.name << " takes its default";
    *wanted = Config();
  }
  llvm::Expected<std::vector<Plan>> plans = rankPlans(product, *wanted, 1);
  if (!plans)
    return plans.takeError();
  return plans->front();
}

void explainChoice(Operation *op, const Product &product, const Plan &plan) {
  emitRemark(op->getLoc()) << plan.config.str() << " on " << plan.first->name << ": "
                           << plan.threads << " threads, about " << plan.registers
                           << " registers, at least " << plan.sharedBytes / 1024
                           << " KiB of shared memory";
  for (auto [number, operand] : llvm::enumerate(product.operands)) {
    Type taken = typeOf(plan.typeOf(number), op->getContext());
    if (taken != getElementTypeOrSelf(operand))
      emitRemark(op->getLoc()) << "operand " << number << " is widened from "
                               << getElementTypeOrSelf(operand) << " to " << taken << ", for which "
                               << product.chip.name << " has an instruction";
  }
}

LogicalResult configure(Operation *op, func::FuncOp function, const Machine &machine) {
  auto given = op->getAttrOfType<StringAttr>(settingName);
  StringRef text = given ? given.getValue() : "";
  Product product(op, machine);
  llvm::Expected<Plan> plan = choosePlan(op, product, text);
  if (!plan)
    return emitError(op->getLoc())
           << (given ? "perf_config '" + text + "': " : Twine("this product "))
           << llvm::toString(plan.takeError());
  explainChoice(op, product, *plan);

  Builder b(op->getContext());
  Config config = plan->config;
  if (!function->hasAttr(configAttrName))
    function->setAttr(configAttrName, b.getStringAttr(config.str()));
  if (auto gemm = dyn_cast<rock::GemmOp>(op))
    op = splitSum(gemm, config.split, config.tile[2]);
  else
    op = splitKeys(cast<rock::AttentionOp>(op), config.split, config.tile[1]);
  config.split = 1;
  op->setAttr(settingName, b.getStringAttr(config.str()));
  return success();
}

struct Configure : impl::ConfigurePassBase<Configure> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      std::optional<Machine> machine = machineOf(function);
      if (!machine)
        return signalPassFailure();
      function->removeAttr(configAttrName);
      for (Operation &op : llvm::make_early_inc_range(function.getOps()))
        if (isa<rock::GemmOp, rock::AttentionOp>(op) && failed(configure(&op, function, *machine)))
          return signalPassFailure();
    }
  }
};

} // namespace
} // namespace chert
