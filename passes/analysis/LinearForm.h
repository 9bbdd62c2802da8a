// An integer node of an ElementGraph as an Index plus multiples of other nodes.
//
// With a key `k` and a length that is read from data, `extsi(k + 1) - 2 * length` is the Index
// `k + 1` and the term `-2 length`. Sums and products of 32 bits or more are taken not to overflow.
#pragma once

#include "passes/analysis/ElementGraph.h"

namespace chert {

struct LinearForm {
  struct Term {
    /// It counts as signed.
    mlir::Value node;
    int64_t coefficient;
  };

  static LinearForm of(const ElementGraph &graph, mlir::Value node);

  bool isIndex() const { return terms.empty(); }
  LinearForm operator+(const LinearForm &other) const;
  LinearForm operator-(const LinearForm &other) const { return *this + other * -1; }
  LinearForm operator*(int64_t factor) const;
  /// The terms, of both kinds, that depend on any of these variables.
  LinearForm partWith(const ElementGraph &graph, uint64_t variableMask) const;

  /// As a node of i64.
  mlir::Value node(ElementGraph &graph) const;
  /// As a node of i32, which is clamped to these limits if it might not fit.
  mlir::Value narrowNode(ElementGraph &graph, int64_t least, const Size &most) const;

  Index index;
  llvm::SmallVector<Term, 2> terms;
};

/// Rounds down.
LinearForm quotient(ElementGraph &graph, const LinearForm &x, int64_t divisor);
/// The greater of the two, or the lesser.
LinearForm extremum(ElementGraph &graph, const LinearForm &x, const LinearForm &y, bool greatest);

} // namespace chert
