// The kinds of kernel, as programs on tiles. Each is written once, for every chip.
#pragma once

#include "passes/common/Module.h"
#include "passes/tile/Fusion.h"
#include "targets/MatrixInstruction.h"

namespace chert {

/// A `#rock.plan`, with its instructions looked up.
struct DotPlan {
  /// M, N and K of the first dot.
  Triple tile;
  /// N of the second dot.
  int64_t width = 0;
  llvm::SmallVector<const MatrixInstruction *, 2> instructions;
  rock::ScheduleAttr schedule;
  rock::ClusterAxis clusterAxis = rock::ClusterAxis::M;
  int64_t streamK = 0;
};

/// `count` steps of a K loop, from `first` on.
struct Steps {
  mlir::Value first, count;
};

void emitGemm(KernelBuilder &kernel, rock::GemmOp gemm, const DotPlan &plan,
              const Machine &machine);
void emitAttention(KernelBuilder &kernel, rock::AttentionOp attention, const DotPlan &plan,
                   const Machine &machine);
void emitReduction(KernelBuilder &kernel, rock::ReduceOp reduce, const Machine &machine);
/// Whether the reduction is short, or over windows that overlap. Each lane then reduces alone.
bool isStencil(rock::ReduceOp reduce);
void emitStencil(KernelBuilder &kernel, rock::ReduceOp reduce, const Machine &machine);
/// `first` is the anchor. The kernel's other row ops follow from it.
void emitRows(KernelBuilder &kernel, rock::RowOpInterface first, const Machine &machine);
/// For a kernel with no anchor.
void emitElementwise(KernelBuilder &kernel, const Machine &machine);
/// For a kernel that returns a `rock.pack`.
void emitPacking(KernelBuilder &kernel, rock::PackOp pack);

// What the algorithms share.

/// A tile of an operand on its way to shared memory, in the instruction's type and with zeros
/// beyond the end of K, which runs along `depthAxis`.
tile::StageOp stageOperand(KernelBuilder &kernel, mlir::Value matrices, Pair tile,
                           std::array<mlir::Value, 3> block, unsigned depthAxis, Element type);

/// One K loop, or a part of it, over the first two operands of each op, for the tile at a batch, a
/// row and a column of tiles. It gives an accumulator for each.
llvm::SmallVector<mlir::Value> emitKLoop(KernelBuilder &kernel,
                                         llvm::ArrayRef<mlir::Operation *> ops, const DotPlan &plan,
                                         std::array<mlir::Value, 3> block,
                                         std::optional<Steps> part = {});
/// The type in which a K loop accumulates. Scales turn the sums of integers into floats.
mlir::Type sumTypeOf(mlir::Operation *op, const MatrixInstruction &instruction);

/// `acc` may be null.
mlir::Value emitDot(Emitter &b, const MatrixInstruction &instruction, mlir::Value lhs,
                    mlir::Value rhs, mlir::Value acc, mlir::ValueRange scales = {});

/// The count of a loop that runs at least once, so that no schedule needs an empty case.
mlir::Value emitSteps(Emitter &b, const Size &steps);
/// `body` gets the step and the carried values, and gives their next ones.
using LoopBody = llvm::function_ref<llvm::SmallVector<mlir::Value>(mlir::Value, mlir::ValueRange)>;
mlir::ValueRange emitLoop(Emitter &b, mlir::Value begin, mlir::Value end, mlir::ValueRange carried,
                          LoopBody body);

} // namespace chert
