// The laws of layouts, on seeded random ones.
#include "dialect/tile/Layout.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

namespace chert {
namespace {

class Layouts : public testing::Test {
protected:
  int64_t oneOf(std::initializer_list<int64_t> numbers) {
    return numbers.begin()[random() % numbers.size()];
  }

  /// Digits that count through a tile, in a random order and dealt out to the four levels.
  Layout draw() {
    Digits digits;
    Pair covered{1, 1};
    for (int i = 0; i < 6; ++i) {
      unsigned axis = random() % 2;
      int64_t size = oneOf({1, 2, 2, 3, 4, 5});
      bool replicates = random() % 8 == 0;
      digits.push_back({size, axis, replicates ? 0 : covered[axis]});
      covered[axis] *= replicates ? 1 : size;
    }
    for (size_t i = 1; i < digits.size(); ++i)
      if (random() % 2)
        std::swap(digits[i], digits[random() % i]);
    Layout layout;
    for (const Digit &digit : digits)
      std::array{&layout.elements, &layout.registers, &layout.lanes, &layout.waves}[random() % 4]
          ->push_back(digit);
    return layout;
  }

  std::mt19937 random{1};
};

Digits allDigits(const Layout &layout) {
  return llvm::to_vector<4>(
      llvm::concat<const Digit>(layout.elements, layout.registers, layout.lanes, layout.waves));
}

std::vector<Pair> allPlaces(llvm::ArrayRef<Digit> digits) {
  std::vector<Pair> places;
  for (int64_t number = 0; number < countOf(digits); ++number)
    places.push_back(placeOf(digits, number));
  return places;
}

std::vector<Pair> allPlaces(const Layout &layout) { return allPlaces(allDigits(layout)); }

TEST_F(Layouts, SimplifyingMovesNothing) {
  for (int draws = 0; draws < 200; ++draws) {
    Layout layout = draw();
    EXPECT_EQ(allPlaces(layout.simplified()), allPlaces(layout));
    EXPECT_EQ(layout.simplified().simplified(), layout.simplified());
  }
}

TEST_F(Layouts, SplitDigitsCountAsBefore) {
  for (int draws = 0; draws < 200; ++draws) {
    Digits digits = allDigits(draw());
    for (int64_t count = 1; count <= countOf(digits); ++count)
      if (auto parts = splitDigits(digits, count)) {
        EXPECT_EQ(countOf(parts->first), count);
        parts->first.append(parts->second);
        EXPECT_EQ(allPlaces(parts->first), allPlaces(digits));
      }
    EXPECT_TRUE(splitDigits(digits, digits[0].size));
  }
}

TEST_F(Layouts, SymbolicPlacesAreTheNumericOnes) {
  for (int draws = 0; draws < 200; ++draws) {
    Digits digits = allDigits(draw());
    IndexPair symbolic = placeOf(digits, Index::variable(0, countOf(digits)));
    for (int64_t number = 0; number < countOf(digits); ++number)
      ASSERT_EQ((Pair{symbolic[0].evaluate(number), symbolic[1].evaluate(number)}),
                placeOf(digits, number));
  }
}

TEST_F(Layouts, TransposingSwapsTheAxes) {
  for (int draws = 0; draws < 200; ++draws) {
    Layout layout = draw();
    std::vector<Pair> swapped = allPlaces(layout);
    for (Pair &place : swapped)
      std::swap(place[0], place[1]);
    EXPECT_EQ(allPlaces(layout.transposed()), swapped);
  }
}

TEST_F(Layouts, ACompleteOneCoversItsExtent) {
  for (int draws = 0; draws < 200; ++draws) {
    Layout layout = draw();
    std::vector<Pair> places = allPlaces(layout);
    EXPECT_TRUE(layout.isComplete());
    EXPECT_EQ(int64_t(std::set(places.begin(), places.end()).size()),
              layout.extent()[0] * layout.extent()[1]);
    EXPECT_EQ(layout.collapsed(1).extent(), (Pair{layout.extent()[0], 1}));
    layout.registers.push_back({2, 0, layout.extent()[0] + 1});
    EXPECT_FALSE(layout.isComplete());
  }
}

TEST_F(Layouts, RegisterMovesFindEachElement) {
  for (int draws = 0; draws < 200; ++draws) {
    Layout from = draw();
    Layout to{from.registers, from.elements, from.lanes, from.waves};
    auto moves = registerMoves(from, to);
    ASSERT_TRUE(moves);
    for (auto [place, move] : llvm::zip(to.lanePlaces(), *moves))
      EXPECT_EQ(from.lanePlaces()[move], place);
    to.lanes.push_back({2, 0, from.extent()[0]});
    EXPECT_FALSE(registerMoves(from, to));
  }
}

TEST_F(Layouts, BlockedOnesCoverAnyTile) {
  for (int draws = 0; draws < 200; ++draws) {
    Pair run{oneOf({1, 2, 9}), oneOf({1, 4, 8})};
    Pair shape{run[0] * oneOf({1, 3, 10, 16}), run[1] * oneOf({1, 5, 12, 32})};
    int64_t waveSize = oneOf({32, 64}), waves = oneOf({1, 3, 4, 8});
    Layout layout = blockedLayout(shape, run, random() % 2, oneOf({1, 8, 32}), waveSize, waves);
    EXPECT_TRUE(layout.isComplete());
    EXPECT_EQ(countOf(layout.lanes), waveSize);
    EXPECT_EQ(countOf(layout.waves), waves);
    EXPECT_TRUE(layout.extent()[0] >= shape[0] && layout.extent()[1] >= shape[1]);
  }
}

TEST_F(Layouts, SharedOnesGiveEachElementItsOwnBytes) {
  for (int draws = 0; draws < 200; ++draws) {
    Pair shape{16 * oneOf({1, 3, 5, 8}), 16 * oneOf({1, 2, 6, 11})};
    unsigned inner = random() % 2;
    int64_t bytes = oneOf({1, 2, 4});
    Layout layout = sharedLayout(
        shape, inner, bytes, std::gcd(shape[inner] * bytes, longestRowBytes), oneOf({128, 256}));
    llvm::SmallVector<Index> place = Index::variables(shape);
    Index address = layout.addressOf({place[0], place[1]});
    std::set<int64_t> taken;
    for (auto [number, element] : llvm::enumerate(allPlaces(layout))) {
      ASSERT_EQ(address.evaluate(element), int64_t(number));
      taken.insert(layout.swizzle.apply(int64_t(number) * bytes));
    }
    EXPECT_EQ(int64_t(taken.size()), shape[0] * shape[1]);
    EXPECT_EQ(*taken.rbegin(), (shape[0] * shape[1] - 1) * bytes);
  }
}

} // namespace
} // namespace chert
