// A function of the source problem, read op by op into the reference's graph.
#pragma once

#include "harness/reference/numeric/Graph.h"
#include "harness/tensors/Signature.h"

namespace chert::reference {

struct Reference {
  Graph graph;
  std::vector<Tensor> results;
  /// What the ops call a scale: of a quantisation, and of a block of small floats.
  std::vector<const Node *> scales, blockScales;

  /// Fails on an op that the reference cannot evaluate.
  static llvm::Expected<Reference> of(const Signature &signature, bool hasShortFp8Sums = false);
};

/// What the graph's Input nodes count: the arguments, then each accumulated result's initial
/// contents, under the name of those.
std::vector<Parameter> inputsOf(const Signature &signature);

/// Absent unless the attribute lists `type`'s kind of number, once or for each element.
std::optional<HostTensor> tensorOf(mlir::Attribute attribute, ElementType type,
                                   llvm::ArrayRef<int64_t> shape);

} // namespace chert::reference
