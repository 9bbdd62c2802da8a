// Where programs run: the emulator, or a GPU whose driver is loaded at run time.
#pragma once

#include "targets/Chip.h"
#include "targets/Program.h"
#include "targets/amdgpu/emulator/Emulator.h"

#include <chrono>
#include <memory>

namespace chert {

/// The host's image of a device buffer.
struct HostBuffer {
  std::string name;
  /// What the kernel's pointer addresses, with a guard band before and after it.
  llvm::MutableArrayRef<uint8_t> whole;
  size_t guardBytes = 0;
  bool isReadOnly = false;
  /// On the device, the contents start so many bytes past an aligned address.
  size_t misalignment = 0;
  /// An atomic addition to 16 bits swaps the whole word around them, even at the buffer's ends.
  bool isAddedTo = false;
  /// It is the same in every run, so timed runs share one copy.
  bool isWeight = false;

  llvm::MutableArrayRef<uint8_t> contents() const {
    return whole.drop_front(guardBytes).drop_back(guardBytes);
  }
};

using Seconds = std::chrono::duration<double>;

/// A code object or PTX, loaded on a device that must outlive it.
class Executable {
public:
  virtual ~Executable() = default;

  /// Runs the function once, with a workspace full of NaN, and leaves in the buffers what the
  /// device left. A fault in a kernel, or one that does not end, is `Status::Wrong`.
  virtual llvm::Error run(const ProgramFunction &function, llvm::ArrayRef<HostBuffer> buffers) = 0;
};

/// Buffers that stay on a GPU, in enough copies to overflow its cache, while programs are tried.
class ResidentBuffers {
public:
  virtual ~ResidentBuffers() = default;

  /// As `Executable::run` on the buffers as they were first given. Only writable ones come back.
  virtual llvm::Error run(Executable &executable, const ProgramFunction &function) = 0;
  /// The median time of one run by device events, measured for about `duration`. Runs follow each
  /// other in a graph, each on the next copy.
  virtual llvm::Expected<Seconds> time(Executable &executable, const ProgramFunction &function,
                                       Seconds duration) = 0;
  /// That of each launch of a call, when it is repeated on the same buffers.
  virtual llvm::Expected<std::vector<Seconds>> timeLaunches(Executable &executable,
                                                            const ProgramFunction &function) = 0;
};

class Device {
public:
  virtual ~Device() = default;

  /// Such as "NVIDIA H200 (sm_90)".
  virtual std::string name() const = 0;
  /// Several threads may call this at once.
  virtual llvm::Expected<std::unique_ptr<Executable>> load(llvm::StringRef object) = 0;
  /// The host's memory must outlive the result. The emulator refuses, since it times nothing.
  virtual llvm::Expected<std::unique_ptr<ResidentBuffers>>
  keep(llvm::ArrayRef<HostBuffer> buffers) = 0;
};

enum class DeviceChoice : uint8_t { Auto, Gpu, Emulator };

struct DeviceOptions {
  DeviceChoice choice = DeviceChoice::Auto;
  /// For the emulator alone: its options, and where each launch's statistics go.
  emulator::Options emulation;
  llvm::raw_ostream *statistics = nullptr;
};

/// `Auto` takes a GPU that runs code for `target`, else the emulator.
llvm::Expected<std::unique_ptr<Device>> openDevice(const TargetId &target,
                                                   const DeviceOptions &options);

/// Where several GPUs run a target's code, this process takes number `slot`, modulo their count.
/// The default is 0. Each worker of a sweep sets its own.
void setGpuSlot(unsigned slot);

// These two ask the drivers once, in a child process, so that the caller may still fork.

/// The chips whose code the local GPUs run, their own first. A note says why a driver is unusable.
llvm::ArrayRef<std::string> localArchs();
/// The compute units of the GPU that `openDevice` would take, if there is one.
std::optional<int64_t> localComputeUnits(const TargetId &target);

} // namespace chert
