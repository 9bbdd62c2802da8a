#include "passes/planning/LoadBalance.h"

#include <gtest/gtest.h>

namespace chert {
namespace {

TEST(LoadBalance, DealsUnevenTilesOutEvenly) {
  for (auto [rows, columns, offered] :
       {Triple{64, 32, 13}, Triple{32, 64, 7}, Triple{100, 24, 17}}) {
    auto [count, band] = balanceRounds({1, rows, columns}, {132, offered});
    std::vector<int64_t> shares(count);
    for (int64_t tile = 0; tile < rows * columns; ++tile) {
      int64_t top = tile / (band * columns) * band;
      int64_t column = (tile - top * columns) / std::min(band, rows - top);
      shares[tile / count % 2 ? count - 1 - tile % count : tile % count] += columns - column;
    }
    double ideal = double(rows * columns * (columns + 1)) / 2 / 132;
    EXPECT_LT(double(*llvm::max_element(shares)), 1.05 * ideal) << rows << "x" << columns;
  }
}

} // namespace
} // namespace chert
