// A matrix instruction is a row: a shape, types, three layouts and an emitter.
#pragma once

#include "dialect/tile/Layout.h"
#include "targets/Chip.h"
#include "targets/Emitter.h"

#include <variant>

namespace chert {

enum class Element : uint8_t {
  F64,
  F32,
  F16,
  BF16,
  E4M3,
  E5M2,
  E4M3Fnuz,
  E5M2Fnuz,
  E2M1,
  I64,
  I32,
  I8
};

mlir::Type typeOf(Element element, mlir::MLIRContext *context);
int64_t bitsOf(Element element);

struct MatrixInstruction;

/// The fragments that one instruction multiplies. The scales may be null.
struct MatrixOperands {
  mlir::Value a, b, acc;
  mlir::Value scaleA, scaleB;
};

/// An operand in shared memory, whose rows are swizzled over their whole length.
struct SharedOperand {
  /// The same in all lanes, and `offset` bytes before the operand's first element.
  mlir::Value pointer;
  int64_t offset;
  int64_t rowBytes;
  /// 0 if rows run along K. If not, the distance from one panel of rows to the next.
  int64_t panelBytes;
};

/// The emitter of asynchronous matrix instructions.
class AsyncMma {
public:
  virtual ~AsyncMma() = default;

  /// The most columns that one instruction can have in a workgroup of so many threads.
  virtual int64_t widestTile(const Chip &chip, int64_t threads) const = 0;
  /// Must come between any other use of the registers and the instructions that follow.
  virtual void begin(Emitter &b, llvm::MutableArrayRef<mlir::Value> registers) const = 0;
  /// Starts one instruction as wide as `acc`, the lane's scalars, and replaces those. A is a vector
  /// of i32, or shared. Without `accumulates` the old values are ignored.
  virtual void start(Emitter &b, const MatrixInstruction &row,
                     const std::variant<mlir::Value, SharedOperand> &lhs, const SharedOperand &rhs,
                     llvm::MutableArrayRef<mlir::Value> acc, bool accumulates) const = 0;
  /// Ends a group of instructions.
  virtual void commit(Emitter &b) const = 0;
  /// The registers pass through the wait, so that no use of them moves ahead of it.
  virtual void wait(Emitter &b, int64_t pendingGroups,
                    llvm::MutableArrayRef<mlir::Value> registers) const = 0;
};

struct MatrixInstruction {
  enum class Kind : uint8_t {
    /// No matrix unit: each lane does the multiply-adds of its own results.
    Lanewise,
    /// Operands in registers.
    Registers,
    /// The same with a scale for each 32 elements.
    Scaled,
    /// B is in shared memory, and A there or in registers.
    Async,
  };

  std::string name;
  Kind kind;
  Element typeA, typeB, typeC;
  int64_t m, n, k;
  /// The cycles for which one instruction occupies a SIMD.
  int64_t cycles;
  /// The layouts of one instruction's A (MxK), B (KxN) and accumulator (MxN). Elements of 4 bits
  /// count in pairs.
  Layout a, b, c;
  /// If false, A and B may come with K in any order that they agree on, which lets a lane read 16
  /// bytes at once. Scales forbid that, and a `SharedCopy` may make it needless.
  bool keepsDepthOrder = false;
  /// If not 0, the instruction accumulates in less precision than f32, and may run over at most so
  /// much of K. The K loop then adds each step's result to an f32 accumulator of its own.
  int64_t longestK = 0;

  /// Gives the new accumulator. A row of kind `Async` has `async` instead.
  mlir::Value (*emit)(Emitter &b, const MatrixInstruction &row,
                      const MatrixOperands &operands) = nullptr;
  const AsyncMma *async = nullptr;
  /// For the emitter: the LLVM intrinsic, and the type of the parts that it takes its operands in.
  std::string intrinsic;
  std::optional<Element> carrier;

  int64_t waves() const { return countOf(c.waves); }
  /// Multiply-adds of a compute unit in a cycle.
  double rate() const { return double(4 * m * n * k) / double(cycles * waves()); }
};

constexpr int64_t elementsPerScale = 32;

/// A row of kind `Lanewise`, without its emitter.
MatrixInstruction lanewiseRow(const Chip &chip, llvm::StringRef name, Element operand, Element acc,
                              int64_t k);
/// The body of a lanewise row's emitter. `multiplyAdd` gets the K elements of one row, those of one
/// column, and one element of the accumulator.
mlir::Value multiplyLanewise(
    Emitter &b, const MatrixInstruction &row, const MatrixOperands &operands,
    llvm::function_ref<mlir::Value(mlir::Value, mlir::Value, mlir::Value)> multiplyAdd);
/// The rows that every chip has.
std::vector<MatrixInstruction> plainMultiplyAdds(const Chip &chip);

/// Whether `wide` has every value of `narrow`.
bool canHold(mlir::Type wide, mlir::Type narrow);

} // namespace chert
