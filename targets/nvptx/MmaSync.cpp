// The matrix instruction of one warp on registers, which NVIDIA's chips have had since Ampere.
#include "targets/nvptx/Nvptx.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace chert::nvptx {
namespace {

using enum Element;

struct Row {
  StringRef name, intrinsic;
  Element a, b;
  int64_t k;
};

constexpr Row rows[] = {
    {"f32.f16.f16", "f32.f32", F16, F16, 16},
    {"f32.bf16.bf16", "bf16", BF16, BF16, 16},
    {"s32.s8.s8", "s8", I8, I8, 32},
    {"f32.e4m3.e4m3", "f32.e4m3.e4m3.f32", E4M3, E4M3, 32},
    {"f32.e4m3.e5m2", "f32.e4m3.e5m2.f32", E4M3, E5M2, 32},
    {"f32.e5m2.e4m3", "f32.e5m2.e4m3.f32", E5M2, E4M3, 32},
    {"f32.e5m2.e5m2", "f32.e5m2.e5m2.f32", E5M2, E5M2, 32},
};

/// The intrinsic takes each register as an argument of its own, and gives a struct.
Value multiply(Emitter &b, const MatrixInstruction &row, const MatrixOperands &operands) {
  SmallVector<Value> arguments;
  for (Value fragment : {operands.a, operands.b})
    arguments.append(row.typeA == F16 ? gatherAll(b, cellsOf(fragment), 2) : wordsOf(b, fragment));
  SmallVector<Value> acc = gatherAll(b, cellsOf(operands.acc), 1);
  arguments.append(acc);
  Type type =
      LLVM::LLVMStructType::getLiteral(b.getContext(), llvm::to_vector(ValueRange(acc).getTypes()));
  Value result = callIntrinsic(b, type, row.intrinsic, arguments);
  for (auto [number, element] : llvm::enumerate(acc))
    element = LLVM::ExtractValueOp::create(b, result, int64_t(number));
  return gather(b, cellsOf(acc));
}

} // namespace

Layout warpOperandLayout(int64_t k) {
  int64_t run = k / 8;
  return {{{run, 1, 1}, {2, 0, 8}, {2, 1, 4 * run}}, {}, {{4, 1, run}, {8, 0, 1}}};
}

Layout warpAccumulatorLayout() { return {{{2, 1, 1}, {2, 0, 8}}, {}, {{4, 1, 2}, {8, 0, 1}}}; }

std::vector<MatrixInstruction> mmaSyncInstructions(const Chip &chip) {
  std::vector<MatrixInstruction> all;
  for (const Row &row : rows) {
    // Chips with wgmma only emulate the fp8 forms of mma.sync, through f16.
    bool isFp8 = row.a == E4M3 || row.a == E5M2;
    if (isFp8 && (!chip.has(Capability::Fp8Ocp) || chip.has(Capability::Wgmma)))
      continue;
    // B, transposed, has the layout of the first 8 rows of A.
    Layout lhs = warpOperandLayout(row.k), rhs = lhs;
    rhs.elements.erase(rhs.elements.begin() + 1);
    all.push_back(
        {.name = ("mma.sync." + row.name).str(),
         .kind = MatrixInstruction::Kind::Registers,
         .typeA = row.a,
         .typeB = row.b,
         .typeC = row.a == I8 ? I32 : F32,
         .m = 16,
         .n = 8,
         .k = row.k,
         .cycles = chip.has(Capability::FullRateMma) || row.a == I8 ? 8 : 16,
         .a = lhs,
         .b = rhs.transposed(),
         .c = warpAccumulatorLayout(),
         .keepsDepthOrder = true,
         .longestK = isFp8 ? longestFp8K : 0,
         .emit = multiply,
         .intrinsic = llvm::formatv("llvm.nvvm.mma.m16n8k{0}.row.col.{1}", row.k, row.intrinsic)});
  }
  return all;
}

} // namespace chert::nvptx
