// The calls that chert makes into HIP and the CUDA driver, declared here so that building needs
// neither. testsuites/stand-in holds them against the vendors' own headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace chert::driver {

using Address = uint64_t;
/// A context, module, function, stream, event or graph.
using Handle = void *;

/// A function that returns a status, by its name in each library.
template <typename... Parameters>
struct Call {
  const char *hip;
  const char *cuda;
};

/// The statuses that the libraries share.
enum : int { success = 0, outOfMemory = 2, noDevice = 100, notReady = 600 };
/// Illegal address, watchdog, assertion, stack, instruction, alignment, address space, PC, trap.
constexpr std::array kernelFaults{700, 702, 710, 714, 715, 716, 717, 718, 719};
constexpr int captureThisThread = 1;

constexpr Call<unsigned> init{"hipInit", "cuInit"};
constexpr Call<int *> countDevices{"hipGetDeviceCount", "cuDeviceGetCount"};
constexpr Call<int *, int> getDevice{"hipDeviceGet", "cuDeviceGet"};
constexpr Call<int *> currentDevice{"hipGetDevice", "cuCtxGetDevice"};
constexpr Call<char *, int, int> getDeviceName{"hipDeviceGetName", "cuDeviceGetName"};
constexpr Call<int *, int, int> getAttribute{"hipDeviceGetAttribute", "cuDeviceGetAttribute"};
constexpr Call<Address *, size_t> allocate{"hipMalloc", "cuMemAlloc_v2"};
constexpr Call<Address> release{"hipFree", "cuMemFree_v2"};
constexpr Call<Address, const void *, size_t> upload{"hipMemcpyHtoD", "cuMemcpyHtoD_v2"};
constexpr Call<void *, Address, size_t> download{"hipMemcpyDtoH", "cuMemcpyDtoH_v2"};
constexpr Call<Address, Address, size_t> copy{"hipMemcpyDtoD", "cuMemcpyDtoD_v2"};
constexpr Call<Address, uint8_t, size_t> fill{"hipMemsetD8", "cuMemsetD8_v2"};
constexpr Call<Handle *, Handle, const char *> getFunction{"hipModuleGetFunction",
                                                           "cuModuleGetFunction"};
/// HIP's code is loaded as modules, and CUDA's as libraries.
constexpr Call<Handle> unload{"hipModuleUnload", "cuLibraryUnload"};
constexpr Call<Handle *, unsigned> createStream{"hipStreamCreateWithFlags", "cuStreamCreate"};
constexpr Call<Handle> queryStream{"hipStreamQuery", "cuStreamQuery"};
constexpr Call<Handle> destroyStream{"hipStreamDestroy", "cuStreamDestroy_v2"};
constexpr Call<Handle *, unsigned> createEvent{"hipEventCreateWithFlags", "cuEventCreate"};
constexpr Call<Handle, Handle> recordEvent{"hipEventRecord", "cuEventRecord"};
constexpr Call<float *, Handle, Handle> elapsedTime{"hipEventElapsedTime", "cuEventElapsedTime"};
constexpr Call<Handle> destroyEvent{"hipEventDestroy", "cuEventDestroy_v2"};
constexpr Call<Handle, int> beginCapture{"hipStreamBeginCapture", "cuStreamBeginCapture_v2"};
constexpr Call<Handle, Handle *> endCapture{"hipStreamEndCapture", "cuStreamEndCapture"};
constexpr Call<Handle *, Handle, uint64_t> instantiateGraph{"hipGraphInstantiateWithFlags",
                                                            "cuGraphInstantiateWithFlags"};
constexpr Call<Handle, Handle> launchGraph{"hipGraphLaunch", "cuGraphLaunch"};
constexpr Call<Handle> destroyGraph{"hipGraphDestroy", "cuGraphDestroy"};
constexpr Call<Handle> destroyInstance{"hipGraphExecDestroy", "cuGraphExecDestroy"};

namespace hip {

/// Where a version of `hipDeviceProp_t` has the target id. Both fit in `propertyBytes`.
constexpr size_t archNameOffset = 396, archNameOffsetR0600 = 1160, propertyBytes = 8192;
/// A device attribute. On RDNA it counts workgroup processors, as the table of chips does.
constexpr int multiprocessors = 63;
/// The marks in a launch's `extra` list.
enum Extra : uintptr_t { argumentBuffer = 1, argumentSize = 2, end = 3 };

constexpr Call<void *, int> getProperties{"hipGetDeviceProperties"};
constexpr Call<void *, int> getPropertiesR0600{"hipGetDevicePropertiesR0600"};
constexpr Call<int> setDevice{"hipSetDevice"};
constexpr Call<Handle *, const void *> loadModule{"hipModuleLoadData"};
constexpr Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
               void **, void **>
    launch{"hipModuleLaunchKernel"};

} // namespace hip

namespace cuda {

/// What `cuInit` gives when the library is the toolkit's stub.
constexpr int stubLibrary = 34;
enum DeviceAttribute : int {
  multiprocessors = 16,
  cacheBytes = 38,
  majorVersion = 75,
  minorVersion = 76
};
enum FunctionAttribute : int { dynamicSharedLimit = 8 };
enum JitOption : int { errorLog = 5, errorLogBytes = 6 };
enum LaunchAttributeId : int { clusterSize = 4, programmaticSerialization = 6 };
enum TensorType : int { u8 = 0, u16 = 1, u32 = 2, u64 = 4 };
enum Swizzle : int { noSwizzle, swizzle32, swizzle64, swizzle128 };
constexpr int noInterleave = 0, promote128Bytes = 2, fillWithZero = 0;

struct LaunchAttribute {
  LaunchAttributeId id;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid, block;
  unsigned sharedBytes;
  Handle stream;
  LaunchAttribute *attributes;
  unsigned attributeCount;
};

struct alignas(128) Descriptor {
  std::array<uint64_t, 16> opaque;
};

constexpr Call<int, const char **> describeError{.cuda = "cuGetErrorString"};
constexpr Call<Handle *, int> retainContext{.cuda = "cuDevicePrimaryCtxRetain"};
constexpr Call<Handle> setContext{.cuda = "cuCtxSetCurrent"};
constexpr Call<Handle *, const void *, JitOption *, void **, unsigned, int *, void **, unsigned>
    loadLibrary{.cuda = "cuLibraryLoadData"};
constexpr Call<Handle *, Handle> getModule{.cuda = "cuLibraryGetModule"};
constexpr Call<Handle, int, int> setFunctionAttribute{.cuda = "cuFuncSetAttribute"};
constexpr Call<const LaunchConfig *, Handle, void **, void **> launch{.cuda = "cuLaunchKernelEx"};
constexpr Call<Descriptor *, int, unsigned, Address, const uint64_t *, const uint64_t *,
               const unsigned *, const unsigned *, int, int, int, int>
    encodeTiled{.cuda = "cuTensorMapEncodeTiled"};
constexpr Call<Descriptor *, int, unsigned, Address, const uint64_t *, const uint64_t *,
               const int *, const int *, unsigned, unsigned, const unsigned *, int, int, int, int>
    encodeIm2col{.cuda = "cuTensorMapEncodeIm2col"};

} // namespace cuda
} // namespace chert::driver
