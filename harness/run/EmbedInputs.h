// Writes a run's inputs into its problem, so that a reduced test needs no other file.
#pragma once

#include "harness/tensors/HostTensor.h"

#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// Changes a source module so that running it with `seed` gives it the inputs in `tensors`. Unless
/// the seed draws just those, the arguments get them as `chert.values`. Fails if that cannot be
/// done.
llvm::Error embedInputs(mlir::ModuleOp module, const NamedTensors &tensors, uint64_t seed);

/// Makes an imported model a problem like any other, and says whether it was one.
bool dropOwnNames(mlir::ModuleOp module);

} // namespace chert
