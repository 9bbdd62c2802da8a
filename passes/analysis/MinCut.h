// The cheapest set of edges whose removal separates the source of a graph from its sink.
#pragma once

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SmallVector.h"

#include <limits>

namespace chert {

class MinCut {
public:
  using Node = unsigned;
  static constexpr Node source = 0, sink = 1;
  static constexpr double uncuttable = std::numeric_limits<double>::infinity();

  Node addNode();
  void addEdge(Node from, Node to, double cost);

  /// The nodes on the sink's side, which are as few as the least cost allows. Every path from the
  /// source to the sink must have an edge that can be cut.
  llvm::BitVector solve();

private:
  struct Edge {
    Node to;
    /// What more can flow along it.
    double spare;
  };

  /// Each edge is followed by its reverse.
  llvm::SmallVector<Edge> edges;
  llvm::SmallVector<llvm::SmallVector<unsigned, 4>> outgoing{{}, {}};
};

} // namespace chert
