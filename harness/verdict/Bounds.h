// What the reference admits for one result. It depends on the inputs and the chip, not on the run.
#pragma once

#include "harness/reference/numeric/Evaluation.h"
#include "harness/verdict/Tightness.h"

namespace chert {

struct Bounds {
  /// By intervals where they are tight enough, else by an ensemble; of a sample if the whole takes
  /// more than `workLimit`. Absent if even one element takes far too long.
  static std::optional<Bounds> of(const reference::Graph &graph, const reference::Tensor &result,
                                  llvm::ArrayRef<HostTensor> inputs, uint64_t seed,
                                  double workLimit);

  /// The bounds of the largest values of `got` that these leave out, if they are worth their cost.
  std::optional<Bounds> ofSuspects(const reference::Graph &graph, const reference::Tensor &result,
                                   llvm::ArrayRef<HostTensor> inputs, const HostTensor &got,
                                   double workLimit) const;

  reference::Method method;
  reference::Positions positions;
  std::vector<reference::Interval> values;
  Tightness tightness;
};

} // namespace chert
