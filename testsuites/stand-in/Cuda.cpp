// The CUDA driver's own calls. Launches and tensor maps are held to the driver's documented rules
// and logged, but nothing runs: a launch takes ten microseconds.
#include "testsuites/stand-in/StandIn.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using namespace llvm;
namespace cuda = chert::driver::cuda;

namespace chert::standin {
namespace {

constexpr uint64_t encodedMark = 0x7E450A;
int context;
thread_local Handle currentContext = nullptr;

struct PtxModule : Module {
  std::string text;

  /// The text between the brackets after the kernel's name.
  std::optional<StringRef> parametersOf(StringRef kernel) const {
    StringRef rest = StringRef(text).split((".entry " + kernel + "(").str()).second;
    return rest.empty() ? std::nullopt : std::optional(rest.split(')').first);
  }
  bool has(StringRef kernel) const override { return parametersOf(kernel).has_value(); }
};

int load(Handle *handle, StringRef ptx, ArrayRef<int> options, void **values) {
  require(currentContext == &context, "the thread has a context");
  if (!ptx.contains(".target sm_")) {
    require(options == ArrayRef{5, 6}, "there is a buffer for errors");
    strncpy(static_cast<char *>(values[0]), "ptxas fatal: no target",
            reinterpret_cast<uintptr_t>(values[1]));
    return 218; // CUDA_ERROR_INVALID_PTX
  }
  auto module = std::make_unique<PtxModule>();
  module->text = ptx;
  *handle = keep(std::move(module));
  return driver::success;
}

template <typename Number>
std::string list(const Number *numbers, size_t count) {
  return formatv("[{0}]", make_range(numbers, numbers + count));
}

void encode(cuda::Descriptor *descriptor, int type, unsigned rank, Address base,
            const uint64_t *sizes, const uint64_t *strides, unsigned row, const unsigned *steps,
            int swizzle) {
  uint64_t elementBytes = std::array{1, 2, 4, 4, 8}.at(type), extent = sizes[0] * elementBytes;
  require(reinterpret_cast<uintptr_t>(descriptor) % 64 == 0, "a descriptor is aligned");
  require(rank >= 1 && rank <= 5 && base % 16 == 0, "a tensor has up to 5 axes and is aligned");
  for (unsigned axis = 0; axis < rank; ++axis) {
    require(sizes[axis] >= 1 && sizes[axis] <= 1ULL << 32, "a size fits in 32 bits");
    require(steps[axis] >= 1 && steps[axis] <= 8, "an element stride is at most 8");
    if (axis == 0)
      continue;
    require(strides[axis - 1] % 16 == 0 && strides[axis - 1] < 1ULL << 40, "a stride is aligned");
    extent += (sizes[axis] - 1) * strides[axis - 1];
  }
  bytesAt(base, extent);
  require(row * elementBytes % 16 == 0, "a box's row is a multiple of 16 bytes");
  require(swizzle == 0 || row * elementBytes <= 16U << swizzle, "a box's row fits the swizzle");
  log() << formatv("  {0}-byte elements, sizes {1}, strides {2}, steps {3}, swizzle {4}\n",
                   elementBytes, list(sizes, rank), list(strides, rank - 1), list(steps, rank),
                   swizzle == 0 ? 0 : 16 << swizzle);
  descriptor->opaque[0] = encodedMark;
}

void launch(const cuda::LaunchConfig &config, Handle handle, void **parameters) {
  auto &function = *static_cast<Function *>(handle);
  require(config.sharedBytes <= unsigned(function.dynamicSharedLimit), "shared memory is opted in");
  require(config.grid[0] >= 1 && config.block[0] >= 1 && config.block[0] <= 1024, "a launch fits");
  for (StringRef declared :
       split(*as<PtxModule>(function.module).parametersOf(function.name), ',')) {
    uint64_t first = *static_cast<uint64_t *>(*parameters++);
    if (declared.contains("[128]"))
      require(first == encodedMark, "a tensor map is passed by value");
    else if (declared.contains(".ptr"))
      bytesAt(first, 0);
  }
  log() << formatv("  {0}: grid {1}, block {2}, shared {3}", function.name, config.grid[0],
                   config.block[0], config.sharedBytes);
  for (const cuda::LaunchAttribute &each : ArrayRef(config.attributes, config.attributeCount)) {
    require(each.id != 4 || config.grid[0] % each.value[0] == 0, "clusters divide the grid");
    log() << formatv(", attribute {0} = {1}", int(each.id), list(each.value.data(), 3));
  }
  log() << "\n";
  enqueue(config.stream, handle, [] { return 0.01F; });
}

} // namespace

// clang-format off
EXPORT(cuGetErrorString, (int code, const char **text), *text = "an error of the stand-in")
EXPORT(cuDeviceGetAttribute, (int *value, int attribute, int device),
  int version = std::stoi(arch(device).drop_front(strlen("sm_")).str());
  *value = std::map<int, int>{{16, computeUnits(device)}, {38, 1 << 20}, {75, version / 10},
                              {76, version % 10}}.at(attribute))
EXPORT(cuDevicePrimaryCtxRetain, (Handle *handle, int device), *handle = &context)
EXPORT(cuCtxSetCurrent, (Handle handle), currentContext = handle)
EXPORT(cuCtxGetDevice, (int *device),
  *device = 0;
  status = currentContext ? driver::success : 201) // CUDA_ERROR_INVALID_CONTEXT
EXPORT(cuLibraryLoadData, (Handle *library, const char *ptx, int *options, void **values,
                           unsigned count, int *, void **, unsigned),
  status = load(library, ptx, {options, count}, values))
EXPORT(cuLibraryGetModule, (Handle *module, Handle library), *module = library)
EXPORT(cuFuncSetAttribute, (Function *function, int attribute, int value),
  require(attribute == 8 && value <= 227 << 10, "dynamic shared memory fits");
  function->dynamicSharedLimit = value)
EXPORT(cuLaunchKernelEx, (const cuda::LaunchConfig *config, Handle function, void **parameters,
                          void **extra),
  launch(*config, function, parameters))
EXPORT(cuTensorMapEncodeTiled, (cuda::Descriptor *descriptor, int type, unsigned rank, Address base,
                                const uint64_t *sizes, const uint64_t *strides, const unsigned *box,
                                const unsigned *steps, int, int swizzle, int, int),
  encode(descriptor, type, rank, base, sizes, strides, box[0], steps, swizzle);
  require(all_of(ArrayRef(box, rank), [](unsigned side) { return side - 1 < 256; }), "a box fits");
  log() << "  box " << list(box, rank) << "\n")
EXPORT(cuTensorMapEncodeIm2col, (cuda::Descriptor *descriptor, int type, unsigned rank, Address base,
                                 const uint64_t *sizes, const uint64_t *strides, const int *lower,
                                 const int *upper, unsigned channels, unsigned pixels,
                                 const unsigned *steps, int, int swizzle, int, int),
  encode(descriptor, type, rank, base, sizes, strides, channels, steps, swizzle);
  require(rank >= 3 && channels <= 256 && pixels <= 1024, "a column fits");
  log() << formatv("  corners {0} {1}, {2} channels, {3} pixels\n", list(lower, rank - 2),
                   list(upper, rank - 2), channels, pixels))
// clang-format on

} // namespace chert::standin
