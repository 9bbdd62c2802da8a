// Prints a wave's instructions as it runs them.
#pragma once

#include "targets/amdgpu/emulator/Wave.h"

namespace chert::emulator {

/// Runs one instruction, and prints it with the registers that it changed. Gives how many ran.
uint64_t traceStep(Wave &wave, llvm::raw_ostream &os);

} // namespace chert::emulator
