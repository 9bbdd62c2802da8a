// The migraphx dialect: see MIGraphXOps.td.
#pragma once

#include "dialect/rock/Size.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace chert::migraphx {

/// Limits on a type, which keep all index arithmetic within 64 bits.
constexpr int64_t maxRank = 16;
constexpr int64_t maxElements = int64_t(1) << 48;

llvm::SmallVector<int64_t> integersOf(mlir::ArrayAttr array);

/// A convolution's attributes, with one entry for each spatial axis.
struct Window {
  Window() = default;
  Window(mlir::ArrayAttr strides, mlir::ArrayAttr dilations, mlir::ArrayAttr padding,
         int64_t groups);

  llvm::SmallVector<int64_t> strides, dilations, lowPadding, highPadding;
  int64_t groups = 1;
};

/// Checks the types of the arguments and results, the only ones whose strides describe memory.
mlir::LogicalResult verifyBoundary(mlir::FunctionOpInterface function);

/// `?` if any of the lengths is.
int64_t productOf(llvm::ArrayRef<int64_t> lengths);
/// The shape that a valid op gives for its operands.
llvm::SmallVector<int64_t> inferShape(mlir::Operation *op);
/// Replaces each `?` in the result of an op by what its operands say. Where only a broadcast has an
/// axis, that stays at length 1 unless it meets a static one.
void propagateShapes(mlir::Block &graph);
mlir::LogicalResult verifyPointwise(mlir::Operation *op);

/// Works element by element. An operand has the result's rank, and its axes of length 1 stretch.
template <typename Op>
struct Pointwise : mlir::OpTrait::TraitBase<Op, Pointwise> {
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) { return verifyPointwise(op); }
};

} // namespace chert::migraphx

#include "dialect/migraphx/dialects.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/migraphx/typedefs.h.inc"
#define GET_OP_CLASSES
#include "dialect/migraphx/ops.h.inc"
