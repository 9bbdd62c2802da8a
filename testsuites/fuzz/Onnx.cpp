// Any bytes are refused, or import as a module that verifies.
#include "harness/Session.h"
#include "harness/onnx/Import.h"
#include "support/Check.h"
#include "support/Tool.h"

#include "mlir/IR/Verifier.h"

using namespace chert;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  hostsMessages = &llvm::nulls();
  std::shared_ptr file = llvm::MemoryBuffer::getMemBufferCopy({data, size});
  auto model = expectedToOptional(onnx::Model::parse(file, file->getBuffer(), ""));
  if (!model)
    return 0;
  Session session(llvm::nulls());
  if (auto module = expectedToOptional(onnx::import(**model, "model", {}, session.context())))
    check(succeeded(mlir::verify(**module)), "an imported model verifies");
  return 0;
}
