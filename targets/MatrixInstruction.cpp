#include "targets/MatrixInstruction.h"

#include "mlir/IR/BuiltinTypes.h"
#include "targets/Target.h"

using namespace mlir;

namespace chert {
namespace {

/// A 16x16 block shared out so that a lane reads few operands for its multiply-adds.
MatrixInstruction lanewise(const Chip &chip, StringRef name, Element operand, Element sum,
                           int64_t k, StringRef intrinsic = "") {
  int64_t rowLanes = chip.waveSize / 8, rows = 16 / rowLanes;
  Digit ownRows{rows, 0, 1};
  Digit ownColumns{2, 1, 1};
  Layout sums{{ownColumns, ownRows}, {}, {{2, 0, rows}, {8, 1, 2}, {rowLanes / 2, 0, 2 * rows}}};
  return {.name = name.str(),
          .kind = MatrixInstruction::Kind::Lanewise,
          .typeA = operand,
          .typeB = operand,
          .typeC = sum,
          .m = 16,
          .n = 16,
          .k = k,
          .cycles = chip.waveSize / 4 * (sum == Element::F32 || k > 1 ? 1 : 4),
          .a = {{{k, 1, 1}, ownRows}, {}, {sums.lanes[0], {8, 0, 0}, sums.lanes[2]}},
          .b = {{{k, 0, 1}, ownColumns}, {}, {{2, 0, 0}, sums.lanes[1], {rowLanes / 2, 0, 0}}},
          .c = sums,
          .intrinsic = intrinsic.str()};
}

std::vector<MatrixInstruction> listInstructions(const Chip &chip) {
  using enum Element;
  std::vector<MatrixInstruction> rows = Target::of(chip).matrixInstructions(chip);
  if (chip.has(Capability::Dot)) {
    rows.push_back(lanewise(chip, "dot2.f16", F16, F32, 2, "llvm.amdgcn.fdot2"));
    rows.push_back(lanewise(chip, "dot4.i8", I8, I32, 4, "llvm.amdgcn.sdot4"));
  }
  rows.push_back(lanewise(chip, "fma.f32", F32, F32, 1));
  rows.push_back(lanewise(chip, "fma.f64", F64, F64, 1));
  rows.push_back(lanewise(chip, "mad.i32", I32, I32, 1));
  rows.push_back(lanewise(chip, "mad.i64", I64, I64, 1));
  return rows;
}

} // namespace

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

ArrayRef<MatrixInstruction> instructionsOf(const Chip &chip) {
  static const auto tables = llvm::map_to_vector<0>(allChips(), listInstructions);
  return tables[&chip - allChips().data()];
}

const MatrixInstruction *findInstruction(const Chip &chip, StringRef name) {
  for (const MatrixInstruction &instruction : instructionsOf(chip))
    if (instruction.name == name)
      return &instruction;
  return nullptr;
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
