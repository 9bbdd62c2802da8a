// Hopper's matrix instruction. MLIR's op for it takes no operand from registers.
#include "targets/nvptx/InlinePtx.h"
#include "targets/nvptx/Nvptx.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace chert::nvptx {
namespace {

using enum Element;

struct Row {
  StringRef types;
  Element a, b;
  int64_t k;
};

constexpr Row rows[] = {
    {"f32.f16.f16", F16, F16, 16},     {"f32.bf16.bf16", BF16, BF16, 16},
    {"s32.s8.s8", I8, I8, 32},         {"f32.e4m3.e4m3", E4M3, E4M3, 32},
    {"f32.e4m3.e5m2", E4M3, E5M2, 32}, {"f32.e5m2.e4m3", E5M2, E4M3, 32},
    {"f32.e5m2.e5m2", E5M2, E5M2, 32},
};
constexpr StringLiteral prefix = "wgmma.";

/// The matrix descriptor of an operand in shared memory. Its addresses and strides are in units of
/// 16 bytes.
Value descriptorOf(Emitter &b, const SharedOperand &operand) {
  int64_t swizzle = 8 - llvm::Log2_64(operand.rowBytes);
  int64_t eightRows = 8 * operand.rowBytes / 16;
  int64_t panel = std::max<int64_t>(operand.panelBytes / 16, 1);
  Value address = LLVM::PtrToIntOp::create(b, b.getI32Type(), operand.pointer);
  // In a cluster, the workgroup's rank lies above these bits.
  address = arith::AndIOp::create(b, address, constantI32(b, 0x3ffff));
  Value low = arith::AddIOp::create(b, arith::ShRUIOp::create(b, address, constantI32(b, 4)),
                                    constantI32(b, operand.offset / 16 | panel << 16));
  Value halves =
      vector::FromElementsOp::create(b, VectorType::get(2, b.getI32Type()),
                                     ValueRange{low, constantI32(b, eightRows | swizzle << 30)});
  return reinterpret(b, halves, b.getI64Type());
}

void passThrough(Emitter &b, StringRef text, MutableArrayRef<Value> registers) {
  ValueRange values(registers);
  llvm::copy(inlinePtx(b, text, values.getTypes(), values, values.size()), registers.begin());
}

/// ptxas 13.0 reuses the registers of an A after its wgmma, even if the next step of a loop reads
/// them again. --tile-slice-dots therefore keeps such an A in shared memory.
class Wgmma final : public AsyncMma {
  /// ptxas limits each instruction to the registers that a thread starts with, before setmaxnreg.
  int64_t widestTile(const Chip &chip, int64_t threads) const override {
    int64_t warpgroups = llvm::divideCeilSigned(threads, wavesPerWarpgroup * chip.waveSize);
    return std::min<int64_t>(256, 2 * (chip.registersPerSimd / warpgroups / 8 * 8 - 32));
  }

  void begin(Emitter &b, MutableArrayRef<Value> registers) const override {
    passThrough(b, "wgmma.fence.sync.aligned;", registers);
  }

  void start(Emitter &b, const MatrixInstruction &row,
             const std::variant<Value, SharedOperand> &lhs, const SharedOperand &rhs,
             MutableArrayRef<Value> acc, bool accumulates) const override {
    SmallVector<Value> inputs(accumulates ? acc : MutableArrayRef<Value>());
    size_t tied = inputs.size();
    const auto *sharedLhs = std::get_if<SharedOperand>(&lhs);
    if (sharedLhs)
      inputs.push_back(descriptorOf(b, *sharedLhs));
    else
      llvm::append_range(inputs,
                         vector::ToElementsOp::create(b, std::get<Value>(lhs)).getResults());
    size_t lhsCount = inputs.size() - tied;
    inputs.push_back(descriptorOf(b, rhs));

    std::string text = llvm::formatv(
        "wgmma.mma_async.sync.aligned.m64n{0}k{1}.{2} {3}, {4}, ${5}, {6}", 2 * acc.size(), row.k,
        row.name.substr(prefix.size()), registerList(0, acc.size()),
        sharedLhs ? "$" + std::to_string(acc.size()) : registerList(acc.size(), lhsCount),
        acc.size() + lhsCount, int(accumulates));
    if (row.typeC == F32)
      text += ", 1, 1";
    // Only 16-bit operands can be transposed.
    if (row.k == 16)
      for (const SharedOperand *operand : {sharedLhs, &rhs})
        if (operand)
          text += operand->panelBytes ? ", 1" : ", 0";
    SmallVector<Type> types(acc.size(), typeOf(row.typeC, b.getContext()));
    llvm::copy(inlinePtx(b, text + ";", types, inputs, tied), acc.begin());
  }

  void commit(Emitter &b) const override { NVVM::WgmmaGroupSyncAlignedOp::create(b); }

  void wait(Emitter &b, int64_t pendingGroups, MutableArrayRef<Value> registers) const override {
    passThrough(b, llvm::formatv("wgmma.wait_group.sync.aligned {0};", pendingGroups).str(),
                registers);
  }
};

} // namespace

/// A row is 8 columns wide; `start` joins those of a wave into one instruction.
std::vector<MatrixInstruction> wgmmaInstructions() {
  static const Wgmma emitter;
  std::vector<MatrixInstruction> all;
  for (const Row &row : rows) {
    Layout lhs = warpOperandLayout(row.k), acc = warpAccumulatorLayout();
    lhs.waves = acc.waves = {{wavesPerWarpgroup, 0, 16}};
    all.push_back({.name = (prefix + row.types).str(),
                   .kind = MatrixInstruction::Kind::Async,
                   .typeA = row.a,
                   .typeB = row.b,
                   .typeC = row.a == I8 ? I32 : F32,
                   .m = 64,
                   .n = 8,
                   .k = row.k,
                   .cycles = 4,
                   .a = lhs,
                   .c = acc,
                   .keepsDepthOrder = true,
                   .longestK = row.a == E4M3 || row.a == E5M2 ? longestFp8K : 0,
                   .async = &emitter});
  }
  return all;
}

} // namespace chert::nvptx
