// Which values are the same in every call of a function, because they follow from its weights.
#pragma once

#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseSet.h"

namespace chert {

/// An argument with `chert.weight`.
bool isWeight(mlir::Value value);
/// Whether a tensor of static shape is computed from weights, and from nothing else but constants.
/// It gives up on a long computation.
bool followsFromWeights(mlir::Value tensor);
/// The values that are computed from weights or constants alone, if the function has weights.
llvm::DenseSet<mlir::Value> valuesOfEveryCall(mlir::Block &function);
bool hasStaticResults(mlir::Operation &op);

} // namespace chert
