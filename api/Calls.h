// What every call from a host into one of the shared libraries goes through.
#pragma once

#include "support/Failure.h"
#include "support/Recovery.h"
#include "support/Tool.h"

#include "llvm/Support/SaveAndRestore.h"

namespace chert {

/// Runs `body` so that it prints nothing and does not end the process. The text of the result has
/// all that a tool would have printed. Its status is `Right` if nothing failed.
inline Failure callForHost(llvm::function_ref<llvm::Error()> body) {
  recoverFromFatalErrors();
  std::string printed;
  llvm::raw_string_ostream os(printed);
  llvm::SaveAndRestore<llvm::raw_ostream *> redirection(hostsMessages, &os);
  Failure outcome = takeFailure(recovering(body));
  outcome.text = llvm::StringRef(printed + outcome.text).rtrim().str();
  return outcome;
}

} // namespace chert
