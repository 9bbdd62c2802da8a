// A vendor's library, and checked calls into it.
#pragma once

#include "support/Failure.h"
#include "support/Tool.h"
#include "targets/Chip.h"
#include "targets/runtime/Calls.h"

#include "llvm/ADT/DenseMap.h"

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

namespace chert {

using driver::Address;
using driver::Handle;

/// A vendor's library is installed, but does not load: a library that it needs may be too old.
class BrokenLibrary : public llvm::ErrorInfo<BrokenLibrary, Failure> {
public:
  static inline char ID = 0;
  using ErrorInfo::ErrorInfo;
};

/// The library stays loaded until the process ends, since it starts threads of its own.
class Driver {
public:
  /// Loads and starts the library that `variable` names, else the first of `usualNames` that loads.
  /// Gives nothing if none is installed, or if it finds no GPU.
  static llvm::Expected<std::optional<Driver>> start(Vendor vendor, const char *variable,
                                                     llvm::ArrayRef<const char *> usualNames);

  template <typename... Parameters>
  const char *nameOf(driver::Call<Parameters...> call) const {
    return vendor == Vendor::Amd ? call.hip : call.cuda;
  }

  /// The name must be a literal.
  void *find(const char *name) const;
  /// ROCm returns no status for a fault in a kernel: one of its threads calls `abort()`.
  bool abortsOnKernelFault() const { return vendor == Vendor::Amd; }

  /// Gives the call's status unchecked, or `missing`.
  template <typename... Parameters>
  [[nodiscard, clang::no_sanitize("function")]] int
  invoke(driver::Call<Parameters...> call, std::type_identity_t<Parameters>... arguments) const {
    auto *function = reinterpret_cast<int (*)(Parameters...)>(find(nameOf(call)));
    return function ? function(arguments...) : missing;
  }

  /// What a status other than success means to the user.
  Failure explain(const char *name, int status) const;

private:
  static constexpr int missing = -1;

  /// Looking a symbol up would take longer than all the rest of a launch.
  struct Symbols {
    std::mutex mutex;
    llvm::DenseMap<const char *, void *> byName;
  };

  Driver(Vendor vendor, void *library) : vendor(vendor), library(library) {}

  Vendor vendor;
  void *library;
  std::shared_ptr<Symbols> symbols = std::make_shared<Symbols>();
};

/// Calls in a row. After the first failure the rest are not made, and `finish` reports it.
class CallSequence {
public:
  explicit CallSequence(const Driver &library);

  template <typename... Parameters>
  void operator()(driver::Call<Parameters...> call, std::type_identity_t<Parameters>... arguments) {
    if (ok())
      record(library.nameOf(call), library.invoke(call, arguments...));
  }

  /// Has `finish` make the call, if all has gone well up to here.
  template <typename Resource>
  void atEnd(driver::Call<Resource> call, std::type_identity_t<Resource> resource) {
    if (ok())
      cleanups.push_back(
          [this, call, resource] { record(library.nameOf(call), library.invoke(call, resource)); });
  }

  /// Keep the result while kernels run, so that a fault in one counts as a wrong kernel even if the
  /// driver aborts the process.
  [[nodiscard]] std::optional<AbortMeansWrong> catchKernelFaults() const;

  /// Waits for the stream's work, for at most CHERT_GPU_TIMEOUT seconds.
  void await(Handle stream);

  bool ok() const { return !failure; }
  void stop(llvm::Error error);
  llvm::Error finish();

private:
  void record(const char *name, int status);

  const Driver &library;
  std::optional<Failure> failure;
  std::vector<std::function<void()>> cleanups;
};

} // namespace chert
