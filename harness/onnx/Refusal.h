// How the importer stops at what is wrong with a model. Any step of any lowering may, so this is an
// exception. None leaves the folder.
#pragma once

#include "support/Failure.h"
#include "support/Text.h"

namespace chert::onnx {

struct Refusal {
  std::string text;
};

template <typename... Args>
[[noreturn]] void refuse(const char *format, Args &&...args) {
  throw Refusal{llvm::formatv(format, std::forward<Args>(args)...)};
}

template <typename Condition, typename... Args>
void require(const Condition &holds, const char *format, Args &&...args) {
  if (!holds)
    refuse(format, std::forward<Args>(args)...);
}

template <typename T>
T take(llvm::Expected<T> value) {
  if (!value)
    refuse("{0}", llvm::toString(value.takeError()));
  return std::move(*value);
}

inline llvm::Error catchRefusal(llvm::StringRef file, llvm::function_ref<void()> body) {
  try {
    body();
  } catch (const Refusal &refusal) {
    return badInput("{0}: {1}", file, printable(refusal.text));
  }
  return llvm::Error::success();
}

} // namespace chert::onnx
