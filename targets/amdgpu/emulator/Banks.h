// Counts LDS traffic and bank conflicts.
#pragma once

#include "targets/amdgpu/emulator/Lds.h"

namespace chert::emulator {

void countLdsAccess(Statistics &statistics, const Isa &isa, const LdsAccess &access);

} // namespace chert::emulator
