// The passes from a program on tiles to one that says when data moves: see Passes.td.
#pragma once

#include "passes/common/TileKernel.h"

#include "mlir/Pass/Pass.h"

namespace chert {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/schedule/Passes.h.inc"

} // namespace chert
