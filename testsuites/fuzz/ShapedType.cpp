// What follows `!migraphx.shaped` is refused, or gives a type that prints and parses back.
#include "dialect/migraphx/MIGraphX.h"
#include "support/Check.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace chert;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<migraphx::MIGraphXDialect>();
  mlir::ScopedDiagnosticHandler quiet(&context, [](mlir::Diagnostic &) {});
  auto type = llvm::dyn_cast_if_present<migraphx::StridedType>(
      mlir::parseType("!migraphx.shaped" + std::string(data, size), &context));
  if (!type)
    return 0;
  check(mlir::parseType(mlir::debugString(type), &context) == type, "a type parses back");
  if (type.isStatic() && type.getNumElements() != 0)
    check(type.getSpan() > 0 && type.getMemoryOrder().size() <= type.getShape().size(),
          "a type's layout can be measured");
  return 0;
}
