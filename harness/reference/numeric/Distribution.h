// What an input's seeded values are drawn from, chosen by how the graph uses them.
#pragma once

#include "harness/reference/numeric/Graph.h"

namespace chert::reference {

/// Uniform between its ends, which integers include.
struct Distribution {
  enum class Grid : uint8_t {
    Fine,
    Coarse,      ///< Few bits, so that even a very long sum is exact.
    PowersOfTwo, ///< Uniform in the exponent.
  };

  ElementType type;
  double low, high;
  Grid grid = Grid::Fine;
  /// Its ends have a meaning, or were asked for, and are not to be scaled.
  bool isFixed = false;

  /// For an input whose uses ask for nothing special.
  static Distribution usual(ElementType type);

  /// For a fraction from 0 up to 1.
  double quantile(double fraction) const;
  /// The same on every machine.
  void fill(const HostTensor &tensor, uint64_t seed) const;
};

/// An input that is yet to be drawn, or its contents.
using Source = std::variant<Distribution, HostTensor>;

/// Values that a node's user asks for.
struct Wish {
  const Node *node;
  Distribution distribution;

  static Wish positive(const Node &node);
  static Wish powersOfTwo(const Node &node);
};

/// Changes the distributions that are not fixed, so that divisors and the arguments of roots and
/// logarithms are positive, lengths are valid, a softmax is neither flat nor one-hot, and nothing
/// overflows or saturates for the most part.
void suitDistributions(const Graph &graph, llvm::ArrayRef<Tensor> results,
                       llvm::ArrayRef<Wish> wishes, llvm::MutableArrayRef<Source> sources);

} // namespace chert::reference
