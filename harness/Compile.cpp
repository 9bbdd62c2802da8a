#include "harness/Compile.h"

#include "dialect/rock/Rock.h"
#include "harness/tuning/Database.h"
#include "support/Failure.h"
#include "support/Progress.h"
#include "support/Tool.h"
#include "targets/Device.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/Process.h"

using namespace llvm;
using mlir::ModuleOp;

namespace chert {

Expected<TargetId> chooseArch(StringRef flag, StringRef fromInput) {
  if (!flag.empty() || !fromInput.empty())
    return TargetId::parse(flag.empty() ? fromInput : flag);
  if (!localArchs().empty())
    return TargetId::parse(localArchs().front());
  note("no --arch was given and no GPU was found, so the chip is gfx942");
  return TargetId::parse("gfx942");
}

Error checkOneChip(ModuleOp module) {
  std::optional<TargetId> first = expectedToOptional(TargetId::parse(archOf(module)));
  for (auto function : module.getOps<mlir::func::FuncOp>()) {
    auto own = function->getAttrOfType<mlir::StringAttr>(rock::archAttrName);
    std::optional<TargetId> target = own ? expectedToOptional(TargetId::parse(own)) : first;
    if (first && (!target || target->chip != first->chip))
      return badInput("the input is for {0}, but its function @{1} for {2}: choose with --arch",
                      first->chip->name, function.getName(), own.getValue());
  }
  return Error::success();
}

static Error applyArch(ModuleOp module, StringRef flag) {
  if (Error error = flag.empty() ? checkOneChip(module) : Error::success())
    return error;
  Expected<TargetId> target = chooseArch(flag, archOf(module));
  return target ? setArch(module, *target) : target.takeError();
}

Error applyOptions(ModuleOp module, const CompileOptions &options) {
  if (!options.arch.empty())
    if (Error error = applyArch(module, options.arch))
      return error;
  if (Error error = options.oneLaunch ? setOneLaunch(module) : Error::success())
    return error;
  return options.perfConfig.empty() ? Error::success() : setPerfConfig(module, options.perfConfig);
}

void planForLocalGpu(ModuleOp module) { planFor(module, localComputeUnits); }

void planFor(ModuleOp module, function_ref<std::optional<int64_t>(const TargetId &)> unitsOf) {
  std::optional<TargetId> target = expectedToOptional(TargetId::parse(archOf(module)));
  auto hasCount = [](mlir::Operation *op) { return op->hasAttr(rock::computeUnitsAttrName); };
  if (!target || levelOf(module) != Level::Source || hasCount(module) ||
      all_of(module.getOps<mlir::func::FuncOp>(), hasCount))
    return;
  std::optional<int64_t> units = unitsOf(*target);
  if (units && *units > 0 && *units != target->chip->computeUnits)
    module->setAttr(rock::computeUnitsAttrName, mlir::Builder(module).getI64IntegerAttr(*units));
}

Error prepare(ModuleOp module, const CompileOptions &options) {
  if (module.getBody()->empty())
    return badInput("the input holds no function: is it cut short?");
  if (options.arch.empty())
    if (Error error = applyArch(module, ""))
      return error;
  if (Error error = applyOptions(module, options))
    return error;
  planForLocalGpu(module);
  return applyTunedConfig(module, options.tuningDb);
}

namespace {

/// A bar over the passes on the whole module, once they have taken a while.
class ShowProgress : public mlir::PassInstrumentation {
public:
  explicit ShowProgress(mlir::PassManager &passes)
      : passes(passes), beforeMessages(passes.getContext(), [](mlir::Diagnostic &) {
          clearProgressBar();
          return failure();
        }) {}
  ~ShowProgress() override { clearProgressBar(); }

  void runBeforePass(mlir::Pass *pass, mlir::Operation *op) override {
    if (op->getParentOp() || Clock::now() - start < patience)
      return;
    auto all = make_pointer_range(passes);
    auto at = find(all, pass);
    if (at == all.end())
      return;
    size_t done = std::distance(all.begin(), at);
    drawProgressBar(done, passes.size(),
                    formatv("compiling, pass {0} of {1}", done + 1, passes.size()));
  }

private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds patience{300};

  mlir::PassManager &passes;
  mlir::ScopedDiagnosticHandler beforeMessages;
  Clock::time_point start = Clock::now();
};

} // namespace

LowerOptions defaultLowerOptions() {
  LowerOptions options{.verifyEach = sys::Process::GetEnv("CHERT_VERIFY_EACH") == "1"};
  // A library never prints.
  if (!hostsMessages)
    options.configure = [](mlir::PassManager &passes) {
      passes.addInstrumentation(std::make_unique<ShowProgress>(passes));
    };
  return options;
}

} // namespace chert
