// What differs between vendors: the instructions of one thread, and the way to a binary.
#pragma once

#include "targets/MatrixInstruction.h"
#include "targets/Program.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace llvm {
class Function;
class TargetMachine;
} // namespace llvm
namespace mlir {
class ConversionTarget;
class RewritePatternSet;
} // namespace mlir

namespace chert {

struct Repair;

using Emitter = mlir::ImplicitLocOpBuilder;

constexpr unsigned globalAddressSpace = 1;
constexpr unsigned sharedAddressSpace = 3;

/// A place in a buffer, in bytes, as the sum of three parts. The two values are both i32, or both
/// i64 if the buffer or a part may reach 2 GiB.
struct GlobalAddress {
  mlir::Value buffer;
  int64_t bufferBytes;
  /// The same in every lane.
  mlir::Value uniform;
  mlir::Value varying;
  int64_t constant;
  /// No part is ever negative, so each sum of some of them is inside the buffer too.
  bool ascends;
  int64_t alignment;
  /// Where this i1 is false, a load gives zero and a store does nothing. Null means always.
  mlir::Value exists;
};

/// The fragments that one instruction multiplies. The scales may be null.
struct MatrixOperands {
  mlir::Value a, b, sum;
  mlir::Value scaleA, scaleB;
};

class Target {
public:
  static const Target &of(const Chip &chip);
  /// The dialects that any target emits, with their translations to LLVM IR.
  static void registerDialects(mlir::DialectRegistry &registry);
  virtual ~Target() = default;

  virtual std::vector<MatrixInstruction> matrixInstructions(const Chip &chip) const = 0;

  virtual mlir::Value threadId(Emitter &b) const = 0;
  virtual mlir::Value workgroupId(Emitter &b) const = 0;
  /// An i32 that is the same in all lanes, in a form that the back end knows to be so.
  virtual mlir::Value makeUniform(Emitter &b, mlir::Value value) const = 0;
  /// The i32 of lane `lane ^ distance`.
  virtual mlir::Value exchange(Emitter &b, mlir::Value value, mlir::Value lane, int64_t distance,
                               const Chip &chip) const = 0;
  virtual void barrier(Emitter &b, bool pinned) const = 0;
  /// Ends a stretch of instructions that the back end may reorder, in time that grows with its
  /// square.
  virtual void endStretch(Emitter &b) const {}
  /// `type` is i8, i16, i32 or a vector of 2 or 4 i32.
  virtual mlir::Value load(Emitter &b, mlir::Type type, const GlobalAddress &address,
                           const Chip &chip) const = 0;
  virtual void store(Emitter &b, mlir::Value value, const GlobalAddress &address,
                     const Chip &chip) const = 0;
  /// Shared memory is either sized in the kernel or asked for by the launch.
  virtual bool sizesSharedMemoryAtLaunch() const = 0;

  /// Says which of the emitted ops translate to LLVM IR as they are, and lowers the others.
  virtual void populateLowering(mlir::RewritePatternSet &patterns,
                                mlir::ConversionTarget &legal) const = 0;
  virtual std::unique_ptr<llvm::TargetMachine> createMachine(const TargetId &id) const = 0;
  /// Makes the function an entry point for such a launch.
  virtual void markKernel(llvm::Function &function, const Launch &launch,
                          const Chip &chip) const = 0;
  /// The passes to add to LLVM's back end, which work around its faults and the chips' errata.
  virtual llvm::ArrayRef<Repair> repairs() const = 0;
  /// Whether a program holds assembly text and not machine code.
  virtual bool shipsAssembly() const = 0;
  /// Makes what the back end wrote loadable.
  virtual llvm::Expected<std::string> link(std::string object) const { return object; }
  /// The `target` of a `gpu.object`.
  virtual mlir::Attribute describe(mlir::MLIRContext *context, const TargetId &id) const = 0;
};

// Helpers for emitting, which the targets and the passes share.
mlir::Value constantLike(Emitter &b, mlir::Type type, int64_t value);
inline mlir::Value constantI32(Emitter &b, int64_t value) {
  return constantLike(b, b.getI32Type(), value);
}
/// The same bits as another scalar or vector type.
mlir::Value reinterpret(Emitter &b, mlir::Value value, mlir::Type type);
/// i8, i16, i32 or a vector of i32.
mlir::Type bitsType(Emitter &b, int64_t bytes);
int64_t bytesOf(mlir::Type type);
mlir::Value offsetPointer(Emitter &b, mlir::Value pointer, mlir::Value bytes);
mlir::Value callIntrinsic(Emitter &b, mlir::Type result, llvm::StringRef name,
                          mlir::ValueRange arguments);
/// Emits `body` under the condition, or always if that is null.
void emitIf(Emitter &b, mlir::Value condition, llvm::function_ref<void()> body);

} // namespace chert
