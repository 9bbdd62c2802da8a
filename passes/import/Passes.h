// The passes of the import stage: see Passes.td.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace chert {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/import/Passes.h.inc"

// These live beside the conversions, so that few files parse the large dialects' headers.
void registerLinalgSource(mlir::DialectRegistry &registry);
void registerTosaSource(mlir::DialectRegistry &registry);

} // namespace chert
