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
// A third kind of atom is a lookup: an entry of a table that is known only at run time. Key k of a
// cache with pages of 16 lies at `16 table[k / 16] + k % 16`. For k = 16 p + r that is
// `16 table[p] + r`, so the same rules show that a page is contiguous and needs one lookup.
//
// Extents, coefficients and divisors are Sizes, so the rules also hold for those that are known
// only at run time: with j in [0, n), `(n i + j) / n` is `i`. They take an extent not to be 0,
// since an empty tensor has no element to get wrong.
//
// AffineExpr is the same thing without ranges, and is how an Index is stored in the IR.
#pragma once

#include "dialect/rock/Size.h"
#include "mlir/IR/AffineExpr.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <memory>
#include <optional>

namespace chert {

/// Which table a lookup reads, and what it makes of an entry: `entry + shift`, or `limit` where
/// that is negative or larger.
struct Lookup {
  /// The number of a kernel's argument, which holds signed integers.
  unsigned table;
  Size shift, limit;
};

class Index {
public:
  struct Atom;
  struct Term {
    std::shared_ptr<const Atom> atom;
    Size coefficient;
  };

  Index(int64_t constant = 0) : offset(constant) {} // NOLINT(google-explicit-constructor)
  Index(const Size &size);                          // NOLINT(google-explicit-constructor)
  explicit Index(Term term);

  /// A variable of extent 1 is the constant 0.
  static Index variable(unsigned id, const Size &extent);
  /// Variable `i` ranges over axis `i` of `shape`.
  static llvm::SmallVector<Index, 1> variables(const Sizes &shape);
  static Index lookup(const Lookup &lookup, const Index &position);
  /// `expr`, which must be purely affine, with its dimensions and symbols replaced.
  static Index fromAffine(mlir::AffineExpr expr, llvm::ArrayRef<Index> dimensions,
                          llvm::ArrayRef<Index> symbols = {});
  /// Variable `i` becomes dimension `i`, and `symbols[i]` symbol `i`. They must hold its lookups,
  /// and get its sizes added.
  mlir::AffineExpr toAffine(mlir::MLIRContext *context,
                            llvm::SmallVectorImpl<Index> &symbols) const;

  Index operator+(const Index &other) const;
  Index operator-(const Index &other) const { return *this + other * -1; }
  Index operator*(const Size &factor) const;
  Index operator/(const Size &divisor) const;
  Index operator%(const Size &modulus) const;
  bool operator==(const Index &other) const;
  /// An arbitrary but repeatable order, for use as a key.
  bool operator<(const Index &other) const;

  llvm::ArrayRef<Term> terms() const { return parts; }
  int64_t constant() const { return offset; }
  bool isConstant() const { return parts.empty(); }
  /// The constant and the term of the unit: what no variable and no lookup changes.
  Size uniform() const;
  bool isUniform() const;
  /// Inclusive bounds; they need not be reached.
  Size lowest() const { return extreme(/*greatest=*/false); }
  Size highest() const { return extreme(/*greatest=*/true); }
  /// The same for all sizes.
  int64_t min() const { return lowest().least(); }
  int64_t max() const { return highest().most(); }
  bool isWithin(const Size &extent) const {
    return lowest().isAtLeast(0) && extent.isAtLeast(highest() + 1);
  }
  /// A known divisor of every value, or 0 for the constant 0.
  Size commonFactor() const;
  /// The greatest number that is known to be one.
  int64_t divisor() const;
  bool dependsOn(unsigned variable) const { return (variableMask() >> variable & 1) != 0; }
  /// Bit `i` is set if variable `i` occurs.
  uint64_t variableMask() const;
  bool hasLookups() const;
  /// Adds those that the list lacks, each after any that its position needs.
  void collectLookups(llvm::SmallVectorImpl<Index> &lookups) const;

  /// Replaces variable `i` by `values[i]`.
  Index substitute(llvm::ArrayRef<Index> values) const;
  /// At the typical sizes. Entry `p` of any table counts as `2 p`, so that neighbouring entries do
  /// not seem contiguous.
  int64_t evaluate(llvm::ArrayRef<int64_t> values) const;
  /// The coefficient of each of the first `count` variables, if all are static and there are no
  /// other atoms.
  std::optional<llvm::SmallVector<int64_t>> linearCoefficients(unsigned count) const;

  static constexpr unsigned maxVariables = 64;

private:
  struct Split;
  Split splitBy(const Size &factor) const;
  std::optional<Split> splitAtCommonFactor(const Size &of) const;
  Size extreme(bool greatest) const;
  const Atom *asAtom() const;
  static Index digit(const Index &base, const Size &divisor, const Size &modulus);
  Index joinDigits() &&;

  llvm::SmallVector<Term, 3> parts;
  int64_t offset = 0;
};

static_assert(std::is_same_v<llvm::SmallVector<Index>, decltype(Index::variables({}))>);

struct Index::Atom {
  bool isDigit() const { return !variable && !lookup && !isUnit; }

  std::optional<unsigned> variable;
  std::optional<Lookup> lookup;
  /// The number 1. Its coefficient is the part of the index's offset that is not static.
  bool isUnit = false;
  /// What a digit is taken of, or the position of a lookup in its table.
  Index base;
  Size divisor = 1;
  Size modulus = 0; ///< 0 for the top digit, which has none.

  Size min = 0;
  Size max = 0;
  uint64_t variableMask = 0;
};

/// The row-major position of `coordinates` in `shape`.
Index linearize(llvm::ArrayRef<Index> coordinates, const Sizes &shape);
/// The inverse. A position outside the shape leaves the first coordinate outside its axis.
llvm::SmallVector<Index> delinearize(const Index &position, const Sizes &shape);

} // namespace chert
