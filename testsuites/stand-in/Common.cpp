// The calls that HIP and the CUDA driver share, exported by both names.
#include "testsuites/stand-in/StandIn.h"

#include "targets/Chip.h"
#include "targets/amdgpu/emulator/Emulator.h"

#include "llvm/ADT/StringExtras.h"

#include <cstring>
#include <mutex>

using namespace llvm;

namespace chert::standin {
namespace {

struct Graph : Object {
  float milliseconds = 0;
};
struct Instance : Object {
  float milliseconds = 0;
};
struct Event : Object {
  std::optional<double> time;
};
struct Stream : Object {
  std::unique_ptr<Graph> capture;
  /// Work is seen to have ended only by the second query after it.
  int queriesToGo = 0;
};

struct State {
  std::mutex mutex;
  bool started = false, failed = false;
  double clock = 0;
  uint64_t allocations = 0;
  std::map<Handle, std::unique_ptr<Object>> objects;
  std::map<Address, std::vector<std::byte>> memory;
  std::map<std::pair<Handle, std::string>, Function> functions;
  std::map<Handle, float> costs;

  ~State() { require(failed || (objects.empty() && memory.empty()), "nothing leaks"); }

  bool isIdle() const {
    return all_of(make_second_range(objects), [](const auto &object) {
      auto *stream = dynamic_cast<Stream *>(object.get());
      return !stream || stream->queriesToGo == 0;
    });
  }
} state;

StringRef setting(const char *name) { return getenv(name) ? getenv(name) : ""; }

StringRef listedSetting(const char *name, int index) {
  auto items = to_vector(split(setting(name), ','));
  return size_t(index) < items.size() ? items[index] : "";
}

} // namespace

void require(bool holds, const char *rule) {
  if (holds)
    return;
  errs() << "stand-in: broken rule: " << rule << "\n";
  _Exit(99);
}

StringRef arch(int device) { return listedSetting("STAND_IN_ARCH", device); }

int computeUnits(int device) {
  if (int units = 0; to_integer(listedSetting("STAND_IN_UNITS", device), units))
    return units;
  std::optional<TargetId> target = expectedToOptional(TargetId::parse(arch(device)));
  return target ? int(target->chip->computeUnits) : 1;
}

raw_ostream &log() { return setting("STAND_IN_LOG").empty() ? nulls() : errs(); }
std::map<Address, std::vector<std::byte>> &memory() { return state.memory; }

int answer(StringRef name, function_ref<int()> body) {
  std::scoped_lock lock(state.mutex);
  log() << name << "\n";
  require(state.started || name.ends_with("Init"), "the library is started first");
  auto [failing, text] = setting("STAND_IN_FAIL").split(':');
  int status = 0;
  if (name != failing || text.getAsInteger(10, status))
    return body();
  state.failed = true;
  return status;
}

Handle keep(std::unique_ptr<Object> object) {
  Handle handle = object.get();
  state.objects[handle] = std::move(object);
  return handle;
}

Object *lookUp(Handle handle) {
  return state.objects.contains(handle) ? static_cast<Object *>(handle) : nullptr;
}

std::byte *bytesAt(Address address, size_t size) {
  auto after = state.memory.upper_bound(address);
  require(after != state.memory.begin(), "an address has been allocated");
  auto &[start, bytes] = *std::prev(after);
  require(address - start + size <= bytes.size(), "a range lies inside its allocation");
  return bytes.data() + (address - start);
}

void enqueue(Handle handle, Handle function, function_ref<float()> run) {
  auto &stream = as<Stream>(handle);
  if (stream.capture) {
    require(state.costs.contains(function), "a kernel is run, and checked, before it is timed");
    stream.capture->milliseconds += state.costs[function];
    return;
  }
  stream.queriesToGo = 2;
  state.costs[function] = run();
}

template <typename Kind>
static void destroy(Handle handle) {
  as<Kind>(handle);
  state.objects.erase(handle);
}

#define EXPORT_BOTH(HIP, CUDA, ...) EXPORT(HIP, __VA_ARGS__) EXPORT(CUDA, __VA_ARGS__)

// clang-format off
EXPORT_BOTH(hipInit, cuInit, (unsigned flags),
  state.started = flags == 0;
  status = arch(0).empty() ? driver::noDevice : driver::success)
EXPORT_BOTH(hipGetDeviceCount, cuDeviceGetCount, (int *count),
  for (*count = 0; !arch(*count).empty();)
    ++*count)
EXPORT_BOTH(hipDeviceGet, cuDeviceGet, (int *device, int ordinal), *device = ordinal)
EXPORT_BOTH(hipDeviceGetName, cuDeviceGetName, (char *name, int length, int device),
  strncpy(name, device == 0 ? "a stand-in" : ("stand-in " + itostr(device)).c_str(), length))

EXPORT_BOTH(hipMalloc, cuMemAlloc_v2, (Address *address, size_t size),
  require(size != 0, "an allocation is not empty");
  *address = emulator::bufferAddress(state.allocations++ % emulator::bufferSlots);
  state.memory[*address].assign(size, std::byte{0xCD}))
EXPORT_BOTH(hipFree, cuMemFree_v2, (Address address),
  require(state.memory.erase(address) == 1, "what is freed was allocated"))
EXPORT_BOTH(hipMemcpyHtoD, cuMemcpyHtoD_v2, (Address to, const void *from, size_t size),
  memcpy(bytesAt(to, size), from, size))
EXPORT_BOTH(hipMemcpyDtoH, cuMemcpyDtoH_v2, (void *to, Address from, size_t size),
  require(state.isIdle(), "work is awaited with a deadline, not by a copy that blocks");
  memcpy(to, bytesAt(from, size), size))
EXPORT_BOTH(hipMemcpyDtoD, cuMemcpyDtoD_v2, (Address to, Address from, size_t size),
  memcpy(bytesAt(to, size), bytesAt(from, size), size))
EXPORT_BOTH(hipMemsetD8, cuMemsetD8_v2, (Address to, uint8_t value, size_t size),
  memset(bytesAt(to, size), value, size))

EXPORT_BOTH(hipModuleGetFunction, cuModuleGetFunction, (Handle *function, Handle module, const char *name),
  status = as<Module>(module).has(name) ? driver::success : 500;
  *function = &state.functions.try_emplace({module, name}, module, name).first->second)
EXPORT_BOTH(hipModuleUnload, cuLibraryUnload, (Handle module), destroy<Module>(module))

EXPORT_BOTH(hipStreamCreateWithFlags, cuStreamCreate, (Handle *stream, unsigned flags),
  require(flags == 0, "a stream waits for the copies before it");
  *stream = keep(std::make_unique<Stream>()))
EXPORT_BOTH(hipStreamQuery, cuStreamQuery, (Handle stream),
  int &toGo = as<Stream>(stream).queriesToGo;
  toGo = std::max(toGo - 1, 0);
  status = toGo > 0 ? driver::notReady : driver::success)
EXPORT(hipStreamSynchronize, (Handle stream), as<Stream>(stream).queriesToGo = 0)
EXPORT_BOTH(hipStreamDestroy, cuStreamDestroy_v2, (Handle stream), destroy<Stream>(stream))

EXPORT_BOTH(hipEventCreateWithFlags, cuEventCreate, (Handle *event, unsigned flags),
  *event = keep(std::make_unique<Event>()))
EXPORT_BOTH(hipEventRecord, cuEventRecord, (Handle event, Handle stream),
  as<Stream>(stream);
  as<Event>(event).time = state.clock)
EXPORT_BOTH(hipEventElapsedTime, cuEventElapsedTime, (float *milliseconds, Handle start, Handle end),
  require(state.isIdle() && as<Event>(start).time && as<Event>(end).time, "events have passed");
  *milliseconds = float(*as<Event>(end).time - *as<Event>(start).time))
EXPORT_BOTH(hipEventDestroy, cuEventDestroy_v2, (Handle event), destroy<Event>(event))

EXPORT_BOTH(hipStreamBeginCapture, cuStreamBeginCapture_v2, (Handle stream, int mode),
  as<Stream>(stream).capture = std::make_unique<Graph>())
EXPORT_BOTH(hipStreamEndCapture, cuStreamEndCapture, (Handle stream, Handle *graph),
  require(as<Stream>(stream).capture != nullptr, "a capture has begun");
  *graph = keep(std::move(as<Stream>(stream).capture)))
EXPORT_BOTH(hipGraphInstantiateWithFlags, cuGraphInstantiateWithFlags,
  (Handle *instance, Handle graph, uint64_t flags),
  *instance = keep(std::make_unique<Instance>());
  as<Instance>(*instance).milliseconds = as<Graph>(graph).milliseconds)
EXPORT_BOTH(hipGraphLaunch, cuGraphLaunch, (Handle instance, Handle stream),
  as<Stream>(stream).queriesToGo = 2;
  state.clock += as<Instance>(instance).milliseconds)
EXPORT_BOTH(hipGraphDestroy, cuGraphDestroy, (Handle graph), destroy<Graph>(graph))
EXPORT_BOTH(hipGraphExecDestroy, cuGraphExecDestroy, (Handle instance), destroy<Instance>(instance))
// clang-format on

} // namespace chert::standin
