// What HIP and CUDA devices share: memory, streams and timing are the same calls by other names.
#pragma once

#include "targets/Device.h"
#include "targets/runtime/Driver.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringMap.h"

#include <mutex>

namespace chert {

/// Where a function's buffers and workspace lie on a device, and at which sizes.
struct Placement {
  llvm::SmallVector<Address> buffers;
  Address workspace = 0;
  SizeValues sizes;
  Address prepared = 0;

  /// For one block of `function.scratchBytes()`.
  void setScratch(Address start, const ProgramFunction &function) {
    workspace = start;
    prepared = start + function.workspaceBytes.value();
  }
  Address addressOf(const BufferRef &ref) const {
    return (ref.argument     ? buffers[*ref.argument]
            : ref.isPrepared ? prepared
                             : workspace) +
           sizes.of(ref.offset);
  }
  llvm::SmallVector<Address> pointersOf(const Launch &launch) const {
    return llvm::map_to_vector(launch.buffers, [&](auto &ref) { return addressOf(ref); });
  }
};

/// Fills a fresh workspace. Read as any float type but the FNUZ ones, these bytes are a NaN.
constexpr uint8_t workspaceMarker = 0xFF;

class Gpu : public Device {
public:
  Gpu(const Driver &library, CallSequence &calls, int ordinal);

  std::string name() const override { return product + " (" + targetId + ")"; }
  llvm::Expected<std::unique_ptr<ResidentBuffers>>
  keep(llvm::ArrayRef<HostBuffer> buffers) override;
  /// Calls on this GPU, from the calling thread.
  CallSequence begin();
  /// The same from a thread whose current GPU it is already.
  CallSequence resume() const { return CallSequence(library); }
  /// The first GPU is current until a thread chooses one.
  bool isCurrent() const;

  /// As the driver spells it, such as "gfx90a:sramecc+:xnack-".
  std::string targetId;
  /// What this device has, which varies between products and partitions of one chip.
  int64_t computeUnits = 0;
  /// The size of the last-level cache.
  size_t cacheBytes = 0;

protected:
  virtual void makeCurrent(CallSequence &calls) = 0;
  int attribute(CallSequence &calls, int which) const;

  Driver library;
  int device = 0;

private:
  std::string product;
};

/// What a function keeps on a GPU between calls.
class Weights {
public:
  explicit Weights(Gpu &gpu) : owner(gpu.begin()) {}
  Weights(const Weights &) = delete;
  ~Weights() { llvm::consumeError(owner.finish()); }

  /// It has an address for each weight that calls read, and for the prepared memory.
  Placement placement;
  /// Frees the memory when it finishes.
  CallSequence owner;
};

class GpuExecutable : public Executable {
public:
  /// `homes` has each kernel's module, unless that is all that was loaded.
  GpuExecutable(Gpu &gpu, std::vector<Handle> loaded, llvm::StringMap<Handle> homes = {})
      : loaded(std::move(loaded)), homes(std::move(homes)), gpu(gpu) {}
  GpuExecutable(const GpuExecutable &) = delete;
  GpuExecutable &operator=(const GpuExecutable &) = delete;
  ~GpuExecutable() override;

  llvm::Error run(const ProgramFunction &function, llvm::ArrayRef<HostBuffer> buffers) override;
  /// Uploads the weights, by the numbers of their arguments, and runs the setup on them.
  llvm::Expected<std::unique_ptr<Weights>>
  setUp(const ProgramFunction &function,
        const std::map<unsigned, llvm::ArrayRef<uint8_t>> &weights);
  /// Puts a call's launches that have work on a stream of the thread's current GPU, and does not
  /// wait.
  llvm::Error launch(const ProgramFunction &function, const Placement &placement, Handle stream);
  /// Waits for the launches, on a new stream, which it gives.
  Handle runNow(CallSequence &calls, llvm::ArrayRef<Launch> launches, const Placement &placement);
  /// One run, after which the buffers are downloaded: all, or only the writable ones.
  void runAt(CallSequence &calls, const ProgramFunction &function, Placement placement,
             llvm::ArrayRef<HostBuffer> buffers, bool downloadsAll);
  /// A graph of so many runs, each on the next copy.
  Handle capture(CallSequence &calls, Handle stream, llvm::ArrayRef<Launch> launches,
                 llvm::ArrayRef<Placement> copies, size_t runs);

protected:
  virtual void enqueue(CallSequence &calls, Handle stream, const Launch &launch,
                       const Placement &placement) = 0;
  /// Looks a kernel up once, and then lets `prepare` set its attributes.
  Handle kernelOf(CallSequence &calls, const Launch &launch,
                  llvm::function_ref<void(Handle)> prepare);

private:
  std::vector<Handle> loaded;
  llvm::StringMap<Handle> homes;
  Gpu &gpu;
  std::mutex mutex;
  llvm::StringMap<Handle> kernels;
};

/// Each GPU of a driver that `Driver::start` gave.
template <typename VendorGpu>
llvm::Expected<std::vector<std::unique_ptr<Gpu>>>
listGpus(llvm::Expected<std::optional<Driver>> library) {
  if (!library)
    return library.takeError();
  std::vector<std::unique_ptr<Gpu>> gpus;
  if (!*library)
    return gpus;
  CallSequence calls(**library);
  int count = 0;
  calls(driver::countDevices, &count);
  for (int ordinal = 0; ordinal < count; ++ordinal)
    gpus.push_back(std::make_unique<VendorGpu>(**library, calls, ordinal));
  if (llvm::Error error = calls.finish())
    return error;
  return gpus;
}

} // namespace chert
