#include "targets/runtime/Gpu.h"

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

/// Copies of the buffers, all with one workspace.
std::vector<Placement> place(CallSequence &calls, const ProgramFunction &function,
                             ArrayRef<HostBuffer> buffers, size_t count) {
  Address workspace = allocateWorkspace(calls, function.workspaceBytes);
  std::vector<Placement> copies(count, {.workspace = workspace});
  for (const HostBuffer &buffer : buffers) {
    size_t stride = alignTo(buffer.whole.size(), alignment);
    Address start = allocate(calls, stride * count);
    calls(driver::upload, start, buffer.whole.data(), buffer.whole.size());
    for (size_t done = 1; done < count; done *= 2)
      calls(driver::copy, start + done * stride, start, std::min(done, count - done) * stride);
    for (auto [index, copy] : enumerate(copies))
      copy.buffers.push_back(start + index * stride + buffer.guardBytes);
  }
  return copies;
}

/// Launches the graph `count` times with no pause between, and gives the median.
Seconds timeGraph(CallSequence &calls, Handle stream, Handle graph, size_t count) {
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

} // namespace

Gpu::Gpu(const Driver &library, CallSequence &calls, int ordinal) : library(library) {
  std::array<char, 256> text{};
  calls(driver::getDevice, &device, ordinal);
  calls(driver::getDeviceName, text.data(), text.size() - 1, device);
  product = text.data();
}

CallSequence Gpu::begin() {
  CallSequence calls(library);
  makeCurrent(calls);
  return calls;
}

GpuExecutable::~GpuExecutable() {
  CallSequence calls = gpu.begin();
  calls(driver::unloadModule, module);
  // After a fault every call fails, and the fault has been reported.
  consumeError(calls.finish());
}

Error GpuExecutable::run(const ProgramFunction &function, ArrayRef<HostBuffer> buffers) {
  CallSequence calls = gpu.begin();
  Placement placement = place(calls, function, buffers, 1).front();
  Handle stream = create(calls, driver::createStream, driver::destroyStream);
  for (const Launch &launch : function.launches)
    enqueue(calls, stream, launch, placement);
  calls.await(stream);
  for (auto [buffer, address] : zip_equal(buffers, placement.buffers))
    calls(driver::download, buffer.whole.data(), address - buffer.guardBytes, buffer.whole.size());
  if (function.workspaceBytes != 0)
    checkWorkspaceGuards(calls, placement.workspace, function.workspaceBytes);
  return calls.finish();
}

Handle GpuExecutable::capture(CallSequence &calls, Handle stream, const ProgramFunction &function,
                              ArrayRef<Placement> copies, size_t runs) {
  Handle graph = nullptr, instance = nullptr;
  calls(driver::beginCapture, stream, driver::captureThisThread);
  for (size_t run = 0; run < runs; ++run)
    for (const Launch &launch : function.launches)
      enqueue(calls, stream, launch, copies[run % copies.size()]);
  calls(driver::endCapture, stream, &graph);
  calls.atEnd(driver::destroyGraph, graph);
  calls(driver::instantiateGraph, &instance, graph, 0);
  calls.atEnd(driver::destroyInstance, instance);
  return instance;
}

Expected<Seconds> GpuExecutable::time(const ProgramFunction &function, ArrayRef<HostBuffer> buffers,
                                      Seconds duration) {
  size_t bytes = 1;
  for (const HostBuffer &buffer : buffers)
    bytes += buffer.contents().size();
  size_t runs = std::min(divideCeil(cacheFills * gpu.cacheBytes, bytes) + 1, maxCopies);

  CallSequence calls = gpu.begin();
  std::vector<Placement> copies = place(calls, function, buffers, runs);
  Handle stream = create(calls, driver::createStream, driver::destroyStream);
  Handle graph = capture(calls, stream, function, copies, runs);
  Seconds estimate = timeGraph(calls, stream, graph, 1);
  if (size_t rounds = timesWithin(shortestGraph, estimate, 1, maxCopies / runs); rounds > 1) {
    runs *= rounds;
    estimate *= rounds;
    graph = capture(calls, stream, function, copies, runs);
  }
  Seconds median =
      timeGraph(calls, stream, graph, timesWithin(duration, estimate, minSamples, maxSamples));
  if (Error error = calls.finish())
    return error;
  return median / runs;
}

} // namespace chert
