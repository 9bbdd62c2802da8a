#include "support/Tool.h"

#include "support/Files.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <new>

#include <unistd.h>

using namespace llvm;

namespace chert {
namespace {

ArrayRef<char *> arguments;
StringRef toolName = "chert";

/// Made ahead, because a signal handler may not allocate.
SmallString<256> reproducerPath;
thread_local const Reproducer *threadReproducer = nullptr;
const Reproducer *const *mainReproducer = nullptr;

/// How many `AbortMeansWrong` are alive, and the message of the newest.
std::atomic<int> abortsExpected = 0;
std::atomic<const char *> abortMessage = nullptr;

void writeAll(int file, std::initializer_list<StringRef> parts) {
  for (StringRef part : parts)
    for (ssize_t count = 0; !part.empty(); part = part.drop_front(count))
      if (count = write(file, part.data(), part.size()); count <= 0)
        return;
}

[[noreturn]] void exitNow(Status status) {
  sys::RunInterruptHandlers(); // Removes half-written outputs.
  _exit(int(status));
}

[[noreturn]] void crash(const char *reason) {
  // If several threads crash together, only the first reports.
  static std::atomic<pid_t> speaker = 0;
  if (pid_t first = 0; !speaker.compare_exchange_strong(first, gettid())) {
    while (first != gettid())
      pause();
    exitNow(Status::Internal);
  }
  writeAll(STDERR_FILENO, {toolName, ": internal error: ", reason, "\n"});
  if (const Reproducer *reproducer = threadReproducer ? threadReproducer : *mainReproducer)
    reproducer->save();
  if (getenv("CHERT_BACKTRACE"))
    sys::PrintStackTrace(errs());
  else
    writeAll(STDERR_FILENO, {"Set CHERT_BACKTRACE=1 for a stack trace.\n"});
  exitNow(Status::Internal);
}

[[noreturn]] void outOfMemory() {
  writeAll(STDERR_FILENO, {toolName, ": error: out of memory\n"});
  exitNow(Status::BadInput);
}

void onFatalSignal(int number) {
  if (number != SIGABRT || abortsExpected == 0)
    crash(sigdescr_np(number));
  writeAll(STDERR_FILENO, {toolName, ": error: ", abortMessage.load(), "\n"});
  exitNow(Status::Wrong);
}

void installCrashHandlers() {
  sys::path::system_temp_directory(/*erasedOnReboot=*/true, reproducerPath);
  sys::path::append(reproducerPath, "chert-crash-XXXXXX.mlir");
  reproducerPath.c_str();
  mainReproducer = &threadReproducer;

  // A stack of its own lets the handler report a stack overflow.
  static std::array<char, 1 << 18> handlerStack;
  stack_t stack{.ss_sp = handlerStack.data(), .ss_size = handlerStack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = onFatalSignal;
  action.sa_flags = SA_ONSTACK;
  for (int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
    sigaction(number, &action, nullptr);
  // With this signal ignored, exceeding `ulimit -f` fails the write, as a full disk does.
  signal(SIGXFSZ, SIG_IGN);

  install_fatal_error_handler([](void *, const char *reason, bool) { crash(reason); });
  install_bad_alloc_error_handler([](void *, const char *, bool) { outOfMemory(); });
  std::set_new_handler(outOfMemory);
}

} // namespace

int runTool(int argc, char **argv, function_ref<Error()> body) {
  arguments = ArrayRef(argv, argc);
  toolName = sys::path::filename(argv[0]);
  installCrashHandlers();
  Error error = body();
  Error flushed = writeOutput("-", StringRef());
  Failure failure = takeFailure(joinErrors(std::move(flushed), std::move(error)));
  if (!failure.text.empty())
    WithColor::error(errs(), toolName) << failure.text << "\n";
  return int(failure.status);
}

raw_ostream &messages() { return hostsMessages ? *hostsMessages : errs(); }

void note(const Twine &text) { WithColor::note(messages(), toolName) << text << "\n"; }

void warn(const Twine &text) { WithColor::warning(messages(), toolName) << text << "\n"; }

std::string shellLine(ArrayRef<std::string> words) {
  auto quote = [](StringRef word) {
    auto isPlain = [](char c) { return isAlnum(c) || StringRef("%+,-./:=@_").contains(c); };
    if (!word.empty() && all_of(word, isPlain))
      return word.str();
    SmallVector<StringRef> parts;
    word.split(parts, '\'');
    return "'" + join(parts, "'\\''") + "'";
  };
  return join(map_range(words, quote), " ");
}

std::vector<std::string> commandWithout(StringRef input) {
  std::vector<std::string> words;
  for (StringRef word : arguments)
    if (word != input || (!words.empty() && words.back() == "-o"))
      words.push_back(word.str());
  return words;
}

Reproducer::Reproducer(StringRef mlir, ArrayRef<std::string> command)
    : mlir(mlir), command(shellLine(command)), outer(threadReproducer) {
  threadReproducer = this;
}

Reproducer::~Reproducer() { threadReproducer = outer; }

AbortMeansWrong::AbortMeansWrong(const char *message) {
  abortMessage = message;
  ++abortsExpected;
}

AbortMeansWrong::~AbortMeansWrong() { --abortsExpected; }

void Reproducer::save() const {
  if (mlir.empty())
    return writeAll(STDERR_FILENO, {"This is a fault in chert. To replay it:\n  ", command, "\n"});
  int file = mkstemps(reproducerPath.data(), int(strlen(".mlir")));
  if (file < 0)
    return;
  writeAll(file, {mlir});
  close(file);
  writeAll(STDERR_FILENO, {"This is a fault in chert. The input is saved; to replay it:\n  ",
                           command, " ", reproducerPath, "\n"});
}

} // namespace chert
