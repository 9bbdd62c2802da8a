// Lengths, strides and counts that may be known only at run time.
//
// A Size is an integer polynomial over atoms, in a normal form. An atom is a symbol, or a quotient,
// a maximum or a minimum of other Sizes. With a symbol `n`, and a symbol `k` that 16 divides:
//
//   (64 n + 63) / 64   is   n            ceilDiv(n, 64)   is the atom   (n + 63) / 64
//   (n k - 1) / k      is   n - 1        k % 8            is   0
//
// Two Sizes are equal if they are so for all values of the symbols. So `n % 8 != 0` means that 8
// may not divide `n`. There is no `<`: ask for a proof with `isAtLeast`, or else compare `typical`
// values, which may decide only a kernel's speed.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <compare>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace chert {

struct Symbol {
  /// Sums of two such sizes still fit 32 bits.
  static constexpr int64_t usualMost = 1'000'000'000;
  static constexpr int64_t largest = int64_t(1) << 40;

  std::string name;
  int64_t least = 0, most = usualMost, divisor = 1;
  /// What kernels are planned for.
  int64_t typical = 1;

  /// Why no size can be so, or empty.
  std::string fault() const;
  bool admits(int64_t value) const {
    return value >= least && value <= most && value % divisor == 0;
  }
  auto operator<=>(const Symbol &) const = default;
};

class Size {
public:
  struct Atom;
  struct Term {
    /// In order, and never empty.
    llvm::SmallVector<std::shared_ptr<const Atom>, 2> factors;
    int64_t coefficient;
  };
  struct Division;
  struct Tree;
  /// What replaces each symbol, by its name.
  using Values = std::map<std::string, Size, std::less<>>;

  Size(int64_t number = 0) : offset(number) {} // NOLINT(google-explicit-constructor)
  explicit Size(const Symbol &symbol);
  explicit Size(Term term);

  bool isStatic() const { return !parts; }
  /// Of a static size.
  int64_t value() const;
  int64_t constant() const { return offset; }
  llvm::ArrayRef<Term> terms() const {
    return parts ? llvm::ArrayRef<Term>(*parts) : llvm::ArrayRef<Term>();
  }

  /// Inclusive bounds, which need not be reached. They saturate far beyond any tensor's size.
  int64_t least() const { return parts ? bound(/*greatest=*/false) : offset; }
  int64_t most() const { return parts ? bound(/*greatest=*/true) : offset; }
  /// The value for the symbols' typical ones.
  int64_t sample() const;
  /// The same for a length to plan with: it is 0 only for the static 0.
  int64_t typical() const;
  /// The greatest number that is known to divide it, or 0 for 0.
  int64_t divisor() const;
  /// True only if that is proved for all values of the symbols.
  bool isAtLeast(const Size &other) const {
    return !parts && !other.parts ? offset >= other.offset : (*this - other).isNatural();
  }
  bool mayBeZero() const { return !isAtLeast(1); }

  /// Long division, which makes no new atom: `(4 n + k + 9) / 4` is `n + 2`, and `k + 1` remains.
  Division dividedBy(const Size &divisor) const;
  Size substitute(const Values &values) const;
  void collectSymbols(std::set<Symbol> &symbols) const;
  Tree toTree() const;
  /// Such as "64 * batch + 1".
  std::string str() const;

  friend Size operator+(const Size &a, const Size &b) {
    return !a.parts && !b.parts ? a.offset + b.offset : add(a, b);
  }
  friend Size operator*(const Size &a, const Size &b) {
    return !a.parts && !b.parts ? a.offset * b.offset : multiply(a, b);
  }
  friend Size operator-(const Size &a, const Size &b) { return a + b * -1; }
  Size operator-() const { return *this * -1; }
  /// Rounds down. A divisor under 1 counts as 1, or else gives any result.
  friend Size operator/(const Size &a, const Size &b) {
    return !a.parts && !b.parts ? llvm::divideFloorSigned(a.offset, std::max<int64_t>(b.offset, 1))
                                : divide(a, b);
  }
  friend Size operator%(const Size &a, const Size &b) { return a - a / b * b; }
  Size &operator+=(const Size &other) { return *this = *this + other; }
  Size &operator*=(const Size &other) { return *this = *this * other; }
  Size &operator/=(const Size &other) { return *this = *this / other; }
  friend bool operator==(const Size &a, const Size &b) {
    return a.offset == b.offset && (a.parts == b.parts || compare(a, b) == 0);
  }

  /// A total order that goes by typical values first.
  static std::strong_ordering compare(const Size &a, const Size &b);
  static Size max(const Size &a, const Size &b);
  static Size min(const Size &a, const Size &b);
  /// A common divisor. It is the greatest if one of the two divides the other, but for a number.
  static Size gcd(const Size &a, const Size &b);
  /// At least both, and free of new atoms where it can be: `2 n + k` covers `2 n` and `n + k`.
  static Size cover(const Size &a, const Size &b);

private:
  Size(std::vector<Term> terms, int64_t offset);
  static Size add(const Size &a, const Size &b);
  static Size multiply(const Size &a, const Size &b);
  static Size divide(const Size &a, const Size &b);
  int64_t bound(bool greatest) const;

  bool isNatural() const;

  int64_t offset;
  /// The highest degree first. Null if there are none.
  std::shared_ptr<const std::vector<Term>> parts;
};

struct Size::Atom {
  enum class Kind : uint8_t { Symbol, Quotient, Max, Min };

  Kind kind;
  /// The atom is the symbol over its divisor.
  Symbol symbol;
  Size lhs, rhs;
  int64_t least, most, typical;
};

struct Size::Division {
  Size quotient, remainder;
};

/// A Size as people and hosts read it: a number, a symbol, or an operation on several trees.
struct Size::Tree {
  /// "+", "*", "//", "max" or "min", or else empty.
  llvm::StringRef operation;
  std::vector<Tree> operands;
  const Symbol *symbol = nullptr;
  int64_t number = 0;

  void print(llvm::raw_ostream &os, llvm::function_ref<void(const Symbol &)> printSymbol) const;
};

inline llvm::hash_code hash_value(const Symbol &symbol) { return llvm::hash_value(symbol.name); }
llvm::hash_code hash_value(const Size &size);

inline Size ceilDiv(const Size &a, const Size &b) { return (a + b - 1) / b; }
inline Size roundUp(const Size &a, const Size &b) { return ceilDiv(a, b) * b; }
/// Whether tiles of this length cover the extent exactly, with at least one.
inline bool fillsTiles(const Size &extent, int64_t tile) {
  return extent % tile == 0 && !extent.mayBeZero();
}

/// For sorting and for sets.
struct SizeOrder {
  bool operator()(const Size &a, const Size &b) const { return Size::compare(a, b) < 0; }
};
using OrderedSizes = std::set<Size, SizeOrder>;

/// A shape, or any other list of sizes.
class Sizes : public llvm::SmallVector<Size, 4> {
public:
  /// The base class has a member of this name.
  using Size = chert::Size;
  using SmallVector::SmallVector;
  // NOLINTBEGIN(google-explicit-constructor)
  Sizes(const Size &one) : SmallVector(1, one) {}
  Sizes(int64_t one) : SmallVector(1, one) {}
  template <typename Range>
    requires std::is_convertible_v<decltype(*std::begin(std::declval<const Range &>())), Size>
  Sizes(const Range &sizes) : SmallVector(std::begin(sizes), std::end(sizes)) {}
  // NOLINTEND(google-explicit-constructor)

  Sizes take_front(size_t count = 1) const { return llvm::ArrayRef<Size>(*this).take_front(count); }
  Sizes drop_front(size_t count = 1) const { return llvm::ArrayRef<Size>(*this).drop_front(count); }
  Sizes drop_back(size_t count = 1) const { return llvm::ArrayRef<Size>(*this).drop_back(count); }

  Size product() const;
  bool isStatic() const;
  /// Of static sizes.
  llvm::SmallVector<int64_t> values() const;
  llvm::SmallVector<int64_t> typical() const;
  Sizes substitute(const Size::Values &values) const;
};

llvm::hash_code hash_value(const Sizes &sizes);

} // namespace chert
