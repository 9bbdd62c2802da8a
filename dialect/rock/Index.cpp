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
  auto key = [](const Index::Atom &atom) {
    return std::tuple(atom.variableMask, -atom.divisor, atom.modulus, atom.variable.has_value(),
                      atom.lookup);
  };
  if (auto order = key(a) <=> key(b); order != 0)
    return order;
  return compare(a.base, b.base);
}

std::strong_ordering compare(const Index &a, const Index &b) {
  if (auto order = a.terms().size() <=> b.terms().size(); order != 0)
    return order;
  for (auto [x, y] : llvm::zip(a.terms(), b.terms())) {
    if (auto order = x.coefficient <=> y.coefficient; order != 0)
      return order;
    if (auto order = compare(*x.atom, *y.atom); order != 0)
      return order;
  }
  return a.constant() <=> b.constant();
}

} // namespace

Index Index::variable(unsigned id, int64_t extent) {
  check(id < maxVariables && extent > 0, "a variable has a small id and some values");
  if (extent == 1)
    return 0;
  Atom atom{.variable = id, .max = extent - 1, .variableMask = uint64_t(1) << id};
  return Index(Term{std::make_shared<Atom>(std::move(atom)), 1});
}

SmallVector<Index, 1> Index::variables(ArrayRef<int64_t> shape) {
  SmallVector<Index> result;
  for (auto [id, extent] : llvm::enumerate(shape))
    result.push_back(variable(id, extent));
  return result;
}

Index Index::digit(const Index &base, int64_t divisor, int64_t modulus) {
  Atom atom{.base = base,
            .divisor = divisor,
            .modulus = modulus,
            .min = modulus ? 0 : divideFloorSigned(base.min(), divisor),
            .max = modulus ? modulus - 1 : divideFloorSigned(base.max(), divisor),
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
    return rhs.isConstant() ? lhs * rhs.offset : rhs * lhs.offset;
  case mlir::AffineExprKind::Mod:
    return lhs % rhs.offset;
  case mlir::AffineExprKind::FloorDiv:
    return lhs / rhs.offset;
  default:
    return (lhs + (rhs.offset - 1)) / rhs.offset;
  }
}

mlir::AffineExpr Index::toAffine(mlir::MLIRContext *context, ArrayRef<Index> symbols) const {
  mlir::AffineExpr sum = mlir::getAffineConstantExpr(0, context);
  for (const auto &[atom, coefficient] : parts) {
    mlir::AffineExpr expr;
    if (atom->variable) {
      expr = mlir::getAffineDimExpr(*atom->variable, context);
    } else if (atom->lookup) {
      const Index *symbol = llvm::find(symbols, Index(Term{atom, 1}));
      check(symbol != symbols.end(), "each lookup has a symbol");
      expr = mlir::getAffineSymbolExpr(symbol - symbols.begin(), context);
    } else {
      expr = atom->base.toAffine(context, symbols).floorDiv(atom->divisor);
    }
    sum = sum + (atom->modulus ? expr % atom->modulus : expr) * coefficient;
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
    if (int64_t coefficient = a->coefficient + b->coefficient)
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
    if (!low.atom->modulus)
      continue;
    for (const Term &high : parts) {
      const Atom &a = *low.atom;
      const Atom &b = *high.atom;
      if (b.divisor != a.divisor * a.modulus || high.coefficient != low.coefficient * a.modulus ||
          a.base != b.base || !b.isDigit())
        continue;
      Index joined = a.base / a.divisor;
      if (b.modulus)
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

Index Index::operator*(int64_t factor) const {
  if (factor == 0)
    return 0;
  Index product = *this;
  product.offset *= factor;
  for (Term &term : product.parts)
    term.coefficient *= factor;
  return product;
}

/// The index as `factor * high + low`.
struct Index::Split {
  int64_t factor;
  Index high;
  Index low;
};

/// `high` takes the terms whose coefficients `factor` divides. The constant is shared out so that
/// the least value of `low` is in [0, factor).
Index::Split Index::splitBy(int64_t factor) const {
  Split split{factor, 0, offset};
  for (const Term &term : parts) {
    if (term.coefficient % factor == 0)
      split.high.parts.push_back({term.atom, term.coefficient / factor});
    else
      split.low.parts.push_back(term);
  }
  split.high.offset = divideFloorSigned(split.low.min(), factor);
  split.low.offset -= split.high.offset * factor;
  return split;
}

/// A split at a factor of `of` for which `low` stays below that factor. For `8x + r` with r in [0,
/// 8), and `of` = 16, the factor is 8.
std::optional<Index::Split> Index::splitAtCommonFactor(int64_t of) const {
  auto sizes = llvm::map_to_vector(parts, [](const Term &t) { return std::abs(t.coefficient); });
  llvm::sort(sizes, std::greater<>());
  int64_t factor = of;
  for (int64_t size : sizes) {
    factor = std::gcd(factor, size);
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

Index Index::operator/(int64_t divisor) const {
  check(divisor > 0, "an index is divided by a positive constant");
  if (divisor == 1)
    return *this;
  auto [factor, high, low] = splitBy(divisor);
  if (low.isWithin(divisor))
    return high;
  if (auto split = low.splitAtCommonFactor(divisor))
    return high + split->high / (divisor / split->factor);
  if (const Atom *atom = low.asAtom(); atom && atom->isDigit() && atom->modulus % divisor == 0) {
    Index quotient = atom->base / (atom->divisor * divisor);
    return high + (atom->modulus ? quotient % (atom->modulus / divisor) : quotient);
  }
  return high + digit(low, divisor, 0);
}

Index Index::operator%(int64_t modulus) const {
  check(modulus > 0, "an index is taken modulo a positive constant");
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

int64_t Index::min() const {
  int64_t sum = offset;
  for (const auto &[atom, coefficient] : parts)
    sum += coefficient * (coefficient > 0 ? atom->min : atom->max);
  return sum;
}

int64_t Index::max() const {
  int64_t sum = offset;
  for (const auto &[atom, coefficient] : parts)
    sum += coefficient * (coefficient > 0 ? atom->max : atom->min);
  return sum;
}

int64_t Index::divisor() const {
  int64_t result = std::abs(offset);
  for (const Term &term : parts)
    result = std::gcd(result, term.coefficient);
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
    Index value =
        atom->variable ? values[*atom->variable] : atom->base.substitute(values) / atom->divisor;
    if (atom->lookup)
      value = lookup(*atom->lookup, value);
    sum = sum + (atom->modulus ? value % atom->modulus : value) * coefficient;
  }
  return sum;
}

int64_t Index::evaluate(ArrayRef<int64_t> values) const {
  int64_t sum = offset;
  for (const auto &[atom, coefficient] : parts) {
    int64_t value = atom->variable ? values[*atom->variable]
                                   : divideFloorSigned(atom->base.evaluate(values), atom->divisor);
    if (atom->lookup)
      value = std::clamp<int64_t>(2 * value + atom->lookup->shift, 0, atom->max);
    sum += (atom->modulus ? llvm::mod(value, atom->modulus) : value) * coefficient;
  }
  return sum;
}

std::optional<SmallVector<int64_t>> Index::linearCoefficients(unsigned count) const {
  SmallVector<int64_t> coefficients(count, 0);
  for (const auto &[atom, coefficient] : parts) {
    if (!atom->variable || *atom->variable >= count)
      return std::nullopt;
    coefficients[*atom->variable] = coefficient;
  }
  return coefficients;
}

Index linearize(ArrayRef<Index> coordinates, ArrayRef<int64_t> shape) {
  Index position;
  for (auto [coordinate, extent] : llvm::zip_equal(coordinates, shape))
    position = position * extent + coordinate;
  return position;
}

SmallVector<Index> delinearize(const Index &position, ArrayRef<int64_t> shape) {
  SmallVector<Index> coordinates(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = axis == 0 ? position / stride : position / stride % shape[axis];
    stride *= shape[axis];
  }
  return coordinates;
}

} // namespace chert
