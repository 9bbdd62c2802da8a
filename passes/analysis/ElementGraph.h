// Scalar expressions over the elements of tensors, in which to recognise what a graph computes.
//
// A leaf is an element `tensor[coordinates]` or the value of an Index, in terms of index variables
// that the caller chooses. The other nodes are `arith` and `math` ops in a scratch block. Nodes are
// folded and hash-consed, so two Values are equal if they are computed alike, however the source
// spread the work over views and maps. For example, tracing `exp(transpose(x))` and
// `transpose(exp(x))` at `[i, j]` gives the same node, `exp(x[j, i])`.
#pragma once

#include "dialect/rock/Index.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"

#include <deque>
#include <map>

namespace chert {

class ElementGraph {
public:
  using Indices = llvm::SmallVector<Index>;

  struct Leaf {
    /// Null for the value of an index, which is then the only coordinate.
    mlir::Value tensor;
    Indices coordinates;
  };

  explicit ElementGraph(mlir::Location loc) : b(loc, loc.getContext()) {
    b.setInsertionPointToEnd(&block);
  }

  mlir::MLIRContext *getContext() const { return b.getContext(); }

  /// The element as a leaf.
  mlir::Value leaf(mlir::Value tensor, llvm::ArrayRef<Index> coordinates);
  /// The same, unless the tensor is a splat or an iota.
  mlir::Value read(mlir::Value tensor, llvm::ArrayRef<Index> coordinates);
  /// The element as views and maps compute it. The leaves are other ops' results, views that may
  /// pad there, and whatever lies beyond a fixed amount of work.
  mlir::Value trace(mlir::Value tensor, llvm::ArrayRef<Index> coordinates);
  /// From now on, `trace` takes the maps that `isOpaque` for leaves too.
  void stopAt(std::function<bool(mlir::Value)> isOpaque) { this->isOpaque = std::move(isOpaque); }
  /// Whether `trace` has gone through this view or map.
  bool hasTraced(mlir::Operation *op) const { return traced.contains(op); }

  mlir::Value constant(mlir::TypedAttr value);
  mlir::Value index(const Index &index, mlir::Type type);
  /// Truncates, or extends by the sign.
  mlir::Value resizeInteger(mlir::Value x, mlir::Type type);
  /// What the scalar op `model` gives for other operands.
  mlir::Value apply(mlir::Operation &model, mlir::ValueRange operands, mlir::Type type);
  template <typename Op, typename... Args>
  mlir::Value create(Args... args) {
    return intern(Op::create(b, args...));
  }
  /// `root` with some of its nodes replaced.
  mlir::Value substitute(mlir::Value root, mlir::IRMapping replacements);

  /// Null for an op. The pointer lasts as long as the graph.
  const Leaf *asLeaf(mlir::Value x) const;
  llvm::SmallVector<mlir::Value> leavesOf(mlir::Value root) const;
  /// Bit `i` is set if `x` may depend on variable `i`.
  uint64_t variablesOf(mlir::Value x) const { return variables.lookup(x); }

  /// The tensor of all values of `root`, as views and at most one map. Variable `i` becomes
  /// `values[i]`, which is in terms of `Index::variables(shape)`.
  mlir::Value materialize(mlir::OpBuilder &builder, mlir::Value root, const Sizes &shape,
                          llvm::ArrayRef<Index> values) const;
  /// The same with an axis for each variable, which has length 1 if `root` ignores the variable.
  mlir::Value tabulate(mlir::OpBuilder &builder, mlir::Value root, const Sizes &extents) const;
  /// The element of a tensor that has such axes.
  mlir::Value readTable(mlir::Value tensor);
  /// Computes `root` at the builder, from `elements` in place of `leaves`.
  static mlir::Value emit(mlir::OpBuilder &builder, mlir::Value root, mlir::ValueRange leaves,
                          mlir::ValueRange elements);

private:
  using Element = std::pair<const void *, Indices>;

  mlir::Value intern(mlir::Operation *op);
  mlir::Value share(mlir::Operation *op);
  mlir::Value fold(mlir::Operation *op);
  mlir::Value foldBothWays(mlir::Operation *op);

  mlir::Block block;
  mlir::ImplicitLocOpBuilder b;
  /// By the number of the block's argument.
  std::deque<Leaf> leaves;
  std::map<Element, mlir::Value> knownLeaves, knownElements;
  std::map<llvm::SmallVector<const void *>, mlir::Value> knownOps;
  llvm::DenseMap<mlir::Value, uint64_t> variables;
  llvm::DenseSet<mlir::Operation *> traced;
  std::function<bool(mlir::Value)> isOpaque;
  int64_t tracingLeft = 2048;
};

} // namespace chert
