// NVIDIA's GPUs as a target.
#pragma once

#include "targets/Target.h"

namespace chert::nvptx {

mlir::Value shuffleXor(Emitter &b, mlir::Value value, int64_t distance);

class NvptxTarget final : public Target {
public:
  InstructionSet listInstructions(const Chip &chip) const override;
  llvm::StringRef sharedMemoryName() const override { return "shared memory"; }

  mlir::Value threadId(Emitter &b) const override;
  mlir::Value workgroupId(Emitter &b) const override;
  mlir::Value makeUniform(Emitter &b, mlir::Value value) const override;
  mlir::Value shuffleXor(Emitter &b, mlir::Value value, mlir::Value lane, int64_t distance,
                         const Chip &chip) const override;
  mlir::Value anyLane(Emitter &b, mlir::Value condition, const Chip &chip) const override;
  void barrier(Emitter &b) const override;
  mlir::Value pin(Emitter &b, mlir::Value word) const override;
  void joinEarlierLaunch(Emitter &b) const override;
  void admitNextLaunch(Emitter &b) const override;

  mlir::Value load(Emitter &b, mlir::Type type, const GlobalAddress &address,
                   const Chip &chip) const override;
  void store(Emitter &b, mlir::Value value, const GlobalAddress &address,
             const Chip &chip) const override;
  void prefetch(Emitter &b, const GlobalAddress &address) const override;
  void commitCopies(Emitter &b) const override;
  void waitForCopies(Emitter &b, int64_t groups, int64_t copies) const override;
  void fenceAsyncProxy(Emitter &b) const override;
  llvm::StringRef deviceScope() const override { return "device"; }
  bool sizesSharedMemoryAtLaunch() const override { return true; }

  mlir::Value approximate(Emitter &b, Approximation function, mlir::Value x) const override;
  mlir::Value permuteBytes(Emitter &b, mlir::Value low, mlir::Value high,
                           mlir::Value selector) const override;
  int64_t byteSelector(std::array<int64_t, 4> bytes) const override;
  mlir::Value maskAndFlip(Emitter &b, mlir::Value word, mlir::Value mask,
                          mlir::Value bits) const override;
  bool computesInPairs(mlir::Type type) const override { return type.isF16() || type.isBF16(); }
  std::optional<PairConversion> conversionOf(mlir::Type small, const Chip &chip) const override;

  void populateLowering(mlir::RewritePatternSet &patterns,
                        mlir::ConversionTarget &legal) const override;
  std::unique_ptr<llvm::TargetMachine> createMachine(const TargetId &id) const override;
  void markKernel(llvm::Function &function, const Launch &launch, const Chip &chip) const override;
  llvm::ArrayRef<Repair> repairs() const override;
  bool shipsAssembly() const override { return true; }
  llvm::Expected<std::string> link(llvm::ArrayRef<std::string> objects) const override;
  void readResources(llvm::StringRef object, const Chip &chip,
                     llvm::StringMap<Launch> &kernels) const override;
  mlir::Attribute describe(mlir::MLIRContext *context, const TargetId &id) const override;
};

void registerDialect(mlir::DialectRegistry &registry);

/// What LLVM calls the chip, and the oldest version of PTX that has all that chert emits for it.
struct PtxTarget {
  explicit PtxTarget(const Chip &chip);
  std::string processor, features;
};

/// One warp's 16 rows of A, and of the accumulator, for both kinds of matrix instruction.
Layout warpOperandLayout(int64_t k);
Layout warpAccumulatorLayout();
/// The matrix units accumulate fp8 in only about 13 bits, so they get at most this much of K at a
/// time.
constexpr int64_t longestFp8K = 128;

std::vector<MatrixInstruction> mmaSyncInstructions(const Chip &chip);
std::vector<MatrixInstruction> wgmmaInstructions();
const Tma &hopperTma();

} // namespace chert::nvptx
