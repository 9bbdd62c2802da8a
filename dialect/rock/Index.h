// Integer index expressions in a normal form that knows each variable's range.
//
// An Index is a constant plus a sum of multiples of atoms. An atom is a variable in [0, extent), or
// a digit `(base / divisor) % modulus` of another Index. Division rounds down. Because ranges are
// known, reshapes cancel and contiguity can be read off a coefficient:
//
//   x in [0, 6), r in [0, 8):   (8x + r) / 16  is  x / 2
//                               (8x + r) % 16  is  8 (x % 2) + r
//                               3 (x / 3) + x % 3  is  x
//
// AffineExpr is the same thing without ranges, and is how an Index is stored in the IR.
#pragma once

#include "mlir/IR/AffineExpr.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <memory>
#include <optional>

namespace chert {

class Index {
public:
  struct Atom;
  struct Term {
    std::shared_ptr<const Atom> atom;
    int64_t coefficient;
  };

  Index(int64_t constant = 0) : offset(constant) {} // NOLINT(google-explicit-constructor)
  explicit Index(Term term) : parts{std::move(term)} {}

  /// A variable of extent 1 is the constant 0.
  static Index variable(unsigned id, int64_t extent);
  /// Variable `i` ranges over axis `i` of `shape`.
  static llvm::SmallVector<Index, 1> variables(llvm::ArrayRef<int64_t> shape);
  /// `expr`, which must be purely affine, with dimension `i` replaced by `dimensions[i]`.
  static Index fromAffine(mlir::AffineExpr expr, llvm::ArrayRef<Index> dimensions);
  /// Variable `i` becomes dimension `i`.
  mlir::AffineExpr toAffine(mlir::MLIRContext *context) const;

  Index operator+(const Index &other) const;
  Index operator-(const Index &other) const { return *this + other * -1; }
  Index operator*(int64_t factor) const;
  Index operator/(int64_t divisor) const;
  Index operator%(int64_t modulus) const;
  bool operator==(const Index &other) const;
  /// An arbitrary but repeatable order, for use as a key.
  bool operator<(const Index &other) const;

  llvm::ArrayRef<Term> terms() const { return parts; }
  int64_t constant() const { return offset; }
  bool isConstant() const { return parts.empty(); }
  /// Inclusive bounds; they need not be reached.
  int64_t min() const;
  int64_t max() const;
  bool isWithin(int64_t extent) const { return min() >= 0 && max() < extent; }
  /// The greatest known divisor of every value, or 0 for the constant 0.
  int64_t divisor() const;
  bool dependsOn(unsigned variable) const { return (variableMask() >> variable & 1) != 0; }
  /// Bit `i` is set if variable `i` occurs.
  uint64_t variableMask() const;

  /// Replaces variable `i` by `values[i]`.
  Index substitute(llvm::ArrayRef<Index> values) const;
  int64_t evaluate(llvm::ArrayRef<int64_t> values) const;
  /// The coefficient of each of the first `count` variables, if there are no digits.
  std::optional<llvm::SmallVector<int64_t>> linearCoefficients(unsigned count) const;

  static constexpr unsigned maxVariables = 64;

private:
  struct Split;
  Split splitBy(int64_t factor) const;
  std::optional<Split> splitAtCommonFactor(int64_t of) const;
  const Atom *asAtom() const;
  static Index digit(const Index &base, int64_t divisor, int64_t modulus);
  Index joinDigits() &&;

  llvm::SmallVector<Term, 3> parts;
  int64_t offset = 0;
};

static_assert(std::is_same_v<llvm::SmallVector<Index>, decltype(Index::variables({}))>);

struct Index::Atom {
  /// Set for a variable; a digit has the three fields below instead.
  std::optional<unsigned> variable;
  Index base;
  int64_t divisor = 1;
  int64_t modulus = 0; ///< 0 for the top digit, which has none.

  int64_t min = 0;
  int64_t max = 0;
  uint64_t variableMask = 0;
};

/// The row-major position of `coordinates` in `shape`.
Index linearize(llvm::ArrayRef<Index> coordinates, llvm::ArrayRef<int64_t> shape);
/// The inverse. A position outside the shape leaves the first coordinate outside its axis.
llvm::SmallVector<Index> delinearize(const Index &position, llvm::ArrayRef<int64_t> shape);

} // namespace chert
