// Scalar arithmetic that the GPU back ends cannot select, rewritten into what they can.
#pragma once

#include "targets/Chip.h"

#include "mlir/IR/Operation.h"

namespace chert {

/// Expands the `arith` and `math` ops under `root`, on scalars and 1-D vectors, until upstream's
/// patterns lower them to LLVM IR that needs no device library. Floats of 8 and 4 bits are left
/// touched by `arith.bitcast` alone. It creates `arith`, `math`, `vector` and `llvm` ops, so the
/// calling pass must depend on those dialects. docs/numerics.md states the accuracy.
///
/// With the `afn` flag, `math.exp2` is the bare instruction and `arith.divf` a multiplication by
/// the hardware's reciprocal.
void expandArithmetic(mlir::Operation *root, const Chip &chip);

/// `--chert-expand-arithmetic`, for the chip that `rock.arch` names.
void registerArithmeticPasses();

} // namespace chert
