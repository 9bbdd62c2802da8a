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

} // namespace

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
