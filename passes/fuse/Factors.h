// Finding the factors of an operand that a sum, or a block of its terms, has in common.
#pragma once

#include "passes/analysis/ElementGraph.h"
#include "passes/common/Module.h"
#include "passes/fuse/Operands.h"

namespace chert {

/// An operand as `core` times some factors.
struct Factored {
  struct Factor {
    /// A node of the graph.
    mlir::Value value;
    bool divides;
  };

  Unwidened core;
  llvm::SmallVector<Factor, 2> factors;
};

/// The first two operands of a matmul, of attention or of a forward convolution. The variables of
/// `graph` are the axes of the sums. With blocks, `blockVariable` counts those along K.
class Factoring {
public:
  static constexpr unsigned blockVariable = 3;

  /// A factor must be the same over each `block` terms of a matmul, or by default over all terms.
  explicit Factoring(mlir::Operation *op, int64_t block = 0);

  /// The best way, if that is not the operand as it is, and then the operand as it is.
  llvm::SmallVector<Factored, 2> waysToFactor(unsigned side);
  /// The product of all factors, in f32.
  mlir::Value scaleOf(llvm::ArrayRef<Factored> operands);

  ElementGraph graph;
  /// Of the sums, which for attention are the scores.
  Sizes shape;

private:
  llvm::SmallVector<Index> positionIn(unsigned side) const;
  mlir::Value asFactor(const OperandStep &product, unsigned index, unsigned side);
  bool isStatisticOf(mlir::Value factor, const OperandStep &core) const;

  mlir::Operation *op;
  int64_t block;
};

/// Whether both types are 8-bit floats or both i8, and the chip has a matrix instruction for them
/// whose K divides `block`.
bool canScaleBlocks(const Chip &chip, mlir::Type a, mlir::Type b, int64_t block);

} // namespace chert
