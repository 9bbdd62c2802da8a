#include "passes/common/Source.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace chert {

constexpr StringLiteral sourceAttrName = "chert.source";
constexpr StringLiteral versionAttrName = "chert.version";
/// Version 1 differs in the syntax of `rock.launch`, whose parser reads both.
constexpr int64_t version = 2;

StringAttr recordedSource(ModuleOp module) {
  return module->getAttrOfType<StringAttr>(sourceAttrName);
}

std::string wholeText(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream os(text);
  // Whatever flags the user has given the printer, nothing may be left out.
  module->print(
      os,
      OpPrintingFlags().elideLargeElementsAttrs(INT64_MAX).enableDebugInfo(false).assumeVerified());
  return text;
}

std::string sourceOf(ModuleOp module) {
  StringAttr recorded = recordedSource(module);
  return recorded ? recorded.str() : wholeText(module);
}

void recordSource(ModuleOp module) {
  Builder b(module.getContext());
  module->setAttr(sourceAttrName, b.getStringAttr(sourceOf(module)));
  module->setAttr(versionAttrName, b.getI64IntegerAttr(version));
}

LogicalResult checkVersion(ModuleOp module) {
  Attribute given = module->getAttr(versionAttrName);
  auto number = dyn_cast_if_present<IntegerAttr>(given);
  if (!given || (number && number.getValue().sge(1) && number.getValue().sle(version)))
    return success();
  return emitError(module.getLoc()) << "this program is of version " << given
                                    << ", and this chert reads up to version " << version;
}

} // namespace chert
