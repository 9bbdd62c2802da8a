#include "passes/Pipelines.h"

#include "dialect/rock/Rock.h"
#include "passes/arithmetic/Arithmetic.h"
#include "passes/fuse/Passes.h"
#include "passes/import/Import.h"
#include "support/Failure.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace chert {

void registerDialects(DialectRegistry &registry) { registerSourceDialects(registry); }

void registerPasses() {
  registerTransformsPasses();
  registerImportStagePasses();
  registerFusePasses();
  registerArithmeticPasses();
}

Level levelOf(ModuleOp module) { return Level::Source; }

std::string archOf(ModuleOp module) {
  auto arch = module->getAttrOfType<StringAttr>(rock::archAttrName);
  return arch ? arch.str() : "";
}

llvm::Error setArch(ModuleOp module, const TargetId &target) {
  module->setAttr(rock::archAttrName, StringAttr::get(module.getContext(), target.str()));
  return llvm::Error::success();
}

std::string sourceOf(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

void addStages(OpPassManager &pm, Level from, Level to) { addImportStage(pm); }

llvm::Error runPasses(PassManager &pm, ModuleOp module) {
  return failed(pm.run(module)) ? badInput("") : llvm::Error::success();
}

static llvm::Error unbuilt() { return fail(Status::Internal, "the back end is not built yet"); }
llvm::Error setPerfConfig(ModuleOp, StringRef) { return unbuilt(); }
llvm::Error lowerTo(ModuleOp, Level, const LowerOptions &) { return unbuilt(); }
llvm::Expected<Program> compile(ModuleOp, const LowerOptions &) { return unbuilt(); }
llvm::Expected<std::string> listing(ModuleOp, Listing, const LowerOptions &) { return unbuilt(); }
llvm::Expected<std::vector<std::string>> tuningSpace(ModuleOp) { return unbuilt(); }

} // namespace chert
