// Formulas over scalars and 1-D vectors, written with C++'s operators.
#pragma once

#include "targets/Target.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

#include <vector>

namespace chert::arithmetic {

class Term;

/// Where the ops go, and the chip that they are for.
struct Emitter : mlir::ImplicitLocOpBuilder {
  Emitter(mlir::Operation *before, const Chip &chip)
      : ImplicitLocOpBuilder(before->getLoc(), before), chip(&chip) {}
  /// For formulas that ask nothing of a chip.
  explicit Emitter(mlir::Location loc) : ImplicitLocOpBuilder(loc, loc.getContext()) {}

  const Target &target() const { return Target::of(*chip); }
  Term integer(unsigned bits, int64_t value);
  /// A vector of the lanes, or the one lane itself if `like` is a scalar. Extra lanes are dropped.
  Term join(llvm::ArrayRef<Term> lanes, const Term &like);

  const Chip *chip = nullptr;
};

/// An MLIR value with C++ operators, each of which emits an op. In `x * 2 + 1` the literals take
/// the type of `x`. Integers are signed.
class Term {
public:
  Term(Emitter &emitter, mlir::Value value) : emitter(&emitter), value(value) {}

  operator mlir::Value() const { return value; }
  Emitter &b() const { return *emitter; }
  mlir::Type element() const;
  unsigned bits() const;
  bool isFloat() const { return llvm::isa<mlir::FloatType>(element()); }
  /// The type of its shape with other elements.
  mlir::Type shaped(mlir::Type element) const;

  /// A constant of its type.
  Term like(double number) const;
  Term likeBits(uint64_t pattern) const;
  std::vector<Term> lanes() const;

  /// An op on it and on further operands.
  template <typename Op, typename... Terms>
  Term apply(const Terms &...others) const {
    return {b(), b().createOrFold<Op>(value, mlir::Value(others)...)};
  }
  /// A cast of each element.
  template <typename Op>
  Term to(mlir::Type type) const {
    return type == element() ? *this : Term(b(), Op::create(b(), shaped(type), value));
  }
  Term as(mlir::Type type) const;
  Term asInteger() const { return as(b().getIntegerType(bits())); }

private:
  Emitter *emitter;
  mlir::Value value;
};

/// The second operand in a formula: a term, or a number of the first one's type.
class Operand {
public:
  Operand(const Term &term) : term(term) {}
  Operand(double number) : number(number) {}

  Term beside(const Term &other) const { return term ? *term : other.like(number); }

private:
  std::optional<Term> term;
  double number = 0;
};

Term operator+(const Term &a, const Operand &b);
Term operator-(const Term &a, const Operand &b);
Term operator*(const Term &a, const Operand &b);
Term operator/(const Term &a, const Operand &b);
Term operator-(const Term &a);
Term operator&(const Term &a, const Operand &b);
Term operator|(const Term &a, const Operand &b);
Term operator^(const Term &a, const Operand &b);
Term operator<<(const Term &a, const Operand &b);
Term operator>>(const Term &a, const Operand &b);

// These are false for a NaN.
Term operator<(const Term &a, const Operand &b);
Term operator>(const Term &a, const Operand &b);
Term operator>=(const Term &a, const Operand &b);
Term equals(const Term &a, const Operand &b);

Term isNaN(const Term &x);
Term select(const Term &condition, const Term &onTrue, const Operand &onFalse);
Term abs(const Term &x);
Term fma(const Term &a, const Operand &b, const Operand &c);
Term withSignOf(const Term &magnitude, const Term &sign);
/// A NaN becomes one of the two bounds.
Term clampNumber(const Term &x, const Term &limit);

} // namespace chert::arithmetic
