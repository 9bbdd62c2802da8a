#include "dialect/rock/Index.h"

#include "support/Check.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include <numeric>

using llvm::ArrayRef;
using llvm::divideFloorSigned;
using llvm::SmallVector;

namespace chert {
namespace {

std::strong_ordering compare(const Index &a, const Index &b);

std::strong_ordering compare(const Index::Atom &a, const Index::Atom &b) {
  if (&a == &b)
    return std::strong_ordering::equal;
  if (auto order = a.variableMask <=> b.variableMask; order != 0)
    return order;
  if (auto order = Size::compare(b.divisor, a.divisor); order != 0)
    return order;
  if (auto order = Size::compare(a.modulus, b.modulus); order != 0)
    return order;
  auto kind = [](const Index::Atom &atom) {
    return std::tuple(atom.isUnit, atom.variable.has_value(),
                      atom.lookup ? std::optional(atom.lookup->table) : std::nullopt);
  };
  if (auto order = kind(a) <=> kind(b); order != 0)
    return order;
  for (Size Lookup::*field : {&Lookup::shift, &Lookup::limit})
    if (a.lookup && (*a.lookup).*field != (*b.lookup).*field)
      return Size::compare((*a.lookup).*field, (*b.lookup).*field);
  return compare(a.base, b.base);
}

std::strong_ordering compare(const Index &a, const Index &b) {
  if (auto order = a.terms().size() <=> b.terms().size(); order != 0)
    return order;
  for (auto [x, y] : llvm::zip(a.terms(), b.terms())) {
    if (auto order = Size::compare(x.coefficient, y.coefficient); order != 0)
      return order;
    if (auto order = compare(*x.atom, *y.atom); order != 0)
      return order;
  }
  return a.constant() <=> b.constant();
}

} // namespace

Index::Index(const Size &size) : offset(size.constant()) {
  static const auto unit = std::make_shared<const Atom>(Atom{.isUnit = true, .min = 1, .max = 1});
  if (!size.isStatic())
    parts.push_back({unit, size - offset});
}

Index::Index(Term term) {
  if (term.atom->isUnit)
    *this = term.coefficient;
  else
    parts.push_back(std::move(term));
}

Index Index::variable(unsigned id, const Size &extent) {
  check(id < maxVariables && (!extent.isStatic() || extent.value() > 0),
        "a variable has a small id and some values");
  if (extent == 1)
    return 0;
  Atom atom{.variable = id, .max = extent - 1, .variableMask = uint64_t(1) << id};
  return Index(Term{std::make_shared<Atom>(std::move(atom)), 1});
}

SmallVector<Index, 1> Index::variables(const Sizes &shape) {
  SmallVector<Index> result;
  for (auto [id, extent] : llvm::enumerate(shape))
    result.push_back(variable(id, extent));
  return result;
}

Index Index::digit(const Index &base, const Size &divisor, const Size &modulus) {
  Atom atom{.base = base,
            .divisor = divisor,
            .modulus = modulus,
            .min = modulus != 0 ? 0 : base.lowest() / divisor,
            .max = modulus != 0 ? modulus - 1 : base.highest() / divisor,
            .variableMask = base.variableMask()};
  return Index(Term{std::make_shared<Atom>(std::move(atom)), 1});
}

Index Index::lookup(const Lookup &lookup, const Index &position) {
  Atom atom{.lookup = lookup,
            .base = position,
            .max = lookup.limit,
            .variableMask = position.variableMask()};
  return Index(Term{std::make_shared<Atom>(std::move(atom)), 1});
}

Index Index::fromAffine(mlir::AffineExpr expr, ArrayRef<Index> dimensions,
                        ArrayRef<Index> symbols) {
  if (auto symbol = llvm::dyn_cast<mlir::AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  if (auto dimension = llvm::dyn_cast<mlir::AffineDimExpr>(expr))
    return dimensions[dimension.getPosition()];
  if (auto constant = llvm::dyn_cast<mlir::AffineConstantExpr>(expr))
    return constant.getValue();
  auto binary = llvm::cast<mlir::AffineBinaryOpExpr>(expr);
  Index lhs = fromAffine(binary.getLHS(), dimensions, symbols);
  Index rhs = fromAffine(binary.getRHS(), dimensions, symbols);
  switch (expr.getKind()) {
  case mlir::AffineExprKind::Add:
    return lhs + rhs;
  case mlir::AffineExprKind::Mul:
    return rhs.isUniform() ? lhs * rhs.uniform() : rhs * lhs.uniform();
  case mlir::AffineExprKind::Mod:
    return lhs % rhs.uniform();
  case mlir::AffineExprKind::FloorDiv:
    return lhs / rhs.uniform();
  default:
    return (lhs + rhs - 1) / rhs.uniform();
  }
}

mlir::AffineExpr Index::toAffine(mlir::MLIRContext *context,
                                 llvm::SmallVectorImpl<Index> &symbols) const {
  auto ofSize = [&](const Size &size) {
    if (size.isStatic())
      return mlir::getAffineConstantExpr(size.value(), context);
    size_t number = llvm::find(symbols, Index(size)) - symbols.begin();
    if (number == symbols.size())
      symbols.push_back(size);
    return mlir::getAffineSymbolExpr(number, context);
  };
  mlir::AffineExpr sum = mlir::getAffineConstantExpr(0, context);
  for (const auto &[atom, coefficient] : parts) {
    mlir::AffineExpr expr;
    if (atom->variable) {
      expr = mlir::getAffineDimExpr(*atom->variable, context);
    } else if (atom->lookup) {
      const Index *symbol = llvm::find(symbols, Index(Term{atom, 1}));
      check(symbol != symbols.end(), "each lookup has a symbol");
      expr = mlir::getAffineSymbolExpr(symbol - symbols.begin(), context);
    } else if (atom->isUnit) {
      expr = ofSize(1);
    } else {
      expr = atom->base.toAffine(context, symbols);
      expr = expr.floorDiv(ofSize(atom->divisor));
    }
    if (atom->modulus != 0)
      expr = expr % ofSize(atom->modulus);
    sum = sum + expr * ofSize(coefficient);
  }
  return sum + offset;
}

Index Index::operator+(const Index &other) const {
  Index sum(offset + other.offset);
  const Term *a = parts.begin();
  const Term *b = other.parts.begin();
  while (a != parts.end() && b != other.parts.end()) {
    auto order = compare(*a->atom, *b->atom);
    if (order != 0) {
      sum.parts.push_back(order < 0 ? *a++ : *b++);
      continue;
    }
    if (Size coefficient = a->coefficient + b->coefficient; coefficient != 0)
      sum.parts.push_back({a->atom, coefficient});
    ++a;
    ++b;
  }
  sum.parts.append(a, parts.end());
  sum.parts.append(b, other.parts.end());
  return isConstant() || other.isConstant() ? sum : std::move(sum).joinDigits();
}

/// Merges adjacent digits of one base: `4 (x / 4 % 2) + x % 4` becomes `x % 8`.
Index Index::joinDigits() && {
  for (const Term &low : parts) {
    if (low.atom->modulus == 0)
      continue;
    for (const Term &high : parts) {
      const Atom &a = *low.atom;
      const Atom &b = *high.atom;
      if (b.divisor != a.divisor * a.modulus || high.coefficient != low.coefficient * a.modulus ||
          a.base != b.base || !b.isDigit())
        continue;
      Index joined = a.base / a.divisor;
      if (b.modulus != 0)
        joined = joined % (a.modulus * b.modulus);
      Index rest(offset);
      for (const Term &term : parts)
        if (&term != &low && &term != &high)
          rest.parts.push_back(term);
      return rest + joined * low.coefficient;
    }
  }
  return std::move(*this);
}

Index Index::operator*(const Size &factor) const {
  if (factor == 0)
    return 0;
  Index product = *this;
  product.offset *= factor.constant();
  for (Term &term : product.parts)
    term.coefficient *= factor;
  return factor.isStatic() ? product : product + (factor - factor.constant()) * offset;
}

/// The index as `factor * high + low`.
struct Index::Split {
  Size factor;
  Index high;
  Index low;
};

/// `high` takes the terms whose coefficients `factor` divides. The constant is shared out so that
/// the least value of `low` is in [0, factor).
Index::Split Index::splitBy(const Size &factor) const {
  Split split{factor, 0, offset};
  for (const Term &term : parts) {
    if (auto [share, rest] = term.coefficient.dividedBy(factor); rest == 0 && !term.atom->isUnit)
      split.high.parts.push_back({term.atom, share});
    else
      split.low.parts.push_back(term);
  }
  if (Size share = split.low.lowest().dividedBy(factor).quotient; share != 0) {
    split.high = split.high + share;
    split.low = split.low - share * factor;
  }
  return split;
}

/// A split at a factor of `of` for which `low` stays below that factor. For `8x + r` with r in [0,
/// 8), and `of` = 16, the factor is 8.
std::optional<Index::Split> Index::splitAtCommonFactor(const Size &of) const {
  Sizes sizes;
  for (const auto &[atom, coefficient] : parts)
    if (!atom->isUnit)
      sizes.push_back(coefficient.typical() < 0 ? -coefficient : coefficient);
  llvm::sort(sizes, [](const Size &a, const Size &b) { return Size::compare(a, b) > 0; });
  Size factor = of;
  for (const Size &size : sizes) {
    factor = Size::gcd(factor, size);
    if (factor == 1)
      break;
    if (Split split = splitBy(factor); split.low.isWithin(factor))
      return split;
  }
  return std::nullopt;
}

const Index::Atom *Index::asAtom() const {
  bool alone = parts.size() == 1 && parts[0].coefficient == 1 && offset == 0;
  return alone ? parts[0].atom.get() : nullptr;
}

Index Index::operator/(const Size &divisor) const {
  check(!divisor.isStatic() || divisor.value() > 0, "an index is divided by a positive size");
  if (divisor == 1)
    return *this;
  auto [factor, high, low] = splitBy(divisor);
  if (low.isWithin(divisor))
    return high;
  if (auto split = low.splitAtCommonFactor(divisor))
    return high + split->high / (divisor / split->factor);
  if (const Atom *atom = low.asAtom(); atom && atom->isDigit() && atom->modulus % divisor == 0) {
    Index quotient = atom->base / (atom->divisor * divisor);
    return high + (atom->modulus != 0 ? quotient % (atom->modulus / divisor) : quotient);
  }
  return high + digit(low, divisor, 0);
}

Index Index::operator%(const Size &modulus) const {
  check(!modulus.isStatic() || modulus.value() > 0, "an index is taken modulo a positive size");
  Index low = splitBy(modulus).low;
  if (low.isWithin(modulus))
    return low;
  if (auto split = low.splitAtCommonFactor(modulus))
    return split->high % (modulus / split->factor) * split->factor + split->low;
  if (const Atom *atom = low.asAtom(); atom && atom->isDigit() && atom->modulus % modulus == 0)
    return atom->divisor == 1 ? atom->base % modulus : digit(atom->base, atom->divisor, modulus);
  return digit(low, 1, modulus);
}

bool Index::operator==(const Index &other) const { return compare(*this, other) == 0; }
bool Index::operator<(const Index &other) const { return compare(*this, other) < 0; }

Size Index::uniform() const {
  const auto *unit = llvm::find_if(parts, [](const Term &term) { return term.atom->isUnit; });
  return unit == parts.end() ? offset : unit->coefficient + offset;
}

bool Index::isUniform() const {
  return parts.empty() || (parts.size() == 1 && parts[0].atom->isUnit);
}

Size Index::extreme(bool greatest) const {
  Size sum = offset;
  for (const auto &[atom, coefficient] : parts) {
    bool rises = atom->isUnit || coefficient.isAtLeast(0);
    if (rises || Size(0).isAtLeast(coefficient))
      sum += coefficient * (rises == greatest ? atom->max : atom->min);
    else
      sum += (greatest ? Size::max : Size::min)(coefficient * atom->min, coefficient * atom->max);
  }
  return sum;
}

Size Index::commonFactor() const {
  Size result = uniform();
  for (const Term &term : parts)
    result = Size::gcd(result, term.atom->isUnit ? 0 : term.coefficient);
  return Size::gcd(result, 0);
}

int64_t Index::divisor() const {
  int64_t result = std::abs(offset);
  for (const Term &term : parts)
    result = std::gcd(result, term.coefficient.divisor());
  return result;
}

uint64_t Index::variableMask() const {
  uint64_t mask = 0;
  for (const Term &term : parts)
    mask |= term.atom->variableMask;
  return mask;
}

bool Index::hasLookups() const {
  return llvm::any_of(parts,
                      [](const Term &t) { return t.atom->lookup || t.atom->base.hasLookups(); });
}

void Index::collectLookups(llvm::SmallVectorImpl<Index> &lookups) const {
  for (const Term &term : parts) {
    term.atom->base.collectLookups(lookups);
    if (Index alone(Term{term.atom, 1}); term.atom->lookup && !llvm::is_contained(lookups, alone))
      lookups.push_back(alone);
  }
}

Index Index::substitute(ArrayRef<Index> values) const {
  Index sum(offset);
  for (const auto &[atom, coefficient] : parts) {
    Index value = atom->variable ? values[*atom->variable]
                  : atom->isUnit ? 1
                                 : atom->base.substitute(values) / atom->divisor;
    if (atom->lookup)
      value = lookup(*atom->lookup, value);
    sum = sum + (atom->modulus != 0 ? value % atom->modulus : value) * coefficient;
  }
  return sum;
}

int64_t Index::evaluate(ArrayRef<int64_t> values) const {
  int64_t sum = offset;
  for (const auto &[atom, coefficient] : parts) {
    int64_t value = atom->variable ? values[*atom->variable]
                    : atom->isUnit
                        ? 1
                        : divideFloorSigned(atom->base.evaluate(values), atom->divisor.typical());
    if (atom->lookup)
      value = std::clamp<int64_t>(2 * value + atom->lookup->shift.sample(), 0, atom->max.sample());
    sum += (atom->modulus != 0 ? llvm::mod(value, atom->modulus.typical()) : value) *
           coefficient.sample();
  }
  return sum;
}

std::optional<SmallVector<int64_t>> Index::linearCoefficients(unsigned count) const {
  SmallVector<int64_t> coefficients(count, 0);
  for (const auto &[atom, coefficient] : parts) {
    if (!atom->variable || *atom->variable >= count || !coefficient.isStatic())
      return std::nullopt;
    coefficients[*atom->variable] = coefficient.value();
  }
  return coefficients;
}

Index linearize(ArrayRef<Index> coordinates, const Sizes &shape) {
  Index position;
  for (auto [coordinate, extent] : llvm::zip_equal(coordinates, shape))
    position = position * extent + coordinate;
  return position;
}

SmallVector<Index> delinearize(const Index &position, const Sizes &shape) {
  SmallVector<Index> coordinates(shape.size());
  Size stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = axis == 0 ? position / stride : position / stride % shape[axis];
    stride *= shape[axis];
  }
  return coordinates;
}

} // namespace chert
