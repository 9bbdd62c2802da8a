// The ops of `arith` and `math`.
#include "harness/reference/Reader.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace chert::reference {
namespace {

using enum Sign;

Tensor compareIntegers(Reader &reader, arith::CmpIOp op) {
  StringRef predicate = stringifyEnum(op.getPredicate());
  Sign sign = predicate.consume_front("s")   ? Signed
              : predicate.consume_front("u") ? Unsigned
                                             : Either;
  Tensor a = reader.withSign(reader[op.getLhs()], sign);
  Tensor b = reader.withSign(reader[op.getRhs()], sign);
  if (sign == Either) {
    Tensor equal = reader.graph.apply(Op::Equal, {a, b});
    return predicate == "eq" ? equal : reader.negation(equal);
  }
  if (predicate.starts_with("g"))
    std::swap(a, b);
  return reader.graph.apply(predicate.ends_with("t") ? Op::Less : Op::LessOrEqual, {a, b});
}

Tensor compareFloats(Reader &reader, arith::CmpFPredicate predicate, const Tensor &a,
                     const Tensor &b) {
  using enum arith::CmpFPredicate;
  Graph &graph = reader.graph;
  auto opposite = [&](arith::CmpFPredicate p) {
    return reader.negation(compareFloats(reader, p, a, b));
  };
  switch (predicate) {
  case AlwaysFalse:
    return graph.number(0, ElementType::named("i1"));
  case OEQ:
    return graph.apply(Op::Equal, {a, b});
  case OLT:
    return graph.apply(Op::Less, {a, b});
  case OLE:
    return graph.apply(Op::LessOrEqual, {a, b});
  case OGT:
    return graph.apply(Op::Less, {b, a});
  case OGE:
    return graph.apply(Op::LessOrEqual, {b, a});
  case ONE:
    return graph.apply(Op::Or, {graph.apply(Op::Less, {a, b}), graph.apply(Op::Less, {b, a})});
  case ORD:
    return graph.apply(Op::And, {graph.apply(Op::IsNumber, a), graph.apply(Op::IsNumber, b)});
  case AlwaysTrue:
    return opposite(AlwaysFalse);
  case UNE:
    return opposite(OEQ);
  case UGE:
    return opposite(OLT);
  case UGT:
    return opposite(OLE);
  case ULE:
    return opposite(OGT);
  case ULT:
    return opposite(OGE);
  case UEQ:
    return opposite(ONE);
  case UNO:
    return opposite(ORD);
  }
  llvm_unreachable("every predicate is handled");
}

/// The scale counts by its exponent alone.
Tensor convertWithScale(Reader &reader, Op op, Value input, Value scale, ElementType to) {
  Graph &graph = reader.graph;
  reader.reference.hints.blockScales.push_back(reader[scale].node);
  ElementType wide = ElementType::named("f32");
  Tensor power = graph.convert(graph.convert(reader[scale], ElementType::named("f8E8M0FNU")), wide);
  return graph.convert(graph.apply(op, {reader[input], power}), to);
}

bool roundsToNearest(Operation *op) {
  auto mode = op->getAttrOfType<arith::RoundingModeAttr>("roundingmode");
  return !mode || mode.getValue() == arith::RoundingMode::to_nearest_even;
}

Reading readCompoundOp(Reader &reader, Operation *op) {
  Graph &graph = reader.graph;
  SmallVector<Tensor> x = reader.all(op->getOperands());
  ElementType type = Reader::typeOf(op->getResult(0));
  auto size = [&] { return graph.apply(Op::Abs, x[0]); };
  auto limit = [&](double value) { return graph.number(value, x[0].type()); };
  auto isFinite = [&] { return graph.apply(Op::Less, {size(), limit(infinity)}); };
  return llvm::TypeSwitch<Operation *, Reading>(op)
      .Case([&](arith::ConstantOp c) { return reader.constant(c.getValue(), c); })
      .Case([&](arith::CmpIOp c) { return compareIntegers(reader, c); })
      .Case([&](arith::CmpFOp c) { return compareFloats(reader, c.getPredicate(), x[0], x[1]); })
      .Case([&](arith::FPToUIOp) {
        ElementType wide = type.isUnsigned() ? type : ElementType::named("u" + type->name.str());
        return graph.convert(graph.convert(x[0], wide), type);
      })
      .Case([&](arith::ScalingExtFOp c) {
        return convertWithScale(reader, Op::Mul, c.getIn(), c.getScale(), type);
      })
      .Case([&](arith::ScalingTruncFOp c) {
        return convertWithScale(reader, Op::Div, c.getIn(), c.getScale(), type);
      })
      .Case([&](math::FmaOp) {
        Tensor unrounded = graph.convert(x[1], ElementType::named("f64"));
        return graph.apply(Op::Add, {graph.apply(Op::Mul, {x[0], unrounded}), x[2]});
      })
      .Case([&](math::FPowIOp) {
        Tensor exponent = graph.convert(reader.withSign(x[1], Signed), workingType(type));
        return graph.convert(graph.apply(Op::Pow, {x[0], exponent}), type);
      })
      .Case([&](math::ClampFOp) {
        return graph.apply(Op::Min, {graph.apply(Op::Max, {x[0], x[1]}), x[2]});
      })
      .Case([&](math::CoshOp) { return reader.function("cosh", size()); })
      .Case([&](math::TanOp) { return reader.tangent(x[0]); })
      .Case([&](math::SincosOp both) {
        reader.define(both.getCos(), reader.function("cos", x[0]));
        return reader.function("sin", x[0]);
      })
      .Case([&](math::IsNaNOp) { return reader.negation(graph.apply(Op::IsNumber, x[0])); })
      .Case([&](math::IsInfOp) { return graph.apply(Op::LessOrEqual, {limit(infinity), size()}); })
      .Case([&](math::IsFiniteOp) { return isFinite(); })
      .Case([&](math::IsNormalOp) {
        Tensor least = limit(x[0].type()->smallestNormal);
        return graph.apply(Op::And, {isFinite(), graph.apply(Op::LessOrEqual, {least, size()})});
      })
      .Default([&](Operation *) -> Reading {
        const Function *function = Function::find(op->getName().stripDialect());
        return function ? Reading(graph.apply(*function, x[0])) : std::nullopt;
      });
}

} // namespace

std::optional<Meaning> meaningOf(Operation *op) {
  static const llvm::StringMap<Meaning> meanings{
      {"addf", {Op::Add}},
      {"addi", {Op::Add}},
      {"subf", {Op::Sub}},
      {"subi", {Op::Sub}},
      {"mulf", {Op::Mul}},
      {"muli", {Op::Mul}},
      {"divf", {Op::Div}},
      {"divsi", {Op::Div, Signed}},
      {"divui", {Op::Div, Unsigned}},
      {"floordivsi", {Op::FloorDiv, Signed}},
      {"ceildivsi", {Op::CeilDiv, Signed}},
      {"ceildivui", {Op::CeilDiv, Unsigned}},
      {"remf", {Op::Rem}},
      {"remsi", {Op::Rem, Signed}},
      {"remui", {Op::Rem, Unsigned}},
      {"powf", {Op::Pow}},
      {"ipowi", {Op::Pow, Signed}},
      {"negf", {Op::Neg}},
      {"absf", {Op::Abs}},
      {"absi", {Op::Abs, Signed}},
      {"maximumf", {Op::Max}},
      {"minimumf", {Op::Min}},
      {"maxnumf", {Op::MaxNumber}},
      {"minnumf", {Op::MinNumber}},
      {"maxsi", {Op::Max, Signed}},
      {"minsi", {Op::Min, Signed}},
      {"maxui", {Op::Max, Unsigned}},
      {"minui", {Op::Min, Unsigned}},
      {"copysign", {Op::CopySign}},
      {"atan2", {Op::Atan2}},
      {"andi", {Op::And}},
      {"ori", {Op::Or}},
      {"xori", {Op::Xor}},
      {"shli", {Op::ShiftLeft}},
      {"shrsi", {Op::ShiftRight, Signed}},
      {"shrui", {Op::ShiftRight, Unsigned}},
      {"ctlz", {Op::LeadingZeros}},
      {"cttz", {Op::TrailingZeros}},
      {"ctpop", {Op::CountOnes}},
      {"select", {Op::Select}},
      {"extf", {Op::Convert}},
      {"truncf", {Op::Convert}},
      {"trunci", {Op::Convert}},
      {"fptosi", {Op::Convert}},
      {"extsi", {Op::Convert, Signed}},
      {"sitofp", {Op::Convert, Signed}},
      {"index_cast", {Op::Convert, Signed}},
      {"extui", {Op::Convert, Unsigned}},
      {"uitofp", {Op::Convert, Unsigned}},
      {"index_castui", {Op::Convert, Unsigned}},
      {"bitcast", {Op::Bitcast}},
  };
  auto found = meanings.find(op->getName().stripDialect());
  return found == meanings.end() ? std::nullopt : std::optional(found->second);
}

Reading readScalarOp(Reader &reader, Operation *op) {
  if (!roundsToNearest(op))
    return std::nullopt;
  std::optional<Meaning> meaning = meaningOf(op);
  if (!meaning)
    return readCompoundOp(reader, op);
  SmallVector<Tensor> operands = reader.all(op->getOperands());
  for (Tensor &operand : operands)
    operand = reader.withSign(operand, meaning->sign);
  ElementType type = Reader::typeOf(op->getResult(0));
  if (meaning->op == Op::Convert || meaning->op == Op::Bitcast)
    return reader.graph.convert(operands[0], type, meaning->op);
  return reader.graph.convert(reader.graph.apply(meaning->op, operands), type);
}

} // namespace chert::reference
