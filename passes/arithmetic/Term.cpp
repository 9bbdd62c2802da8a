#include "passes/arithmetic/Term.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace chert::arithmetic {
namespace {

Term constant(const Term &like, TypedAttr scalar) {
  if (auto vector = dyn_cast<VectorType>(Value(like).getType()))
    scalar = cast<TypedAttr>(DenseElementsAttr::get(vector, scalar));
  return {like.b(), arith::ConstantOp::create(like.b(), scalar)};
}

template <typename FloatOp, typename IntegerOp>
Term binary(const Term &a, const Operand &b) {
  return a.isFloat() ? a.apply<FloatOp>(b.beside(a)) : a.apply<IntegerOp>(b.beside(a));
}

Term compare(CmpFPredicate floats, CmpIPredicate integers, const Term &a, const Operand &b) {
  Term other = b.beside(a);
  return {a.b(), a.isFloat() ? Value(arith::CmpFOp::create(a.b(), floats, a, other))
                             : arith::CmpIOp::create(a.b(), integers, a, other)};
}

} // namespace

Term Emitter::integer(unsigned bits, int64_t value) {
  return {*this, arith::ConstantIntOp::create(*this, value, bits)};
}

Term Emitter::join(ArrayRef<Term> lanes, const Term &like) {
  auto type = dyn_cast<VectorType>(like.shaped(lanes[0].element()));
  if (!type)
    return lanes[0];
  SmallVector<Value> values(lanes.begin(), lanes.begin() + type.getNumElements());
  return {*this, vector::FromElementsOp::create(*this, type, values)};
}

Type Term::element() const { return getElementTypeOrSelf(value); }

unsigned Term::bits() const { return element().isIndex() ? 64 : element().getIntOrFloatBitWidth(); }

Type Term::shaped(Type element) const {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

Term Term::like(double number) const {
  return isFloat() ? constant(*this, b().getFloatAttr(element(), number))
                   : likeBits(int64_t(number));
}

Term Term::likeBits(uint64_t pattern) const {
  return constant(*this, b().getIntegerAttr(element(), APInt(64, pattern).zextOrTrunc(bits())));
}

std::vector<Term> Term::lanes() const {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type)
    return {*this};
  std::vector<Term> lanes;
  for (int64_t lane = 0; lane < type.getNumElements(); ++lane)
    lanes.emplace_back(b(), b().createOrFold<vector::ExtractOp>(value, lane));
  return lanes;
}

Term Term::as(Type type) const { return to<arith::BitcastOp>(type); }

Term operator+(const Term &a, const Operand &b) {
  return binary<arith::AddFOp, arith::AddIOp>(a, b);
}
Term operator-(const Term &a, const Operand &b) {
  return binary<arith::SubFOp, arith::SubIOp>(a, b);
}
Term operator*(const Term &a, const Operand &b) {
  return binary<arith::MulFOp, arith::MulIOp>(a, b);
}
Term operator/(const Term &a, const Operand &b) {
  return binary<arith::DivFOp, arith::DivSIOp>(a, b);
}
Term operator-(const Term &a) { return a.apply<arith::NegFOp>(); }
Term operator&(const Term &a, const Operand &b) { return a.apply<arith::AndIOp>(b.beside(a)); }
Term operator|(const Term &a, const Operand &b) { return a.apply<arith::OrIOp>(b.beside(a)); }
Term operator^(const Term &a, const Operand &b) { return a.apply<arith::XOrIOp>(b.beside(a)); }
Term operator<<(const Term &a, const Operand &b) { return a.apply<arith::ShLIOp>(b.beside(a)); }
Term operator>>(const Term &a, const Operand &b) { return a.apply<arith::ShRSIOp>(b.beside(a)); }

Term operator<(const Term &a, const Operand &b) {
  return compare(CmpFPredicate::OLT, CmpIPredicate::slt, a, b);
}
Term operator>(const Term &a, const Operand &b) {
  return compare(CmpFPredicate::OGT, CmpIPredicate::sgt, a, b);
}
Term operator>=(const Term &a, const Operand &b) {
  return compare(CmpFPredicate::OGE, CmpIPredicate::sge, a, b);
}
Term equals(const Term &a, const Operand &b) {
  return compare(CmpFPredicate::OEQ, CmpIPredicate::eq, a, b);
}
Term isNaN(const Term &x) { return compare(CmpFPredicate::UNO, CmpIPredicate::ne, x, x); }

Term select(const Term &condition, const Term &onTrue, const Operand &onFalse) {
  return condition.apply<arith::SelectOp>(onTrue, onFalse.beside(onTrue));
}

Term abs(const Term &x) { return x.apply<math::AbsFOp>(); }

Term fma(const Term &a, const Operand &b, const Operand &c) {
  Term factor = b.beside(a);
  return a.apply<math::FmaOp>(factor, c.beside(a));
}

Term withSignOf(const Term &magnitude, const Term &sign) {
  return magnitude.apply<math::CopySignOp>(sign);
}

Term clampNumber(const Term &x, const Term &limit) {
  return x.apply<arith::MaxNumFOp>(-limit).apply<arith::MinNumFOp>(limit);
}

} // namespace chert::arithmetic
