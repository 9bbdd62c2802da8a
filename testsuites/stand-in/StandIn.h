// A library that stands in for both HIP and the CUDA driver, and aborts on any call that the real
// one would refuse or that would leak. It runs AMD kernels on the emulator; PTX does not run.
//
// STAND_IN_ARCH lists its GPUs, such as "gfx90a:xnack-,gfx1100" or "sm_90", and STAND_IN_UNITS
// their compute units, if those are not the usual ones. STAND_IN_LOG=1 prints each call.
// STAND_IN_FAIL=NAME:STATUS makes that function fail; a stream query that gives 600 never ends.
#pragma once

#include "targets/runtime/Calls.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/raw_ostream.h"

#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace chert::standin {

using driver::Address;
using driver::Handle;

void require(bool holds, const char *rule);
/// Empty if there is no such GPU.
llvm::StringRef arch(int device);
int computeUnits(int device);
llvm::raw_ostream &log();

/// The status of the exported function `name`, whose work is `body`.
int answer(llvm::StringRef name, llvm::function_ref<int()> body);

/// Defines a function of the library. Its body may set `status`.
#define EXPORT(NAME, PARAMETERS, ...)                                                              \
  extern "C" int NAME PARAMETERS {                                                                 \
    return answer(#NAME, [&] {                                                                     \
      int status = driver::success;                                                                \
      __VA_ARGS__;                                                                                 \
      return status;                                                                               \
    });                                                                                            \
  }

struct Object {
  virtual ~Object() = default;
};

Handle keep(std::unique_ptr<Object> object);
Object *lookUp(Handle handle);

template <typename Kind>
Kind &as(Handle handle) {
  auto *object = dynamic_cast<Kind *>(lookUp(handle));
  require(object != nullptr, "a handle is alive and of the right kind");
  return *object;
}

struct Module : Object {
  virtual bool has(llvm::StringRef kernel) const = 0;
};

/// Lives as long as its module.
struct Function {
  Handle module;
  std::string name;
  int dynamicSharedLimit = 48 << 10;
};

/// The allocations, by their addresses.
std::map<Address, std::vector<std::byte>> &memory();
/// The range must lie inside one allocation.
std::byte *bytesAt(Address address, size_t size);

/// Queues a launch. `run` gives its time in milliseconds. Graphs do not run it again: they cost
/// what the function last cost.
void enqueue(Handle stream, Handle function, llvm::function_ref<float()> run);

} // namespace chert::standin
