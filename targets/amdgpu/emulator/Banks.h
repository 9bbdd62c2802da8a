// Counts LDS traffic and bank conflicts.
#pragma once

#include "targets/amdgpu/emulator/Lds.h"

namespace chert::emulator {

/// Passes over the banks: the least that an access of its width takes, and those that conflicts
/// add.
struct Passes {
  unsigned least = 0;
  unsigned conflicts = 0;
};
Passes passesOf(const Isa &isa, const LdsAccess &access);

void countLdsAccess(Statistics &statistics, const Isa &isa, const LdsAccess &access);

} // namespace chert::emulator
