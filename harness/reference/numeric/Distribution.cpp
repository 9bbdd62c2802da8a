#include "harness/reference/numeric/Distribution.h"

#include "harness/reference/numeric/Random.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <vector>

namespace chert::reference {

Distribution Distribution::usual(ElementType type) {
  if (!type.isFloat()) {
    Interval range = wholeRange(type);
    return {type, std::max(range.low, -1000.0), std::min(range.high, 1000.0)};
  }
  if (type->precision == 1)
    return {type, 0.25, 4, Grid::PowersOfTwo};
  double reach = type->bits == 4 ? type->largest : 1;
  return {type, -reach, reach};
}

double Distribution::quantile(double fraction) const {
  auto whole = [&](double first, double last) {
    return first + std::floor(fraction * (last - first + 1));
  };
  if (!type.isFloat())
    return whole(std::ceil(low), std::floor(high));
  if (grid == Grid::PowersOfTwo)
    return std::exp2(whole(std::round(std::log2(low)), std::round(std::log2(high))));
  double value = low + fraction * (high - low);
  if (grid == Grid::Fine)
    return value;
  double step = std::exp2(std::round(std::log2(std::max(-low, high)))) / levels;
  return std::round(value / step) * step;
}

/// Fisher and Yates's shuffle, which stores only the entries that have moved.
static void fillShuffled(const HostTensor &tensor, int64_t low, int64_t count, Random &random) {
  int64_t run = 1;
  for (int64_t length : llvm::reverse(tensor.shape)) {
    if (run * length > count) {
      run = run == 1 ? count : run;
      break;
    }
    run *= length;
  }
  llvm::DenseMap<int64_t, int64_t> moved;
  for (int64_t position = 0; position < tensor.size(); ++position) {
    int64_t own = position % run, other = own + int64_t(random.bits() % uint64_t(count - own));
    if (own == 0)
      moved.clear();
    tensor.set(position, double(low + moved.lookup_or(other, other)));
    int64_t displaced = moved.lookup_or(own, own);
    moved[other] = displaced;
  }
}

static void fillAscending(const HostTensor &tensor, int64_t low, int64_t count, Random &random) {
  auto lengths = llvm::filter_to_vector(tensor.shape, [](int64_t length) { return length > 1; });
  int64_t length = lengths.empty() ? 1 : lengths.back();
  std::vector<int64_t> rises(count - 1);
  for (int64_t first = 0; first < tensor.size(); first += length) {
    std::ranges::generate(rises, [&] { return int64_t(random.bits() % uint64_t(length)); });
    for (int64_t i = 0; i < length; ++i)
      tensor.set(first + i,
                 double(low + llvm::count_if(rises, [&](int64_t at) { return at < i; })));
  }
}

void Distribution::fill(const HostTensor &tensor, uint64_t seed) const {
  // Encoding is slow, so a large tensor picks among a few thousand values, five picks to a draw.
  constexpr int64_t paletteBits = 12, paletteSize = 1 << paletteBits, picks = 64 / paletteBits;
  Random random(seed);
  if (grid == Grid::Shuffled || grid == Grid::Ascending)
    return (grid == Grid::Shuffled ? fillShuffled : fillAscending)(tensor, int64_t(low),
                                                                   int64_t(high - low) + 1, random);
  int64_t size = tensor.size();
  if (size == 1 && type.isFloat()) {
    // A lone value often scales all others, and near zero it would hide them.
    double fraction = random.fraction();
    return tensor.set(0, quantile((fraction + std::round(fraction)) / 2));
  }
  if (size <= paletteSize) {
    for (int64_t position = 0; position < size; ++position)
      tensor.set(position, quantile(random.fraction()));
    return;
  }
  withWord(type.hostBytes(), [&](auto word) {
    std::vector<decltype(word)> palette(paletteSize);
    for (int64_t i = 0; i < paletteSize; ++i)
      palette[i] = type.encode(quantile((double(i) + random.fraction()) / paletteSize));
    uint8_t *data = tensor.bytes.data();
    for (int64_t position = 0; position < size;) {
      uint64_t bits = random.bits();
      for (int64_t end = std::min(size, position + picks); position < end; bits >>= paletteBits)
        std::memcpy(data + position++ * sizeof word, &palette[bits % paletteSize], sizeof word);
    }
  });
}

} // namespace chert::reference
