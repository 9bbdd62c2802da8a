#include "targets/MatrixInstruction.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace chert {

Type typeOf(Element element, MLIRContext *context) {
  Builder b(context);
  const std::array<Type, 12> types{b.getF64Type(),
                                   b.getF32Type(),
                                   b.getF16Type(),
                                   b.getBF16Type(),
                                   b.getType<Float8E4M3FNType>(),
                                   b.getType<Float8E5M2Type>(),
                                   b.getType<Float8E4M3FNUZType>(),
                                   b.getType<Float8E5M2FNUZType>(),
                                   b.getType<Float4E2M1FNType>(),
                                   b.getI64Type(),
                                   b.getI32Type(),
                                   b.getI8Type()};
  return types[llvm::to_underlying(element)];
}

int64_t bitsOf(Element element) {
  constexpr std::array<int64_t, 12> bits{64, 32, 16, 16, 8, 8, 8, 8, 4, 64, 32, 8};
  return bits[llvm::to_underlying(element)];
}

/// A 16x16 block shared out so that a lane reads few operands for its multiply-adds.
MatrixInstruction lanewiseRow(const Chip &chip, StringRef name, Element operand, Element acc,
                              int64_t k) {
  int64_t rowLanes = chip.waveSize / 8, rows = 16 / rowLanes;
  Digit ownRows{rows, 0, 1};
  Digit ownColumns{2, 1, 1};
  Layout accs{{ownColumns, ownRows}, {}, {{2, 0, rows}, {8, 1, 2}, {rowLanes / 2, 0, 2 * rows}}};
  return {.name = name.str(),
          .kind = MatrixInstruction::Kind::Lanewise,
          .typeA = operand,
          .typeB = operand,
          .typeC = acc,
          .m = 16,
          .n = 16,
          .k = k,
          .cycles = chip.waveSize / 4 * (acc == Element::F32 || k > 1 ? 1 : 4),
          .a = {{{k, 1, 1}, ownRows}, {}, {accs.lanes[0], {8, 0, 0}, accs.lanes[2]}},
          .b = {{{k, 0, 1}, ownColumns}, {}, {{2, 0, 0}, accs.lanes[1], {rowLanes / 2, 0, 0}}},
          .c = accs};
}

Value multiplyLanewise(Emitter &b, const MatrixInstruction &row, const MatrixOperands &operands,
                       function_ref<Value(Value, Value, Value)> multiplyAdd) {
  SmallVector<Value> rows = gatherAll(b, cellsOf(operands.a), row.k);
  SmallVector<Value> columns = gatherAll(b, cellsOf(operands.b), row.k);
  SmallVector<Value> accs = gatherAll(b, cellsOf(operands.acc), 1);
  for (auto [number, acc] : llvm::enumerate(accs))
    acc = multiplyAdd(rows[number / columns.size()], columns[number % columns.size()], acc);
  return gather(b, cellsOf(accs));
}

static Value emitPlain(Emitter &b, const MatrixInstruction &row, const MatrixOperands &operands) {
  return multiplyLanewise(b, row, operands, [&](Value x, Value y, Value acc) -> Value {
    if (acc.getType().isInteger())
      return arith::AddIOp::create(b, acc, arith::MulIOp::create(b, x, y));
    return math::FmaOp::create(b, x, y, acc);
  });
}

std::vector<MatrixInstruction> plainMultiplyAdds(const Chip &chip) {
  using enum Element;
  std::vector<MatrixInstruction> rows;
  for (auto [name, type] :
       {std::pair{"fma.f32", F32}, {"fma.f64", F64}, {"mad.i32", I32}, {"mad.i64", I64}})
    rows.emplace_back(lanewiseRow(chip, name, type, type, 1)).emit = emitPlain;
  return rows;
}

bool canHold(Type wide, Type narrow) {
  if (wide == narrow || wide.isInteger() != narrow.isInteger())
    return wide == narrow;
  if (wide.isInteger())
    return wide.getIntOrFloatBitWidth() > narrow.getIntOrFloatBitWidth();
  // The 8-bit floats differ in their infinities, NaNs and zeros, so none stands in for another.
  auto range = [](Type type) {
    const llvm::fltSemantics &format = cast<FloatType>(type).getFloatSemantics();
    int precision = int(APFloat::semanticsPrecision(format));
    return std::array<int, 3>{precision, APFloat::semanticsMaxExponent(format),
                              precision - APFloat::semanticsMinExponent(format)};
  };
  return wide.getIntOrFloatBitWidth() >= 16 &&
         llvm::equal(range(wide), range(narrow), std::greater_equal<>());
}

} // namespace chert
