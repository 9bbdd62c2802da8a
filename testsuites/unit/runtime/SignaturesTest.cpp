// Holds chert's declarations of the drivers' calls against the vendors' headers: HIP's always, and
// CUDA's where its toolkit is installed.
#include "targets/runtime/Calls.h"

#include <gtest/gtest.h>

#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

using namespace chert::driver;

namespace {

/// How a parameter is passed, and the size of what it points to where both sides say.
struct Passing {
  size_t size, pointee = 0;

  bool operator==(const Passing &other) const {
    return size == other.size && (pointee == other.pointee || pointee == 0 || other.pointee == 0);
  }
};

template <typename T>
constexpr Passing passing() {
  static_assert(std::is_pointer_v<T> || std::is_integral_v<T> || std::is_enum_v<T>);
  if constexpr (std::is_pointer_v<T> && requires { sizeof(std::remove_pointer_t<T>); })
    return {sizeof(T), sizeof(std::remove_pointer_t<T>)};
  return {sizeof(T)};
}

template <typename... Ours, typename Result, typename... Theirs>
bool agree(Call<Ours...>, std::type_identity<Result(Theirs...)>) {
  return sizeof(Result) == sizeof(int) &&
         std::vector{passing<Ours>()...} == std::vector{passing<Theirs>()...};
}

// CUDA's header renames functions by macros, so the name is expanded before it is quoted.
#define QUOTED(NAME) #NAME
#define EXPECT_CALL(CALL, VENDOR, NAME)                                                            \
  EXPECT_STREQ((CALL).VENDOR, QUOTED(NAME));                                                       \
  EXPECT_TRUE(agree(CALL, std::type_identity<decltype(NAME)>())) << #NAME

TEST(Signatures, Hip) {
  EXPECT_CALL(init, hip, hipInit);
  EXPECT_CALL(countDevices, hip, hipGetDeviceCount);
  EXPECT_CALL(getDevice, hip, hipDeviceGet);
  EXPECT_CALL(getDeviceName, hip, hipDeviceGetName);
  EXPECT_CALL(getAttribute, hip, hipDeviceGetAttribute);
  EXPECT_EQ(hip::multiprocessors, hipDeviceAttributeMultiprocessorCount);
  EXPECT_CALL(release, hip, hipFree);
  EXPECT_CALL(upload, hip, hipMemcpyHtoD);
  EXPECT_CALL(download, hip, hipMemcpyDtoH);
  EXPECT_CALL(copy, hip, hipMemcpyDtoD);
  EXPECT_CALL(fill, hip, hipMemsetD8);
  EXPECT_CALL(currentDevice, hip, hipGetDevice);
  EXPECT_CALL(getFunction, hip, hipModuleGetFunction);
  EXPECT_CALL(unload, hip, hipModuleUnload);
  EXPECT_CALL(createStream, hip, hipStreamCreateWithFlags);
  EXPECT_CALL(queryStream, hip, hipStreamQuery);
  EXPECT_CALL(destroyStream, hip, hipStreamDestroy);
  EXPECT_CALL(createEvent, hip, hipEventCreateWithFlags);
  EXPECT_CALL(recordEvent, hip, hipEventRecord);
  EXPECT_CALL(elapsedTime, hip, hipEventElapsedTime);
  EXPECT_CALL(destroyEvent, hip, hipEventDestroy);
  EXPECT_CALL(beginCapture, hip, hipStreamBeginCapture);
  EXPECT_CALL(endCapture, hip, hipStreamEndCapture);
  EXPECT_CALL(instantiateGraph, hip, hipGraphInstantiateWithFlags);
  EXPECT_CALL(launchGraph, hip, hipGraphLaunch);
  EXPECT_CALL(destroyGraph, hip, hipGraphDestroy);
  EXPECT_CALL(destroyInstance, hip, hipGraphExecDestroy);
  EXPECT_CALL(hip::setDevice, hip, hipSetDevice);
  EXPECT_CALL(hip::loadModule, hip, hipModuleLoadData);
  EXPECT_CALL(hip::launch, hip, hipModuleLaunchKernel);
  // A template overloads this name.
  using Malloc = hipError_t(void **, size_t);
  static_assert(requires { static_cast<Malloc *>(hipMalloc); });
  EXPECT_TRUE(agree(allocate, std::type_identity<Malloc>()));

  EXPECT_TRUE(agree(hip::getProperties, std::type_identity<decltype(hipGetDeviceProperties)>()));
  EXPECT_EQ(offsetof(hipDeviceProp_t, gcnArchName),
            HIP_VERSION_MAJOR < 6 ? hip::archNameOffset : hip::archNameOffsetR0600);
  EXPECT_LE(sizeof(hipDeviceProp_t), hip::propertyBytes);
  EXPECT_EQ(HIP_LAUNCH_PARAM_BUFFER_POINTER, reinterpret_cast<void *>(hip::argumentBuffer));
  EXPECT_EQ(HIP_LAUNCH_PARAM_BUFFER_SIZE, reinterpret_cast<void *>(hip::argumentSize));
  EXPECT_EQ(HIP_LAUNCH_PARAM_END, reinterpret_cast<void *>(hip::end));
  EXPECT_EQ((std::vector<int>{outOfMemory, noDevice, notReady, kernelFaults.front(),
                              kernelFaults.back(), captureThisThread}),
            (std::vector<int>{hipErrorOutOfMemory, hipErrorNoDevice, hipErrorNotReady,
                              hipErrorIllegalAddress, hipErrorLaunchFailure,
                              hipStreamCaptureModeThreadLocal}));
}

TEST(Signatures, Cuda) {
#if !defined(CUDA_VERSION) || CUDA_VERSION < 12000
  GTEST_SKIP() << "cuda.h of CUDA 12 or later is not installed";
#else
  EXPECT_CALL(init, cuda, cuInit);
  EXPECT_CALL(countDevices, cuda, cuDeviceGetCount);
  EXPECT_CALL(getDevice, cuda, cuDeviceGet);
  EXPECT_CALL(getDeviceName, cuda, cuDeviceGetName);
  EXPECT_CALL(allocate, cuda, cuMemAlloc);
  EXPECT_CALL(release, cuda, cuMemFree);
  EXPECT_CALL(upload, cuda, cuMemcpyHtoD);
  EXPECT_CALL(download, cuda, cuMemcpyDtoH);
  EXPECT_CALL(copy, cuda, cuMemcpyDtoD);
  EXPECT_CALL(fill, cuda, cuMemsetD8);
  EXPECT_CALL(currentDevice, cuda, cuCtxGetDevice);
  EXPECT_CALL(getFunction, cuda, cuModuleGetFunction);
  EXPECT_CALL(unload, cuda, cuLibraryUnload);
  EXPECT_CALL(createStream, cuda, cuStreamCreate);
  EXPECT_CALL(queryStream, cuda, cuStreamQuery);
  EXPECT_CALL(destroyStream, cuda, cuStreamDestroy);
  EXPECT_CALL(createEvent, cuda, cuEventCreate);
  EXPECT_CALL(recordEvent, cuda, cuEventRecord);
  EXPECT_CALL(destroyEvent, cuda, cuEventDestroy);
  EXPECT_CALL(beginCapture, cuda, cuStreamBeginCapture);
  EXPECT_CALL(endCapture, cuda, cuStreamEndCapture);
  EXPECT_CALL(instantiateGraph, cuda, cuGraphInstantiate);
  EXPECT_CALL(launchGraph, cuda, cuGraphLaunch);
  EXPECT_CALL(destroyGraph, cuda, cuGraphDestroy);
  EXPECT_CALL(destroyInstance, cuda, cuGraphExecDestroy);
  EXPECT_CALL(cuda::describeError, cuda, cuGetErrorString);
  EXPECT_CALL(getAttribute, cuda, cuDeviceGetAttribute);
  EXPECT_CALL(cuda::retainContext, cuda, cuDevicePrimaryCtxRetain);
  EXPECT_CALL(cuda::setContext, cuda, cuCtxSetCurrent);
  EXPECT_CALL(cuda::loadLibrary, cuda, cuLibraryLoadData);
  EXPECT_CALL(cuda::getModule, cuda, cuLibraryGetModule);
  EXPECT_CALL(cuda::setFunctionAttribute, cuda, cuFuncSetAttribute);
  EXPECT_CALL(cuda::launch, cuda, cuLaunchKernelEx);
  EXPECT_CALL(cuda::encodeTiled, cuda, cuTensorMapEncodeTiled);
  EXPECT_CALL(cuda::encodeIm2col, cuda, cuTensorMapEncodeIm2col);
  // chert calls the first version, which every driver has.
  EXPECT_TRUE(agree(elapsedTime, std::type_identity<decltype(cuEventElapsedTime)>()));

  EXPECT_EQ(sizeof(cuda::LaunchAttribute), sizeof(CUlaunchAttribute));
  EXPECT_EQ(offsetof(cuda::LaunchAttribute, value), offsetof(CUlaunchAttribute, value));
  EXPECT_EQ(offsetof(cuda::LaunchConfig, sharedBytes), offsetof(CUlaunchConfig, sharedMemBytes));
  EXPECT_EQ(offsetof(cuda::LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));
  EXPECT_EQ(offsetof(cuda::LaunchConfig, attributeCount), offsetof(CUlaunchConfig, numAttrs));
  const std::pair<int, int> constants[] = {
      {outOfMemory, CUDA_ERROR_OUT_OF_MEMORY},
      {noDevice, CUDA_ERROR_NO_DEVICE},
      {notReady, CUDA_ERROR_NOT_READY},
      {captureThisThread, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL},
      {cuda::stubLibrary, CUDA_ERROR_STUB_LIBRARY},
      {cuda::multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {cuda::cacheBytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
      {cuda::majorVersion, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
      {cuda::minorVersion, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
      {cuda::dynamicSharedLimit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
      {cuda::errorLog, CU_JIT_ERROR_LOG_BUFFER},
      {cuda::errorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
      {cuda::clusterSize, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION},
      {cuda::programmaticSerialization, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION},
      {cuda::u8, CU_TENSOR_MAP_DATA_TYPE_UINT8},
      {cuda::u16, CU_TENSOR_MAP_DATA_TYPE_UINT16},
      {cuda::u32, CU_TENSOR_MAP_DATA_TYPE_UINT32},
      {cuda::u64, CU_TENSOR_MAP_DATA_TYPE_UINT64},
      {cuda::swizzle32, CU_TENSOR_MAP_SWIZZLE_32B},
      {cuda::swizzle128, CU_TENSOR_MAP_SWIZZLE_128B},
      {cuda::noInterleave, CU_TENSOR_MAP_INTERLEAVE_NONE},
      {cuda::promote128Bytes, CU_TENSOR_MAP_L2_PROMOTION_L2_128B},
      {cuda::fillWithZero, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE}};
  for (auto [ours, theirs] : constants)
    EXPECT_EQ(ours, theirs);
#endif
}

} // namespace
