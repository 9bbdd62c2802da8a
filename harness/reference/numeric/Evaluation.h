// Evaluates some elements of a node, and of the nodes before it only what those need.
#pragma once

#include "harness/reference/numeric/Graph.h"

#include <vector>

namespace chert::reference {

/// A set of positions in a node, in ascending order once settled.
class Positions {
public:
  static Positions all(int64_t size);

  /// Ignores negative ones.
  void insert(llvm::ArrayRef<int64_t> positions);
  void settle();

  int64_t size() const { return whole > 0 ? whole : int64_t(list.size()); }
  int64_t operator[](int64_t rank) const { return whole > 0 ? rank : list[rank]; }
  bool contains(int64_t position) const { return whole > 0 || llvm::binary_search(list, position); }
  /// Of a position in the set. It is quickest if that follows the one at rank `previous`.
  int64_t rankOf(int64_t position, int64_t previous) const;

private:
  int64_t whole = 0;
  std::vector<int64_t> list;
  size_t settled = 0;
};

/// A walk from the root to the inputs finds what each node is asked for. A walk back computes it.
/// Work counts multiply-adds, and other steps by how many of those take as long.
class Evaluation {
public:
  /// Absent if it takes more than `workLimit`.
  static std::optional<Evaluation> ofAll(const Graph &graph, const Node &root, double workLimit);
  static std::optional<Evaluation> of(const Graph &graph, const Node &root,
                                      llvm::ArrayRef<int64_t> positions, double workLimit);

  /// The positions that were asked for, and after `run` their values.
  const Positions &positions() const { return asked; }
  std::vector<Interval> run(llvm::ArrayRef<HostTensor> inputs) const;

private:
  Evaluation(const Graph &graph, const Node &root)
      : graph(&graph), root(&root), demands(root.index + 1) {}

  const Graph *graph;
  const Node *root;
  Positions asked;
  /// By node index; empty for those that are not computed.
  std::vector<Positions> demands;
};

} // namespace chert::reference
