// A vendor's library, and checked calls into it.
#pragma once

#include "support/Failure.h"
#include "targets/Chip.h"
#include "targets/runtime/Calls.h"

#include <functional>
#include <optional>
#include <vector>

namespace chert {

using driver::Address;
using driver::Handle;

/// The library stays loaded until the process ends, since it starts threads of its own.
class Driver {
public:
  /// Loads and starts the library that `variable` names, else the first of `usualNames` that there
  /// is. Gives nothing if there is none, or if it finds no GPU.
  static llvm::Expected<std::optional<Driver>> start(Vendor vendor, const char *variable,
                                                     llvm::ArrayRef<const char *> usualNames);

  template <typename... Parameters>
  const char *nameOf(driver::Call<Parameters...> call) const {
    return vendor == Vendor::Amd ? call.hip : call.cuda;
  }

  void *find(const char *name) const;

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

  Driver(Vendor vendor, void *library) : vendor(vendor), library(library) {}

  Vendor vendor;
  void *library;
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
