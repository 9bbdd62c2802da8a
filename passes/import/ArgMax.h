// Reductions that also tell where their maximum or their minimum lies.
#pragma once

#include "passes/import/Contractions.h"

namespace chert {

/// One result of a structured reduction, as nodes.
struct Accumulation {
  /// Its value before a step, and after it.
  mlir::Value before, after;
  /// The tensor of its first values.
  mlir::Value init;
};

/// Result `wanted` of an argmax or an argmin. Null if the two accumulations are neither.
mlir::Value lowerArgMax(mlir::ImplicitLocOpBuilder &b, ElementGraph &graph, const LoopNest &nest,
                        llvm::ArrayRef<Accumulation> accumulations, unsigned wanted);

} // namespace chert
