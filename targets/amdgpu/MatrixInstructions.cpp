// The matrix instructions of CDNA and RDNA.
//
// chert hands the hardware B as its first operand and A as its second. That transposes the result,
// so a lane holds neighbouring columns of one row: they are stored as one vector, a softmax runs
// mostly inside the lane, and the result can be the next dot's A as it stands.
#include "targets/amdgpu/Amdgpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace chert::amdgpu {
namespace {

using enum Capability;
using enum Element;
using Kind = MatrixInstruction::Kind;

struct Row {
  Capability needs;
  StringRef intrinsic;
  Element type;
  int64_t size, k, cycles;
  std::optional<Element> carrier;
};

// Cycles are CDNA3's and RDNA4's; the chips before them take twice as long.
// clang-format off
constexpr Row rows[] = {
    {Mfma,       "mfma.f32.16x16x4f32",      F32,  16,  4, 32},
    {Mfma,       "mfma.f32.32x32x2f32",      F32,  32,  2, 64},
    {Mfma,       "mfma.f32.16x16x16f16",     F16,  16, 16, 16},
    {Mfma,       "mfma.f32.32x32x8f16",      F16,  32,  8, 32},
    {MfmaI8x4,   "mfma.f32.16x16x8bf16",     BF16, 16,  8, 16, BF16},
    {MfmaI8x4,   "mfma.f32.32x32x4bf16",     BF16, 32,  4, 32, BF16},
    {MfmaBf16x4, "mfma.f32.16x16x16bf16.1k", BF16, 16, 16, 16, BF16},
    {MfmaBf16x4, "mfma.f32.32x32x8bf16.1k",  BF16, 32,  8, 32, BF16},
    {MfmaI8x4,   "mfma.i32.16x16x16i8",      I8,   16, 16, 16, I32},
    {MfmaI8x4,   "mfma.i32.32x32x8i8",       I8,   32,  8, 32, I32},
    {MfmaI8x8,   "mfma.i32.16x16x32.i8",     I8,   16, 32, 16, I64},
    {MfmaI8x8,   "mfma.i32.32x32x16.i8",     I8,   32, 16, 32, I64},
    {MfmaWide,   "mfma.f32.16x16x32.f16",    F16,  16, 32, 16},
    {MfmaWide,   "mfma.f32.32x32x16.f16",    F16,  32, 16, 32},
    {MfmaWide,   "mfma.f32.16x16x32.bf16",   BF16, 16, 32, 16},
    {MfmaWide,   "mfma.f32.32x32x16.bf16",   BF16, 32, 16, 32},
    {MfmaWide,   "mfma.i32.16x16x64.i8",     I8,   16, 64, 16, I32},
    {MfmaWide,   "mfma.i32.32x32x32.i8",     I8,   32, 32, 32, I32},
    {Wmma,       "wmma.f32.16x16x16.f16",    F16,  16, 16, 16},
    {Wmma,       "wmma.f32.16x16x16.bf16",   BF16, 16, 16, 16, BF16},
    {Wmma,       "wmma.i32.16x16x16.iu8",    I8,   16, 16,  8, I32},
};
// clang-format on

/// The fragment in the parts that the intrinsic takes. It has bf16 as i16, and no vector of one.
Value carried(Emitter &b, Value fragment, std::optional<Element> carrier) {
  Type part = getElementTypeOrSelf(fragment);
  if (carrier)
    part = b.getIntegerType(typeOf(*carrier, b.getContext()).getIntOrFloatBitWidth());
  int64_t count = bytesOf(fragment.getType()) / bytesOf(part);
  return reinterpret(b, fragment, count == 1 ? part : VectorType::get(count, part));
}

int64_t scaledFormat(Element element) {
  return element == Element::E2M1 ? 4 : int64_t(element == Element::E5M2);
}

Value multiply(Emitter &b, const MatrixInstruction &instruction, const MatrixOperands &operands) {
  // B goes first: see the top of this file.
  Value first = carried(b, operands.b, instruction.carrier);
  Value second = carried(b, operands.a, instruction.carrier);
  Value zero = constantI32(b, 0);
  SmallVector<Value> arguments{first, second, operands.acc};
  if (instruction.kind == Kind::Scaled) {
    // Two constant zeros select the form without scales.
    auto scale = [&](Value byte) -> Value {
      return byte ? arith::ExtUIOp::create(b, b.getI32Type(), reinterpret(b, byte, b.getI8Type()))
                  : zero;
    };
    arguments.append({constantI32(b, scaledFormat(instruction.typeB)),
                      constantI32(b, scaledFormat(instruction.typeA)), zero, scale(operands.scaleB),
                      zero, scale(operands.scaleA)});
  } else if (countOf(instruction.c.lanes) == 64) {
    arguments.append(3, zero);
  } else if (instruction.typeA == Element::I8) {
    Value isSigned = constantLike(b, b.getI1Type(), 1);
    Value saturates = constantLike(b, b.getI1Type(), 0);
    arguments = {isSigned, first, isSigned, second, operands.acc, saturates};
  }
  return callIntrinsic(b, operands.acc.getType(), instruction.intrinsic, arguments);
}

Value multiplyByDots(Emitter &b, const MatrixInstruction &row, const MatrixOperands &operands) {
  return multiplyLanewise(b, row, operands, [&](Value x, Value y, Value sum) {
    Type type = sum.getType().isInteger() ? b.getI32Type() : x.getType();
    return callIntrinsic(
        b, sum.getType(), row.intrinsic,
        {reinterpret(b, x, type), reinterpret(b, y, type), sum, constantLike(b, b.getI1Type(), 0)});
  });
}

Layout resultLayout(const Chip &chip, int64_t size) {
  int64_t groups = chip.waveSize / size;
  if (chip.has(Mfma))
    return {{{4, 1, 1}, {size / groups / 4, 1, 4 * groups}}, {}, {{size, 0, 1}, {groups, 1, 4}}};
  if (chip.has(WmmaUnrepeated))
    return {{{8, 1, 1}}, {}, {{16, 0, 1}, {2, 1, 8}}};
  return {{{8, 1, 2}}, {}, {{16, 0, 1}, {2, 1, 1}}};
}

Layout operandLayout(const Chip &chip, Kind kind, Element type, int64_t size, int64_t k) {
  int64_t groups = chip.waveSize / size;
  if (chip.has(Wmma) && !chip.has(WmmaUnrepeated))
    return {{{k, 1, 1}}, {}, {{size, 0, 1}, {groups, 0, 0}}};
  int64_t own = (type == E2M1 ? k / 2 : k) / groups;
  int64_t run = kind == Kind::Scaled ? 16 : own;
  return {{{run, 1, 1}, {own / run, 1, run * groups}}, {}, {{size, 0, 1}, {groups, 1, run}}};
}

MatrixInstruction instructionOf(const Chip &chip, const Row &row, Element typeB,
                                Kind kind = Kind::Registers, StringRef suffix = "") {
  bool isHalfRate = !chip.has(FullRateMma) && row.type != F32;
  return {.name = (row.intrinsic + suffix).str(),
          .kind = kind,
          .typeA = row.type,
          .typeB = typeB,
          .typeC = row.type == I8 ? I32 : F32,
          .m = row.size,
          .n = row.size,
          .k = row.k,
          .cycles = isHalfRate ? std::max<int64_t>(32, 2 * row.cycles) : row.cycles,
          .a = operandLayout(chip, kind, row.type, row.size, row.k).simplified(),
          .b = operandLayout(chip, kind, typeB, row.size, row.k).transposed(),
          .c = resultLayout(chip, row.size).simplified(),
          .keepsDepthOrder = kind == Kind::Scaled,
          .emit = multiply,
          .intrinsic = ("llvm.amdgcn." + row.intrinsic).str(),
          .carrier = row.carrier};
}

using Named = std::pair<Element, StringRef>;

/// Both fp8 families go by the same names.
void addFp8(const Chip &chip, std::vector<MatrixInstruction> &all) {
  bool fnuz = chip.has(Fp8Fnuz);
  const std::array<Named, 2> types{
      {{fnuz ? E4M3Fnuz : E4M3, "fp8"}, {fnuz ? E5M2Fnuz : E5M2, "bf8"}}};
  const std::array<Row, 3> shapes{{{Mfma, "mfma.f32.16x16x32", {}, 16, 32, 16, I64},
                                   {Mfma, "mfma.f32.32x32x16", {}, 32, 16, 32, I64},
                                   {Wmma, "wmma.f32.16x16x16", {}, 16, 16, 8, I32}}};
  for (const Row &shape : shapes)
    for (auto [a, nameA] : types)
      for (auto [b, nameB] : types) {
        std::string intrinsic = (shape.intrinsic + "." + nameB + "." + nameA).str();
        Row row = shape;
        row.intrinsic = intrinsic;
        row.type = a;
        if (chip.has(row.needs))
          all.push_back(instructionOf(chip, row, b));
      }
}

void addScaled(const Chip &chip, std::vector<MatrixInstruction> &all) {
  const std::array<Named, 3> types{{{E4M3, ".e4m3"}, {E5M2, ".e5m2"}, {E2M1, ".e2m1"}}};
  const std::array<Row, 2> shapes{
      {{ScaledMatrix, "mfma.scale.f32.16x16x128.f8f6f4", {}, 16, 128, 16, I32},
       {ScaledMatrix, "mfma.scale.f32.32x32x64.f8f6f4", {}, 32, 64, 32, I32}}};
  for (const Row &shape : shapes)
    for (auto [a, nameA] : types)
      for (auto [b, nameB] : types) {
        Row row = shape;
        row.type = a;
        row.cycles *= a == E2M1 && b == E2M1 ? 1 : 2;
        all.push_back(instructionOf(chip, row, b, Kind::Scaled, (nameA + nameB).str()));
      }
}

} // namespace

std::vector<MatrixInstruction> matrixInstructions(const Chip &chip) {
  std::vector<MatrixInstruction> all;
  for (const Row &row : rows)
    if (chip.has(row.needs))
      all.push_back(instructionOf(chip, row, row.type));
  if (chip.has(Fp8Fnuz) || chip.has(Fp8Ocp))
    addFp8(chip, all);
  if (chip.has(ScaledMatrix))
    addScaled(chip, all);
  auto addDot = [&](MatrixInstruction row, StringRef intrinsic) {
    row.emit = multiplyByDots;
    row.intrinsic = intrinsic;
    all.push_back(row);
  };
  if (chip.has(Dot)) {
    addDot(lanewiseRow(chip, "dot2.f16", F16, F32, 2), "llvm.amdgcn.fdot2");
    addDot(lanewiseRow(chip, "dot4.i8", I8, I32, 4), "llvm.amdgcn.sdot4");
  }
  return all;
}

} // namespace chert::amdgpu
