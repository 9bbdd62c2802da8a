#include "support/Progress.h"

#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

#include <utility>

namespace chert {

static bool barIsUp = false;

void drawProgressBar(size_t done, size_t total, const llvm::Twine &text) {
  constexpr size_t width = 24;
  if (!llvm::sys::Process::StandardErrIsDisplayed())
    return;
  std::string bar(width * done / total, '#');
  bar.resize(width, '.');
  llvm::errs() << ("\r[" + bar + "] " + text + "\033[K").str();
  barIsUp = true;
}

void clearProgressBar() {
  if (std::exchange(barIsUp, false) && llvm::sys::Process::StandardErrIsDisplayed())
    llvm::errs() << "\r\033[K";
}

} // namespace chert
