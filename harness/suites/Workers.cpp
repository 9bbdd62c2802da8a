// A request and the worker's output pass through files in memory, so neither side ever blocks on a
// full pipe. The socket carries one message each way: "go", then a reply.
#include "harness/suites/Workers.h"

#include "harness/verdict/Verdict.h"
#include "targets/Device.h"

#include "llvm/Support/Errno.h"

#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

using llvm::Error;
using llvm::StringRef;
using Clock = std::chrono::steady_clock;

namespace chert {
namespace {

constexpr size_t maxOutputBytes = 16 << 10;
constexpr int tickMilliseconds = 200;

struct Reply {
  Status status = Status::Internal;
  bool isUnchecked = false;
};

class MemoryFile {
public:
  MemoryFile() { fcntl(descriptor, F_SETFL, O_APPEND); }
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile() { close(descriptor); }

  bool assign(StringRef text) const {
    return ftruncate(descriptor, 0) == 0 &&
           write(descriptor, text.data(), text.size()) == ssize_t(text.size());
  }

  /// At most about `limit` bytes: the start and the end.
  std::string read(size_t limit = SIZE_MAX) const {
    size_t size = lseek(descriptor, 0, SEEK_END);
    if (size <= limit)
      return readAt(0, size);
    return readAt(0, limit / 2) + "\n[...]\n" + readAt(size - limit / 2, limit / 2);
  }

  const int descriptor = memfd_create("chert-worker", MFD_CLOEXEC);

private:
  std::string readAt(size_t offset, size_t count) const {
    std::string text(count, '\0');
    text.resize(std::max<ssize_t>(pread(descriptor, text.data(), count, off_t(offset)), 0));
    return text;
  }
};

Error cannotStart() {
  return fail(Status::Internal, "cannot start a worker: {0}", std::strerror(errno));
}

} // namespace

struct Workers::Process {
  ~Process() {
    stop();
    close(socket);
  }

  /// How it ended, for a message.
  std::string stop() {
    if (pid > 0) {
      kill(pid, SIGKILL);
      llvm::sys::RetryAfterSignal(-1, waitpid, std::exchange(pid, -1), &ending, 0);
    }
    return WIFSIGNALED(ending) ? strsignal(WTERMSIG(ending))
                               : "exit status " + std::to_string(WEXITSTATUS(ending));
  }

  /// A fault in a kernel makes HIP end the process, which then has no time to answer.
  bool endedAsWrong() const {
    return WIFEXITED(ending) && WEXITSTATUS(ending) == int(Status::Wrong);
  }

  pid_t pid = -1;
  int ending = 0;
  /// The lowest number that no other living worker has. It chooses the GPU.
  unsigned slot = 0;
  int socket = -1;
  MemoryFile mailbox, log;
  /// Set while it has a task.
  std::optional<size_t> id;
  Clock::time_point started;
};

Workers::Workers(Task task, std::chrono::seconds timeout)
    : task(std::move(task)), timeout(timeout) {}

Workers::~Workers() = default;

size_t Workers::running() const {
  return llvm::count_if(processes, [](const Process &process) { return process.id.has_value(); });
}

void Workers::serve(const Process &process, int socket) const {
  // Ctrl-C reaches the whole process group, but it is the parent that decides what happens.
  signal(SIGINT, SIG_IGN);
  setGpuSlot(process.slot);
  dup2(process.log.descriptor, STDOUT_FILENO);
  dup2(process.log.descriptor, STDERR_FILENO);
  llvm::outs().SetUnbuffered();
  llvm::outs().enable_colors(false);
  llvm::errs().enable_colors(false);
  char byte = 0;
  while (llvm::sys::RetryAfterSignal(-1, ::read, socket, &byte, 1) == 1) {
    auto post = [&](StringRef text) { process.mailbox.assign(text); };
    Error error = task(process.mailbox.read(), post);
    bool isUnchecked = error.isA<UncheckedFailure>();
    Failure failure = takeFailure(std::move(error));
    if (!failure.text.empty())
      llvm::errs() << "error: " << failure.text << '\n';
    Reply reply{failure.status, isUnchecked};
    send(socket, &reply, sizeof reply, MSG_NOSIGNAL);
  }
  _exit(0);
}

Error Workers::spawn() {
  unsigned slot = 0;
  while (llvm::any_of(processes, [&](const Process &other) { return other.slot == slot; }))
    ++slot;
  Process &process = processes.emplace_back();
  process.slot = slot;
  std::array<int, 2> ends{};
  if (process.mailbox.descriptor < 0 || process.log.descriptor < 0 ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return cannotStart();
  process.socket = ends[0];
  llvm::outs().flush();
  process.pid = fork();
  if (process.pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(ends[0]);
    serve(process, ends[1]);
  }
  close(ends[1]);
  return process.pid < 0 ? cannotStart() : Error::success();
}

Error Workers::start(size_t id, StringRef request) {
  if (running() == processes.size())
    if (Error error = spawn())
      return error;
  Process &process = *llvm::find_if(processes, [](const Process &each) { return !each.id; });
  if (!process.mailbox.assign(request) || !process.log.assign(""))
    return cannotStart();
  process.id = id;
  process.started = Clock::now();
  // If the worker has died, `wait` will find its socket closed.
  send(process.socket, "!", 1, MSG_NOSIGNAL);
  return Error::success();
}

TaskOutcome Workers::finish(std::list<Process>::iterator process, bool timedOut) {
  TaskOutcome outcome{*std::exchange(process->id, std::nullopt)};
  outcome.seconds = std::chrono::duration<double>(Clock::now() - process->started).count();
  Reply reply;
  bool answered = !timedOut && ::read(process->socket, &reply, sizeof reply) == sizeof reply;
  outcome.status = reply.status;
  outcome.isUnchecked = reply.isUnchecked;
  std::string ending = answered ? "" : process->stop();
  outcome.posted = process->mailbox.read();
  outcome.output = process->log.read(maxOutputBytes);
  if (timedOut)
    outcome.output += llvm::formatv("error: timed out after {0} s\n", timeout.count());
  else if (!answered && process->endedAsWrong())
    outcome.status = Status::Wrong;
  else if (!answered)
    outcome.output += "error: the worker crashed: " + ending + "\n";
  if (outcome.status != Status::Right && outcome.status != Status::BadInput)
    processes.erase(process);
  return outcome;
}

std::optional<TaskOutcome> Workers::wait() {
  std::vector<pollfd> sockets;
  for (const Process &process : processes)
    sockets.push_back({process.id ? process.socket : -1, POLLIN, 0});
  if (poll(sockets.data(), sockets.size(), tickMilliseconds) < 0)
    return std::nullopt;
  auto process = processes.begin();
  for (const pollfd &socket : sockets) {
    if (process->id && (socket.revents != 0 || Clock::now() - process->started > timeout))
      return finish(process, /*timedOut=*/socket.revents == 0);
    ++process;
  }
  return std::nullopt;
}

} // namespace chert
