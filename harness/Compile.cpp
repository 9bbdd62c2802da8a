#include "harness/Compile.h"

#include "dialect/rock/Rock.h"
#include "harness/tuning/Database.h"
#include "support/Failure.h"
#include "support/Tool.h"
#include "targets/Device.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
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

LowerOptions defaultLowerOptions() {
  return {.verifyEach = sys::Process::GetEnv("CHERT_VERIFY_EACH") == "1"};
}

} // namespace chert
