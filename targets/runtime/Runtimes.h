// The three kinds of device.
#pragma once

#include "targets/runtime/Gpu.h"

namespace chert {

using Gpus = std::vector<std::unique_ptr<Gpu>>;

/// None if the driver is not installed or finds none. CHERT_HIP_LIBRARY and CHERT_CUDA_LIBRARY name
/// a library to load in place of the usual one.
llvm::Expected<Gpus> hipGpus();
llvm::Expected<Gpus> cudaGpus();

/// The calling thread's current GPU, which must run the target's code if there is one. Unlike the
/// functions of Device.h, this starts no other process.
llvm::Expected<std::unique_ptr<Gpu>> currentGpu(const std::optional<TargetId> &target);
/// The chips whose code a GPU runs, its own first.
std::vector<std::string> archsOf(llvm::StringRef gpu);

std::unique_ptr<Device> makeEmulator(const DeviceOptions &options);

} // namespace chert
