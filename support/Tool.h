// What every tool's main shares: its exit status, its messages, and what a crash leaves behind.
#pragma once

#include "support/Failure.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>
#include <vector>

namespace chert {

/// Runs `body` and gives main's result: a Failure is printed and becomes its status, and a crash
/// becomes status 3. Ctrl-C and a closed pipe end the process by their signals, as shells expect.
int runTool(int argc, char **argv, llvm::function_ref<llvm::Error()> body);

/// Where this thread's notes, warnings and diagnostics go: standard error, unless it is in a call
/// from a library's host.
llvm::raw_ostream &messages();
inline thread_local llvm::raw_ostream *hostsMessages = nullptr;

/// Prints "<tool>: note: <text>" there.
void note(const llvm::Twine &text);
/// The same with "warning", for something that the user should mend.
void warn(const llvm::Twine &text);

/// The words as a line to paste into a shell.
std::string shellLine(llvm::ArrayRef<std::string> words);

/// The running tool's command line, without the word that names its input.
std::vector<std::string> commandWithout(llvm::StringRef input);

/// While one lives, a crash saves `mlir` to a file and prints `command` followed by that file. The
/// crashing thread's newest counts, else the main thread's. `mlir` must outlive it. If it is empty,
/// the command names its input itself.
class Reproducer {
public:
  Reproducer(llvm::StringRef mlir, llvm::ArrayRef<std::string> command);
  Reproducer(const Reproducer &) = delete;
  Reproducer &operator=(const Reproducer &) = delete;
  ~Reproducer();

  /// Safe in a signal handler.
  void save() const;

private:
  llvm::StringRef mlir;
  std::string command;
  const Reproducer *outer;
};

/// While one lives, `abort()` on any thread prints `message` as an error and ends the tool with
/// `Status::Wrong`, not as a crash. The message must be a literal.
class AbortMeansWrong {
public:
  explicit AbortMeansWrong(const char *message);
  AbortMeansWrong(const AbortMeansWrong &) = delete;
  AbortMeansWrong &operator=(const AbortMeansWrong &) = delete;
  ~AbortMeansWrong();
};

} // namespace chert
