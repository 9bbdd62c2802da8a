// Convolutions, by their defining sums.
#pragma once

#include "harness/reference/numeric/Graph.h"

namespace chert::reference {

/// Output position `o` and tap `t` meet image position `o * stride + t * dilation - padding`.
/// Each function computes one of the three tensors from the other two.
struct Convolution {
  /// `[N, G, C, in...]`, `[G, K, C, taps...]` and `[N, G, K, out...]`.
  Shape image, filter, output;
  Shape strides, dilations, padding;

  Tensor forward(Graph &graph, const Tensor &images, const Tensor &filters, ElementType type) const;
  Tensor backwardData(Graph &graph, const Tensor &outputs, const Tensor &filters,
                      ElementType type) const;
  Tensor backwardWeight(Graph &graph, const Tensor &outputs, const Tensor &images,
                        ElementType type) const;
};

} // namespace chert::reference
