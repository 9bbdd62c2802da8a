// The order in which a grid's tiles are handed out, and the scalar arithmetic that this takes.
#pragma once

#include "dialect/tile/Access.h"
#include "targets/Emitter.h"

namespace chert {

/// An unsigned i32 that is known at run time, with operators.
struct Number {
  Emitter &b;
  mlir::Value value;

  Number operator+(const Number &other) const;
  Number operator-(const Number &other) const;
  Number operator+(int64_t addend) const { return *this + constant(addend); }
  Number operator-(int64_t subtrahend) const { return *this - constant(subtrahend); }
  Number operator*(int64_t factor) const;
  Number operator/(int64_t divisor) const;
  Number operator%(int64_t modulus) const;
  /// These two give an i1.
  mlir::Value isUnder(const Number &limit) const;
  mlir::Value isUnder(int64_t limit) const { return isUnder(constant(limit)); }

  Number constant(int64_t number) const { return {b, constantI32(b, number)}; }
};

Number choose(mlir::Value condition, const Number &ifTrue, const Number &ifFalse);

/// The batch, row and column of the tile with this number, in Triton's grouped order. With a band
/// of 2, a grid of 3 x 3 is numbered
///
///   0 2 4
///   1 3 5
///   6 7 8
std::array<mlir::Value, 3> tileAt(const Number &number, Triple extents, int64_t band);

} // namespace chert
