// Where in the input an op came from.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace chert {

/// On a module that is compiled again: the places of the ops in each kernel that spilled, once for
/// each time that it did.
constexpr llvm::StringLiteral spilledAttrName = "rock.spilled";

/// The places of the op and of those inside it, but for functions, constants and terminators, as
/// strings of the form `file:line:column`. They are in the order of the input, and none repeats.
/// `ignored` counts only if there is no other.
mlir::ArrayAttr sourceLocations(mlir::Operation *root, mlir::LocationAttr ignored = {});

} // namespace chert
