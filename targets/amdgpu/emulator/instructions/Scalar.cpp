// The scalar unit's integer instructions.
#include "targets/amdgpu/emulator/Wave.h"
#include "targets/amdgpu/emulator/instructions/Bits.h"
#include "targets/amdgpu/emulator/instructions/Decoders.h"

using namespace llvm;

namespace chert::emulator {
namespace {

/// SCC, for the instructions that read or write it in their own way.
struct Scc {
  U32 &bit;
};

struct Function {
  U64 (*apply)(U64 a, U64 b, U32 &scc);
  std::array<Format, 2> inputs;
};

template <typename T>
constexpr Format formatOf = sizeof(T) == 4        ? Format::U32
                            : std::is_signed_v<T> ? Format::I64
                                                  : Format::U64;

template <auto F, typename R, typename A>
constexpr Function wrap(R (*)(A)) {
  return {[](U64 a, U64, U32 &) { return U64(F(A(a))); }, {formatOf<A>, Format::U32}};
}
template <auto F, typename R, typename A, typename B>
constexpr Function wrap(R (*)(A, B)) {
  return {[](U64 a, U64 b, U32 &) { return U64(F(A(a), B(b))); }, {formatOf<A>, formatOf<B>}};
}
template <auto F, typename R, typename A, typename B>
constexpr Function wrap(R (*)(A, B, Scc)) {
  return {[](U64 a, U64 b, U32 &scc) { return U64(F(A(a), B(b), Scc{scc})); },
          {formatOf<A>, formatOf<B>}};
}
template <auto F>
constexpr Function function = wrap<F>(+F);

enum class Form : uint8_t {
  Plain,
  /// SCC says whether the result is not zero.
  SetsScc,
  /// The result is SCC, and there is no destination.
  Compares,
  /// The destination is also the first source.
  Updates,
};
using enum Form;

struct ScalarOp {
  const char *names;
  Function function;
  Form form = Plain;
};

U64 carried(U64 sum, Scc scc) {
  scc.bit = sum >> 32 != 0;
  return sum;
}

I64 overflowed(I64 sum, Scc scc) {
  scc.bit = sum != I32(sum);
  return sum;
}

I64 signedAdd(I32 a, I32 b, Scc scc) { return overflowed(I64(a) + b, scc); }
U32 multiply(U32 a, U32 b) { return a * b; }

template <unsigned Shift>
U64 shiftAdd(U32 a, U32 b, Scc scc) {
  return carried((U64(a) << Shift) + b, scc);
}

template <typename T, typename Prefers>
T choose(T a, T b, Scc scc) {
  scc.bit = Prefers()(a, b);
  return scc.bit ? a : b;
}

template <typename T, typename Holds>
bool compare(T a, T b) {
  return Holds()(a, b);
}

/// The second source has the field's place in its low half, and its width in the high one.
template <typename T>
T extract(T a, U32 b) {
  if constexpr (std::is_signed_v<T>)
    return signedField(a, b % bitsOf<T>, field(b, 16, 7));
  else
    return field(a, b % bitsOf<T>, field(b, 16, 7));
}

// A function of 64-bit words serves 32-bit ones too, where only the low bits of its result matter.
// clang-format off
constexpr ScalarOp ops[] = {
  {"s_mov_b32 s_mov_b64 s_movk_i32", function<[](U64 a) { return a; }>},
  {"s_cselect_b32 s_cselect_b64", function<[](U64 a, U64 b, Scc scc) { return scc.bit ? a : b; }>},
  {"s_cmov_b32 s_cmov_b64 s_cmovk_i32",
   function<[](U64 old, U64 a, Scc scc) { return scc.bit ? a : old; }>, Updates},
  {"s_sext_i32_i8", function<[](I32 a) { return signedField(a, 0, 8); }>},
  {"s_sext_i32_i16", function<[](I32 a) { return signedField(a, 0, 16); }>},
  {"s_pack_ll_b32_b16", function<[](U32 a, U32 b) { return (a & 0xFFFF) | b << 16; }>},
  {"s_pack_lh_b32_b16", function<[](U32 a, U32 b) { return (a & 0xFFFF) | b >> 16 << 16; }>},
  {"s_pack_hl_b32_b16", function<[](U32 a, U32 b) { return a >> 16 | b << 16; }>},
  {"s_pack_hh_b32_b16", function<[](U32 a, U32 b) { return a >> 16 | b >> 16 << 16; }>},

  {"s_add_u32 s_add_co_u32", function<shiftAdd<0>>},
  {"s_lshl1_add_u32", function<shiftAdd<1>>},
  {"s_lshl2_add_u32", function<shiftAdd<2>>},
  {"s_lshl3_add_u32", function<shiftAdd<3>>},
  {"s_lshl4_add_u32", function<shiftAdd<4>>},
  {"s_addc_u32 s_add_co_ci_u32",
   function<[](U32 a, U32 b, Scc scc) { return carried(U64(a) + b + scc.bit, scc); }>},
  {"s_sub_u32 s_sub_co_u32", function<[](U32 a, U32 b, Scc scc) { return carried(U64(a) - b, scc); }>},
  {"s_subb_u32 s_sub_co_ci_u32",
   function<[](U32 a, U32 b, Scc scc) { return carried(U64(a) - b - scc.bit, scc); }>},
  {"s_add_i32 s_add_co_i32", function<signedAdd>},
  {"s_addk_i32 s_addk_co_i32", function<signedAdd>, Updates},
  {"s_sub_i32 s_sub_co_i32",
   function<[](I32 a, I32 b, Scc scc) { return overflowed(I64(a) - b, scc); }>},
  {"s_add_nc_u64", function<[](U64 a, U64 b) { return a + b; }>},
  {"s_sub_nc_u64", function<[](U64 a, U64 b) { return a - b; }>},
  {"s_mul_i32", function<multiply>},
  {"s_mulk_i32", function<multiply>, Updates},
  {"s_mul_u64", function<[](U64 a, U64 b) { return a * b; }>},
  {"s_mul_hi_u32", function<[](U32 a, U32 b) { return U64(a) * b >> 32; }>},
  {"s_mul_hi_i32", function<[](I32 a, I32 b) { return I64(a) * b >> 32; }>},
  {"s_abs_i32", function<[](I32 a) { return std::abs(I64(a)); }>, SetsScc},
  {"s_absdiff_i32", function<[](U32 a, U32 b) { return std::abs(I64(I32(a - b))); }>, SetsScc},
  {"s_min_i32", function<choose<I32, std::less<>>>},
  {"s_min_u32", function<choose<U32, std::less<>>>},
  {"s_max_i32", function<choose<I32, std::greater_equal<>>>},
  {"s_max_u32", function<choose<U32, std::greater_equal<>>>},

  {"s_not_b32 s_not_b64", function<[](U64 a) { return ~a; }>, SetsScc},
  {"s_and_b32 s_and_b64", function<[](U64 a, U64 b) { return a & b; }>, SetsScc},
  {"s_or_b32 s_or_b64", function<[](U64 a, U64 b) { return a | b; }>, SetsScc},
  {"s_xor_b32 s_xor_b64", function<[](U64 a, U64 b) { return a ^ b; }>, SetsScc},
  {"s_nand_b32 s_nand_b64", function<[](U64 a, U64 b) { return ~(a & b); }>, SetsScc},
  {"s_nor_b32 s_nor_b64", function<[](U64 a, U64 b) { return ~(a | b); }>, SetsScc},
  {"s_xnor_b32 s_xnor_b64", function<[](U64 a, U64 b) { return ~(a ^ b); }>, SetsScc},
  {"s_andn1_b32 s_andn1_b64 s_and_not0_b32 s_and_not0_b64",
   function<[](U64 a, U64 b) { return ~a & b; }>, SetsScc},
  {"s_andn2_b32 s_andn2_b64 s_and_not1_b32 s_and_not1_b64",
   function<[](U64 a, U64 b) { return a & ~b; }>, SetsScc},
  {"s_orn1_b32 s_orn1_b64 s_or_not0_b32 s_or_not0_b64",
   function<[](U64 a, U64 b) { return ~a | b; }>, SetsScc},
  {"s_orn2_b32 s_orn2_b64 s_or_not1_b32 s_or_not1_b64",
   function<[](U64 a, U64 b) { return a | ~b; }>, SetsScc},

  {"s_lshl_b32", function<[](U32 a, U32 n) { return a << n % 32; }>, SetsScc},
  {"s_lshr_b32", function<[](U32 a, U32 n) { return a >> n % 32; }>, SetsScc},
  {"s_ashr_i32", function<[](I32 a, U32 n) { return a >> n % 32; }>, SetsScc},
  {"s_lshl_b64", function<[](U64 a, U32 n) { return a << n % 64; }>, SetsScc},
  {"s_lshr_b64", function<[](U64 a, U32 n) { return a >> n % 64; }>, SetsScc},
  {"s_ashr_i64", function<[](I64 a, U32 n) { return a >> n % 64; }>, SetsScc},
  {"s_bfe_u32", function<extract<U32>>, SetsScc},
  {"s_bfe_i32", function<extract<I32>>, SetsScc},
  {"s_bfe_u64", function<extract<U64>>, SetsScc},
  {"s_bfe_i64", function<extract<I64>>, SetsScc},
  {"s_bfm_b32", function<bitMask<U32>>},
  {"s_bfm_b64", function<bitMask<U64>>},
  {"s_brev_b32", function<[](U32 a) { return __builtin_bitreverse32(a); }>},
  {"s_brev_b64", function<[](U64 a) { return __builtin_bitreverse64(a); }>},
  {"s_bcnt0_i32_b32", function<[](U32 a) { return std::popcount(~a); }>, SetsScc},
  {"s_bcnt0_i32_b64", function<[](U64 a) { return std::popcount(~a); }>, SetsScc},
  {"s_bcnt1_i32_b32 s_bcnt1_i32_b64", function<[](U64 a) { return std::popcount(a); }>, SetsScc},
  {"s_ff1_i32_b32 s_ff1_i32_b64 s_ctz_i32_b32 s_ctz_i32_b64", function<trailingZeros<U64>>},
  {"s_flbit_i32_b32 s_clz_i32_u32", function<leadingZeros<U32>>},
  {"s_flbit_i32_b64 s_clz_i32_u64", function<leadingZeros<U64>>},
  {"s_flbit_i32 s_cls_i32", function<leadingSigns<I32>>},
  {"s_flbit_i32_i64 s_cls_i32_i64", function<leadingSigns<I64>>},
  {"s_bitset0_b32", function<[](U32 old, U32 n) { return old & ~(1U << n % 32); }>, Updates},
  {"s_bitset1_b32", function<[](U32 old, U32 n) { return old | 1U << n % 32; }>, Updates},
  {"s_bitset0_b64", function<[](U64 old, U32 n) { return old & ~(U64(1) << n % 64); }>, Updates},
  {"s_bitset1_b64", function<[](U64 old, U32 n) { return old | U64(1) << n % 64; }>, Updates},

  {"s_cmp_eq_i32 s_cmp_eq_u32 s_cmp_eq_u64 s_cmpk_eq_i32 s_cmpk_eq_u32",
   function<compare<U64, std::equal_to<>>>, Compares},
  {"s_cmp_lg_i32 s_cmp_lg_u32 s_cmp_lg_u64 s_cmpk_lg_i32 s_cmpk_lg_u32",
   function<compare<U64, std::not_equal_to<>>>, Compares},
  {"s_cmp_lt_i32 s_cmpk_lt_i32", function<compare<I32, std::less<>>>, Compares},
  {"s_cmp_lt_u32 s_cmpk_lt_u32", function<compare<U32, std::less<>>>, Compares},
  {"s_cmp_le_i32 s_cmpk_le_i32", function<compare<I32, std::less_equal<>>>, Compares},
  {"s_cmp_le_u32 s_cmpk_le_u32", function<compare<U32, std::less_equal<>>>, Compares},
  {"s_cmp_gt_i32 s_cmpk_gt_i32", function<compare<I32, std::greater<>>>, Compares},
  {"s_cmp_gt_u32 s_cmpk_gt_u32", function<compare<U32, std::greater<>>>, Compares},
  {"s_cmp_ge_i32 s_cmpk_ge_i32", function<compare<I32, std::greater_equal<>>>, Compares},
  {"s_cmp_ge_u32 s_cmpk_ge_u32", function<compare<U32, std::greater_equal<>>>, Compares},
  {"s_bitcmp0_b32", function<[](U32 a, U32 n) { return ~a >> n % 32 & 1; }>, Compares},
  {"s_bitcmp1_b32", function<[](U32 a, U32 n) { return a >> n % 32 & 1; }>, Compares},
  {"s_bitcmp0_b64", function<[](U64 a, U32 n) { return ~a >> n % 64 & 1; }>, Compares},
  {"s_bitcmp1_b64", function<[](U64 a, U32 n) { return a >> n % 64 & 1; }>, Compares},
};
// clang-format on

const ScalarOp *findOp(StringRef name) {
  static const Index<ScalarOp> index(ops);
  return index[name];
}

/// The bits that a result of `format` has.
U64 maskOf(Format format) { return is64Bit(format) ? UINT64_MAX : UINT32_MAX; }

void write(Wave &wave, unsigned index, U64 value, U64 mask) {
  wave.setPair(index, (wave.pair(index) & ~mask) | value);
}

/// s_and_saveexec_b64 is s_and_b64 of its source and EXEC into EXEC, whose old value it saves.
Action decodeSaveExec(Assembly &assembly) {
  auto [operation, width] = assembly.mnemonic.split("_saveexec");
  const ScalarOp *op = findOp((operation + width).str());
  if (!op)
    return {};
  Format format = assembly.types().front();
  return [apply = op->function.apply, mask = maskOf(format), destination = assembly.scalar(0),
          source = Uniform(assembly, 1, format)](Wave &wave) {
    U64 old = wave.pair(reg::exec) & mask;
    U64 result = apply(source(wave), old, wave.s(reg::scc)) & mask;
    write(wave, destination, old, mask);
    write(wave, reg::exec, result, mask);
    wave.s(reg::scc) = result != 0;
  };
}

} // namespace

Action decodeScalar(Assembly &assembly) {
  const ScalarOp *op = findOp(assembly.mnemonic);
  if (!op)
    return decodeSaveExec(assembly);
  SmallVector<Format, 3> types = assembly.types();
  bool hasShortImmediate = assembly.mnemonic.contains("k_") && assembly.operands.size() == 2;
  if (hasShortImmediate && types.back() == Format::I32)
    assembly.operands[1].value = int16_t(assembly.immediate);

  unsigned first = op->form == Compares || op->form == Updates ? 0 : 1;
  std::array<Uniform, 2> sources;
  for (unsigned i = 0; i < 2 && first + i < assembly.operands.size(); ++i)
    sources[i] =
        Uniform(assembly, first + i, is64Bit(types.back()) ? op->function.inputs[i] : Format::U32);
  auto apply = op->function.apply;
  if (op->form == Compares)
    return [=](Wave &wave) {
      wave.s(reg::scc) = apply(sources[0](wave), sources[1](wave), wave.s(reg::scc));
    };
  return [=, destination = assembly.scalar(0), mask = maskOf(types.front()),
          setsScc = op->form == SetsScc](Wave &wave) {
    U64 result = apply(sources[0](wave), sources[1](wave), wave.s(reg::scc)) & mask;
    write(wave, destination, result, mask);
    if (setsScc)
      wave.s(reg::scc) = result != 0;
  };
}

} // namespace chert::emulator
