// The passes from a workgroup's program to one thread's: see Passes.td.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace chert {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/distribute/Passes.h.inc"

} // namespace chert
