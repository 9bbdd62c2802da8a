// Seeded inputs, chosen by how the problem uses them so that its results mean something.
#pragma once

#include "harness/tensors/Signature.h"

namespace chert {

/// Adds each argument, and the initial contents of each accumulated result, that `tensors` lacks.
/// Those that it has are checked against the signature.
llvm::Error completeInputs(const Signature &signature, uint64_t seed, NamedTensors &tensors);
/// The same for only those that `isWanted`.
llvm::Error completeInputs(const Signature &signature, uint64_t seed, NamedTensors &tensors,
                           llvm::function_ref<bool(const Parameter &)> isWanted);

} // namespace chert
