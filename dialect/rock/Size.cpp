#include "dialect/rock/Size.h"

#include "support/Check.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <numeric>

namespace chert {
namespace {

using Atom = Size::Atom;
using Kind = Atom::Kind;
using Factor = std::shared_ptr<const Atom>;
using Term = Size::Term;

int64_t saturate(__int128 number) {
  constexpr int64_t limit = int64_t(1) << 56;
  return int64_t(std::clamp<__int128>(number, -limit, limit));
}

std::strong_ordering compareAtoms(const Factor &a, const Factor &b) {
  if (a == b)
    return std::strong_ordering::equal;
  if (auto order = std::tie(a->kind, a->symbol) <=> std::tie(b->kind, b->symbol); order != 0)
    return order;
  auto order = Size::compare(a->lhs, b->lhs);
  return order != 0 ? order : Size::compare(a->rhs, b->rhs);
}

bool precedes(const Factor &a, const Factor &b) { return compareAtoms(a, b) < 0; }

/// The higher degree comes first. Multiplying both by an atom keeps the order, as division needs.
std::strong_ordering compareFactors(const Term &a, const Term &b) {
  if (auto order = b.factors.size() <=> a.factors.size(); order != 0)
    return order;
  return std::lexicographical_compare_three_way(a.factors.begin(), a.factors.end(),
                                                b.factors.begin(), b.factors.end(), compareAtoms);
}

Size sizeOf(Atom atom) { return Size(Term{{std::make_shared<const Atom>(std::move(atom))}, 1}); }

/// The maximum or the minimum.
Size extremeOf(Kind kind, const Size &a, const Size &b) {
  bool isMax = kind == Kind::Max;
  if (a.isAtLeast(b))
    return isMax ? a : b;
  if (b.isAtLeast(a))
    return isMax ? b : a;
  auto pick = [&](int64_t x, int64_t y) { return isMax ? std::max(x, y) : std::min(x, y); };
  bool isOrdered = Size::compare(a, b) > 0;
  return sizeOf({kind,
                 {},
                 isOrdered ? a : b,
                 isOrdered ? b : a,
                 pick(a.least(), b.least()),
                 pick(a.most(), b.most()),
                 pick(a.sample(), b.sample())});
}

/// The terms of `size` that have the atom, without it, and the others. Nothing if one has it twice.
std::optional<Size::Division> splitAt(const Size &size, const Factor &atom) {
  Size::Division parts = size.dividedBy(Size(Term{{atom}, 1}));
  bool isLinear = parts.quotient.dividedBy(Size(Term{{atom}, 1})).quotient == 0;
  return isLinear ? std::optional(parts) : std::nullopt;
}

/// Tries to prove `factor * atom + rest >= 0` from what the atom is made of.
bool isNaturalByParts(const Atom &atom, const Size &factor, const Size &rest) {
  bool rises = factor.isAtLeast(0);
  if (!rises && !(-factor).isAtLeast(0))
    return false;
  if (atom.kind == Kind::Quotient) {
    // d (x / d) lies from x - d + 1 to x.
    const Size &d = atom.rhs;
    return d.isStatic() &&
           (factor * (rises ? atom.lhs - d + 1 : atom.lhs) + rest * d).isAtLeast(1 - d);
  }
  auto holdsFor = [&](const Size &side) { return (factor * side + rest).isAtLeast(0); };
  return rises == (atom.kind == Kind::Max) ? holdsFor(atom.lhs) || holdsFor(atom.rhs)
                                           : holdsFor(atom.lhs) && holdsFor(atom.rhs);
}

Size::Tree treeOf(llvm::StringRef operation, std::vector<Size::Tree> operands) {
  return operands.size() == 1 ? operands[0] : Size::Tree{operation, std::move(operands)};
}

Size::Tree treeOf(Term term) {
  std::vector<Size::Tree> factors;
  for (const Factor &atom : term.factors) {
    int64_t divisor = atom->symbol.divisor;
    Size::Tree symbol{.symbol = &atom->symbol};
    if (atom->kind != Kind::Symbol) {
      constexpr std::array names{"", "//", "max", "min"};
      factors.push_back({names[size_t(atom->kind)], {atom->lhs.toTree(), atom->rhs.toTree()}});
    } else if (term.coefficient % divisor == 0) {
      term.coefficient /= divisor;
      factors.push_back(symbol);
    } else {
      factors.push_back({"//", {symbol, {.number = divisor}}});
    }
  }
  if (term.coefficient != 1)
    factors.insert(factors.begin(), {.number = term.coefficient});
  return treeOf("*", std::move(factors));
}

} // namespace

std::string Symbol::fault() const {
  if (name.empty() || llvm::isDigit(name[0]) ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    return "a size's name has letters, digits and underscores, and starts with no digit";
  if (least < 0 || most > largest || divisor < 1 || divisor > largest || typical < 1 ||
      typical > largest)
    return "a size's numbers are at most 2^40, and only its min may be 0";
  if (most < 1 || most / divisor * divisor < std::max<int64_t>(least, 1))
    return "no positive multiple of the size's divisor lies between its min and its max";
  return "";
}

Size::Size(const Symbol &symbol) : offset(0) {
  int64_t least = llvm::divideCeilSigned(symbol.least, symbol.divisor);
  int64_t most = symbol.most / symbol.divisor;
  int64_t typical = std::clamp(llvm::divideCeilSigned(symbol.typical, symbol.divisor), least, most);
  *this = sizeOf({Kind::Symbol, symbol, 0, 0, least, most, typical}) * symbol.divisor;
}

Size::Size(Term term) : Size(std::vector{std::move(term)}, 0) {}

Size::Size(std::vector<Term> terms, int64_t offset) : offset(offset) {
  llvm::sort(terms, [](const Term &a, const Term &b) { return compareFactors(a, b) < 0; });
  std::vector<Term> merged;
  for (Term &term : terms) {
    if (term.factors.empty())
      this->offset += term.coefficient;
    else if (!merged.empty() && compareFactors(merged.back(), term) == 0)
      merged.back().coefficient += term.coefficient;
    else
      merged.push_back(std::move(term));
  }
  std::erase_if(merged, [](const Term &term) { return term.coefficient == 0; });
  if (!merged.empty())
    parts = std::make_shared<const std::vector<Term>>(std::move(merged));
}

int64_t Size::value() const {
  check(isStatic(), "this size is known at compile time");
  return offset;
}

Size Size::add(const Size &a, const Size &b) {
  if (!a.parts || !b.parts) {
    Size sum = a.parts ? a : b;
    sum.offset = a.offset + b.offset;
    return sum;
  }
  std::vector<Term> terms = a.terms();
  llvm::append_range(terms, b.terms());
  return {std::move(terms), a.offset + b.offset};
}

Size Size::multiply(const Size &a, const Size &b) {
  if (a == 1 || b == 1)
    return a == 1 ? b : a;
  std::vector<Term> terms;
  for (const Term &y : b.terms())
    terms.push_back({y.factors, a.offset * y.coefficient});
  for (const Term &x : a.terms()) {
    terms.push_back({x.factors, x.coefficient * b.offset});
    for (const Term &y : b.terms()) {
      Term &product = terms.emplace_back(Term{{}, x.coefficient * y.coefficient});
      std::ranges::merge(x.factors, y.factors, std::back_inserter(product.factors), precedes);
    }
  }
  return {std::move(terms), a.offset * b.offset};
}

Size::Division Size::dividedBy(const Size &divisor) const {
  if (divisor.isStatic()) {
    int64_t d = std::max<int64_t>(divisor.offset, 1);
    if (isStatic())
      return {llvm::divideFloorSigned(offset, d), llvm::mod(offset, d)};
    std::vector<Term> whole, rest;
    for (const Term &term : terms())
      if (term.coefficient % d == 0)
        whole.push_back({term.factors, term.coefficient / d});
      else
        rest.push_back(term);
    return {{whole, llvm::divideFloorSigned(offset, d)}, {rest, llvm::mod(offset, d)}};
  }
  const Term &lead = divisor.terms().front();
  Size quotient, remainder, left = *this;
  while (!left.isStatic()) {
    Term top = left.terms().front(), share{{}, top.coefficient / lead.coefficient};
    if (top.coefficient % lead.coefficient == 0 &&
        std::ranges::includes(top.factors, lead.factors, precedes)) {
      std::ranges::set_difference(top.factors, lead.factors, std::back_inserter(share.factors),
                                  precedes);
      quotient += Size(share);
      left = left - Size(share) * divisor;
    } else {
      remainder += Size(top);
      left = left - Size(top);
    }
  }
  return {quotient, remainder + left};
}

Size Size::divide(const Size &a, const Size &b) {
  auto [quotient, rest] = a.dividedBy(b);
  if (rest == 0 || (rest.isAtLeast(0) && (b - 1).isAtLeast(rest)))
    return quotient;
  if (rest == -1)
    return quotient - 1;
  auto atom = [](const Size &x, const Size &y) {
    using llvm::divideFloorSigned;
    int64_t low = std::max<int64_t>(y.least(), 1), high = std::max<int64_t>(y.most(), 1);
    int64_t least = x.least(), most = x.most();
    return sizeOf({Kind::Quotient,
                   {},
                   x,
                   y,
                   divideFloorSigned(least, least < 0 ? low : high),
                   divideFloorSigned(most, most < 0 ? high : low),
                   (Size(x.sample()) / y.sample()).value()});
  };
  if (!b.isStatic())
    return quotient + atom(rest, b);
  // In lowest terms, (4 n + 7) / 8 is (n + 1) / 2.
  int64_t common = std::gcd((rest - rest.offset).divisor(), b.offset), d = b.offset / common;
  rest = rest.dividedBy(common).quotient;
  const Term &first = rest.terms().front();
  if (const Atom &inner = *first.factors[0]; rest.terms().size() == 1 &&
                                             first.factors.size() == 1 && first.coefficient == 1 &&
                                             inner.kind == Kind::Quotient && inner.rhs.isStatic())
    return quotient + (inner.lhs + inner.rhs * rest.offset) / (inner.rhs * d);
  return quotient + atom(rest, d);
}

Size Size::max(const Size &a, const Size &b) { return extremeOf(Kind::Max, a, b); }
Size Size::min(const Size &a, const Size &b) { return extremeOf(Kind::Min, a, b); }

Size Size::gcd(const Size &a, const Size &b) {
  if (a.isStatic() && b.isStatic())
    return std::gcd(a.offset, b.offset);
  auto primitive = [](const Size &x) { return x / x.divisor() * (x.typical() < 0 ? -1 : 1); };
  Size x = primitive(a), y = primitive(b);
  int64_t number = std::gcd(a.divisor(), b.divisor());
  if (x != 0 && y.dividedBy(x).remainder == 0)
    return x * number;
  return x.dividedBy(y).remainder == 0 ? y * number : number;
}

Size Size::cover(const Size &a, const Size &b) {
  Size more = b - a, result = a + std::max<int64_t>(more.offset, 0);
  for (const Term &term : more.terms())
    result += max(Size(term), 0);
  return result;
}

/// Each atom is taken as its least value plus something that is not negative. Then (h - 2) (w - 2),
/// with both from 2 on, is one product of such parts, and its least value shows.
int64_t Size::bound(bool greatest) const {
  Size shifted = offset;
  for (const Term &term : terms()) {
    Size product = term.coefficient;
    __int128 corner = term.coefficient;
    for (const Factor &atom : term.factors) {
      corner = saturate(corner * std::max<int64_t>(std::abs(atom->least), 1));
      if (corner != saturate(2 * corner) / 2)
        return saturate(greatest ? INT64_MAX : INT64_MIN);
      product *= Size(Term{{atom}, 1}) + atom->least;
    }
    shifted += product;
  }
  int64_t total = shifted.offset;
  for (const Term &term : shifted.terms()) {
    int64_t product = (term.coefficient > 0) == greatest ? term.coefficient : 0;
    for (const Factor &atom : term.factors)
      product = saturate(__int128(product) * (atom->most - atom->least));
    total = saturate(__int128(total) + product);
  }
  return total;
}

int64_t Size::sample() const {
  int64_t total = offset;
  for (const Term &term : terms()) {
    int64_t product = term.coefficient;
    for (const Factor &atom : term.factors)
      product = saturate(__int128(product) * atom->typical);
    total = saturate(__int128(total) + product);
  }
  return total;
}

int64_t Size::typical() const {
  int64_t value = sample();
  return value == 0 && parts ? 1 : value;
}

int64_t Size::divisor() const {
  int64_t common = std::abs(offset);
  for (const Term &term : terms())
    common = std::gcd(common, term.coefficient);
  return common;
}

bool Size::isNatural() const {
  if (sample() < 0 || least() >= 0)
    return sample() >= 0;
  for (const Term &term : terms())
    for (const Factor &atom : term.factors)
      if (auto split = atom->kind == Kind::Symbol ? std::nullopt : splitAt(*this, atom))
        return isNaturalByParts(*atom, split->quotient, split->remainder);
  return false;
}

std::strong_ordering Size::compare(const Size &a, const Size &b) {
  if (a.parts == b.parts)
    return a.offset <=> b.offset;
  auto key = [](const Size &x) {
    return std::tuple(x.sample(), x.parts ? x.terms()[0].factors.size() : 0, x.terms().size(),
                      x.offset);
  };
  if (auto order = key(a) <=> key(b); order != 0)
    return order;
  for (auto [x, y] : llvm::zip(a.terms(), b.terms())) {
    if (auto order = x.coefficient <=> y.coefficient; order != 0)
      return order;
    if (auto order = compareFactors(x, y); order != 0)
      return order;
  }
  return std::strong_ordering::equal;
}

Size Size::substitute(const Values &values) const {
  Size total = offset;
  for (const Term &term : terms()) {
    Size product = term.coefficient;
    for (const Factor &atom : term.factors) {
      Size lhs = atom->lhs.substitute(values), rhs = atom->rhs.substitute(values);
      auto found = values.find(atom->symbol.name);
      Size factor = atom->kind == Kind::Quotient ? lhs / rhs
                    : atom->kind == Kind::Max    ? max(lhs, rhs)
                    : atom->kind == Kind::Min    ? min(lhs, rhs)
                    : found == values.end()      ? Size(Term{{atom}, 1})
                                                 : found->second / atom->symbol.divisor;
      // A product of sizes that users give must not wrap round.
      product = product.isStatic() && factor.isStatic()
                    ? saturate(__int128(product.offset) * factor.offset)
                    : product * factor;
    }
    total += product;
  }
  return total;
}

void Size::collectSymbols(std::set<Symbol> &symbols) const {
  for (const Term &term : terms())
    for (const Factor &atom : term.factors) {
      if (atom->kind == Kind::Symbol)
        symbols.insert(atom->symbol);
      atom->lhs.collectSymbols(symbols);
      atom->rhs.collectSymbols(symbols);
    }
}

Size::Tree Size::toTree() const {
  std::vector<Tree> addends;
  for (const Term &term : terms())
    addends.push_back(treeOf(term));
  if (offset != 0 || addends.empty())
    addends.push_back({.number = offset});
  return treeOf("+", std::move(addends));
}

void Size::Tree::print(llvm::raw_ostream &os,
                       llvm::function_ref<void(const Symbol &)> printSymbol) const {
  if (symbol)
    return printSymbol(*symbol);
  if (operation.empty()) {
    os << number;
    return;
  }
  bool isCall = operation.starts_with("m");
  os << (isCall ? operation.str() + "(" : "");
  for (auto [place, operand] : llvm::enumerate(operands)) {
    if (place > 0 && operation == "+" && operand.number < 0) {
      os << " - " << -operand.number;
      continue;
    }
    if (place > 0)
      os << (isCall ? ", " : operation == "//" ? " floordiv " : " " + operation.str() + " ");
    bool isNested = !isCall && operation != "+" && !operand.operation.empty() &&
                    !operand.operation.starts_with("m");
    operand.print(os << (isNested ? "(" : ""), printSymbol);
    os << (isNested ? ")" : "");
  }
  os << (isCall ? ")" : "");
}

std::string Size::str() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  toTree().print(os, [&](const Symbol &symbol) { os << symbol.name; });
  return text;
}

llvm::hash_code hash_value(const Size &size) {
  return llvm::hash_combine(size.constant(), size.typical(), size.terms().size());
}

Size Sizes::product() const { return llvm::product_of(*this); }

bool Sizes::isStatic() const { return llvm::all_of(*this, std::mem_fn(&Size::isStatic)); }

llvm::SmallVector<int64_t> Sizes::values() const {
  return llvm::map_to_vector(*this, std::mem_fn(&Size::value));
}

llvm::SmallVector<int64_t> Sizes::typical() const {
  return llvm::map_to_vector(*this, std::mem_fn(&Size::typical));
}

Sizes Sizes::substitute(const Size::Values &values) const {
  return llvm::map_range(*this, [&](const Size &size) { return size.substitute(values); });
}

llvm::hash_code hash_value(const Sizes &sizes) { return llvm::hash_combine_range(sizes); }

} // namespace chert
