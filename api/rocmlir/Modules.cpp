#include "api/rocmlir/Modules.h"

#include "api/Calls.h"
#include "harness/Session.h"
#include "harness/tuning/Database.h"

using namespace mlir;

namespace chert::rocmlir {

static llvm::Error runOnCopy(ModuleOp module, Request request) {
  std::string text;
  llvm::raw_string_ostream os(text);
  module->print(os, OpPrintingFlags().useLocalScope());
  Session session;
  OwningOpRef<ModuleOp> copy;
  if (llvm::Error error = session.parse(text, "<module>").moveInto(copy))
    return error;
  for (StringRef name : {objectAttrName, launchAttrName, zeroedAttrName})
    (*copy)->removeAttr(name);
  if (!llvm::hasSingleElement(copy->getOps<func::FuncOp>()))
    return badInput("a module must have one function");
  llvm::Expected<TargetId> target = TargetId::parse(archOf(*copy));
  if (llvm::Error error = target ? setArch(*copy, *target) : target.takeError())
    return error;
  if (llvm::Error error = setOneLaunch(*copy))
    return error;
  return request(*copy);
}

bool onCopy(ModuleOp module, Request request, bool explains) {
  Failure outcome = callForHost([&] { return runOnCopy(module, request); });
  if (outcome.status != Status::Right && explains)
    emitError(module.getLoc(), outcome.text);
  return outcome.status == Status::Right;
}

llvm::Error applyPerfConfig(ModuleOp module, StringRef perfConfig) {
  if (!perfConfig.empty() && perfConfig != defaultConfig)
    return setPerfConfig(module, perfConfig);
  clearPerfConfigs(module);
  return llvm::Error::success();
}

bool isOneKernel(ModuleOp module, StringRef perfConfig, bool explains) {
  auto plan = [&](ModuleOp copy) {
    llvm::Error error = applyPerfConfig(copy, perfConfig);
    return error ? std::move(error) : lowerTo(copy, Level::Kernel);
  };
  return onCopy(module, plan, explains);
}

} // namespace chert::rocmlir
