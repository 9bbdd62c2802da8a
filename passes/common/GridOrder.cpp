#include "passes/common/GridOrder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace chert {

template <typename Op>
static Number apply(const Number &x, const Number &y) {
  return {x.b, x.b.createOrFold<Op>(x.value, y.value)};
}

Number Number::operator+(const Number &other) const { return apply<arith::AddIOp>(*this, other); }
Number Number::operator-(const Number &other) const { return apply<arith::SubIOp>(*this, other); }
Number Number::operator*(int64_t factor) const {
  return apply<arith::MulIOp>(*this, constant(factor));
}
Number Number::operator/(int64_t divisor) const {
  return apply<arith::DivUIOp>(*this, constant(divisor));
}
Number Number::operator%(int64_t modulus) const {
  return apply<arith::RemUIOp>(*this, constant(modulus));
}

Value Number::isUnder(const Number &limit) const {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, value, limit.value);
}

Number choose(Value condition, const Number &ifTrue, const Number &ifFalse) {
  return {ifTrue.b, ifTrue.b.createOrFold<arith::SelectOp>(condition, ifTrue.value, ifFalse.value)};
}

std::array<Value, 3> tileAt(const Number &number, Triple extents, int64_t band) {
  auto [batches, rows, columns] = extents;
  band = std::min(band, rows);
  Number batch = batches == 1 ? number.constant(0) : number / (rows * columns);
  Number inBatch = batches == 1 ? number : number % (rows * columns);
  Number top = inBatch / (band * columns) * band;
  Number inBand = inBatch % (band * columns);
  Number down = inBand % band, across = inBand / band;
  int64_t lastBand = rows % band;
  if (lastBand == 0)
    return {batch.value, (top + down).value, across.value};
  Value isWhole = top.isUnder(rows - lastBand);
  Number row = top + choose(isWhole, down, inBand % lastBand);
  return {batch.value, row.value, choose(isWhole, across, inBand / lastBand).value};
}

} // namespace chert
