#include "dialect/tile/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include "llvm/Support/Format.h"
#include <map>
#include <numeric>

using llvm::ArrayRef;
using llvm::SmallVector;

namespace chert {
namespace {

template <typename Number>
std::array<Number, 2> sumDigits(ArrayRef<Digit> digits, const Number &number) {
  std::array<Number, 2> place{};
  int64_t value = 1;
  for (const Digit &digit : digits) {
    place[digit.axis] = place[digit.axis] + number / value % digit.size * digit.stride;
    value *= digit.size;
  }
  return place;
}

auto levelsOf(auto &layout) {
  return std::array{&layout.elements, &layout.registers, &layout.lanes, &layout.waves};
}

Digits allDigits(const Layout &layout) {
  Digits all;
  for (const Digits *level : levelsOf(layout))
    all.append(*level);
  return all;
}

} // namespace

int64_t countOf(ArrayRef<Digit> digits) {
  int64_t count = 1;
  for (const Digit &digit : digits)
    count *= digit.size;
  return count;
}

Pair placeOf(ArrayRef<Digit> digits, int64_t number) { return sumDigits(digits, number); }
IndexPair placeOf(ArrayRef<Digit> digits, const Index &number) { return sumDigits(digits, number); }

Digits simplify(ArrayRef<Digit> digits) {
  Digits result;
  for (Digit digit : digits) {
    if (digit.size == 1)
      continue;
    if (digit.stride == 0)
      digit.axis = 0;
    if (!result.empty() && result.back().axis == digit.axis &&
        result.back().stride * result.back().size == digit.stride)
      result.back().size *= digit.size;
    else
      result.push_back(digit);
  }
  return result;
}

std::optional<std::pair<Digits, Digits>> splitDigits(ArrayRef<Digit> digits, int64_t count) {
  Digits low;
  Digits high;
  for (const Digit &digit : digits) {
    int64_t taken = std::min(count, digit.size);
    if (count % taken != 0 || digit.size % taken != 0)
      return std::nullopt;
    low.push_back({taken, digit.axis, digit.stride});
    high.push_back({digit.size / taken, digit.axis, digit.stride * taken});
    count /= taken;
  }
  if (count != 1)
    return std::nullopt;
  return std::pair(simplify(low), simplify(high));
}

SmallVector<Pair> Layout::lanePlaces() const {
  Digits own = elements;
  own.append(registers);
  SmallVector<Pair> places;
  for (int64_t number = 0, count = countOf(own); number < count; ++number)
    places.push_back(placeOf(own, number));
  return places;
}

Pair Layout::extent() const {
  Pair end{1, 1};
  for (const Digit &digit : allDigits(*this))
    end[digit.axis] += (digit.size - 1) * digit.stride;
  return end;
}

bool Layout::isComplete() const {
  Digits digits = allDigits(*this);
  llvm::sort(digits, [](const Digit &a, const Digit &b) { return a.stride < b.stride; });
  Pair covered{1, 1};
  for (const Digit &digit : digits) {
    if (digit.stride == 0 || digit.size == 1)
      continue;
    if (digit.stride != covered[digit.axis])
      return false;
    covered[digit.axis] *= digit.size;
  }
  return true;
}

Layout Layout::simplified() const {
  return {simplify(elements), simplify(registers), simplify(lanes), simplify(waves), swizzle};
}

Layout Layout::transposed() const {
  Layout result = *this;
  for (Digits *level : levelsOf(result))
    for (Digit &digit : *level)
      digit.axis ^= 1;
  return result.simplified();
}

Layout Layout::collapsed(unsigned axis) const {
  Layout result = *this;
  for (Digits *level : {&result.elements, &result.registers})
    llvm::erase_if(*level, [&](const Digit &digit) { return digit.axis == axis; });
  for (Digits *level : {&result.lanes, &result.waves})
    for (Digit &digit : *level)
      if (digit.axis == axis)
        digit.stride = 0;
  return result.simplified();
}

Layout Layout::partial(unsigned axis, bool keepsLanes) const {
  Layout result = collapsed(axis);
  int64_t count = 1;
  auto renumber = [&](Digits digits) {
    for (Digit &digit : digits)
      if (digit.axis == axis && digit.stride != 0)
        digit.stride = std::exchange(count, count * digit.size);
    return digits;
  };
  if (keepsLanes)
    result.lanes = renumber(lanes);
  result.waves = renumber(waves);
  return result.simplified();
}

Layout Layout::fitted(Pair shape) const {
  Layout result = shape[0] == 1 ? collapsed(0) : simplified();
  return shape[1] == 1 ? result.collapsed(1) : result;
}

Index Layout::addressOf(const IndexPair &place) const {
  Index address;
  Pair end = extent();
  int64_t value = 1;
  for (const Digit &digit : elements) {
    Index count = place[digit.axis] / digit.stride;
    bool top = digit.stride * digit.size == end[digit.axis];
    address = address + (top ? count : count % digit.size) * value;
    value *= digit.size;
  }
  return address;
}

llvm::hash_code hash_value(const Layout &layout) { // NOLINT(readability-identifier-naming)
  llvm::hash_code hash = llvm::hash_combine(layout.swizzle.bits, layout.swizzle.from);
  for (const Digit &digit : allDigits(layout))
    hash = llvm::hash_combine(hash, digit.size, digit.axis, digit.stride);
  return hash;
}

Layout Layout::pairedUp() const {
  Layout paired = *this;
  if (!lanes.empty() && lanes.back().size == 2)
    paired.registers.push_back(std::exchange(paired.lanes.back(), {2, 0, 0}));
  return paired;
}

std::optional<SmallVector<int64_t>> registerMoves(const Layout &from, const Layout &to,
                                                  Pair origin) {
  if (simplify(from.lanes) != simplify(to.lanes) || simplify(from.waves) != simplify(to.waves))
    return std::nullopt;
  std::map<Pair, int64_t> held;
  for (auto [number, place] : llvm::enumerate(from.lanePlaces()))
    held.emplace(place, number);
  SmallVector<int64_t> moves;
  for (Pair place : to.lanePlaces()) {
    auto found = held.find({place[0] + origin[0], place[1] + origin[1]});
    if (found == held.end())
      return std::nullopt;
    moves.push_back(found->second);
  }
  return moves;
}

Layout sharedLayout(Pair shape, unsigned inner, int64_t elementBytes, int64_t rowBytes,
                    int64_t bankBytes) {
  int64_t row = rowBytes / elementBytes;
  Layout layout{
      {{row, inner, 1}, {shape[inner ^ 1], inner ^ 1, 1}, {shape[inner] / row, inner, row}}};
  if (rowBytes > 16)
    layout.swizzle = {llvm::Log2_64(rowBytes / 16), llvm::Log2_64(bankBytes)};
  return layout;
}

Layout blockedLayout(Pair shape, Pair run, unsigned inner, int64_t innerLanes, int64_t waveSize,
                     int64_t waves) {
  unsigned outer = inner ^ 1;
  Layout layout;
  Pair covered{1, 1};
  auto add = [&](Digits &level, unsigned axis, int64_t size) {
    level.push_back({size, axis, covered[axis]});
    covered[axis] *= size;
    return size;
  };
  auto left = [&](unsigned axis) { return llvm::divideCeilSigned(shape[axis], covered[axis]); };
  add(layout.elements, inner, run[inner]);
  add(layout.registers, outer, run[outer]);
  int64_t lanes = add(layout.lanes, inner, std::gcd(left(inner), innerLanes));
  add(layout.lanes, outer, waveSize / lanes);
  // Waves are spread along the outer axis as far as they divide it, and then along the inner.
  int64_t innerWaves = std::gcd(left(inner), waves / std::gcd(left(outer), waves));
  add(layout.waves, inner, innerWaves);
  add(layout.waves, outer, waves / innerWaves);
  add(layout.registers, inner, left(inner));
  add(layout.registers, outer, left(outer));
  return layout.simplified();
}

void drawLayout(const Layout &layout, llvm::raw_ostream &os) {
  Digits digits = allDigits(layout);
  int64_t own = layout.fragmentSize() * layout.fragmentCount();
  auto [rows, columns] = layout.extent();
  std::vector<std::string> cells(rows * columns);
  size_t width = 0;
  // Counting down leaves the first of the threads that share an element.
  for (int64_t number = countOf(digits); number-- > 0;) {
    Pair place = placeOf(digits, number);
    std::string &cell = cells[place[0] * columns + place[1]];
    cell = layout.lanes.empty() ? std::to_string(number)
                                : llvm::formatv("{0}.{1}", number / own, number % own).str();
    width = std::max(width, cell.size());
  }
  for (auto [number, cell] : llvm::enumerate(cells))
    os << llvm::right_justify(cell, width) << ((number + 1) % columns ? " " : "\n");
}

} // namespace chert
