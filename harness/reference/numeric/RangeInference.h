// Input range inference: chooses the inputs' distributions by how the graph uses them.
#pragma once

#include "harness/reference/numeric/Distribution.h"
#include "harness/reference/numeric/Graph.h"

namespace chert::reference {

/// What only the source ops know: which nodes are the scales of a quantisation, and which those of
/// blocks of small floats.
struct RangeHints {
  std::vector<const Node *> scales, blockScales;
};

/// Changes the distributions that are not fixed, so that divisors and the arguments of roots and
/// logarithms are positive, lengths and indices are valid, a softmax is neither flat nor one-hot,
/// the layers of a network keep their values' size, and nothing overflows or saturates for the most
/// part.
void inferInputRanges(const Graph &graph, llvm::ArrayRef<Tensor> results, const RangeHints &hints,
                      llvm::MutableArrayRef<Source> sources);

} // namespace chert::reference
