// The four kinds of kernel, as programs on tiles.
#pragma once

#include "passes/config/Plan.h"
#include "passes/tile/Fusion.h"

namespace chert {

void emitGemm(KernelBuilder &kernel, rock::GemmOp gemm, const Product &product, const Plan &plan);
void emitAttention(KernelBuilder &kernel, rock::AttentionOp attention, const Product &product,
                   const Plan &plan);
void emitReduction(KernelBuilder &kernel, rock::ReduceOp reduce, const Machine &machine);
/// For a kernel with no anchor.
void emitSweep(KernelBuilder &kernel, const Machine &machine);
/// For a kernel that returns a `rock.pack`.
void emitPacking(KernelBuilder &kernel, rock::PackOp pack);

// What the two products share.

/// A tile of an operand on its way to shared memory, in the instruction's type and with zeros
/// beyond the end of the sum, which runs along `depthAxis`. `adjust` may change it further.
mlir::Value stageOperand(KernelBuilder &kernel, mlir::Value matrices, Pair tile,
                         std::array<mlir::Value, 3> block, unsigned depthAxis, Element type,
                         llvm::function_ref<mlir::Value(mlir::Value, const Window &)> adjust = {});

/// The tile of the product of the op's first two operands at a batch, a row and a column of tiles.
mlir::Value emitProduct(KernelBuilder &kernel, mlir::Operation *op, const Plan &plan,
                        std::array<mlir::Value, 3> block);

/// `body` gets the step and the carried values, and gives their next ones.
using LoopBody = llvm::function_ref<llvm::SmallVector<mlir::Value>(mlir::Value, mlir::ValueRange)>;
mlir::ValueRange emitLoop(Emitter &b, mlir::Value begin, mlir::Value end, mlir::ValueRange carried,
                          LoopBody body);

} // namespace chert
