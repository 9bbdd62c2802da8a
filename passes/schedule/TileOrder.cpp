#include "passes/schedule/Schedules.h"

using namespace mlir;

namespace chert {
namespace {

/// Unsigned arithmetic with constants.
struct Number {
  Emitter &b;
  Value value;

  template <typename Op>
  Number apply(Value other) const {
    return {b, b.createOrFold<Op>(value, other)};
  }
  Number operator+(const Number &other) const { return apply<arith::AddIOp>(other.value); }
  Number operator*(int64_t factor) const { return apply<arith::MulIOp>(constantI32(b, factor)); }
  Number operator/(int64_t divisor) const { return apply<arith::DivUIOp>(constantI32(b, divisor)); }
  Number operator%(int64_t modulus) const { return apply<arith::RemUIOp>(constantI32(b, modulus)); }

  /// `below` if this is under the limit, else `above`.
  Number choose(int64_t limit, const Number &below, const Number &above) const {
    Value isBelow =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ult, value, constantI32(b, limit));
    return {b, b.createOrFold<arith::SelectOp>(isBelow, below.value, above.value)};
  }
};

/// The work of the busiest workgroup, if a piece takes a step less with each column.
int64_t longestShare(ArrayRef<int64_t> extents, int64_t band, int64_t workgroups) {
  std::vector<int64_t> seats(2 * workgroups);
  size_t seat = 0;
  for (int64_t batch = 0; batch < extents[0]; ++batch)
    for (int64_t top = 0; top < extents[1]; top += band)
      for (int64_t steps = extents[2]; steps > 0; --steps)
        for (int64_t row = top; row < std::min(top + band, extents[1]); ++row) {
          seats[seat] += steps + 1;
          seat = seat + 1 == seats.size() ? 0 : seat + 1;
        }
  int64_t longest = 0;
  for (auto [forth, back] : llvm::zip(seats, llvm::reverse(seats)))
    longest = std::max(longest, forth + back);
  return longest;
}

} // namespace

int64_t balanceRounds(tile::GridOp grid, int64_t workgroups) {
  // Over this many rounds the differences average out.
  if (piecesOf(grid) > 128 * workgroups)
    return workgroups;
  int64_t widest = std::min(int64_t(grid.getBand()), grid.getExtents()[1]);
  int64_t least = INT64_MAX;
  int64_t best = workgroups;
  for (int64_t count = workgroups; 10 * count > 9 * workgroups; --count)
    for (int64_t band = widest; band > std::max<int64_t>(widest - 16, 0); --band)
      if (int64_t share = longestShare(grid.getExtents(), band, count); share < least) {
        least = share;
        best = count;
        grid.setBand(band);
      }
  return best;
}

std::array<Value, 3> pieceOf(Emitter &b, tile::GridOp grid, Value number) {
  int64_t rows = grid.getExtents()[1];
  int64_t columns = grid.getExtents()[2];
  int64_t band = std::min(int64_t(grid.getBand()), rows);
  Number all{b, number};
  bool isOneBatch = grid.getExtents()[0] == 1;
  Value batch = isOneBatch ? constantI32(b, 0) : (all / (rows * columns)).value;
  Number inBatch = isOneBatch ? all : all % (rows * columns);
  Number top = inBatch / (band * columns) * band;
  Number inBand = inBatch % (band * columns);
  int64_t lastBand = rows % band;
  if (lastBand == 0)
    return {batch, (top + inBand % band).value, (inBand / band).value};
  return {batch, (top + top.choose(rows - lastBand, inBand % band, inBand % lastBand)).value,
          top.choose(rows - lastBand, inBand / band, inBand / lastBand).value};
}

Value spreadOverChiplets(Emitter &b, Value workgroup, int64_t pieces, const Machine &machine) {
  // The hardware deals workgroups out to the chiplets one by one.
  int64_t chiplets = machine.chip.chiplets;
  auto run = int64_t(llvm::bit_floor(uint64_t(std::min(machine.computeUnits, pieces) / chiplets)));
  if (chiplets == 1 || run < 2)
    return workgroup;
  Number dealt{b, workgroup};
  int64_t round = chiplets * run;
  Number spread = dealt / round * round + dealt % chiplets * run + dealt / chiplets % run;
  return dealt.choose(pieces / round * round, spread, dealt).value;
}

void inlineGrid(Emitter &b, tile::GridOp grid, std::array<Value, 3> piece) {
  Block *body = grid.getBody();
  for (auto [argument, value] : llvm::zip(body->getArguments(), piece))
    argument.replaceAllUsesWith(value);
  b.getBlock()->getOperations().splice(b.getInsertionPoint(), body->getOperations());
  grid.erase();
}

} // namespace chert
