// A function of the source problem, read op by op into the reference's graph.
#pragma once

#include "harness/reference/numeric/RangeInference.h"
#include "harness/tensors/Signature.h"

namespace chert::reference {

struct Reference {
  Graph graph;
  std::vector<Tensor> results;
  RangeHints hints;

  /// Fails on an op that the reference cannot evaluate.
  static llvm::Expected<Reference> of(const Signature &signature,
                                      const Assumptions &assumptions = {});
};

/// What the graph's Input nodes count: the arguments, then each accumulated result's initial
/// contents, under the name of those.
std::vector<Parameter> inputsOf(const Signature &signature);

/// Absent unless the attribute lists `type`'s kind of number, once or for each element.
std::optional<HostTensor> tensorOf(mlir::Attribute attribute, ElementType type,
                                   llvm::ArrayRef<int64_t> shape);

} // namespace chert::reference
