#include "harness/Session.h"
#include "passes/schedule/Schedules.h"

#include <gtest/gtest.h>

namespace chert {
namespace {

TEST(Schedule, DealsUnevenPiecesOutEvenly) {
  Session session;
  session.context().loadDialect<tile::TileDialect>();
  Emitter b(mlir::UnknownLoc::get(&session.context()), &session.context());
  for (auto [rows, columns, band] : {Triple{64, 32, 13}, Triple{32, 64, 7}, Triple{100, 24, 17}}) {
    mlir::OwningOpRef<tile::GridOp> grid =
        tile::GridOp::create(b, llvm::ArrayRef<int64_t>{1, rows, columns}, uint64_t(band), true);
    std::vector<int64_t> shares(balanceRounds(*grid, 132));
    auto count = int64_t(shares.size());
    band = int64_t(grid->getBand());
    for (int64_t piece = 0; piece < rows * columns; ++piece) {
      int64_t top = piece / (band * columns) * band;
      int64_t column = (piece - top * columns) / std::min(band, rows - top);
      shares[piece / count % 2 ? count - 1 - piece % count : piece % count] += columns - column;
    }
    double ideal = double(rows * columns * (columns + 1)) / 2 / 132;
    EXPECT_LT(double(*llvm::max_element(shares)), 1.05 * ideal) << rows << "x" << columns;
  }
}

} // namespace
} // namespace chert
