// Writes a migraphx function as text, op by op.
#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <deque>
#include <string>

namespace chert {

class GraphWriter {
public:
  using Dims = llvm::SmallVector<int64_t>;

  struct Node {
    std::string name;
    /// Empty for an argument.
    std::string op;
    llvm::SmallVector<Node *> operands;
    /// The contents of the attribute dictionary, or a literal's value.
    std::string attributes;
    Dims shape;
    std::string type;
    /// Row-major, until the user changes them.
    Dims strides;
  };

  Node *argument(const Dims &shape, llvm::StringRef type);
  /// `value` is what stands inside `dense<>`.
  Node *literal(const Dims &shape, llvm::StringRef type, llvm::StringRef value);
  Node *op(llvm::StringRef name, llvm::ArrayRef<Node *> operands, const Dims &shape,
           llvm::StringRef type, llvm::StringRef attributes = "");

  /// The result has the shape and type of the last operand.
  Node *pointwise(llvm::StringRef name, llvm::ArrayRef<Node *> operands);
  Node *convert(Node *x, llvm::StringRef type);
  Node *reshape(Node *x, const Dims &shape);
  Node *transpose(Node *x, const Dims &permutation);
  Node *slice(Node *x, int64_t axis, int64_t start, int64_t length);
  Node *broadcast(Node *x, const Dims &shape);
  Node *reduce(llvm::StringRef name, Node *x, int64_t axis);

  /// The module, whose function returns `results`.
  std::string print(llvm::ArrayRef<Node *> results) const;

  /// "[1, 2]"
  static std::string list(llvm::ArrayRef<int64_t> values);

private:
  std::deque<Node> nodes;
  int arguments = 0;
};

} // namespace chert
