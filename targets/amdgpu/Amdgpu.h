// AMD's GPUs as a target.
#pragma once

#include "targets/Target.h"

namespace chert::amdgpu {

class AmdgpuTarget final : public Target {
public:
  InstructionSet listInstructions(const Chip &chip) const override;
  llvm::StringRef sharedMemoryName() const override { return "LDS"; }

  mlir::Value threadId(Emitter &b) const override;
  mlir::Value workgroupId(Emitter &b) const override;
  mlir::Value makeUniform(Emitter &b, mlir::Value value) const override;
  mlir::Value shuffleXor(Emitter &b, mlir::Value value, mlir::Value lane, int64_t distance,
                         const Chip &chip) const override;
  mlir::Value anyLane(Emitter &b, mlir::Value condition, const Chip &chip) const override;
  void barrier(Emitter &b) const override;
  mlir::Value pin(Emitter &b, mlir::Value word) const override;
  void schedulingBarrier(Emitter &b) const override;
  void setPriority(Emitter &b, int64_t level) const override;

  mlir::Value load(Emitter &b, mlir::Type type, const GlobalAddress &address,
                   const Chip &chip) const override;
  void store(Emitter &b, mlir::Value value, const GlobalAddress &address,
             const Chip &chip) const override;
  void waitForCopies(Emitter &b, int64_t groups, int64_t copies) const override;
  llvm::StringRef deviceScope() const override { return "agent"; }
  bool sizesSharedMemoryAtLaunch() const override { return false; }

  mlir::Value approximate(Emitter &b, Approximation function, mlir::Value x) const override;
  mlir::Value permuteBytes(Emitter &b, mlir::Value low, mlir::Value high,
                           mlir::Value selector) const override;
  int64_t byteSelector(std::array<int64_t, 4> bytes) const override;
  std::optional<PairConversion> conversionOf(mlir::Type small, const Chip &chip) const override;

  void finishKernel(mlir::Operation *function) const override;
  void populateLowering(mlir::RewritePatternSet &patterns,
                        mlir::ConversionTarget &legal) const override;
  std::unique_ptr<llvm::TargetMachine> createMachine(const TargetId &id) const override;
  void markKernel(llvm::Function &function, const Launch &launch, const Chip &chip) const override;
  void scheduleLoops(llvm::Function &function, const Chip &chip) const override;
  llvm::ArrayRef<Repair> repairs() const override;
  bool shipsAssembly() const override { return false; }
  llvm::Expected<std::string> assemble(llvm::StringRef text, llvm::StringRef name,
                                       const llvm::TargetMachine &machine) const override;
  llvm::Expected<std::string> link(llvm::ArrayRef<std::string> objects) const override;
  void readResources(llvm::StringRef object, const Chip &chip,
                     llvm::StringMap<Launch> &kernels) const override;
  mlir::Attribute describe(mlir::MLIRContext *context, const TargetId &id) const override;
};

void registerDialect(mlir::DialectRegistry &registry);

/// No access to memory moves across this. It is no instruction.
void orderMemory(Emitter &b);

std::vector<MatrixInstruction> matrixInstructions(const Chip &chip);

} // namespace chert::amdgpu
