// A function's buffers as its kernels see them, with a marker in all that they must write or leave.
#pragma once

#include "harness/tensors/RunFile.h"
#include "harness/tensors/Signature.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace chert {

/// The host's image of a device buffer, between two guard bands.
struct Buffer {
  static constexpr int64_t guardBytes = 4096;

  /// With the guard bands: copy all of it to the device, and back.
  Bytes whole;
  /// Also true of an argument that a result updates in place.
  bool isResult = false;

  /// What the kernel's pointer addresses.
  Bytes contents() const { return whole.slice(guardBytes, whole.size() - 2 * guardBytes); }
};

/// Lays the tensor out in `contents` as the parameter lies in memory.
void pack(const Parameter &parameter, const HostTensor &tensor, const Bytes &contents);
/// The same in memory that is aligned to 16 bytes, and may be the tensor's own.
llvm::Expected<Bytes> packed(const Parameter &parameter, const HostTensor &tensor);
/// The reverse. The tensor may share `contents`.
llvm::Expected<HostTensor> unpack(const Parameter &parameter, const Bytes &contents);

/// The arguments, then the results, ready for a launch.
llvm::Expected<std::vector<Buffer>> makeBuffers(const Signature &signature,
                                                const NamedTensors &inputs);

/// Runs the function once on the buffers, and leaves in them what the device left.
using Launcher = llvm::function_ref<llvm::Error(llvm::ArrayRef<Buffer>)>;

/// Runs the function on the inputs in `run`, and adds its results and their faults to `run`.
///
/// In an integer result the marker is a value like any other. So where it could hide an unwritten
/// element or a touched gap, `launch` is called a second time, with another marker.
llvm::Error runOnMarkedBuffers(const Signature &signature, RunFile &run, Launcher launch);
/// The rest of that, once the function has run on the buffers that `makeBuffers` gave.
llvm::Error collectResults(const Signature &signature, RunFile &run, llvm::ArrayRef<Buffer> buffers,
                           Launcher launch);

} // namespace chert
