// A matrix instruction is a row: a shape, types and three layouts.
#pragma once

#include "dialect/tile/Layout.h"
#include "targets/Chip.h"

#include "mlir/IR/Types.h"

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

struct MatrixInstruction {
  enum class Kind : uint8_t {
    /// No matrix unit: each lane does the multiply-adds of its own results.
    Lanewise,
    /// Operands in registers, whose K may be in any order that A and B agree on.
    Registers,
    /// The same with a scale for each 32 elements, which fixes the order.
    Scaled,
    /// Asynchronous. B is in shared memory, and A there or in registers.
    Shared,
  };

  std::string name;
  Kind kind;
  Element typeA, typeB, typeC;
  int64_t m, n, k;
  /// For which one SIMD is busy.
  int64_t cycles;
  /// Of one instruction's MxK, KxN and MxN. Elements of 4 bits count in pairs.
  Layout a, b, c;
  /// The LLVM intrinsic, if there is one, and the type of the pieces that it takes its operands in.
  std::string intrinsic;
  std::optional<Element> carrier;
  /// If not 0, a longer sum loses bits that f32 would keep, and is added up outside.
  int64_t longestSum = 0;

  int64_t waves() const { return countOf(c.waves); }
  /// Multiply-adds of a compute unit in a cycle.
  double rate() const { return double(4 * m * n * k) / double(cycles * waves()); }
};

constexpr int64_t elementsPerScale = 32;

/// Those of the chip's matrix unit, then the lanewise ones.
llvm::ArrayRef<MatrixInstruction> instructionsOf(const Chip &chip);
const MatrixInstruction *findInstruction(const Chip &chip, llvm::StringRef name);

/// Whether `wide` has every value of `narrow`.
bool canHold(mlir::Type wide, mlir::Type narrow);

} // namespace chert
