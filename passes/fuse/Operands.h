// What the operands of matmuls and convolutions were before they were widened.
#pragma once

#include "dialect/rock/Views.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace chert {

/// A step in the computation of an operand: a tensor, or a scalar inside a rock.map, with the views
/// that lie between it and the operand. From `transpose(map(extf(x)))`, one starts at the `extf`,
/// and its `operand(0)` is `x`; both have the transpose as their view.
class OperandStep {
public:
  explicit OperandStep(mlir::Value tensor) : OperandStep(tensor, {}) {}

  /// A scalar op, or the op that makes the tensor. Null for an argument of the function.
  mlir::Operation *op() const { return value.getDefiningOp(); }
  mlir::Type type() const;
  /// Whether it is computed by a rock.map, and so is no plain load.
  bool isComputed() const { return !llvm::isa<mlir::ShapedType>(value.getType()); }
  /// Of a scalar op.
  OperandStep operand(unsigned index) const { return {op()->getOperand(index), views}; }
  /// The same without its views. `position` is rewritten from the operand to what is left.
  OperandStep beneathViews(Position &position) const;
  /// Its values in the shape of the operand.
  mlir::Value materialize(mlir::OpBuilder &b) const;

private:
  OperandStep(mlir::Value start, llvm::ArrayRef<rock::ViewOp> above);

  mlir::Value value;
  /// The nearest to the operand first.
  llvm::SmallVector<rock::ViewOp> views;
};

/// A step with the same values as a later one, in the narrowest type that they had.
struct Unwidened {
  explicit Unwidened(const OperandStep &wide);

  unsigned bits() const { return largestWhole ? 9 : step.type().getIntOrFloatBitWidth(); }
  /// `type` must hold all of its values.
  mlir::Value materialize(mlir::OpBuilder &b, mlir::Type type) const;

  OperandStep step;
  bool isUnsigned = false;
  /// If not 0, the step is a float that holds a byte less a zero point, of at most this magnitude.
  int64_t largestWhole = 0;
};

/// The types of at most 16 bits in which two operands can be multiplied exactly, over `depth`
/// terms.
std::optional<std::array<mlir::Type, 2>> narrowTypes(const Unwidened &lhs, const Unwidened &rhs,
                                                     const Size &depth);

/// How many terms each sum of a matmul, a convolution or attention's first matmul has at most.
Size depthOf(mlir::Operation *op);

/// Visits those of these ops that have no plan yet and accumulate in 32 bits, but for block-scaled
/// matmuls. Their first two operands are the factors. Erases what is left unused.
void forEachContraction(mlir::ModuleOp module, bool onlyConvolutions,
                        llvm::function_ref<void(mlir::Operation *)> visit);

void eraseDeadOpsOfKernels(mlir::ModuleOp module);

} // namespace chert
