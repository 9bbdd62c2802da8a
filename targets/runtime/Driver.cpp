#include "targets/runtime/Driver.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Process.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>

#include <dlfcn.h>
#include <unistd.h>

using namespace llvm;
using namespace std::chrono_literals;

namespace chert {
namespace {

constexpr double defaultTimeout = 30;

/// Only the end of the process stops a kernel. Until then nearly any call would wait for it.
std::atomic<bool> kernelIsStuck = false;

void giveUpOnDrivers() {
  kernelIsStuck = true;
  // This runs before the drivers' own handlers, which may wait too.
  on_exit([](int status, void *) { _exit(status); }, nullptr);
}

/// Null if none of them is installed.
Expected<void *> loadFirst(ArrayRef<const char *> names) {
  std::string broken;
  for (const char *name : names) {
    if (void *library = dlopen(name, RTLD_NOW))
      return library;
    // If a dependency is missing instead, the message begins with the dependency's name.
    StringRef reason = dlerror();
    bool isAbsent = reason.starts_with((Twine(name) + ": cannot open").str()) &&
                    reason.ends_with(std::strerror(ENOENT));
    if (!isAbsent && broken.empty())
      broken = formatv("{0} is installed but does not load: {1}", name, reason);
  }
  if (broken.empty())
    return nullptr;
  return make_error<BrokenLibrary>(Status::BadInput, broken);
}

} // namespace

Expected<std::optional<Driver>> Driver::start(Vendor vendor, const char *variable,
                                              ArrayRef<const char *> usualNames) {
  void *library = nullptr;
  if (std::string path = sys::Process::GetEnv(variable).value_or(""); !path.empty()) {
    if (library = dlopen(path.c_str(), RTLD_NOW); !library)
      return badInput("cannot load {0}: {1}", variable, dlerror());
  } else if (Error error = loadFirst(usualNames).moveInto(library)) {
    return error;
  }
  if (!library)
    return std::nullopt;

  Driver result(vendor, library);
  int status = result.invoke(driver::init, 0);
  // HIP says "invalid device" where CUDA says "no device".
  if (is_contained<int>({driver::noDevice, driver::noDevice + 1, driver::cuda::stubLibrary},
                        status))
    return std::nullopt;
  if (status != driver::success)
    return make_error<Failure>(result.explain(result.nameOf(driver::init), status));
  return result;
}

void *Driver::find(const char *name) const {
  std::scoped_lock lock(symbols->mutex);
  void *&symbol = symbols->byName[name];
  return symbol = symbol ? symbol : dlsym(library, name);
}

Failure Driver::explain(const char *name, int status) const {
  if (status == missing)
    return {Status::BadInput, formatv("the GPU's driver is too old: it lacks {0}", name)};
  const char *text = nullptr;
  if (auto *describe = reinterpret_cast<const char *(*)(int)>(find("hipGetErrorString"));
      describe && vendor == Vendor::Amd)
    text = describe(status);
  else if (vendor == Vendor::Nvidia)
    std::ignore = invoke(driver::cuda::describeError, status, &text);
  std::string reason = formatv("{0} ({1} gave {2})", text ? text : "unknown error", name, status);
  if (is_contained(driver::kernelFaults, status))
    return {Status::Wrong, "a kernel faulted on the GPU: " + reason};
  if (status == driver::outOfMemory)
    return {Status::BadInput, "the problem does not fit in the GPU's memory: " + reason};
  return {Status::Internal, "the GPU's driver failed: " + reason};
}

CallSequence::CallSequence(const Driver &library) : library(library) {
  if (kernelIsStuck)
    stop(fail(Status::Wrong, "an earlier kernel still holds the GPU"));
}

void CallSequence::record(const char *name, int status) {
  if (status != driver::success && ok())
    failure = library.explain(name, status);
}

void CallSequence::stop(Error error) {
  Failure reason = takeFailure(std::move(error));
  if (ok())
    failure = reason;
}

std::optional<AbortMeansWrong> CallSequence::catchKernelFaults() const {
  if (!library.abortsOnKernelFault())
    return std::nullopt;
  return std::make_optional<AbortMeansWrong>(
      "a kernel faulted on the GPU, and HIP ended the process; --device=emulator finds the access");
}

void CallSequence::await(Handle stream) {
  double limit = defaultTimeout;
  if (std::optional<std::string> text = sys::Process::GetEnv("CHERT_GPU_TIMEOUT"))
    if (StringRef(*text).getAsDouble(limit) || !(limit > 0))
      stop(badInput("CHERT_GPU_TIMEOUT is '{0}', not a number of seconds", *text));

  auto start = std::chrono::steady_clock::now();
  while (ok()) {
    int status = library.invoke(driver::queryStream, stream);
    if (status != driver::notReady)
      return record(library.nameOf(driver::queryStream), status);
    if (std::chrono::steady_clock::now() - start > limit * 1s) {
      giveUpOnDrivers();
      stop(fail(Status::Wrong, "a kernel has not ended after {0} s (CHERT_GPU_TIMEOUT)", limit));
    }
    std::this_thread::sleep_for(50us);
  }
}

Error CallSequence::finish() {
  for (; !cleanups.empty() && !kernelIsStuck; cleanups.pop_back())
    cleanups.back()();
  return failure ? make_error<Failure>(*failure) : Error::success();
}

} // namespace chert
