#include "targets/nvptx/TensorCopy.h"

#include <set>

using llvm::ArrayRef;
using llvm::SmallVector;

namespace chert::nvptx {
namespace {

/// The alignment that TMA needs of the base, the strides and the start of a box, in bytes.
constexpr int64_t alignment = 16;
constexpr unsigned placeVariable = Access::firstPlaceVariable;
/// Variables for the digits of a pixel's number, then for those of a tile's.
constexpr unsigned firstDigit = placeVariable + 2;
constexpr unsigned firstTapDigit = firstDigit + 4;
/// The variables that change within a tile.
constexpr uint64_t withinTile = (1U << firstTapDigit) - (1U << placeVariable);

/// The factor of the variable, unless it is inside a digit.
std::optional<Size> coefficientOf(const Index &index, unsigned variable) {
  Size found;
  for (const auto &[atom, coefficient] : index.terms()) {
    if (atom->variable == variable)
      found = coefficient;
    else if (atom->variableMask >> variable & 1)
      return std::nullopt;
  }
  return found;
}

/// Whether the size fits so many bits. The host checks one that is not static.
bool mayFit(const Size &size, unsigned bits) { return llvm::isIntN(bits, size.typical()); }

/// Takes an address apart into the axes of a tensor map.
class Matcher {
public:
  Matcher(Address address, unsigned inner, int64_t elementBytes)
      : rest(std::move(address)), copy{.map = {.elementBytes = elementBytes}, .inner = inner} {}

  /// The one bound on the variable, which TMA then checks as an axis's size.
  std::optional<Bound> takeBound(unsigned variable) {
    std::optional<Bound> found;
    llvm::erase_if(rest.bounds, [&](const Bound &bound) {
      if (!bound.index.dependsOn(variable))
        return false;
      failed |= (found && found->index != bound.index) ||
                (bound.index.variableMask() & withinTile) != 1U << variable;
      found = Bound{bound.index, found ? Size::min(found->extent, bound.extent) : bound.extent};
      return true;
    });
    return found;
  }

  /// Takes the bounds that hold for all of a box, or for none of it.
  void takeGuards() {
    llvm::erase_if(rest.bounds, [&](const Bound &bound) {
      Bound lowest = reduced(bound);
      bool isGuard = (lowest.index.variableMask() & withinTile) == 0;
      if (isGuard)
        copy.guards.push_back(lowest);
      return isGuard;
    });
  }

  /// Adds the axis along which `variable` moves, in steps of `step`.
  void addAxis(unsigned variable, const Bound &axis, int64_t step = 1) {
    Size distance = coefficientOf(rest.offset, variable).value_or(-1);
    failed |= !distance.isAtLeast(0) || distance % step != 0 || (distance == 0 && axis.extent != 1);
    rest.offset = rest.offset - axis.index * (distance / step);
    push(axis.extent, distance / step, step);
  }

  void push(const Size &size, const Size &stride, int64_t step = 1) {
    Size bytes = size == 1 ? alignment : stride * copy.map.elementBytes;
    if (copy.map.sizes.empty()) {
      failed |= size != 1 && stride != 1;
    } else {
      failed |= bytes % alignment != 0 || !mayFit(bytes, 41);
      copy.map.strides.push_back(bytes);
    }
    failed |= !mayFit(size, 32);
    copy.map.sizes.push_back(size);
    copy.map.elementStrides.push_back(step);
  }

  /// Moves the least of what remains of the offset into the base.
  Index takeRest() {
    Size least = rest.offset.lowest();
    copy.map.base.offset = least * copy.map.elementBytes;
    failed |= !least.isAtLeast(0) || copy.map.base.offset % alignment != 0;
    return rest.offset - least;
  }

  std::optional<TmaCopy> finish() {
    Index start = termsWithin(copy.coordinates[0], ~withinTile) + copy.coordinates[0].constant();
    if (failed || !rest.bounds.empty() || start.divisor() * copy.map.elementBytes % alignment != 0)
      return std::nullopt;
    // No axis of a tensor map can be empty. The boxes of an empty tensor are moved far outside it.
    constexpr int64_t far = 1 << 20;
    copy.hasWholeChunks = copy.map.sizes[0] * copy.map.elementBytes % alignment == 0;
    Size exists = 1;
    for (Size &size : copy.map.sizes) {
      exists = Size::min(exists, size);
      size = Size::max(size, 1);
    }
    copy.coordinates.back() = copy.coordinates.back() + (1 - exists) * far;
    return copy;
  }

  Address rest;
  TmaCopy copy;
  bool failed = false;
};

IndexPair placeVariables(Pair tile) {
  return {Index::variable(placeVariable, tile[0]), Index::variable(placeVariable + 1, tile[1])};
}

/// The greatest value of the index where the guards hold. A lookup has one value more than that,
/// which stands for all that are out of range.
Size highestUnder(Index index, ArrayRef<Bound> guards) {
  for (const Bound &guard : guards)
    for (const auto &[atom, coefficient] : index.terms())
      if (Index others = index - guard.index * coefficient;
          guard.index.terms().size() == 1 && others.terms().size() < index.terms().size() &&
          coefficient.isAtLeast(0)) {
        index = others + coefficient * (guard.extent - 1);
        break;
      }
  return index.highest();
}

/// Three axes: the tile's two, and one for all else that the offset depends on.
std::optional<TmaCopy> matchBox(const Access &access, Pair tile, unsigned inner,
                                int64_t elementBytes) {
  IndexPair place = placeVariables(tile);
  Matcher matcher(access.at(tile, place), inner, elementBytes);
  if (access.address.hasLookups())
    matcher.takeGuards();
  for (unsigned axis : {inner, inner ^ 1}) {
    unsigned variable = placeVariable + axis;
    Bound bound{place[axis], tile[axis]};
    if (coefficientOf(access.address.offset, axis + 1))
      bound = {Index::variables(access.blocks(tile))[axis + 1] * tile[axis] + place[axis],
               access.shape[axis + 1]};
    bound = matcher.takeBound(variable).value_or(bound);
    if (coefficientOf(bound.index, variable) != 1)
      return std::nullopt;
    matcher.addAxis(variable, bound);
    matcher.copy.coordinates.push_back(bound.index);
  }
  Index rest = matcher.takeRest();
  if (Size stride = rest.commonFactor(); stride != 0) {
    // TMA itself checks a guard on this very coordinate, such as the number of an expert.
    Size size = highestUnder(rest, matcher.copy.guards) / stride + 1;
    llvm::erase_if(matcher.copy.guards, [&](const Bound &guard) {
      bool isOwn = guard.index == rest / stride;
      size = isOwn ? Size::min(size, guard.extent) : size;
      return isOwn;
    });
    matcher.push(size, stride);
    matcher.copy.coordinates.push_back(rest / stride);
  }
  return matcher.finish();
}

/// Matches an access with lookups. Its tiles are cut into runs of rows that share theirs: a tile of
/// 64 keys in pages of 16 is four boxes.
std::optional<TmaCopy> matchRuns(const Access &access, Pair tile, unsigned inner,
                                 int64_t elementBytes) {
  unsigned outer = inner ^ 1;
  for (Pair run = tile; run[outer] > 0; run[outer] -= 8) {
    auto copy =
        tile[outer] % run[outer] == 0 ? matchBox(access, run, inner, elementBytes) : std::nullopt;
    if (!copy)
      continue;
    IndexPair place = placeVariables(tile);
    SmallVector<Index> block = Index::variables(access.blocks(tile));
    block[outer + 1] = (block[outer + 1] * tile[outer] + place[outer]) / run[outer];
    place[outer] = place[outer] % run[outer];
    llvm::append_range(block, place);
    Position corner = Position{copy->coordinates, copy->guards}.substitute(block);
    corner.require(block[outer + 1], access.blocks(run)[outer + 1]);
    copy->coordinates = corner.coordinates;
    copy->guards = corner.bounds;
    copy->run = run[outer];
    // A guard needs an axis along which the box has length 1.
    return copy->guards.empty() || copy->coordinates.size() > 2 ? copy : std::nullopt;
  }
  return std::nullopt;
}

/// The sizes, lowest first, of the digits into which a position cuts one of its variables.
std::optional<Sizes> digitSizes(const Position &position, unsigned variable, const Size &extent) {
  Index whole = Index::variable(variable, extent);
  OrderedSizes cuts{1, extent};
  SmallVector<Index> all(position.coordinates);
  for (const Bound &bound : position.bounds)
    all.push_back(bound.index);
  for (const Index &index : all)
    for (const auto &[atom, coefficient] : index.terms()) {
      if (atom->variable || !(atom->variableMask >> variable & 1))
        continue;
      if (atom->base != whole)
        return std::nullopt;
      cuts.insert({atom->divisor, atom->divisor * (atom->modulus == 0 ? 1 : atom->modulus)});
    }
  Sizes sizes;
  for (auto [low, high] : llvm::zip(cuts, llvm::drop_begin(cuts))) {
    if (high % low != 0)
      return std::nullopt;
    sizes.push_back(high / low);
  }
  return sizes;
}

/// A number whose digits are the variables from `first` on.
Index fromDigits(const Sizes &sizes, unsigned first) {
  Index number;
  for (size_t d = sizes.size(); d-- > 0;)
    number = number * sizes[d] + Index::variable(first + d, sizes[d]);
  return number;
}

/// Matches TMA's im2col mode: the outer axis of the tile counts through up to three spatial digits,
/// then through images.
std::optional<TmaCopy> matchPixels(const Access &access, Pair tile, unsigned inner,
                                   int64_t elementBytes) {
  unsigned outer = inner ^ 1;
  Position position{{access.address.offset}, access.address.bounds};
  auto sizes = digitSizes(position, outer + 1, access.shape[outer + 1]);
  if (!sizes || sizes->empty() || sizes->size() > firstTapDigit - firstDigit)
    return std::nullopt;
  IndexPair place = placeVariables(tile);
  Extents blocks = access.blocks(tile);
  SmallVector<Index> element = Index::variables(blocks);
  Index pixel = element[outer + 1] * tile[outer] + place[outer];
  element[inner + 1] = element[inner + 1] * tile[inner] + place[inner];
  element[outer + 1] = fromDigits(*sizes, firstDigit);
  position = position.substitute(element);
  position.require(element[inner + 1], access.shape[inner + 1]);

  // Taps and channels that are neighbours in memory have merged into one digit. They are variables
  // of their own for as long as the address is being taken apart.
  SmallVector<Index> together = Index::variables(blocks);
  llvm::append_range(together, place);
  for (unsigned d = 0; d < firstTapDigit - firstDigit; ++d)
    together.push_back(Index::variable(firstDigit + d, d < sizes->size() ? (*sizes)[d] : 1));
  if (auto steps = digitSizes(position, inner + 1, blocks[inner + 1]); steps && steps->size() < 8) {
    SmallVector<Index> apart = together;
    apart[inner + 1] = fromDigits(*steps, firstTapDigit);
    position = position.substitute(apart);
    Index rest = together[inner + 1];
    for (const Size &size : *steps)
      together.push_back(std::exchange(rest, rest / size) % size);
  }

  Matcher matcher({position.coordinates[0], position.bounds}, inner, elementBytes);
  TmaCopy &copy = matcher.copy;
  std::optional<Bound> channels = matcher.takeBound(placeVariable + inner);
  matcher.push(1, 1);
  copy.coordinates.emplace_back();
  bool hasImages = false;
  for (auto [d, size] : llvm::enumerate(*sizes)) {
    Index digit = Index::variable(firstDigit + d, size);
    std::optional<Bound> padded = matcher.takeBound(firstDigit + d);
    Bound axis = padded.value_or(Bound{digit, size});
    Size factor = coefficientOf(axis.index, firstDigit + d).value_or(0);
    int64_t step = factor.constant();
    if (factor != step || step < 1 || step > 8)
      return std::nullopt;
    matcher.addAxis(firstDigit + d, axis, step);
    hasImages = !padded && d > 0 && d + 1 == sizes->size();
    if (hasImages)
      break;
    Index tap = axis.index - digit * step;
    copy.map.lowerCorner.push_back(tap.lowest());
    copy.map.upperCorner.push_back(tap.lowest() + step * (size - 1) - (axis.extent - 1));
    copy.taps.push_back(tap - tap.lowest());
    copy.coordinates.push_back(pixel % size * step + tap.lowest());
    pixel = pixel / size;
  }
  if (!hasImages)
    matcher.push(1, 0);
  copy.coordinates.push_back(pixel);

  // All that remains must move along the channels.
  if (channels)
    matcher.rest.offset = matcher.rest.offset - channels->index;
  Index rest = matcher.takeRest();
  if (channels ? rest != 0 : coefficientOf(rest, placeVariable + inner) != 1)
    return std::nullopt;
  copy.coordinates[0] = channels ? channels->index : rest;
  copy.map.sizes[0] = channels ? channels->extent : rest.highest() + 1;

  // The corners and the taps of all spatial axes share 16 bits each.
  unsigned bits = 16 / copy.taps.size();
  auto fits = [&](const Size &corner) {
    return corner.isAtLeast(llvm::minIntN(bits)) && Size(llvm::maxIntN(bits)).isAtLeast(corner);
  };
  for (auto [lower, upper, tap] : llvm::zip(copy.map.lowerCorner, copy.map.upperCorner, copy.taps))
    matcher.failed |= !fits(lower) || !fits(upper) || !llvm::isUIntN(bits, tap.max());
  matcher.failed |= copy.taps.size() > 3 || !mayFit(copy.map.sizes[0], 32) ||
                    coefficientOf(copy.coordinates[0], placeVariable + inner) != 1;
  for (Index &tap : copy.taps)
    tap = tap.substitute(together);
  copy.coordinates[0] = copy.coordinates[0].substitute(together);
  return matcher.finish();
}

/// Matches im2col after split-K. The parts are batches that continue each other along K, which may
/// run over the pixels or over the taps.
template <unsigned Axis>
std::optional<TmaCopy> matchParts(const Access &access, Pair tile, unsigned inner,
                                  int64_t elementBytes) {
  Size length = access.shape[Axis + 1];
  if (access.shape[0] == 1 || length % tile[Axis] != 0)
    return std::nullopt;
  Extents shape = access.shape;
  shape[Axis + 1] *= shape[0];
  SmallVector<Index> apart = Index::variables(shape);
  Index along = apart[Axis + 1];
  apart[Axis + 1] = along - apart[0] * length;
  Access joined = access.substitute(shape, apart);
  if (joined.dependsOnBatch())
    return std::nullopt;
  shape[0] = 1;
  // A last part that is short reads images that do not exist, which TMA fills with zero.
  if (Axis != inner)
    for (const Bound &bound : joined.address.bounds)
      if (bound.index == along)
        shape[Axis + 1] = bound.extent;
  auto copy =
      matchPixels(joined.substitute(shape, Index::variables(shape)), tile, inner, elementBytes);
  // With no axis for images, the walk would go on into the last one's padding.
  if (!copy ||
      (copy->map.sizes.back() == 1 && !shape[Axis + 1].isAtLeast(access.shape[0] * length)))
    return std::nullopt;

  SmallVector<Index> block = Index::variables(access.blocks(tile));
  block[Axis + 1] = block[0] * (length / tile[Axis]) + block[Axis + 1];
  llvm::append_range(block, placeVariables(tile));
  for (Index &index : llvm::concat<Index>(copy->coordinates, copy->taps))
    index = index.substitute(block);
  return copy;
}

/// Rows must be long enough to be swizzled.
bool hasRows(Pair tile, unsigned inner, int64_t elementBytes) {
  return tile[inner] * elementBytes % 32 == 0 && tile[inner ^ 1] % 8 == 0 &&
         tile[inner ^ 1] <= longestBoxSide;
}

} // namespace

std::optional<TmaCopy> matchTensorLoad(const Access &access, Pair tile, int64_t elementBytes) {
  constexpr std::array plain{matchBox, matchPixels, matchParts<0>, matchParts<1>};
  constexpr std::array indexed{matchRuns};
  for (auto match : access.address.hasLookups() ? ArrayRef(indexed) : ArrayRef(plain))
    for (unsigned inner : {1, 0})
      if (hasRows(tile, inner, elementBytes) && access.shape[inner + 1] != 1)
        if (auto copy = match(access, tile, inner, elementBytes))
          return copy;
  return std::nullopt;
}

std::optional<TmaCopy> matchTensorStore(const Access &access, Pair tile, int64_t elementBytes) {
  if (!hasRows({8, tile[1]}, 1, elementBytes) || access.address.hasLookups())
    return std::nullopt;
  auto copy = matchBox(access, tile, 1, elementBytes);
  // A store must not start before the tensor, and ends its rows only at whole chunks.
  if (!copy || !copy->hasWholeChunks ||
      llvm::any_of(copy->coordinates, [](const Index &index) { return index.min() < 0; }))
    return std::nullopt;
  return copy;
}

} // namespace chert::nvptx
