// Forked processes that do one task after another, and whose crash or hang is just an outcome.
#pragma once

#include "support/Failure.h"

#include <chrono>
#include <functional>
#include <list>
#include <optional>

namespace chert {

struct TaskOutcome {
  size_t id = 0;
  Status status = Status::Right;
  /// What the task printed, then its error. The middle of a long text is left out.
  std::string output;
  /// The last thing that the task posted, even if it then crashed; else the request.
  std::string posted;
  double seconds = 0;
  /// The task's error was an `UncheckedFailure`, whose text is the last line of the output.
  bool isUnchecked = false;
};

class Workers {
public:
  using Post = llvm::function_ref<void(llvm::StringRef)>;
  /// Runs in a worker, which has the caller's memory as it was at some earlier `start`. A worker is
  /// replaced after any failure but bad input, since a GPU's fault outlasts the task.
  using Task = std::function<llvm::Error(llvm::StringRef request, Post post)>;

  Workers(Task task, std::chrono::seconds timeout);
  Workers(const Workers &) = delete;
  Workers &operator=(const Workers &) = delete;
  /// Kills the workers.
  ~Workers();

  size_t running() const;
  /// Gives the request to an idle worker, or to a new one.
  llvm::Error start(size_t id, llvm::StringRef request);
  /// A task that has ended, or nothing after a moment or a signal.
  std::optional<TaskOutcome> wait();

private:
  struct Process;

  llvm::Error spawn();
  [[noreturn]] void serve(const Process &process, int socket) const;
  TaskOutcome finish(std::list<Process>::iterator process, bool timedOut);

  Task task;
  std::chrono::seconds timeout;
  std::list<Process> processes;
};

} // namespace chert
