// What the lowerings of migraphx to linalg and to TOSA share: the boundary, literals and views.
#pragma once

#include "dialect/migraphx/MIGraphX.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

namespace chert {

/// Rebuilds each graph on logical tensors with signless elements. A graph may also begin and end at
/// unrealized casts between a shaped type and its logical tensor.
class GraphLowering {
public:
  using Shape = llvm::ArrayRef<int64_t>;

  explicit GraphLowering(mlir::MLIRContext *context) : b(mlir::UnknownLoc::get(context), context) {}
  virtual ~GraphLowering() = default;

  mlir::LogicalResult run(mlir::ModuleOp module);

protected:
  virtual bool takesDynamicShapes() const = 0;
  /// Any op but a literal or a view, and a reshape of a `?`.
  virtual mlir::Value compute(mlir::Operation *op, mlir::ValueRange operands) = 0;
  /// The logical tensor of `type` in a flat buffer. Unless the type is static, the buffer has an
  /// axis for each that takes memory.
  virtual mlir::Value readBuffer(mlir::Value buffer, migraphx::StridedType type) = 0;
  /// `x` in the corner of a buffer of `shape`, whose other elements stay as they are.
  virtual mlir::Value expandStrides(mlir::Value x, Shape shape) = 0;
  virtual mlir::Value constant(mlir::DenseElementsAttr value) = 0;

  // The views make no op where it would change nothing.
  mlir::Value reshape(mlir::Value x, Shape shape);
  mlir::Value transpose(mlir::Value x, Shape permutation);
  mlir::Value slice(mlir::Value x, Shape offsets, Shape shape);
  /// Stretches the axes of length 1.
  mlir::Value broadcast(mlir::Value x, Shape shape);
  /// A dot's operand as `[batch, rows, columns]`.
  mlir::Value matrices(mlir::Value x, int64_t batch);

  static mlir::RankedTensorType tensorOf(mlir::Value shaped);

  mlir::ImplicitLocOpBuilder b;

private:
  virtual mlir::Value createReshape(mlir::Value x, mlir::RankedTensorType type) = 0;
  virtual mlir::Value createTranspose(mlir::Value x, Shape permutation,
                                      mlir::RankedTensorType type) = 0;
  virtual mlir::Value createSlice(mlir::Value x, Shape offsets, mlir::RankedTensorType type) = 0;
  virtual mlir::Value createBroadcast(mlir::Value x, mlir::RankedTensorType type) = 0;

  void lowerFunction(mlir::func::FuncOp function);
  mlir::Value lowerOp(mlir::Operation *op, mlir::ValueRange operands);
  mlir::Value writeBuffer(mlir::Value x, migraphx::StridedType type);
};

/// A buffer with gaps, seen as a larger dense tensor with the elements in its corner. For example,
/// `<3x5xf16, 8x1>` is the first 5 columns of a 3x8 tensor.
struct MemoryShape {
  explicit MemoryShape(migraphx::StridedType type);

  /// Every logical axis: those that take no memory, then the others from the slowest.
  llvm::SmallVector<int64_t> order;
  /// The lengths of the corner and of the whole, in memory order.
  llvm::SmallVector<int64_t> used, whole;
};

} // namespace chert
