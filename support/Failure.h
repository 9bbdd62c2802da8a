// Errors that know which exit status they mean.
#pragma once

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace chert {

/// The exit status of every tool.
enum class Status : uint8_t {
  Right = 0,
  Wrong = 1,    ///< A wrong result, or a fault found in a running kernel.
  BadInput = 2, ///< Bad input, or a request that the target cannot meet.
  Internal = 3, ///< A fault in chert or in the driver.
};

/// An empty message means that MLIR diagnostics have already said what went wrong.
class Failure : public llvm::ErrorInfo<Failure> {
public:
  static inline char ID = 0;

  Failure(Status status, std::string text) : status(status), text(std::move(text)) {}

  void log(llvm::raw_ostream &os) const override { os << text; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  Status status;
  std::string text;
};

template <typename... Args>
llvm::Error fail(Status status, const char *format, Args &&...args) {
  return llvm::make_error<Failure>(status,
                                   llvm::formatv(format, std::forward<Args>(args)...).str());
}

template <typename... Args>
llvm::Error badInput(const char *format, Args &&...args) {
  return fail(Status::BadInput, format, std::forward<Args>(args)...);
}

/// Consumes `error`. One that is not a Failure counts as internal.
Failure takeFailure(llvm::Error error);

} // namespace chert
