// The reference's own picture of a function: a few kinds of node, each a flat row-major tensor.
#pragma once

#include "harness/reference/numeric/ArgMax.h"
#include "harness/reference/numeric/Product.h"
#include "harness/reference/numeric/Sums.h"
#include "harness/tensors/HostTensor.h"

#include <deque>
#include <variant>
#include <vector>

namespace chert::reference {

/// One of the tensors that an evaluation is given.
struct Input {
  unsigned index;
};

/// Each element is its own position.
struct Iota {};

/// What `tensor.empty` holds: any values at all.
struct Uninitialised {
  /// Such as "tensor.empty at f.mlir:5:8".
  std::string origin;
};

/// Replaces positions in the view by positions in its operand. Negative ones stand for zero.
struct View {
  std::function<void(llvm::MutableArrayRef<int64_t>)> remap;
};

/// Its operands are a tensor of this shape, and then a coordinate in that for each axis. Outside
/// the tensor lies zero.
struct Gather {
  Shape shape;
};

/// Its operands are a tensor of this shape, the updates, and their coordinates for each axis.
struct Scatter {
  Shape shape;
};

/// Combines each run of `length` elements.
struct Reduction {
  Op combiner;
  int64_t length;
  AtomicAdds atomic;
};

/// Of each run of `softmax.length` elements.
struct LogSumExp {
  Softmax softmax;
};

struct Node {
  /// An Interval is a splat, and a HostTensor a constant.
  using Kind = std::variant<Input, Interval, HostTensor, Iota, Uninitialised, View, Scalar, Product,
                            Reduction, Softmax, LogSumExp, Gather, Scatter, ArgMax>;

  Kind kind;
  ElementType type;
  int64_t size;
  llvm::SmallVector<const Node *, 3> operands;
  /// Its place in the graph, which is after that of its operands.
  size_t index;
  /// The most products on any path that ends with it, and the most sums of any kind.
  int productDepth = 0, sumDepth = 0;

  template <typename T>
  const T *as() const {
    return std::get_if<T>(&kind);
  }
  bool is(std::initializer_list<Op> ops) const {
    return as<Scalar>() && llvm::is_contained(ops, as<Scalar>()->op);
  }
  /// Whether it holds values of its own during an evaluation.
  bool isComputed() const { return !operands.empty() && !as<View>(); }
  const Node &beneathViews() const;
  /// The last operands of a gather or of a scatter. Other nodes have none.
  llvm::ArrayRef<const Node *> coordinates() const;
};

/// A node, seen with a shape. Reshaping changes only this.
struct Tensor {
  const Node *node = nullptr;
  Shape shape;

  ElementType type() const { return node->type; }
  Tensor reshaped(llvm::ArrayRef<int64_t> to) const { return {node, Shape(to)}; }
};

/// What is known of the kernels whose results the graph is to bound.
struct Assumptions {
  MatrixUnit unit;
  /// A softmax's scores are f32 values, though their type is narrower, and their size costs it no
  /// accuracy. The bounds are then tighter, but not every right kernel meets them.
  bool keepsScoresInF32 = false;
};

class Graph {
public:
  explicit Graph(const Assumptions &assumptions = {}) : assumptions(assumptions) {}
  Graph(Graph &&) = default;
  Graph &operator=(Graph &&) = default;

  const std::deque<Node> &nodes() const { return all; }
  /// By node index.
  std::vector<bool> neededBy(llvm::ArrayRef<Tensor> results) const;

  Tensor add(Node::Kind kind, ElementType type, llvm::ArrayRef<int64_t> shape,
             llvm::ArrayRef<Tensor> operands = {});

  /// Of rank 0, like any scalar.
  Tensor number(double value, ElementType type) { return add(stored(type, value), type, {}); }
  /// The indices along one axis of a tensor of rank `rank`; its other axes have length 1.
  Tensor indices(int64_t length, size_t axis, size_t rank);

  /// Element `i` is the source's at position `offset + i . strides`.
  Tensor strided(const Tensor &source, llvm::ArrayRef<int64_t> shape,
                 llvm::ArrayRef<int64_t> strides, int64_t offset = 0);
  Tensor transpose(const Tensor &source, llvm::ArrayRef<int64_t> permutation);
  /// Stretches axes of length 1, after aligning the last axes.
  Tensor broadcast(const Tensor &source, llvm::ArrayRef<int64_t> shape);
  /// `outer`, with `inner` in place of the elements from `offsets` on, `steps` apart.
  Tensor inserted(const Tensor &inner, const Tensor &outer, llvm::ArrayRef<int64_t> offsets,
                  llvm::ArrayRef<int64_t> steps);

  /// The coordinates are broadcast against each other.
  Tensor gather(const Tensor &source, llvm::ArrayRef<Tensor> coordinates);
  /// The coordinates are broadcast to the shape of the updates.
  Tensor scatter(const Tensor &updates, const Tensor &dest, llvm::ArrayRef<Tensor> coordinates);

  /// Broadcasts the operands against each other. The result has their type, or i1 for comparisons.
  Tensor apply(Op op, llvm::ArrayRef<Tensor> operands);
  Tensor apply(const Function &function, const Tensor &x);
  /// By Convert, Saturate or Bitcast.
  Tensor convert(const Tensor &x, ElementType to, Op op = Op::Convert);

  /// `[G, M, K]` times `[G, K, N]`. `lastKeys` has for each matrix the last K index that is read.
  Tensor matmul(const Tensor &a, const Tensor &b, ElementType type,
                llvm::ArrayRef<Tensor> lastKeys = {});
  /// Converts the sums of `product`, which are i32 for small integers, to `type`.
  Tensor multiply(Product product, int64_t batch, const Tensor &a, const Tensor &b,
                  ElementType type, llvm::ArrayRef<Tensor> lastKeys = {});
  /// Along each axis that has length 1 in `shape`.
  Tensor reduce(Op combiner, const Tensor &source, llvm::ArrayRef<int64_t> shape);
  /// For `--one-launch`. A result that is a sum or a mean is added atomically if it follows a
  /// product, or is not the only one.
  void admitAtomicSum(const Tensor &result, bool isAlone);
  /// Along the middle axis of `[outer, length, inner]`, unrounded.
  Tensor softmax(Softmax softmax, const Tensor &scores);
  Tensor logSumExp(const Softmax &softmax, const Tensor &scores);

  /// Whether a softmax has a bias or a mask, so that `keepsScoresInF32` is worth trying.
  bool addsToScores = false;

private:
  Tensor elementwise(const Scalar &scalar, llvm::ArrayRef<Tensor> operands);
  /// Tells the element-wise ops that compute `scores` what they are for.
  void markScores(const Tensor &scores);

  Assumptions assumptions;
  std::deque<Node> all;
};

} // namespace chert::reference
