#include "passes/import/SizeSolver.h"

#include "dialect/rock/Rock.h"
#include "passes/import/SizeInference.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>
#include <ranges>

using namespace mlir;

namespace chert {
namespace {

/// A batch, the side of an image, or else a count of rows or tokens.
int64_t usualTypical(ArrayRef<int64_t> dims, unsigned axis) {
  if (axis == 0 && dims.size() > 2)
    return 8;
  return dims.size() > 3 && llvm::count(dims.drop_front(), ShapedType::kDynamic) > 1 ? 64 : 1024;
}

/// One that is too large to be a divisor stays so.
int64_t saturatedProduct(int64_t a, int64_t b) {
  return int64_t(std::min<uint64_t>(llvm::SaturatingMultiply<uint64_t>(a, b), INT64_MAX));
}

/// Adds the constant divisors of all quotients in the size.
void collectDivisors(const Size &size, std::set<int64_t> &divisors) {
  for (const Size::Term &term : size.terms())
    for (const auto &atom : term.factors) {
      if (atom->kind == Size::Atom::Kind::Quotient && atom->rhs.isStatic())
        divisors.insert(atom->rhs.value());
      collectDivisors(atom->lhs, divisors);
    }
}

} // namespace

SizeSolver::SizeSolver(func::FuncOp function) : function(function) {
  for (BlockArgument argument : function.getArguments()) {
    auto type = dyn_cast<ShapedType>(argument.getType());
    Attribute given = function.getArgAttr(argument.getArgNumber(), sizesAttrName);
    auto list = dyn_cast_if_present<ArrayAttr>(given);
    size_t count = type ? type.getNumDynamicDims() : 0, next = 0;
    if (given && (!list || list.size() != count)) {
      emitError(argument.getLoc(),
                "'chert.sizes' must list an entry for each '?', of which there are ")
          << count;
      state = State::Failed;
      return;
    }
    shapes.emplace_back();
    for (auto [axis, length] : llvm::enumerate(type ? type.getShape() : ArrayRef<int64_t>())) {
      Size size = length == ShapedType::kDynamic
                      ? declare(argument, axis, list ? list[next++] : Attribute())
                      : length;
      if (hasFailed())
        return;
      shapes.back().push_back(size);
    }
  }
}

Size SizeSolver::declare(BlockArgument argument, unsigned axis, Attribute declaration) {
  Symbol symbol{.name = llvm::formatv("arg{0}_{1}", argument.getArgNumber(), axis),
                .typical = usualTypical(rock::dimsOf(argument), axis)};
  Origin origin{origins.size(), false, false};
  auto fields = dyn_cast_if_present<DictionaryAttr>(declaration);
  if (declaration && !fields)
    fields = DictionaryAttr::get(argument.getContext(), {{"name", declaration}});
  std::string fault;
  for (NamedAttribute field : fields ? fields.getValue() : ArrayRef<NamedAttribute>()) {
    auto text = dyn_cast<StringAttr>(field.getValue());
    auto number = dyn_cast<IntegerAttr>(field.getValue());
    int64_t *place = rock::fieldOf(symbol, field.getName());
    origin.isNamed |= field.getName() == "name";
    origin.hasTypical |= field.getName() == "typical";
    if (text && field.getName() == "name")
      symbol.name = text.str();
    else if (number && place)
      *place = number.getValue().trySExtValue().value_or(-1);
    else
      fault = "a size takes a name in quotes, and the numbers min, max, divisor and typical";
  }
  if (fault = fault.empty() ? symbol.fault() : fault; !fault.empty()) {
    emitError(argument.getLoc(), "'chert.sizes': ") << fault;
    state = State::Failed;
    return 1;
  }
  auto [entry, isNew] = origins.try_emplace(symbol.name, origin);
  if (isNew)
    return Size(symbol);

  // A name that is used again adds to what has been declared.
  auto declared = [&] {
    std::set<Symbol> all = FunctionSizes{shapes}.symbols();
    return *llvm::find_if(all, [&](const Symbol &other) { return other.name == symbol.name; });
  };
  Symbol known = declared();
  if (origin.hasTypical && !std::exchange(entry->second.hasTypical, true))
    known.typical = symbol.typical;
  merge(symbol, known, function);
  return Size(declared());
}

bool SizeSolver::startAttempt() {
  while (state == State::Changed) {
    state = State::Going;
    unproved.clear();
    for (const Size &size : Sizes(inherited))
      require(size, function);
    if (goesOn())
      return true;
  }
  return false;
}

void SizeSolver::fail(Operation *op, const Twine &message) {
  if (goesOn()) {
    op->emitOpError(message);
    state = State::Failed;
  }
}

void SizeSolver::replace(const Size::Values &values) {
  for (Sizes &shape : shapes)
    shape = shape.substitute(values);
  inherited = inherited.substitute(values);
  state = State::Changed;
}

SmallVector<Symbol> SizeSolver::symbolsOf(const Size &size) const {
  std::set<Symbol> found;
  size.collectSymbols(found);
  SmallVector<Symbol> symbols(found.begin(), found.end());
  auto worth = [&](const Symbol &symbol) {
    const Origin &origin = origins.at(symbol.name);
    return std::pair(origin.isNamed, SIZE_MAX - origin.order);
  };
  llvm::sort(symbols, [&](const Symbol &a, const Symbol &b) { return worth(a) < worth(b); });
  return symbols;
}

void SizeSolver::merge(const Symbol &lost, Symbol kept, Operation *op) {
  bool bothLimit = lost.most != Symbol::usualMost && kept.most != Symbol::usualMost;
  kept.most = bothLimit                        ? std::min(kept.most, lost.most)
              : lost.most == Symbol::usualMost ? kept.most
                                               : lost.most;
  kept.least = std::max(kept.least, lost.least);
  kept.divisor =
      saturatedProduct(kept.divisor / std::gcd(kept.divisor, lost.divisor), lost.divisor);
  if (origins.at(lost.name).hasTypical && !std::exchange(origins.at(kept.name).hasTypical, true))
    kept.typical = lost.typical;
  if (!kept.fault().empty()) {
    op->emitError() << "no size meets all that is declared of '" << kept.name << "' and of '"
                    << lost.name << "', which must be equal";
    state = State::Failed;
    return;
  }
  replace({{lost.name, Size(kept)}, {kept.name, Size(kept)}});
}

/// Solves the equation for a symbol. With `needsProof`, only if that cannot come out negative.
bool SizeSolver::eliminate(const Size &zero, bool needsProof) {
  for (const Symbol &symbol : symbolsOf(zero)) {
    auto [factor, rest] = zero.dividedBy(Size(symbol) / symbol.divisor);
    if (!factor.isStatic() || factor == 0 || llvm::is_contained(symbolsOf(rest), symbol))
      continue;
    auto [share, left] = (factor.value() < 0 ? rest : -rest).dividedBy(std::abs(factor.value()));
    Size value = share * symbol.divisor;
    if (left != 0 || value == 0 || (needsProof && !value.isAtLeast(0)))
      continue;
    inherited.push_back(value - symbol.least);
    if (symbol.most != Symbol::usualMost)
      inherited.push_back(symbol.most - value);
    replace({{symbol.name, value}});
    return true;
  }
  return false;
}

/// `n = 4 (n / 4)` holds once 4 divides `n`.
bool SizeSolver::addDivisor(const Size &zero) {
  std::set<int64_t> divisors;
  collectDivisors(zero, divisors);
  for (const Symbol &symbol : symbolsOf(zero))
    for (int64_t divisor : divisors) {
      Symbol finer = symbol;
      finer.divisor = saturatedProduct(symbol.divisor, divisor);
      if (finer.fault().empty() && zero.substitute({{symbol.name, Size(finer)}}) == 0) {
        replace({{symbol.name, Size(finer)}});
        return true;
      }
    }
  return false;
}

void SizeSolver::unify(const Size &a, const Size &b, Operation *op) {
  if (!goesOn() || a == b)
    return;
  SmallVector<Symbol> symbols = symbolsOf(a - b);
  if (symbols.size() == 2 && (std::pair(a, b) == std::pair(Size(symbols[0]), Size(symbols[1])) ||
                              std::pair(b, a) == std::pair(Size(symbols[0]), Size(symbols[1]))))
    return merge(symbols[0], symbols[1], op);
  if (!addDivisor(a - b) && !eliminate(a - b, /*needsProof=*/true) &&
      !eliminate(a - b, /*needsProof=*/false))
    fail(op,
         "needs the sizes " + a.str() + " and " + b.str() + " to be equal, which " +
             (symbols.empty() ? "they are not" : "cannot be shown: name them in 'chert.sizes'"));
}

/// Narrows the range of the size's one symbol as little as makes it provable.
bool SizeSolver::tighten(const Size &natural) {
  SmallVector<Symbol> symbols = symbolsOf(natural);
  if (symbols.size() != 1)
    return false;
  const Symbol &old = symbols[0];
  int64_t lowest = llvm::alignTo(std::max<int64_t>(old.least, 1), old.divisor);
  int64_t highest = old.most / old.divisor * old.divisor;
  for (bool fromBelow : {true, false}) {
    auto narrowed = [&](int64_t steps) {
      Symbol symbol = old;
      (fromBelow ? symbol.least : symbol.most) =
          fromBelow ? lowest + steps * old.divisor : highest - steps * old.divisor;
      return Size::Values{{old.name, Size(symbol)}};
    };
    auto steps = std::views::iota(int64_t(0), (highest - lowest) / old.divisor + 1);
    auto found = std::ranges::partition_point(
        steps, [&](int64_t count) { return !natural.substitute(narrowed(count)).isAtLeast(0); });
    if (found != steps.end()) {
      replace(narrowed(*found));
      return true;
    }
  }
  return false;
}

void SizeSolver::require(const Size &size, Operation *op) {
  if (!goesOn() || size.isAtLeast(0) || llvm::is_contained(unproved, size))
    return;
  if (size.most() < 0)
    fail(op, "cannot have the sizes that it needs: " + size.str() + " is negative");
  else if (!tighten(size))
    unproved.push_back(size);
}

} // namespace chert
