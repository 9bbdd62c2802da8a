// The element types that the generator's flags can name.
#pragma once

#include "harness/problems/Problem.h"

namespace chert {

struct NamedType {
  /// As MLIR spells it.
  llvm::StringRef name;
  int64_t bits;

  bool isInteger() const { return name.starts_with("i"); }
  bool isWideFloat() const { return !isInteger() && bits >= 16; }
  mlir::Type get(mlir::MLIRContext *context) const;
  bool operator==(const NamedType &) const = default;
};

constexpr NamedType f32Type{"f32", 32};
constexpr NamedType f16Type{"f16", 16};
constexpr NamedType i32Type{"i32", 32};
constexpr NamedType i8Type{"i8", 8};

struct ProblemTypes {
  NamedType a, b, result, scaleA, scaleB, softmax;
};

/// Settles what fp8 and bf8 mean on the problem's chip, and the result's type if none was given.
llvm::Expected<ProblemTypes> typesOf(const Problem &problem);

} // namespace chert
