#include "targets/Program.h"

#include "support/Failure.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace chert {

llvm::SmallVector<int64_t> SizeValues::of(const Sizes &sizes) const {
  return llvm::map_to_vector(sizes, [&](const Size &size) { return of(size); });
}

int64_t SizeValues::evaluate(const Size &size) const {
  auto valueOf = [&](const Size::Atom &atom) {
    if (atom.kind == Size::Atom::Kind::Symbol) {
      auto isIt = [&](const Symbol &symbol) { return symbol.name == atom.symbol.name; };
      return values[llvm::find_if(symbols, isIt) - symbols.begin()] / atom.symbol.divisor;
    }
    int64_t lhs = of(atom.lhs), rhs = of(atom.rhs);
    return atom.kind == Size::Atom::Kind::Quotient ? (Size(lhs) / rhs).value()
           : atom.kind == Size::Atom::Kind::Max    ? std::max(lhs, rhs)
                                                   : std::min(lhs, rhs);
  };
  // What would overflow stays too large for any limit.
  auto bounded = [](__int128 x) {
    return int64_t(std::clamp<__int128>(x, INT64_MIN / 2, INT64_MAX / 2));
  };
  int64_t sum = size.constant();
  for (const Size::Term &term : size.terms()) {
    int64_t product = term.coefficient;
    for (const auto &factor : term.factors)
      product = bounded(__int128(product) * valueOf(*factor));
    sum = bounded(__int128(sum) + product);
  }
  return sum;
}

llvm::Error Launch::checkLimits(const SizeValues &sizes) const {
  if (sizes.of(grid) > UINT32_MAX / block)
    return badInput("at these sizes, {0} needs more than 2^32 threads in one launch", kernel);
  for (const TensorMap &map : tensorMaps)
    if (llvm::any_of(map.sizes, [&](const Size &size) { return sizes.of(size) > INT32_MAX; }))
      return badInput("at these sizes, {0} has an axis that is too long for TMA", kernel);
  return llvm::Error::success();
}

llvm::Expected<ProgramFunction> ProgramFunction::at(const Size::Values &values) const {
  ProgramFunction fixed = *this;
  Sizes unknown;
  auto fix = [&](Size &size) {
    size = size.substitute(values);
    if (!size.isStatic())
      unknown.push_back(size);
  };
  fix(fixed.workspaceBytes);
  for (Launch &launch : fixed.launches) {
    fix(launch.grid);
    llvm::for_each(launch.scalars, fix);
    for (BufferRef &buffer : launch.buffers)
      fix(buffer.offset);
    for (auto &[offset, bytes] : launch.freedWorkspace) {
      fix(offset);
      fix(bytes);
    }
    for (TensorMap &map : launch.tensorMaps) {
      fix(map.base.offset);
      llvm::for_each(llvm::concat<Size>(map.sizes, map.strides, map.lowerCorner, map.upperCorner),
                     fix);
    }
  }
  if (!unknown.empty())
    return badInput("@{0} needs a size that its source does not have: {1}", name, unknown[0].str());
  std::erase_if(fixed.launches, [](const Launch &launch) { return launch.grid.value() <= 0; });
  for (const Launch &launch : fixed.launches)
    if (llvm::Error error = launch.checkLimits({}))
      return error;
  return fixed;
}

} // namespace chert
