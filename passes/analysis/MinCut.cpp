#include "passes/analysis/MinCut.h"

namespace chert {

MinCut::Node MinCut::addNode() {
  outgoing.emplace_back();
  return outgoing.size() - 1;
}

void MinCut::addEdge(Node from, Node to, double cost) {
  outgoing[from].push_back(edges.size());
  edges.push_back({to, cost});
  outgoing[to].push_back(edges.size());
  edges.push_back({from, 0});
}

/// Edmonds and Karp's maximum flow, searching from the sink.
llvm::BitVector MinCut::solve() {
  while (true) {
    llvm::BitVector reachesSink(outgoing.size());
    llvm::SmallVector<unsigned> onward(outgoing.size());
    llvm::SmallVector<Node> queue{sink};
    reachesSink.set(sink);
    for (size_t next = 0; next < queue.size(); ++next)
      for (unsigned back : outgoing[queue[next]])
        if (Node from = edges[back].to; edges[back ^ 1].spare > 0 && !reachesSink[from]) {
          reachesSink.set(from);
          onward[from] = back ^ 1;
          queue.push_back(from);
        }
    if (!reachesSink[source])
      return reachesSink;

    double flow = uncuttable;
    for (Node node = source; node != sink; node = edges[onward[node]].to)
      flow = std::min(flow, edges[onward[node]].spare);
    assert(flow < uncuttable && "no cut exists");
    for (Node node = source; node != sink; node = edges[onward[node]].to) {
      edges[onward[node]].spare -= flow;
      edges[onward[node] ^ 1].spare += flow;
    }
  }
}

} // namespace chert
