// AMD's GPUs as a target, and the instructions that only they have.
#pragma once

#include "targets/Target.h"

namespace chert::amdgpu {

class AmdgpuTarget final : public Target {
public:
  std::vector<MatrixInstruction> matrixInstructions(const Chip &chip) const override;

  mlir::Value threadId(Emitter &b) const override;
  mlir::Value workgroupId(Emitter &b) const override;
  mlir::Value makeUniform(Emitter &b, mlir::Value value) const override;
  mlir::Value exchange(Emitter &b, mlir::Value value, mlir::Value lane, int64_t distance,
                       const Chip &chip) const override;
  void barrier(Emitter &b, bool pinned) const override;
  void endStretch(Emitter &b) const override;
  mlir::Value load(Emitter &b, mlir::Type type, const GlobalAddress &address,
                   const Chip &chip) const override;
  void store(Emitter &b, mlir::Value value, const GlobalAddress &address,
             const Chip &chip) const override;
  bool sizesSharedMemoryAtLaunch() const override { return false; }

  void populateLowering(mlir::RewritePatternSet &patterns,
                        mlir::ConversionTarget &legal) const override;
  std::unique_ptr<llvm::TargetMachine> createMachine(const TargetId &id) const override;
  void markKernel(llvm::Function &function, const Launch &launch, const Chip &chip) const override;
  llvm::ArrayRef<Repair> repairs() const override;
  bool shipsAssembly() const override { return false; }
  llvm::Expected<std::string> link(std::string object) const override;
  mlir::Attribute describe(mlir::MLIRContext *context, const TargetId &id) const override;
};

void registerDialect(mlir::DialectRegistry &registry);

/// One MFMA or WMMA.
mlir::Value multiply(Emitter &b, const MatrixInstruction &instruction,
                     const MatrixOperands &operands);
void setPriority(Emitter &b, int64_t level);

/// Each lane's `bytes` land side by side from `target` on, which is the same in all lanes.
void copyToShared(Emitter &b, mlir::Value target, const GlobalAddress &source, int64_t bytes,
                  const Chip &chip);
void waitForCopies(Emitter &b);
/// Tells the back end that the accesses to shared memory under `root` need not wait for copies in
/// flight, since the schedule does its own waiting.
void separateFromCopies(mlir::Operation *root);

/// Four i16. Among 16 lanes, lane `t` gets element `t % 4` of what lanes `t / 4 + 4 n` point at.
mlir::Value readTransposed(Emitter &b, mlir::Value pointer);

} // namespace chert::amdgpu
