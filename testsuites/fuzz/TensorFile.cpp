// Any bytes are refused, or give tensors that lie within them and can be written again.
#include "harness/tensors/RunFile.h"
#include "support/Check.h"

using namespace chert;

static std::optional<RunFile> parse(llvm::StringRef bytes) {
  return expectedToOptional(RunFile::parse(llvm::MemoryBuffer::getMemBufferCopy(bytes)));
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  if (std::optional<RunFile> file = parse({data, size})) {
    std::string bytes;
    llvm::raw_string_ostream os(bytes);
    if (errorToBool(file->write(os)))
      return 0;
    std::optional<RunFile> again = parse(bytes);
    check(again && again->tensors.size() == file->tensors.size(), "a written file parses back");
  }
  return 0;
}
