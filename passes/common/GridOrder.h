// The order in which a grid's tiles are handed out, and the scalar arithmetic that this takes.
#pragma once

#include "dialect/tile/Access.h"
#include "targets/Emitter.h"

namespace chert {

/// A size as an i32, at a place in a tile kernel outside its maps.
mlir::Value emitSize(Emitter &b, const Size &size);

/// An unsigned i32 that is known at run time, with operators.
struct Number {
  Emitter &b;
  mlir::Value value;

  Number operator+(const Number &other) const;
  Number operator-(const Number &other) const;
  Number operator*(const Number &other) const;
  Number operator/(const Number &other) const;
  Number operator%(const Number &other) const;
  Number operator+(const Size &addend) const { return *this + constant(addend); }
  Number operator-(const Size &subtrahend) const { return *this - constant(subtrahend); }
  Number operator*(const Size &factor) const { return *this * constant(factor); }
  Number operator/(const Size &divisor) const { return *this / constant(divisor); }
  Number operator%(const Size &modulus) const { return *this % constant(modulus); }
  /// These two give an i1.
  mlir::Value isUnder(const Number &limit) const;
  mlir::Value isUnder(const Size &limit) const { return isUnder(constant(limit)); }

  Number constant(const Size &number) const { return {b, emitSize(b, number)}; }
};

Number lesser(const Number &a, const Number &b);
Number choose(mlir::Value condition, const Number &ifTrue, const Number &ifFalse);

/// The batch, row and column of the tile with this number, in Triton's grouped order. With a band
/// of 2, a grid of 3 x 3 is numbered
///
///   0 2 4
///   1 3 5
///   6 7 8
std::array<mlir::Value, 3> tileAt(const Number &number, const Extents &extents, int64_t band);
/// The row and the column in one batch, whose extents are known only at run time.
std::array<mlir::Value, 2> tileAt(const Number &number, const Number &rows, const Number &columns,
                                  int64_t band);

} // namespace chert
