#include "passes/common/GridOrder.h"

#include "dialect/tile/Tile.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace chert {

Value emitSize(Emitter &b, const Size &size) {
  if (size.isStatic())
    return constantI32(b, size.value());
  Block *top = b.getBlock();
  while (!isa<tile::KernelOp>(top->getParentOp()))
    top = top->getParentOp()->getBlock();
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(top);
  return tile::SizeOp::create(b, size);
}

template <typename Op>
static Number apply(const Number &x, const Number &y) {
  return {x.b, x.b.createOrFold<Op>(x.value, y.value)};
}

Number Number::operator+(const Number &other) const { return apply<arith::AddIOp>(*this, other); }
Number Number::operator-(const Number &other) const { return apply<arith::SubIOp>(*this, other); }
Number Number::operator*(const Number &other) const { return apply<arith::MulIOp>(*this, other); }
Number Number::operator/(const Number &other) const { return apply<arith::DivUIOp>(*this, other); }
Number Number::operator%(const Number &other) const { return apply<arith::RemUIOp>(*this, other); }

Value Number::isUnder(const Number &limit) const {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, value, limit.value);
}

Number lesser(const Number &a, const Number &b) { return apply<arith::MinUIOp>(a, b); }

Number choose(Value condition, const Number &ifTrue, const Number &ifFalse) {
  return {ifTrue.b, ifTrue.b.createOrFold<arith::SelectOp>(condition, ifTrue.value, ifFalse.value)};
}

std::array<Value, 2> tileAt(const Number &number, const Number &rows, const Number &columns,
                            int64_t band) {
  Number top = number / (columns * band) * band, inBand = number % (columns * band);
  Number height = lesser(rows - top, number.constant(band));
  return {(top + inBand % height).value, (inBand / height).value};
}

std::array<Value, 3> tileAt(const Number &number, const Extents &extents, int64_t band) {
  auto [batches, rows, columns] = extents;
  band = std::min(band, rows.most());
  Number batch = batches == 1 ? number.constant(0) : number / (rows * columns);
  Number inBatch = batches == 1 ? number : number % (rows * columns);
  Size lastBand = rows % band;
  if (!lastBand.isStatic()) {
    auto [row, column] = tileAt(inBatch, number.constant(rows), number.constant(columns), band);
    return {batch.value, row, column};
  }
  Number top = inBatch / (band * columns) * band;
  Number inBand = inBatch % (band * columns);
  Number down = inBand % band, across = inBand / band;
  if (lastBand == 0)
    return {batch.value, (top + down).value, across.value};
  Value isWhole = top.isUnder(rows - lastBand);
  Number row = top + choose(isWhole, down, inBand % lastBand);
  return {batch.value, row.value, choose(isWhole, across, inBand / lastBand).value};
}

} // namespace chert
