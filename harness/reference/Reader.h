// What the readers of the source dialects share.
#pragma once

#include "harness/reference/Reference.h"

namespace chert::reference {

/// Absent for an op that the reference cannot evaluate.
using Reading = std::optional<Tensor>;

/// How an op sees signless integers.
enum class Sign : uint8_t { Either, Signed, Unsigned };

struct Meaning {
  Op op;
  Sign sign = Sign::Either;
};

class Reader {
public:
  explicit Reader(Reference &reference) : reference(reference), graph(reference.graph) {}

  /// Every type in the function is known to be one that ElementType has.
  static ElementType typeOf(mlir::Value value);
  /// Empty for a scalar.
  static llvm::ArrayRef<int64_t> shapeOf(mlir::Value value);

  Tensor operator[](mlir::Value value) const { return values.at(value); }
  llvm::SmallVector<Tensor> all(mlir::ValueRange range) const;
  void define(mlir::Value value, Tensor tensor) { values[value] = std::move(tensor); }

  /// Defines the op's results, or remembers it as the first that is unreadable.
  bool read(mlir::Operation *op);
  /// What a block of scalar ops yields, given whole tensors in place of their elements.
  Reading readBlock(mlir::Block &block, llvm::ArrayRef<Tensor> arguments);

  Reading constant(mlir::Attribute attribute, mlir::Value result);
  /// Element `i` is the source's at `map(i)`, or zero where that is outside it.
  Tensor view(const Tensor &source, llvm::ArrayRef<int64_t> shape, mlir::AffineMap map);
  /// The expression at each element of a shape, in i64. Axes that it ignores have length 1.
  Tensor valuesOf(mlir::AffineExpr expr, llvm::ArrayRef<int64_t> shape);
  Tensor function(llvm::StringRef name, const Tensor &x);
  Tensor tangent(const Tensor &x);
  Tensor withSign(const Tensor &x, Sign sign);
  Tensor negation(const Tensor &condition);
  Tensor softmax(const Tensor &x, int64_t axis);
  /// An operand of a block-scaled product, times scales of its own shape.
  Tensor scaled(const Tensor &x, const Tensor &scales);

  Reference &reference;
  Graph &graph;
  mlir::Operation *unreadable = nullptr;

private:
  llvm::DenseMap<mlir::Value, Tensor> values;
};

/// Such as "tensor.empty at f.mlir:5:8".
std::string describe(mlir::Operation *op);

/// How many elements lie before the axis, along it and after it.
Shape around(llvm::ArrayRef<int64_t> shape, int64_t axis);

/// Of an `arith` or `math` op that is one Op on its operands.
std::optional<Meaning> meaningOf(mlir::Operation *op);

// Each gives the op's first result, and defines any others.
Reading readScalarOp(Reader &reader, mlir::Operation *op);
Reading readRockOp(Reader &reader, mlir::Operation *op);
Reading readMIGraphXOp(Reader &reader, mlir::Operation *op);
/// The ops of `tensor` whose places may come from data.
Reading readIndexedOp(Reader &reader, mlir::Operation *op);
/// Also the other ops of `tensor`, and casts between signs.
Reading readLinalgOp(Reader &reader, mlir::Operation *op);

/// A result of a structured op whose body has been read, if that is an argmax or an argmin. It has
/// an axis for each loop.
Reading readArgMax(Reader &reader, mlir::Operation *structured, unsigned result);

} // namespace chert::reference
