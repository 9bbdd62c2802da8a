// Gives a size to each `?` of a function in linalg.
//
// Each `?` of an argument starts as a symbol of its own. Where an op needs two sizes to be equal,
// the equation is solved for one symbol, and the inference starts again without it:
//
//   %past : ?x64, %new : ?x64, %bias : ?x64      the symbols a, b and c
//   %all = concat %past, %new                    a + b
//   add %all, %bias                              c is a + b from now on
//
// A reshape may teach it that a symbol has a divisor, and a slice that it has a bound.
#pragma once

#include "dialect/rock/Size.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <optional>

namespace chert {

/// On an argument: for each `?`, a name, or a dictionary of a name, min, max, divisor and typical.
constexpr llvm::StringLiteral sizesAttrName = "chert.sizes";

/// What the callers of a function must know of its sizes.
struct FunctionSizes {
  /// For each argument and then each result, the size of each `?` in its type.
  std::vector<Sizes> parameters;
  /// None of these may be negative. What the symbols' own bounds say is left out.
  Sizes requirements;

  std::set<Symbol> symbols() const;
};

/// Whether any type in the function has a `?`.
bool isDynamic(mlir::func::FuncOp function);

/// Puts a `#rock.sizes` on every type with a `?`. The function is then fit only to be lowered, or
/// to be made static.
mlir::FailureOr<FunctionSizes> inferSizes(mlir::func::FuncOp function);

// These are for afterwards.

/// The scalar, if it is computed from constants and from the lengths of tensors alone.
std::optional<Size> scalarSize(mlir::Value scalar);
/// The lengths that an op has as its operands.
Sizes sizesOf(llvm::ArrayRef<mlir::OpFoldResult> lengths);
/// Of a structured op.
Sizes loopExtents(mlir::Operation *op);

} // namespace chert
