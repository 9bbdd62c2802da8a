// NVIDIA's Hopper as a target, and the instructions that only it has.
#pragma once

#include "targets/Target.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <variant>

namespace chert::nvptx {

class NvptxTarget final : public Target {
public:
  std::vector<MatrixInstruction> matrixInstructions(const Chip &chip) const override;

  mlir::Value threadId(Emitter &b) const override;
  mlir::Value workgroupId(Emitter &b) const override;
  mlir::Value makeUniform(Emitter &b, mlir::Value value) const override;
  mlir::Value exchange(Emitter &b, mlir::Value value, mlir::Value lane, int64_t distance,
                       const Chip &chip) const override;
  void barrier(Emitter &b, bool pinned) const override;
  mlir::Value load(Emitter &b, mlir::Type type, const GlobalAddress &address,
                   const Chip &chip) const override;
  void store(Emitter &b, mlir::Value value, const GlobalAddress &address,
             const Chip &chip) const override;
  bool sizesSharedMemoryAtLaunch() const override { return true; }

  void populateLowering(mlir::RewritePatternSet &patterns,
                        mlir::ConversionTarget &legal) const override;
  std::unique_ptr<llvm::TargetMachine> createMachine(const TargetId &id) const override;
  void markKernel(llvm::Function &function, const Launch &launch, const Chip &chip) const override;
  llvm::ArrayRef<Repair> repairs() const override;
  bool shipsAssembly() const override { return true; }
  mlir::Attribute describe(mlir::MLIRContext *context, const TargetId &id) const override;
};

void registerDialect(mlir::DialectRegistry &registry);

// Asynchronous products (Wgmma.cpp).

/// An operand in shared memory, whose rows are swizzled over their whole length.
struct SharedOperand {
  /// The same in all lanes, and `offset` bytes before the operand's first element.
  mlir::Value pointer;
  int64_t offset;
  int64_t rowBytes;
  /// 0 if rows run along K. If not, the distance from one panel of rows to the next.
  int64_t panelBytes;
};

/// Must come between any other use of the registers and the products that follow.
void beginProducts(Emitter &b, llvm::MutableArrayRef<mlir::Value> registers);
/// Starts one product as wide as `sum`, the lane's scalars, and replaces those. A is four i32 or
/// shared. Without `accumulate` the old sum is ignored.
void startProduct(Emitter &b, const MatrixInstruction &instruction,
                  const std::variant<mlir::Value, SharedOperand> &lhs, const SharedOperand &rhs,
                  llvm::MutableArrayRef<mlir::Value> sum, bool accumulate);
void endProducts(Emitter &b);
/// The registers pass through the wait, so that no use of them moves ahead of it.
void waitForProducts(Emitter &b, int64_t pending, llvm::MutableArrayRef<mlir::Value> registers);

// Barriers in shared memory, each of 8 bytes.

void initBarrier(Emitter &b, mlir::Value barrier, int64_t arrivals);
/// Makes initialised barriers usable by the workgroup, or by its whole cluster.
void publishBarriers(Emitter &b, bool toCluster);
void waitForPhase(Emitter &b, mlir::Value barrier, mlir::Value parity);
void arriveExpecting(Emitter &b, mlir::Value barrier, int64_t bytes);
/// With a `rank`, at the barrier of that workgroup of the cluster.
void arrive(Emitter &b, mlir::Value barrier, mlir::Value rank, mlir::Value condition);
void clusterBarrier(Emitter &b);
/// One of the 16 hardware barriers; the workgroup's own is 0.
void namedBarrier(Emitter &b, mlir::Value id, int64_t threads, bool waits);
void waveBarrier(Emitter &b);

// The copy engine.

/// Gives the address of a new last parameter.
mlir::Value addTensorMapParameter(mlir::LLVM::LLVMFuncOp kernel);
void prefetchTensorMap(Emitter &b, mlir::Value map);
/// `taps` are im2col's. The box goes to the first `receivers` workgroups of the cluster.
void loadBox(Emitter &b, mlir::Value target, mlir::Value map, mlir::ValueRange coordinates,
             mlir::ValueRange taps, mlir::Value barrier, int64_t receivers);
void storeBox(Emitter &b, mlir::Value source, mlir::Value map, mlir::ValueRange coordinates);
/// Until at most `pending` of this thread's stores still read shared memory.
void waitForBoxStores(Emitter &b, int64_t pending);
/// Orders this thread's accesses to shared memory before those of the copy and matrix engines.
void fenceEngines(Emitter &b);

/// Four 8x8 matrices of 16-bit elements, each an i32 in every lane. Lanes point at the rows.
llvm::SmallVector<mlir::Value> loadMatrices(Emitter &b, mlir::Value row);
void storeMatrices(Emitter &b, mlir::Value row, mlir::ValueRange matrices);

/// True in one lane, the same each time.
mlir::Value electLane(Emitter &b);
void setRegisterCount(Emitter &b, int64_t count, bool grows);
/// Waits until the launch before has finished, then lets the next one be set up.
void joinEarlierLaunch(Emitter &b);

} // namespace chert::nvptx
