// Instructions and modifiers that random expressions do not reach. Where LLVM has an intrinsic the
// case uses it, so that LLVM chooses the encoding.
#include "testsuites/unit/emulator/Kernels.h"

#include "llvm/Support/Regex.h"

#include <bit>
#include <cmath>

using namespace llvm;

namespace chert::emulator::test {
namespace {

using Words = std::vector<uint32_t>;

constexpr uint32_t f32(float value) { return std::bit_cast<uint32_t>(value); }
constexpr uint32_t f16(float low, float high = 0) {
  return std::bit_cast<uint16_t>(_Float16(low)) | std::bit_cast<uint16_t>(_Float16(high)) << 16;
}
constexpr uint32_t bf16(float low, float high = 0) { return f32(low) >> 16 | f32(high); }

/// Runs `%r = expression` in one wave. Its inputs are %a, %b and %c as i32; %fa and so on as float;
/// and %ha, %ba and %sa as pairs of half, bfloat and i16. Gives the first word of each lane's %r.
Words evaluate(StringRef arch, StringRef type, const Twine &expression, Words inputs,
               StringRef attributes = "") {
  std::string ir = formatv(R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {0} {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %to = getelementptr [32 x i32], ptr addrspace(1) %out, i32 %lane)",
                           attributes);
  for (auto [index, name] : enumerate(StringRef("abc")))
    ir += formatv(R"(
      %at{0} = getelementptr [3 x i32], ptr addrspace(1) %in, i32 %lane, i32 {1}
      %{0} = load i32, ptr addrspace(1) %at{0}
      %f{0} = bitcast i32 %{0} to float
      %h{0} = bitcast i32 %{0} to <2 x half>
      %b{0} = bitcast i32 %{0} to <2 x bfloat>
      %s{0} = bitcast i32 %{0} to <2 x i16>)",
                  name, index);
  ir +=
      ("\n%r = " + expression + "\nstore " + type + " %r, ptr addrspace(1) %to\nret void\n}").str();
  size_t lanes = inputs.size() / 3;
  Words outputs(32 * lanes), firsts;
  EXPECT_TRUE(
      succeeds(run(compile(arch, ir), dispatchOf({bytesOf(inputs), bytesOf(outputs)}, lanes))));
  for (size_t lane = 0; lane < lanes; ++lane)
    firsts.push_back(outputs[32 * lane]);
  return firsts;
}

/// `code` is "type @llvm.amdgcn.name(arguments)" without "llvm.amdgcn.", or else assembly in which
/// $0 starts as %c and is the result, and $1 and $2 are %a and %b.
Words evaluate(StringRef arch, StringRef code, const Words &inputs, StringRef attributes = "") {
  auto [type, call] = code.split(" @");
  if (!call.empty())
    return evaluate(arch, type, "call " + type + " @llvm.amdgcn." + call, inputs, attributes);
  return evaluate(arch, "i32",
                  "call i32 asm \"" + code + R"(", "=&v,v,v,0,~{vcc}"(i32 %a, i32 %b, i32 %c))",
                  inputs, attributes);
}

struct LaneCase {
  /// A pattern for what follows "gfx".
  const char *chips;
  const char *code;
  std::array<uint32_t, 3> inputs;
  uint32_t expected;
};

// clang-format off
const LaneCase laneCases[] = {
  {".", "v_add_f32 $0, -|$1|, $2 clamp", {f32(-0.25), f32(3)}, f32(1)},
  {".", "v_add_f32 $0, $1, $2 div:2", {f32(1), f32(4)}, f32(2.5)},
  {".", "v_max_f32 $0, $1, $1 clamp", {f32(NAN)}, 0},
  {".", "v_pk_sub_i16 $0, $1, $2 op_sel:[1,0] op_sel_hi:[0,1] clamp", {0x7FFF0005, 0x0007FFFE}, 0xFFFE7FFF},
  {".", "v_pk_fma_f16 $0, $1, $2, $0 neg_lo:[1,0,0] neg_hi:[0,0,1]", {f16(2, 3), f16(4, 5), f16(1, 1)}, f16(-7, 14)},
  {".", "v_fma_mixhi_f16 $0, -$1, $2, 1.0 op_sel:[1,0,0] op_sel_hi:[1,0,0]", {f16(0, 2), f32(3), 0x1234}, f16(0, -5) | 0x1234},
  {".", "i32 @perm(i32 %a, i32 %b, i32 %c)", {0x80FF0044, 0x11228833, 0x0D0B0C04}, 0xFFFF0044},
  {".", "i32 @sbfe.i32(i32 %a, i32 %b, i32 %c)", {0x0000F800, 8, 5}, -8U},
  {".", "i32 @alignbyte(i32 %a, i32 %b, i32 %c)", {0x11223344, 0x55667788, 1}, 0x44556677},
  {".", "i32 @mulhi.i24(i32 %a, i32 %b)", {0x800000, 0x7FFFFF}, -0x4000U},
  {".", "float @fmed3(float %fa, float %fb, float %fc)", {f32(7), f32(-1), f32(2)}, f32(2)},
  {".", "float @fract(float %fa)", {f32(-0x1p-40)}, f32(1 - 0x1p-24)},
  {".", "float @frexp.mant(float %fa)", {f32(-24)}, f32(-0.75)},
  {".", "i32 @frexp.exp(float %fa)", {f32(0x1p-140)}, -139U},
  {".", "float @exp2(float %fa)", {f32(-130)}, 0},
  {".", "float @exp2(float %fa)", {f32(-INFINITY)}, 0},
  {".", "float @exp2(float %fa)", {f32(128)}, f32(INFINITY)},
  {".", "float @log(float %fa)", {f32(0x1p-140)}, f32(-INFINITY)},
  {".", "float @rsq(float %fa)", {f32(0.25)}, f32(2)},
  {".", "float @sin(float %fa)", {f32(1.75)}, f32(-1)},
  {".", "float @cos(float %fa)", {f32(0.5)}, f32(-1)},
  {".", "<2 x half> @cvt.pkrtz(float %fa, float %fb)", {f32(2051), f32(-1e9)}, f16(2050, -65504)},
  {".", "float @fdot2(<2 x half> %ha, <2 x half> %hb, float %fc, i1 false)", {f16(2, 3), f16(5, -7), f32(1)}, f32(-10)},
  {".", "float @fdot2(<2 x half> %ha, <2 x half> splat (half 2.0), float %fc, i1 false)", {f16(2, 3), 0, f32(1)}, f32(11)},
  {".", "float @fdot2(<2 x half> %ha, <2 x half> <half 2.0, half 0.0>, float %fc, i1 false)", {f16(2, 3), 0, f32(1)}, f32(5)},
  {".", "i32 @sdot4(i32 %a, i32 %b, i32 %c, i1 false)", {0x80FF0201, 0x02030405, 1000}, 754},
  {".", "i32 @sdot4(i32 %a, i32 %b, i32 %c, i1 true)", {0x7F, 0x7F, INT32_MAX}, INT32_MAX},
  {".", "i32 @udot4(i32 %a, i32 %b, i32 %c, i1 false)", {0x80FF0201, 0x02030405, 1000}, 2034},
  {".", "i32 @sdot8(i32 %a, i32 %b, i32 %c, i1 false)", {0xF0000072, 0x30000083, 0}, -53U},
  {"^9|^10", "i32 @sdot2(<2 x i16> %sa, <2 x i16> %sb, i32 %c, i1 false)", {0xFFFF0002, 0x00070003, 5}, 4},
  {"^1[12]", "i32 @sudot4(i1 true, i32 %a, i1 false, i32 %b, i32 %c, i1 false)", {0xFF, 0xFF, 0}, -255U},
  {"950|^1[12]", "float @fdot2.f32.bf16(<2 x bfloat> %ba, <2 x bfloat> %bb, float %fc, i1 false)", {bf16(2, 3), bf16(5, -7), f32(1)}, f32(-10)},
  {"^1[12]", "half @fdot2.f16.f16(<2 x half> %ha, <2 x half> %hb, half 1.0)", {f16(2, 3), f16(5, -7)}, f16(-10)},
  {"^12", "float @dot4.f32.fp8.bf8(i32 %a, i32 %b, float %fc)", {0x4038, 0xC03C, f32(1)}, f32(-2)},
  {"950", "i32 @bitop3(i32 %a, i32 %b, i32 %c, i32 109)", {0xF0, 0xCC, 0xAA}, 0xFFFFFF6D},
  {"^9|^10", "v_or_b32_sdwa $0, sext($1), $2 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2 src1_sel:BYTE_0", {0x00800000, 0x1101, 0xAAAABBBB}, 0xFF81BBBB},
  {"^9|^10", "v_mov_b32_sdwa $0, $1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:DWORD", {0x80, 0, 0x11111111}, 0xFFFF8000},
  {"^9", "v_add_f16 $0, $1, $2", {f16(1), f16(2), ~0U}, f16(3)},
  {"^9", "v_fma_f16 $0, $1, $2, 0 op_sel:[1,0,0,1]", {f16(0, 3), f16(2), 0x1234}, f16(0, 6) | 0x1234},
  {"^10", "v_add_f16 $0, $1, $2", {f16(1), f16(2), ~0U}, f16(3) | 0xFFFF0000},
  // 1.5 * (1 + 2^-10) is a tie, which the addend must break.
  {"^9|^10", "v_fma_f16 $0, $1, $2, $0", {f16(1536), f16(1 + 0x1p-10), 0x8001}, f16(1537)},

  {"942", "float @cvt.f32.fp8(i32 %a, i32 2)", {0x00C80000}, f32(-2)},
  {"950|^12", "float @cvt.f32.fp8(i32 %a, i32 2)", {0x00C80000}, f32(-4)},
  {"950|^12", "float @cvt.f32.bf8(i32 %a, i32 1)", {0x00007C00}, f32(INFINITY)},
  {"942", "<2 x float> @cvt.pk.f32.bf8(i32 %a, i1 true)", {0x00440000}, f32(2)},
  {"950|^12", "<2 x float> @cvt.pk.f32.bf8(i32 %a, i1 true)", {0x00440000}, f32(4)},
  {"942", "i32 @cvt.pk.fp8.f32(float %fa, float %fb, i32 %c, i1 true)", {f32(1.0625), f32(1000), 0x11112222}, 0x80402222},
  {"950|^12", "i32 @cvt.pk.fp8.f32(float %fa, float %fb, i32 %c, i1 false)", {f32(1.1875), f32(1000), 0x11112222}, 0x11117F3A},
  {"950|^12", "i32 @cvt.pk.bf8.f32(float %fa, float %fb, i32 %c, i1 true)", {f32(-1), f32(1e6), 0x11112222}, 0x7CBC2222},
  {"950", "float @cvt.scalef32.f32.fp8(i32 %a, float %fb, i32 1)", {0x00003800, f32(-12)}, f32(8)},
  {"950", "float @cvt.scalef32.f32.bf8(i32 %a, float %fb, i32 2)", {0x003C0000, f32(0.5)}, f32(0.5)},
  {"950", "<2 x half> @cvt.scalef32.f16.fp8(<2 x half> %hc, i32 %a, float %fb, i32 3, i1 true)", {0x38000000, f32(4), f16(7, 7)}, f16(7, 4)},
  {"950", "<2 x half> @cvt.scalef32.pk.f16.fp8(i32 %a, float %fb, i1 true)", {0xC0380000, f32(4)}, f16(4, -8)},
  {"950", "<2 x bfloat> @cvt.scalef32.pk.bf16.fp4(i32 %a, float %fb, i32 2)", {0x00F10000, f32(2)}, bf16(1, -12)},
  {"950", "<2 x float> @cvt.scalef32.pk.f32.fp4(i32 %a, float %fb, i32 1)", {0x00000500, f32(2)}, f32(6)},
  {"950", "<2 x i16> @cvt.scalef32.pk.fp8.f32(<2 x i16> %sc, float %fa, float -8.0, float %fb, i1 true)", {f32(4), f32(4), 0x1234}, 0xC0381234},
  {"950", "<2 x i16> @cvt.scalef32.pk.bf8.f16(<2 x i16> %sc, <2 x half> %ha, float %fb, i1 true)", {f16(4, -8), f32(4), 0x1234}, 0xC03C1234},
  {"950", "i32 @cvt.scalef32.pk.fp4.f32(i32 %c, float %fa, float -100.0, float %fb, i32 1)", {f32(5), f32(2), 0x11111111}, 0x1111F411},
  {"950", "i32 @cvt.scalef32.pk.fp4.bf16(i32 %c, <2 x bfloat> %ba, float %fb, i32 2)", {bf16(1, 3), f32(1), 0x11111111}, 0x11521111},
  {"950", "<32 x half> @cvt.scalef32.pk32.f16.fp6(<6 x i32> splat (i32 3080), float %fb)", {0, f32(2)}, f16(2, -4)},
  {"950", "<6 x i32> @cvt.scalef32.2xpk16.fp6.f32(<16 x float> splat (float 2.0), <16 x float> zeroinitializer, float %fb)", {0, f32(2)}, 0x08008008},
};

struct WaveCase {
  const char *chips;
  /// Each lane has its number in %a, 100 more in %b, and 200 more in %c.
  const char *code;
  unsigned (*expected)(unsigned lane);
};

const WaveCase waveCases[] = {
  {".", "i32 @readlane(i32 %b, i32 5)", [](unsigned) { return 105U; }},
  {".", "i32 @readfirstlane(i32 %b)", [](unsigned) { return 100U; }},
  {".", "i32 @writelane(i32 7, i32 3, i32 %b)", [](unsigned i) { return i == 3 ? 7 : 100 + i; }},
  {".", "i32 @mbcnt.lo(i32 -2, i32 0)", [](unsigned i) { return std::clamp(i, 1U, 32U) - 1; }},
  {"^9", "i32 @mbcnt.hi(i32 -1, i32 1)", [](unsigned i) { return std::max(i, 32U) - 31; }},
  {".", "v_mov_b32 $0, $1 quad_perm:[1,0,3,2]", [](unsigned i) { return i ^ 1; }},
  {".", "v_mov_b32 $0, $1 row_shr:3", [](unsigned i) { return i % 16 < 3 ? 200 + i : i - 3; }},
  {".", "v_mov_b32 $0, $1 row_shl:2 bound_ctrl:1", [](unsigned i) { return i % 16 < 14 ? i + 2 : 0; }},
  {".", "v_mov_b32 $0, $1 row_ror:1", [](unsigned i) { return i % 16 ? i - 1 : i + 15; }},
  {".", "v_mov_b32 $0, $1 row_half_mirror", [](unsigned i) { return i ^ 7; }},
  {".", "v_xor_b32 $0, $1, $2 row_mirror row_mask:0xa bank_mask:0x3",
   [](unsigned i) { return (i & 24) == 16 ? (i ^ 15) ^ (100 + i) : 200 + i; }},
  {"^9", "v_mov_b32 $0, $1 row_bcast:15 row_mask:0xa", [](unsigned i) { return i & 16 ? (i & 32) + 15 : 200 + i; }},
  {"^9", "v_mov_b32 $0, $1 row_bcast:31 row_mask:0xc", [](unsigned i) { return i & 32 ? 31 : 200 + i; }},
  {"^9", "v_mov_b32 $0, $1 wave_shr:1", [](unsigned i) { return i ? i - 1 : 200; }},
  {"^1", "v_mov_b32 $0, $1 row_xmask:5", [](unsigned i) { return i ^ 5; }},
  {"^1", "v_mov_b32 $0, $1 row_share:9", [](unsigned i) { return (i & 16) + 9; }},
  {"^1", "v_mov_b32 $0, $1 dpp8:[7,6,5,4,3,2,1,0]", [](unsigned i) { return i ^ 7; }},
  {"^1", "v_permlane16_b32 $0, $1, 3, -1", [](unsigned i) { return (i & 16) + (i & 8 ? 15 : i % 16 ? 0 : 3); }},
  {"^1", "i32 @permlanex16(i32 %c, i32 %a, i32 u0x76543210, i32 u0xFEDCBA98, i1 false, i1 false)", [](unsigned i) { return i ^ 16; }},
  {"^12", "i32 @permlanex16.var(i32 %c, i32 %a, i32 %b, i1 false, i1 false)", [](unsigned i) { return (~i & 16) + (100 + i) % 16; }},
  {"950", "v_permlane16_swap_b32 $0, $1", [](unsigned i) { return i & 16 ? i - 16 : 200 + i; }},
  {"950", "v_permlane32_swap_b32 $1, $0", [](unsigned i) { return i & 32 ? 200 + i : i + 32; }},
  {".", "i32 @ds.swizzle(i32 %a, i32 u0x401F)", [](unsigned i) { return i ^ 16; }},
  {".", "i32 @ds.swizzle(i32 %a, i32 u0x0078)", [](unsigned i) { return (i & ~7) | 3; }},
  {".", "i32 @ds.swizzle(i32 %a, i32 u0x801B)", [](unsigned i) { return i ^ 3; }},
  {".", "i32 @ds.bpermute(i32 %a, i32 %b)", [](unsigned i) { return 100 + i / 4; }},
  {"^9", "i32 @ds.bpermute(i32 %b, i32 %a)", [](unsigned i) { return 25 + i / 4; }},
  {".", "v_lshlrev_b32 $0, 2, $1\n v_xor_b32 $0, 12, $0\n ds_permute_b32 $0, $0, $2\n s_waitcnt 0", [](unsigned i) { return 100 + (i ^ 3); }},
  {".", "v_swap_b32 $0, $2", [](unsigned i) { return 100 + i; }},
};
// clang-format on

using Instructions = ChipTest;

bool isFor(const char *pattern, StringRef arch) { return Regex(pattern).match(arch.drop_front(3)); }

TEST_P(Instructions, ComputeOneLane) {
  for (const LaneCase &each : laneCases)
    if (isFor(each.chips, GetParam()))
      EXPECT_EQ(evaluate(GetParam(), each.code, {each.inputs.begin(), each.inputs.end()}),
                Words{each.expected})
          << each.code;
}

TEST_P(Instructions, MoveBetweenLanes) {
  for (const WaveCase &each : waveCases) {
    Words inputs, expected;
    for (unsigned lane = 0; lane < waveSizeOf(GetParam()); ++lane) {
      append_values(inputs, lane, 100 + lane, 200 + lane);
      expected.push_back(each.expected(lane));
    }
    if (isFor(each.chips, GetParam()))
      EXPECT_EQ(evaluate(GetParam(), each.code, inputs), expected) << each.code;
  }
}

TEST_P(Instructions, GiveExponentialsAndLogarithmsToOneUnit) {
  Words inputs;
  for (int i = 0; i < 256; ++i)
    append_values(inputs, f32(float(i - 150) * 0.6789F), f32(std::ldexp(1.37F, i - 140)), 0U);
  Words powers = evaluate(GetParam(), "float", "call float @llvm.exp(float %fa)", inputs);
  Words logarithms = evaluate(GetParam(), "float", "call float @llvm.log(float %fb)", inputs);
  for (size_t i = 0; i < powers.size(); ++i) {
    EXPECT_NEAR(powers[i], f32(std::exp(std::bit_cast<float>(inputs[3 * i]))), 1);
    EXPECT_NEAR(logarithms[i], f32(std::log(std::bit_cast<float>(inputs[3 * i + 1]))), 2);
  }
}

TEST_P(Instructions, FlushDenormalsOnlyIfTheKernelAsks) {
  const char *flush = R"("denormal-fp-math-f32"="preserve-sign")";
  Words inputs = {f32(0x1p-100), f32(-0x1p-30), 0};
  EXPECT_EQ(evaluate(GetParam(), "float", "fmul float %fa, %fb", inputs)[0], f32(-0x1p-130));
  EXPECT_EQ(evaluate(GetParam(), "float", "fmul float %fa, %fb", inputs, flush)[0], f32(-0.0));
  // Division turns denormals on for its middle steps.
  EXPECT_EQ(evaluate(GetParam(), "float", "fdiv float %fa, %fb", {f32(1e-30), f32(7), 0}, flush)[0],
            f32(1e-30F / 7));
}

INSTANTIATE_TEST_SUITE_P(, Instructions, testing::ValuesIn(chips), chipName);

} // namespace
} // namespace chert::emulator::test
