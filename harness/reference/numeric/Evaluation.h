// Evaluates some elements of a node, and of the nodes before it only what those need.
#pragma once

#include "harness/reference/numeric/Graph.h"
#include "harness/reference/numeric/Positions.h"

namespace chert::reference {

/// How the errors that the terms of a sum already carry are bounded. Ensemble.h tells the second.
enum class Method : uint8_t { Intervals, Ensemble };

/// A walk from the root to the inputs finds what each node is asked for. A walk back computes it.
/// Work counts multiply-adds, and other steps by how many of those take as long.
class Evaluation {
public:
  /// Absent if it takes more than `workLimit`, or too much memory. It is quicker with `similar`, a
  /// plan for other positions that needs much the same, and may then compute some of what that
  /// does.
  static std::optional<Evaluation> of(const Graph &graph, const Node &root, Positions positions,
                                      double workLimit, Method method,
                                      const Evaluation *similar = nullptr);
  static std::optional<Evaluation> ofAll(const Graph &graph, const Node &root, double workLimit,
                                         Method method = Method::Intervals) {
    return of(graph, root, Positions::all(root.size), workLimit, method);
  }

  double work() const { return plannedWork; }
  /// The positions that were asked for, and their bounds.
  const Positions &positions() const { return asked; }
  std::vector<Interval> run(llvm::ArrayRef<HostTensor> inputs) const;

private:
  Evaluation(const Graph &graph, const Node &root, Positions asked, Method method);

  /// The nodes that are computed, in order, each with those that nothing reads after it.
  std::vector<std::pair<const Node *, llvm::SmallVector<const Node *, 2>>> schedule() const;
  double peakBytes() const;

  const Graph *graph;
  const Node *root;
  Positions asked;
  Method method;
  /// By node index; empty for those that are not computed.
  std::vector<Positions> demands;
  double plannedWork = 0;
};

} // namespace chert::reference
