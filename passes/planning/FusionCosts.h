// What the passes that choose between storing a value and computing it again weigh, in cycles of
// the whole chip.
#pragma once

#include "passes/planning/Candidate.h"

namespace chert {

double elementsOf(mlir::Value tensor);
double bytesOf(mlir::Value tensor);
/// Whether the view reads elements of its source more than once, as a broadcast or a window does.
bool repeats(rock::ViewOp view);

/// What a kernel does to have a tensor that views and maps compute from memory.
struct Recomputation {
  explicit Recomputation(mlir::Value tensor);

  /// Read for the whole tensor.
  double bytes = 0;
  /// Scalar ops for each element, loads included.
  double ops = 0;
};

struct FusionCosts {
  double toMove(double bytes) const;
  double toCompute(double ops) const;
  double toLaunch() const;
  /// A launch that computes the tensor and writes it.
  double toStore(mlir::Value tensor) const;

  const Machine &machine;
};

/// The best plan that agrees with the op's `perf_config`, if any does.
std::optional<Candidate> bestCandidate(rock::MatmulOpInterface op, const Workload &work);
/// The kernel under that plan. Infinite if there is none.
double leastCycles(rock::MatmulOpInterface op, const Workload &work);

} // namespace chert
