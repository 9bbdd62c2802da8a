// Range analysis of attention's masks: which keys a tile of queries can see.
//
// A mask is taken apart into inequalities. A causal window of 100, for queries `64 t + r`, is
//
//   64 t + r - k >= 0   and   k - (64 t + r) + 99 >= 0
//
// Solving for the key k gives a range for each query. With r from 0 to 63, some query of the tile
// sees the keys from `64 t - 99` to `64 t + 63`, and all see those from `64 t - 36` to `64 t`.
#pragma once

#include "passes/analysis/LinearForm.h"

namespace chert {

/// The variables of a graph of scores.
enum ScoreAxis : uint8_t { BatchAxis, QueryAxis, KeyAxis };

/// An i1 node, or its negation.
struct Condition {
  mlir::Value node;
  bool holds = true;

  /// Those that must all be true for it to be so.
  llvm::SmallVector<Condition, 4> conjuncts() const;
  mlir::Value asNode(ElementGraph &graph) const;
};

/// A condition as inequalities. One that is no comparison counts as a number, which is -1 or 0.
struct Predicate {
  enum class Kind : uint8_t { NotNegative, All, Any };

  static Predicate of(const ElementGraph &graph, Condition condition);

  bool readsData() const;

  Kind kind;
  LinearForm form;
  std::vector<Predicate> parts;
};

/// The conjuncts of an element of a mask. Where views pad the mask, it is false.
llvm::SmallVector<Condition, 4> traceMask(ElementGraph &graph, mlir::Value mask,
                                          llvm::ArrayRef<Index> coordinates);

/// A missing end means that there is no limit.
struct KeyRange {
  std::optional<LinearForm> first, last;
};

KeyRange intersection(ElementGraph &graph, const KeyRange &a, const KeyRange &b);

/// Bounds on expressions while some variables take all their values.
class MaskRanges {
public:
  /// Gives the greatest or the least value of a node that has no known form, or null.
  using Reducer = std::function<mlir::Value(mlir::Value node, bool greatest)>;

  MaskRanges(ElementGraph &graph, uint64_t varying, Reducer reduce = nullptr)
      : graph(graph), varying(varying), reduce(std::move(reduce)) {}

  /// A range that holds all keys for which the predicate is ever true. With `always`, one that
  /// holds only keys for which it always is. Nothing if it cannot be solved for the key, which is a
  /// variable.
  std::optional<KeyRange> keys(const Predicate &predicate, const Index &key, bool always);
  /// A node that is true if the predicate ever is. With `always`, one that is true only if that
  /// always is.
  mlir::Value holds(const Predicate &predicate, bool always);

private:
  std::optional<KeyRange> solve(const LinearForm &form, const Index &key);
  Index extreme(const Index &index, bool greatest) const;
  std::optional<LinearForm> extreme(const LinearForm &form, bool greatest);
  std::optional<LinearForm> extreme(mlir::Value node, bool greatest);

  ElementGraph &graph;
  uint64_t varying;
  Reducer reduce;
  /// Nodes are shared, so following them all could take exponential time.
  int opsLeft = 256;
};

/// An estimate of a mask `[batch, queries, keys]` for the planner.
struct MaskShape {
  explicit MaskShape(mlir::Value mask);

  /// Of the scores, those inside the ranges that need no data.
  double share = 1;
  /// How many of a range's two ends move with the query.
  int edges = 0;
  /// It compares entries for each query and each key, as a packed batch does. The other two are
  /// then guesses.
  bool readsKeys = false;
};

} // namespace chert
