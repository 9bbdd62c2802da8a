#include "targets/runtime/Gpu.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>

using namespace llvm;
using namespace std::chrono_literals;

namespace chert {
namespace {

constexpr size_t alignment = 512;
constexpr size_t workspaceGuardBytes = 4096;

/// The copies of a timed function's buffers fill the cache this many times, up to a count at which
/// a run is so short that only its launch is timed.
constexpr size_t cacheFills = 3, maxCopies = 1024;
/// A graph runs for at least this long, so that its own launch does not count.
constexpr Seconds shortestGraph = 1ms;
constexpr size_t minSamples = 3, maxSamples = 101;

Handle create(CallSequence &calls, driver::Call<Handle *, unsigned> make,
              driver::Call<Handle> destroy) {
  Handle handle = nullptr;
  calls(make, &handle, 0);
  calls.atEnd(destroy, handle);
  return handle;
}

Address allocate(CallSequence &calls, size_t bytes) {
  Address address = 0;
  calls(driver::allocate, &address, std::max<size_t>(bytes, 1));
  calls.atEnd(driver::release, address);
  return address;
}

Address allocateWorkspace(CallSequence &calls, size_t bytes) {
  if (bytes == 0)
    return 0;
  Address start = allocate(calls, bytes + 2 * workspaceGuardBytes);
  calls(driver::fill, start, workspaceMarker, bytes + 2 * workspaceGuardBytes);
  return start + workspaceGuardBytes;
}

void checkWorkspaceGuards(CallSequence &calls, Address workspace, size_t bytes) {
  for (Address band : {workspace - workspaceGuardBytes, workspace + bytes}) {
    std::vector<uint8_t> found(workspaceGuardBytes);
    calls(driver::download, found.data(), band, found.size());
    if (size_t(count(found, workspaceMarker)) != found.size())
      calls.stop(fail(Status::Wrong, "a kernel wrote outside its workspace"));
  }
}

/// Copies of the buffers, with no workspace yet.
std::vector<Placement> place(CallSequence &calls, ArrayRef<HostBuffer> buffers, size_t count) {
  std::vector<Placement> copies(count);
  for (const HostBuffer &buffer : buffers) {
    size_t stride = alignTo(buffer.whole.size(), alignment), own = buffer.isWeight ? 1 : count;
    Address start = allocate(calls, stride * own + buffer.misalignment) + buffer.misalignment;
    calls(driver::upload, start, buffer.whole.data(), buffer.whole.size());
    for (size_t done = 1; done < own; done *= 2)
      calls(driver::copy, start + done * stride, start, std::min(done, count - done) * stride);
    for (auto [index, copy] : enumerate(copies))
      copy.buffers.push_back(start + index % own * stride + buffer.guardBytes);
  }
  return copies;
}

/// Launches the graph `count` times with no pause between, and gives the median.
Seconds timeGraph(CallSequence &calls, Handle stream, Handle graph, size_t count) {
  auto faults = calls.catchKernelFaults();
  // An untimed launch keeps the GPU busy while the rest are queued.
  std::vector<Handle> events(count + 1);
  for (Handle &event : events)
    event = create(calls, driver::createEvent, driver::destroyEvent);
  for (Handle event : events) {
    calls(driver::launchGraph, graph, stream);
    calls(driver::recordEvent, event, stream);
  }
  calls.await(stream);
  std::vector<float> milliseconds(count);
  for (auto [index, sample] : enumerate(milliseconds))
    calls(driver::elapsedTime, &sample, events[index], events[index + 1]);
  sort(milliseconds);
  return milliseconds[count / 2] * 1ms;
}

size_t timesWithin(Seconds whole, Seconds part, size_t least, size_t most) {
  return size_t(std::clamp<double>(whole / std::max<Seconds>(part, 1ns), least, most));
}

class GpuBuffers : public ResidentBuffers {
public:
  GpuBuffers(Gpu &gpu, ArrayRef<HostBuffer> buffers)
      : gpu(gpu), buffers(buffers), owner(gpu.begin()) {
    size_t bytes = 1;
    for (const HostBuffer &buffer : buffers)
      bytes += buffer.contents().size();
    copies = place(owner, buffers,
                   std::min(divideCeil(cacheFills * gpu.cacheBytes, bytes) + 1, maxCopies));
    auto writable = filter_to_vector(buffers, [](const HostBuffer &b) { return !b.isReadOnly; });
    originals = place(owner, writable, 1).front().buffers;
  }
  ~GpuBuffers() override { consumeError(owner.finish()); }

  Error run(Executable &executable, const ProgramFunction &function) override {
    CallSequence calls = gpu.begin();
    const Address *original = originals.begin();
    for (auto [buffer, address] : zip_equal(buffers, copies.front().buffers))
      if (!buffer.isReadOnly)
        calls(driver::copy, address - buffer.guardBytes, *original++ - buffer.guardBytes,
              buffer.whole.size());
    static_cast<GpuExecutable &>(executable).runAt(calls, function, copies.front(), buffers, false);
    return calls.finish();
  }

  Expected<Seconds> time(Executable &executable, const ProgramFunction &function,
                         Seconds duration) override {
    auto &loaded = static_cast<GpuExecutable &>(executable);
    CallSequence calls = gpu.begin();
    Handle stream = setUp(calls, loaded, function);
    size_t runs = copies.size();
    Handle graph = loaded.capture(calls, stream, function.eachCall(), copies, runs);
    Seconds estimate = timeGraph(calls, stream, graph, 1);
    if (size_t rounds = timesWithin(shortestGraph, estimate, 1, maxCopies / runs); rounds > 1) {
      runs *= rounds;
      estimate *= rounds;
      graph = loaded.capture(calls, stream, function.eachCall(), copies, runs);
    }
    Seconds median =
        timeGraph(calls, stream, graph, timesWithin(duration, estimate, minSamples, maxSamples));
    if (Error error = calls.finish())
      return error;
    return median / runs;
  }

  /// They go in order, so each finds what the earlier ones have left.
  Expected<std::vector<Seconds>> timeLaunches(Executable &executable,
                                              const ProgramFunction &function) override {
    constexpr size_t runs = 20;
    auto &loaded = static_cast<GpuExecutable &>(executable);
    CallSequence calls = gpu.begin();
    Handle stream = setUp(calls, loaded, function);
    std::vector<Seconds> times;
    for (const Launch &launch : function.eachCall())
      times.push_back(timeGraph(calls, stream,
                                loaded.capture(calls, stream, launch, copies.front(), runs),
                                minSamples) /
                      runs);
    if (Error error = calls.finish())
      return error;
    return times;
  }

  /// The first failure to place the buffers.
  Error failure() { return owner.ok() ? Error::success() : owner.finish(); }

private:
  /// Gives a stream on which the setup has run.
  Handle setUp(CallSequence &calls, GpuExecutable &loaded, const ProgramFunction &function) {
    Address scratch = allocateWorkspace(calls, function.scratchBytes());
    for (Placement &copy : copies)
      copy.setScratch(scratch, function);
    return loaded.runNow(calls, function.setup(), copies.front());
  }

  Gpu &gpu;
  std::vector<HostBuffer> buffers;
  /// Frees the memory when it finishes.
  CallSequence owner;
  std::vector<Placement> copies;
  /// Of the writable buffers.
  SmallVector<Address> originals;
};

} // namespace

Gpu::Gpu(const Driver &library, CallSequence &calls, int ordinal) : library(library) {
  std::array<char, 256> text{};
  calls(driver::getDevice, &device, ordinal);
  calls(driver::getDeviceName, text.data(), text.size() - 1, device);
  product = text.data();
}

int Gpu::attribute(CallSequence &calls, int which) const {
  int value = 0;
  calls(driver::getAttribute, &value, which, device);
  return value;
}

CallSequence Gpu::begin() {
  CallSequence calls(library);
  makeCurrent(calls);
  return calls;
}

bool Gpu::isCurrent() const {
  int current = 0;
  return library.invoke(driver::currentDevice, &current) != driver::success || current == device;
}

Expected<std::unique_ptr<ResidentBuffers>> Gpu::keep(ArrayRef<HostBuffer> buffers) {
  auto kept = std::make_unique<GpuBuffers>(*this, buffers);
  if (Error error = kept->failure())
    return error;
  return kept;
}

GpuExecutable::~GpuExecutable() {
  CallSequence calls = gpu.begin();
  for (Handle code : loaded)
    if (code)
      calls(driver::unload, code);
  // After a fault every call fails, and the fault has been reported.
  consumeError(calls.finish());
}

Error GpuExecutable::run(const ProgramFunction &function, ArrayRef<HostBuffer> buffers) {
  CallSequence calls = gpu.begin();
  runAt(calls, function, place(calls, buffers, 1).front(), buffers, /*downloadsAll=*/true);
  return calls.finish();
}

Error GpuExecutable::launch(const ProgramFunction &function, const Placement &placement,
                            Handle stream) {
  auto launches = make_filter_range(
      function.eachCall(), [&](const Launch &each) { return placement.sizes.of(each.grid) > 0; });
  for (const Launch &each : launches)
    if (Error error = each.checkLimits(placement.sizes))
      return error;
  CallSequence calls = gpu.resume();
  for (const Launch &each : launches)
    enqueue(calls, stream, each, placement);
  return calls.finish();
}

Handle GpuExecutable::kernelOf(CallSequence &calls, const Launch &launch,
                               function_ref<void(Handle)> prepare) {
  std::scoped_lock lock(mutex);
  Handle kernel = kernels.lookup(launch.kernel);
  if (kernel)
    return kernel;
  Handle home = homes.empty() ? loaded.front() : homes.lookup(launch.kernel);
  calls(driver::getFunction, &kernel, home, launch.kernel.c_str());
  prepare(kernel);
  if (calls.ok())
    kernels[launch.kernel] = kernel;
  return kernel;
}

Handle GpuExecutable::runNow(CallSequence &calls, ArrayRef<Launch> launches,
                             const Placement &placement) {
  Handle stream = create(calls, driver::createStream, driver::destroyStream);
  auto faults = calls.catchKernelFaults();
  // A call may read what the setup leaves before it waits for the launch in front of it.
  for (ArrayRef<Launch> part : {launches.take_while(std::mem_fn(&Launch::isSetup)),
                                launches.drop_while(std::mem_fn(&Launch::isSetup))}) {
    for (const Launch &launch : part)
      enqueue(calls, stream, launch, placement);
    if (!part.empty())
      calls.await(stream);
  }
  return stream;
}

Expected<std::unique_ptr<Weights>>
GpuExecutable::setUp(const ProgramFunction &function,
                     const std::map<unsigned, ArrayRef<uint8_t>> &weights) {
  auto kept = std::make_unique<Weights>(gpu);
  // It owns the weights that only the setup reads.
  CallSequence calls = gpu.begin();
  DenseSet<unsigned> lasting;
  for (const Launch &launch : function.eachCall())
    for (const BufferRef &ref : launch.buffers)
      if (ref.argument)
        lasting.insert(*ref.argument);
  Placement &placement = kept->placement;
  for (auto [number, bytes] : weights) {
    CallSequence &owner = lasting.contains(number) ? kept->owner : calls;
    placement.buffers.resize(number + 1);
    placement.buffers[number] = allocate(owner, bytes.size());
    owner(driver::upload, placement.buffers[number], bytes.data(), bytes.size());
  }
  placement.prepared = allocate(kept->owner, function.preparedBytes);
  if (!kept->owner.ok())
    calls.stop(kept->owner.finish());
  runNow(calls, function.setup(), placement);
  // An upload may return before its last bytes have arrived.
  calls.await(nullptr);
  if (Error error = calls.finish())
    return error;
  return kept;
}

void GpuExecutable::runAt(CallSequence &calls, const ProgramFunction &function, Placement placement,
                          ArrayRef<HostBuffer> buffers, bool downloadsAll) {
  placement.setScratch(allocateWorkspace(calls, function.scratchBytes()), function);
  runNow(calls, function.launches, placement);
  for (auto [buffer, address] : zip_equal(buffers, placement.buffers))
    if (downloadsAll || !buffer.isReadOnly)
      calls(driver::download, buffer.whole.data(), address - buffer.guardBytes,
            buffer.whole.size());
  if (function.scratchBytes() != 0)
    checkWorkspaceGuards(calls, placement.workspace, function.scratchBytes());
}

Handle GpuExecutable::capture(CallSequence &calls, Handle stream, ArrayRef<Launch> launches,
                              ArrayRef<Placement> copies, size_t runs) {
  Handle graph = nullptr, instance = nullptr;
  calls(driver::beginCapture, stream, driver::captureThisThread);
  for (size_t run = 0; run < runs; ++run)
    for (const Launch &launch : launches)
      enqueue(calls, stream, launch, copies[run % copies.size()]);
  calls(driver::endCapture, stream, &graph);
  calls.atEnd(driver::destroyGraph, graph);
  calls(driver::instantiateGraph, &instance, graph, 0);
  calls.atEnd(driver::destroyInstance, instance);
  return instance;
}

} // namespace chert
