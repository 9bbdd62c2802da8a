// Finds a kernel's hazards on every path through its code, without running it.
#pragma once

#include "targets/amdgpu/emulator/Code.h"

namespace chert::emulator {

/// In the order of their addresses.
std::vector<Hazard> findHazards(const Image &image, unsigned kernelIndex, const Code &code);

} // namespace chert::emulator
