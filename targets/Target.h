// All that the passes know of a vendor: tables of instructions, and emitters for one thread's ops.
#pragma once

#include "targets/CopyInstruction.h"
#include "targets/MatrixInstruction.h"
#include "targets/Program.h"
#include "targets/Tma.h"

#include "llvm/ADT/StringMap.h"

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

/// One chip's rows.
struct InstructionSet {
  static const InstructionSet &of(const Chip &chip);
  const MatrixInstruction *find(llvm::StringRef name) const;

  /// The matrix unit's instructions, the usual size first, and then the lanewise ones.
  std::vector<MatrixInstruction> matrix;
  /// Both lists have the widest first.
  std::vector<SharedCopy> sharedCopies;
  std::vector<AsyncCopy> asyncCopies;
  /// An asynchronous matrix instruction needs K contiguous, except in elements of so many bytes.
  int64_t asyncTransposedBytes = 0;
  /// Null if the chip has none.
  const Tma *tma = nullptr;
  /// For lanes that lie one of these distances apart, the lower one's `y` and the upper one's `x`
  /// change places. Both are i32.
  llvm::SmallVector<int64_t, 2> swapDistances;
  std::pair<mlir::Value, mlir::Value> (*swapLanes)(Emitter &b, mlir::Value x, mlir::Value y,
                                                   mlir::Value lane, int64_t distance) = nullptr;
};

/// The functions of f32 that are one instruction, which flushes subnormals.
enum class Approximation : uint8_t { Reciprocal, Exp2, Log2, Rsqrt };

/// The instructions for one float type of 8 or 4 bits. They convert a pair of elements at a time;
/// `pair` counts through the tile, and picks its place within the word.
struct PairConversion {
  llvm::StringRef name;
  unsigned wordBits;
  /// They multiply, or divide, by the exponent of `scale`. Others ignore it.
  bool appliesScale;
  /// Narrowing saturates, even an infinity. Otherwise it overflows to NaN or to infinity.
  bool saturates;
  /// Gives a vector of two floats, of the type `wanted` if the chip can.
  mlir::Value (*widen)(Emitter &b, llvm::StringRef name, mlir::Value word, size_t pair,
                       mlir::Type wanted, mlir::Value scale);
  /// Gives `word` with the pair's place filled from two f32.
  mlir::Value (*narrow)(Emitter &b, llvm::StringRef name, mlir::Value word, size_t pair,
                        mlir::Value low, mlir::Value high, mlir::Value scale);
};

class Target {
public:
  static const Target &of(const Chip &chip);
  /// The dialects that any target emits, with their translations to LLVM IR.
  static void registerDialects(mlir::DialectRegistry &registry);
  virtual ~Target() = default;

  /// Call `InstructionSet::of` instead, which caches this.
  virtual InstructionSet listInstructions(const Chip &chip) const = 0;
  /// What the vendor's users call shared memory.
  virtual llvm::StringRef sharedMemoryName() const = 0;

  // Threads.

  virtual mlir::Value threadId(Emitter &b) const = 0;
  virtual mlir::Value workgroupId(Emitter &b) const = 0;
  /// An i32 that is the same in all lanes, in a form that the back end knows to be so.
  virtual mlir::Value makeUniform(Emitter &b, mlir::Value value) const = 0;
  /// The i32 of lane `lane ^ distance`.
  virtual mlir::Value shuffleXor(Emitter &b, mlir::Value value, mlir::Value lane, int64_t distance,
                                 const Chip &chip) const = 0;
  /// Whether the i1 is true in any lane of the wave.
  virtual mlir::Value anyLane(Emitter &b, mlir::Value condition, const Chip &chip) const = 0;
  virtual void barrier(Emitter &b) const = 0;
  /// The back end moves no instruction across this. Its scheduler takes time that grows with the
  /// square of the distance between two.
  virtual void schedulingBarrier(Emitter &b) const {}
  /// The same i32, which LLVM must have computed by here and cannot see through.
  virtual mlir::Value pin(Emitter &b, mlir::Value word) const = 0;
  /// For chips with `Capability::PingPong`.
  virtual void setPriority(Emitter &b, int64_t level) const {}
  /// For chips with `Capability::EarlyLaunch`. The first waits until the launch before has
  /// finished. Once each workgroup has done the second, the next launch may start.
  virtual void joinEarlierLaunch(Emitter &b) const {}
  virtual void admitNextLaunch(Emitter &b) const {}

  // Memory.

  /// `type` is i8, i16, i32 or a vector of 2 or 4 i32.
  virtual mlir::Value load(Emitter &b, mlir::Type type, const GlobalAddress &address,
                           const Chip &chip) const = 0;
  virtual void store(Emitter &b, mlir::Value value, const GlobalAddress &address,
                     const Chip &chip) const = 0;
  /// Of an f32 or an i32.
  void atomicAdd(Emitter &b, mlir::Value value, const GlobalAddress &address) const;
  /// For chips with `Capability::EarlyLaunch`: asks the last cache to fetch the address.
  virtual void prefetch(Emitter &b, const GlobalAddress &address) const {}
  /// Ends a group of asynchronous copies.
  virtual void commitCopies(Emitter &b) const {}
  /// The last `groups` may stay pending, each of at least `copies` instructions.
  virtual void waitForCopies(Emitter &b, int64_t groups, int64_t copies) const = 0;
  /// Orders this thread's accesses to shared memory before those of TMA and of asynchronous matrix
  /// instructions.
  virtual void fenceAsyncProxy(Emitter &b) const {}
  /// LLVM's name for the scope of atomics and fences that covers the whole GPU.
  virtual llvm::StringRef deviceScope() const = 0;
  /// Shared memory is either sized in the kernel or asked for by the launch.
  virtual bool sizesSharedMemoryAtLaunch() const = 0;

  // Arithmetic.

  virtual mlir::Value approximate(Emitter &b, Approximation function, mlir::Value x) const = 0;
  /// Builds an i32 from four bytes of two others. The selector may differ between lanes.
  virtual mlir::Value permuteBytes(Emitter &b, mlir::Value low, mlir::Value high,
                                   mlir::Value selector) const = 0;
  /// The selector that picks these bytes, the result's lowest first. 0 to 3 name the bytes of
  /// `low`, and 4 to 7 those of `high`.
  virtual int64_t byteSelector(std::array<int64_t, 4> bytes) const = 0;
  /// `(word & mask) ^ bits` on i32, as one instruction if the chip has it.
  virtual mlir::Value maskAndFlip(Emitter &b, mlir::Value word, mlir::Value mask,
                                  mlir::Value bits) const;
  /// Whether one instruction adds or multiplies two floats of this type.
  virtual bool computesInPairs(mlir::Type type) const { return type.isF16(); }
  virtual std::optional<PairConversion> conversionOf(mlir::Type small, const Chip &chip) const = 0;

  // The way to a binary.

  /// Called once all of a kernel's thread-level code has been emitted.
  virtual void finishKernel(mlir::Operation *function) const {}
  /// Says which of the emitted ops translate to LLVM IR as they are, and lowers the others.
  virtual void populateLowering(mlir::RewritePatternSet &patterns,
                                mlir::ConversionTarget &legal) const = 0;
  virtual std::unique_ptr<llvm::TargetMachine> createMachine(const TargetId &id) const = 0;
  /// Makes the function an entry point for such a launch.
  virtual void markKernel(llvm::Function &function, const Launch &launch,
                          const Chip &chip) const = 0;
  /// Puts the optimised IR of a kernel into the order in which it is to be issued.
  virtual void scheduleLoops(llvm::Function &function, const Chip &chip) const {}
  /// The passes to add to LLVM's back end, which work around its faults and the chips' errata.
  virtual llvm::ArrayRef<Repair> repairs() const = 0;
  /// Whether a program holds assembly text and not machine code.
  virtual bool shipsAssembly() const = 0;
  /// Gives what the back end would have written in place of this assembly. `name` is for errors.
  virtual llvm::Expected<std::string> assemble(llvm::StringRef text, llvm::StringRef name,
                                               const llvm::TargetMachine &machine) const {
    return text.str();
  }
  /// Makes one loadable object of what the back end wrote for one or more modules.
  virtual llvm::Expected<std::string> link(llvm::ArrayRef<std::string> objects) const = 0;
  /// Fills in the `resources` of each kernel's launch, from an object that `link` has just made.
  virtual void readResources(llvm::StringRef object, const Chip &chip,
                             llvm::StringMap<Launch> &kernels) const = 0;
  /// The `target` of a `gpu.object`.
  virtual mlir::Attribute describe(mlir::MLIRContext *context, const TargetId &id) const = 0;
};

} // namespace chert
