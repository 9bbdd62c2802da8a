#include "support/Recovery.h"

#include "support/Failure.h"

#include "llvm/Support/SaveAndRestore.h"

#include <csetjmp>
#include <mutex>

namespace chert {
namespace {

thread_local std::jmp_buf *landing = nullptr;
thread_local std::string fatalError;

void leave(void *, const char *reason, bool) {
  if (!landing)
    return;
  fatalError = reason;
  std::longjmp(*landing, 1);
}

} // namespace

void recoverFromFatalErrors() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::install_fatal_error_handler(leave);
    llvm::install_bad_alloc_error_handler(leave);
  });
}

llvm::Error recovering(llvm::function_ref<llvm::Error()> body) {
  std::jmp_buf here;
  llvm::SaveAndRestore innermost(landing, &here);
  if (setjmp(here) != 0)
    return fail(Status::Internal, "internal error: {0}", fatalError);
  try {
    return body();
  } catch (const std::bad_alloc &) {
    return badInput("out of memory");
  }
}

} // namespace chert
