// The three kinds of device.
#pragma once

#include "targets/runtime/Gpu.h"

namespace chert {

using Gpus = std::vector<std::unique_ptr<Gpu>>;

/// None if the driver is not installed or finds none. CHERT_HIP_LIBRARY and CHERT_CUDA_LIBRARY name
/// a library to load in place of the usual one.
llvm::Expected<Gpus> hipGpus();
llvm::Expected<Gpus> cudaGpus();

std::unique_ptr<Device> makeEmulator(const DeviceOptions &options);

} // namespace chert
