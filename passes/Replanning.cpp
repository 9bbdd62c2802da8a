#include "passes/Replanning.h"

#include "passes/Pipelines.h"
#include "passes/common/Locations.h"
#include "passes/common/Module.h"
#include "passes/common/Source.h"
#include "passes/distribute/Serialize.h"
#include "targets/Target.h"

using namespace mlir;

namespace chert {
namespace {

constexpr int mostRetries = 3;

struct Spills {
  explicit Spills(ModuleOp binary) {
    binary.walk([&](rock::LaunchOp launch) {
      rock::ResourcesAttr resources = launch.getResourcesAttr();
      if (!resources || resources.getSpills().value_or(0) == 0 || !launch.getSource())
        return;
      count += resources.getSpills().value_or(0);
      places.insert_range(launch.getSourceAttr());
    });
  }

  int64_t count = 0;
  llvm::SetVector<Attribute> places;
};

} // namespace

bool canReplan(ModuleOp source) {
  auto isConfigured = [](func::FuncOp function) { return function->hasAttr("perf_config"); };
  std::optional<TargetId> target = llvm::expectedToOptional(TargetId::parse(archOf(source)));
  return target && !Target::of(*target->chip).shipsAssembly() &&
         !llvm::all_of(source.getOps<func::FuncOp>(), isConfigured);
}

llvm::Expected<ArrayAttr> lowerWithoutSpills(ModuleOp module,
                                             function_ref<llvm::Error(ModuleOp)> lower) {
  OwningOpRef<ModuleOp> source = module.clone();
  if (llvm::Error error = lower(module))
    return error;
  Builder b(module.getContext());
  ArrayAttr chosen = b.getArrayAttr({});
  SmallVector<Attribute> spilled;
  Spills last(module);
  std::optional<StringRef> lastObject = objectOf(module);
  for (int retry = 0; last.count > 0 && retry < mostRetries; ++retry) {
    llvm::append_range(spilled, last.places);
    OwningOpRef<ModuleOp> attempt = source->clone();
    recordSource(*attempt);
    (*attempt)->setAttr(spilledAttrName, b.getArrayAttr(spilled));
    if (llvm::Error error = lower(*attempt))
      return error;
    // No plan has changed: they are the user's, or the kernel has no matmul.
    if (objectOf(*attempt) == lastObject)
      break;
    lastObject = objectOf(*attempt);
    last = Spills(*attempt);
    if (last.count >= Spills(module).count)
      continue;
    chosen = b.getArrayAttr(spilled);
    module->setAttrs((*attempt)->getAttrDictionary());
    module.getBody()->clear();
    module.getBody()->getOperations().splice(module.getBody()->end(),
                                             attempt->getBody()->getOperations());
  }
  return chosen;
}

} // namespace chert
