// Products whose operands the source has widened or scaled, and a kernel may keep narrow.
#pragma once

#include "harness/reference/numeric/Graph.h"

namespace chert::reference {

/// The type that the values had before they were only widened.
ElementType narrowestType(const Node &operand);

/// An operand of a product, followed back through conversions and through the factors that are the
/// same all along each of its lines. A kernel may apply those factors to the sums instead.
class ScaledOperand {
public:
  /// With `byBlocks`, a factor need only be the same for each 32 terms, unless it is an exponent.
  ScaledOperand(const Tensor &operand, const Product &product, unsigned side, bool byBlocks);

  /// The narrowest type on the way that holds the values.
  ElementType coreType() const;
  /// The same operand, with bounds that also hold if `unit` gets it without its factors.
  Tensor forUnit(Graph &graph, const MatrixUnit &unit) const;

private:
  Tensor operand;
  const Node *core;
  /// The nodes above the core, the operand first, each with the index of the operand that leads on.
  llvm::SmallVector<std::pair<const Node *, unsigned>> path;
};

/// If `x` is attention's result, and its values were widened from `type`, the same with weights
/// that may be rounded to that type. Otherwise `x`. Only a conversion to `type` may use it.
Tensor withWeightsRoundedTo(Graph &graph, const Tensor &x, ElementType type);

} // namespace chert::reference
