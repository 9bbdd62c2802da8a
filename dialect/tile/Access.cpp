#include "dialect/tile/Access.h"

#include <numeric>

namespace chert {

bool Address::hasLookups() const {
  return offset.hasLookups() ||
         llvm::any_of(bounds, [](const Bound &bound) { return bound.index.hasLookups(); });
}

Bound reduced(const Bound &bound) {
  auto steps = llvm::map_to_vector(bound.index.terms(),
                                   [](const Index::Term &t) { return t.coefficient.divisor(); });
  llvm::sort(steps, std::greater<>());
  // Leave out as many of the smallest terms as cannot carry into the others.
  int64_t factor = bound.extent.divisor();
  for (int64_t step : steps) {
    factor = std::gcd(factor, step);
    if (Index high = bound.index / factor; (bound.index - high * factor).isWithin(factor))
      return {high, bound.extent / factor};
  }
  return {bound.index / factor, bound.extent / factor};
}

Index termsWithin(const Index &index, uint64_t mask) {
  Index sum;
  for (const Index::Term &term : index.terms())
    if ((term.atom->variableMask & ~mask) == 0)
      sum = sum + Index(term);
  return sum;
}

Access Access::of(const Extents &shape, const Position &position, const Sizes &tensor) {
  return {shape, {linearize(position.coordinates, tensor), position.bounds}};
}

Access Access::substitute(const Extents &other, llvm::ArrayRef<Index> coordinates) const {
  Position position = Position{{address.offset}, address.bounds}.substitute(coordinates);
  return {other, {position.coordinates[0], position.bounds}};
}

Extents Access::tiles(Pair tile) const {
  return {shape[0], ceilDiv(shape[1], tile[0]), ceilDiv(shape[2], tile[1])};
}

Extents Access::blocks(Pair tile) const {
  auto [batches, rows, columns] = tiles(tile);
  return {batches, Size::max(rows, 1), Size::max(columns, 1)};
}

Address Access::at(Pair tile, const IndexPair &place, std::optional<unsigned> wholeAxis) const {
  llvm::SmallVector<Index> element = Index::variables(blocks(tile));
  for (unsigned axis : {0, 1})
    element[axis + 1] = element[axis + 1] * tile[axis] + place[axis];
  Position position = Position{{address.offset}, address.bounds}.substitute(element);
  for (unsigned axis : {0, 1}) {
    position.require(place[axis], tile[axis]);
    if (axis != wholeAxis && !fillsTiles(shape[axis + 1], tile[axis]))
      position.require(element[axis + 1], shape[axis + 1]);
  }
  return {position.coordinates[0], std::move(position.bounds)};
}

bool Access::dependsOnVariable(unsigned variable) const {
  return address.offset.dependsOn(variable) ||
         llvm::any_of(address.bounds, [&](const Bound &b) { return b.index.dependsOn(variable); });
}

double Access::step(unsigned tileAxis) const {
  // Two steps, since packed elements share an offset in pairs.
  Triple next{};
  next[tileAxis + 1] = std::min<int64_t>(2, shape[tileAxis + 1].most() - 1);
  int64_t distance = address.offset.evaluate(next) - address.offset.evaluate(Triple{});
  return distance ? double(std::abs(distance)) / double(next[tileAxis + 1]) : 0;
}

int64_t Access::run(unsigned tileAxis, int64_t limit, bool aligned) const {
  int64_t sharing = step(tileAxis) == 0.5 ? 2 : 1;
  for (int64_t length = limit; length > 1; length /= 2) {
    Pair tile{1, 1};
    tile[tileAxis] = length;
    IndexPair place;
    place[tileAxis] = Index::variable(firstPlaceVariable, length);
    Address some = at(tile, place, tileAxis);
    Index start = some.offset - place[tileAxis] / sharing;
    auto varies = [](const Bound &b) { return reduced(b).index.dependsOn(firstPlaceVariable); };
    auto straddles = [&](const Bound &bound) {
      Index first = bound.index - place[tileAxis];
      return varies(bound) && (first.dependsOn(firstPlaceVariable) ||
                               std::gcd(first.divisor(), bound.extent.divisor()) % length != 0);
    };
    if (!start.dependsOn(firstPlaceVariable) && llvm::none_of(some.bounds, straddles) &&
        (!aligned || start.divisor() % (length / sharing) == 0))
      return length;
  }
  return 1;
}

} // namespace chert
