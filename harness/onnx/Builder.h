// The few operations on whole tensors that ONNX's ops are written in. Each emits linalg, and checks
// what linalg's verifier would.
#pragma once

#include "dialect/rock/Size.h"
#include "harness/onnx/Refusal.h"
#include "passes/arithmetic/Term.h"
#include "passes/import/LinalgBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace chert::onnx {

using arithmetic::Term;
using Terms = llvm::ArrayRef<Term>;
using Integers = llvm::SmallVector<int64_t, 6>;
/// Where a tensor is read, in terms of the loops.
using Coordinates = llvm::SmallVector<mlir::AffineExpr>;

struct Tensor {
  /// Its elements are signless. Null if it has none.
  mlir::Value value;
  /// Null for an input that a node leaves out.
  mlir::Type type;
  Sizes shape;

  explicit operator bool() const { return bool(type); }
  int64_t rank() const { return std::ssize(shape); }
  bool isEmpty() const { return llvm::is_contained(shape, Size(0)); }
  bool isFloat() const { return llvm::isa<mlir::FloatType>(type); }
};

void requireFloats(const Tensor &x);
/// Such as "[batch, 3]".
std::string describe(const Sizes &shape);
/// The length that two must both have. Size inference later solves for any symbols, or refuses.
Size agreed(const Size &a, const Size &b);
/// By NumPy's rules. A size is never taken to be 1.
Sizes broadcastShape(const Sizes &a, const Sizes &b);
/// The reduction that finds a maximum or a minimum of this type.
mlir::arith::AtomicRMWKind extreme(mlir::Type type, bool isMax);
/// Whether `x` may be the element that such a reduction found.
Term isSameOrNaN(const Term &x, const Term &found);

class Builder {
public:
  using Body = llvm::function_ref<mlir::Value(Terms)>;

  explicit Builder(mlir::func::FuncOp function);

  Tensor addArgument(mlir::Type type, const Sizes &shape);
  Tensor constant(mlir::Type type, const Sizes &shape, llvm::ArrayRef<mlir::Attribute> elements);
  /// In i64.
  Tensor vector(const Sizes &elements);
  Tensor number(mlir::Type type, double value);
  Tensor identity(mlir::arith::AtomicRMWKind kind, mlir::Type type);

  /// The inputs are broadcast to one shape, and `body` gets an element of each.
  Tensor map(llvm::ArrayRef<Tensor> inputs, mlir::Type type, Body body);
  /// The same, where `body` gets and gives floats of at least 32 bits.
  Tensor mapWide(llvm::ArrayRef<Tensor> inputs, mlir::Type type, Body body);
  /// `body` gets the element's indices.
  Tensor generate(const Sizes &shape, mlir::Type type, Body body);
  /// The vector 0, 1, 2... in i64.
  Tensor positions(const Size &length);
  /// As ONNX's Cast does.
  Tensor cast(const Tensor &x, mlir::Type type);
  /// Floats in at least 32 bits.
  Tensor widened(const Tensor &x);

  // For bodies.
  Term term(mlir::Value value) { return {b, value}; }
  /// Outside the tensor it is zero.
  Term element(const Tensor &x, Terms at);
  /// As an index.
  Term length(const Size &size);
  /// An index as an i64.
  Term integer(const Term &index);
  Term convert(const Term &x, mlir::Type from, mlir::Type to);

  mlir::AffineExpr loop(int64_t number) { return b.getAffineDimExpr(number); }
  Coordinates loops(int64_t count, int64_t first = 0);
  Tensor view(const Tensor &x, const Sizes &shape, const Coordinates &at);
  Tensor reshape(const Tensor &x, const Sizes &shape);
  Tensor transpose(const Tensor &x, llvm::ArrayRef<int64_t> permutation);
  Tensor broadcast(const Tensor &x, const Sizes &shape);
  /// A vector as a tensor of that rank that varies along `axis`. A scalar stays one.
  Tensor along(const Tensor &vector, int64_t axis, int64_t rank);
  /// Its indices must lie within `x`.
  Tensor slice(const Tensor &x, int64_t axis, const Size &start, const Size &count,
               int64_t step = 1);
  Tensor pad(const Tensor &x, llvm::ArrayRef<int64_t> low, const Sizes &high, const Tensor &border);
  Tensor concat(llvm::ArrayRef<Tensor> parts, int64_t axis);

  /// The axes keep length 1.
  Tensor reduce(const Tensor &x, llvm::ArrayRef<int64_t> axes, mlir::arith::AtomicRMWKind kind);
  Tensor sum(const Tensor &x, llvm::ArrayRef<int64_t> axes);
  Tensor mean(const Tensor &x, llvm::ArrayRef<int64_t> axes);
  Tensor softmax(const Tensor &x, int64_t axis);
  /// An einsum whose axes are labelled by numbers. Axes of length 1 are broadcast. The result is in
  /// the accumulator's type.
  Tensor contract(const Tensor &x, llvm::ArrayRef<int64_t> ofX, const Tensor &y,
                  llvm::ArrayRef<int64_t> ofY, llvm::ArrayRef<int64_t> ofResult);

  /// Checks the shape. `make` gets the result's type, unless that has no elements.
  Tensor create(mlir::Type type, const Sizes &shape,
                llvm::function_ref<mlir::Value(mlir::RankedTensorType)> make);
  static mlir::Value valueOf(const Tensor &x);
  mlir::Value uninitialised(const Sizes &shape, mlir::Type type);
  mlir::Value filled(const Sizes &shape, mlir::TypedAttr element);
  /// A signless tensor with the elements that a function's signature gives it.
  mlir::Value withSign(mlir::Value tensor, mlir::Type element);
  /// The size, if `length` gave this value.
  std::optional<Size> sizeOf(mlir::Value value) const;
  /// The source, if `convert` gave this value between a wide integer and a wide float. Else null.
  mlir::Value convertedFrom(mlir::Value value) const { return conversions.lookup(value); }

  arithmetic::Emitter b;
  LinalgBuilder linalg{b};

private:
  Term emitConversion(const Term &x, mlir::Type from, mlir::Type to);
  mlir::AffineMap mapOf(int64_t loops, const Coordinates &at);
  /// Of a tensor that is broadcast to this shape.
  Coordinates stretched(const Tensor &x, const Sizes &shape);
  mlir::Value emit(const Size::Tree &tree);
  mlir::OpFoldResult mixed(const Size &size);
  llvm::SmallVector<mlir::Value> dynamicLengths(const Sizes &shape);

  mlir::func::FuncOp function;
  std::map<Size, mlir::Value, SizeOrder> lengths;
  llvm::DenseMap<mlir::Value, Size> sizes;
  llvm::DenseMap<mlir::Value, mlir::Value> conversions;
};

} // namespace chert::onnx
