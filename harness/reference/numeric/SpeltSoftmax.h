// A softmax that the source spells out as max, sub, exp, sum and div.
//
// Step by step it would mean the same, except that a fully masked row would be NaN, not 0, and that
// the bounds would know neither that the maximum cancels nor how an online softmax rounds.
#pragma once

#include "harness/reference/numeric/Graph.h"

namespace chert::reference {

/// The operand, if the node only converts it or guards against overflow and empty rows.
const Node *unguarded(const Node &node, int depth = 0);

/// If a product's first operand holds probabilities, the same from a Softmax node that knows of the
/// product.
std::optional<Tensor> asSoftmaxWeights(Graph &graph, const Tensor &operand, double flushedBelow);

/// If a sum is `max x + log(sum(exp(x - max x)))`, the same from a LogSumExp node.
std::optional<Tensor> asLogSumExp(Graph &graph, const Tensor &sum);

} // namespace chert::reference
