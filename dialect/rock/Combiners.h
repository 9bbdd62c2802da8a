// A reduction's combiner as scalar arithmetic.
#pragma once

#include "dialect/rock/Rock.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace chert::rock {

inline mlir::arith::AtomicRMWKind kindOf(Combiner combiner, mlir::Type element) {
  using enum mlir::arith::AtomicRMWKind;
  constexpr std::array floats{addf, mulf, maximumf, minimumf};
  constexpr std::array integers{addi, muli, maxs, mins, maxu, minu};
  auto number = llvm::to_underlying(combiner);
  return element.isInteger() ? integers[number] : floats[number];
}

/// The element that leaves any other as it is.
inline mlir::TypedAttr neutralOf(Combiner combiner, mlir::Type element) {
  mlir::OpBuilder b(element.getContext());
  return mlir::arith::getIdentityValueAttr(kindOf(combiner, element), element, b,
                                           b.getUnknownLoc());
}

} // namespace chert::rock
