#include "support/Failure.h"

namespace chert {

Failure takeFailure(llvm::Error error) {
  Failure result(Status::Right, "");
  llvm::handleAllErrors(
      std::move(error), [&](const Failure &failure) { result = failure; },
      [&](const llvm::ErrorInfoBase &other) { result = {Status::Internal, other.message()}; });
  return result;
}

} // namespace chert
