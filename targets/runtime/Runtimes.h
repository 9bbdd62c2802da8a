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

/// The argument segment of an AMD kernel: `pointers` in its pointer arguments, the launch's scalars
/// after them, and zero elsewhere.
llvm::Expected<std::vector<std::byte>> packArguments(const emulator::CodeObject &object,
                                                     const Launch &launch,
                                                     llvm::ArrayRef<Address> pointers);

} // namespace chert
