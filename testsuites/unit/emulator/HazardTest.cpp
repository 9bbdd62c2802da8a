// Each hazard rule passes a sequence with its padding, and fails the same with one less.
#include "testsuites/unit/emulator/Kernels.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace chert::emulator::test {
namespace {

std::string repeat(StringRef line, unsigned count) {
  return join(SmallVector<StringRef>(count, line), "\n") + '\n';
}

/// The first and last lines part the body from what LLVM puts around it.
std::string hazardsOf(StringRef arch, const Twine &body) {
  return hazardsIn(assemble(arch, ("s_nop 7\n" + body + "\ns_endpgm").str()));
}

testing::AssertionResult has(StringRef report, StringRef part) {
  return testing::AssertionResult(report.contains(part)) << report.str();
}

struct Distance {
  StringLiteral rule;
  /// Each chip with the distance that it needs, as in "gfx90a=1 gfx942=2".
  StringLiteral needs;
  StringLiteral first;
  StringLiteral second;
  StringLiteral padding = "s_nop 0";
};

#define MFMA16 "v_mfma_f32_16x16x16f16 a[0:3], v[2:3], v[4:5], a[0:3]"
#define MFMA32 "v_mfma_f32_32x32x8f16 a[0:15], v[2:3], v[4:5], a[0:15]"
#define MFMA_F32 "v_mfma_f32_16x16x4f32 a[0:3], v2, v4, a[0:3]"
#define WMMA11 "v_wmma_f32_16x16x16_f16 "
#define READ_A0 "v_accvgpr_read_b32 v1, a0"

// clang-format off
constexpr Distance distances[] = {
    {"sgpr-to-vmem", "gfx908=5 gfx950=5 gfx1030=0",
     "v_readfirstlane_b32 s20, v0", "global_load_dword v1, v0, s[20:21]"},
    {"lane-select", "gfx90a=4 gfx942=4", "v_readfirstlane_b32 s4, v0", "v_readlane_b32 s5, v0, s4"},
    {"vcc-to-div-fmas", "gfx908=4 gfx950=4",
     "v_div_scale_f32 v1, vcc, v2, v2, v3", "v_div_fmas_f32 v4, v5, v6, v7"},
    {"mask-to-zero-flag", "gfx90a=5", "v_cmp_eq_u32 vcc, v0, v1", "v_mov_b32 v1, src_vccz"},
    {"vgpr-to-dpp", "gfx908=2 gfx950=2 gfx1030=0", "v_mov_b32 v1, 0", "v_add_f32 v2, v1, v3 row_shr:1"},
    {"vgpr-to-dpp", "gfx942=0", "v_mov_b32 v3, 0", "v_add_f32 v2, v1, v3 row_shr:1"},
    {"exec-to-dpp", "gfx90a=5", "v_cmpx_eq_u32 vcc, v0, v1", "v_mov_b32 v2, v1 row_shr:1"},
    {"m0", "gfx90a=1", "s_mov_b32 m0, 0", "ds_read_addtid_b32 v1"},
    {"m0", "gfx942=1", "s_mov_b32 m0, 0", "global_load_lds_dword v0, s[20:21]"},
    {"m0", "gfx942=0", "s_mov_b32 m0, 0", "buffer_load_dword v0, s[8:11], 0 offen lds"},
    {"setreg", "gfx908=2", "s_setreg_b32 hwreg(1), s4", "s_getreg_b32 s5, hwreg(1)"},
    {"setreg", "gfx908=0", "s_setreg_b32 hwreg(1), s4", "s_getreg_b32 s5, hwreg(2)"},
    {"store-data", "gfx908=1 gfx90a=1 gfx942=2 gfx950=2",
     "buffer_store_dwordx4 v[4:7], v0, s[8:11], 0 offen", "v_mov_b32 v5, 0"},
    {"store-data", "gfx90a=0 gfx942=1 gfx950=1",
     "buffer_store_dwordx3 v[4:6], v0, s[8:11], s4 offen", "v_mov_b32 v5, 0"},
    {"store-data", "gfx90a=1 gfx942=2", "global_store_dwordx4 v0, v[4:7], s[20:21]", "v_mov_b32 v7, 0"},
    {"store-data", "gfx942=0", "global_store_dwordx2 v0, v[4:5], s[20:21]", "v_mov_b32 v5, 0"},
    {"sgpr-to-valu", "gfx90a=0 gfx942=2", "v_readfirstlane_b32 s4, v0", "v_add_u32 v1, s4, v1"},
    {"sgpr-to-valu", "gfx942=0", "v_add_co_u32 v1, vcc, v2, v3", "v_addc_co_u32 v4, vcc, v5, v6, vcc"},
    {"exec-to-lane", "gfx90a=0 gfx942=4", "v_cmpx_eq_u32 vcc, v0, v1", "v_readfirstlane_b32 s4, v0"},
    {"vgpr-to-readlane", "gfx90a=0 gfx950=1", "v_mov_b32 v1, 0", "v_readlane_b32 s4, v1, 3"},
    {"shifted-result", "gfx90a=0 gfx942=1", "v_add_f16_sdwa v1, v2, v3 dst_sel:WORD_1", "v_mov_b32 v4, v1"},
    {"shifted-result", "gfx942=1", "v_cvt_pk_fp8_f32 v1, v2, v3 op_sel:[0,0,1]", "v_mov_b32 v4, v1"},
    {"shifted-result", "gfx942=0", "v_cvt_pk_fp8_f32 v1, v2, v3", "v_mov_b32 v4, v1"},
    {"transcendental", "gfx90a=0 gfx942=1", "v_exp_f32 v1, v2", "v_add_f32 v3, v1, v1"},
    {"transcendental", "gfx942=0", "v_exp_f32 v1, v2", "v_rcp_f32 v3, v1"},
    {"exec-to-permlane", "gfx950=4", "v_cmpx_eq_u32 vcc, v0, v1", "v_permlane32_swap_b32 v2, v3"},
    {"vgpr-to-permlane", "gfx950=2", "v_mov_b32 v2, 0", "v_permlane16_swap_b32 v2, v3"},
    {"dot-result", "gfx908=0 gfx90a=3 gfx950=3", "v_dot2c_f32_f16 v1, v2, v3", "v_mov_b32 v4, v1"},
    {"dot-result", "gfx942=3", "v_dot2c_f32_f16 v1, v2, v3", "v_dot2c_f32_f16 v4, v1, v3"},
    {"dot-result", "gfx942=0", "v_dot2c_f32_f16 v1, v2, v3", "v_dot2c_f32_f16 v1, v4, v5"},

    {"vgpr-to-mfma", "gfx908=2 gfx950=2", "v_mov_b32 v3, 0", MFMA16},
    {"vgpr-to-mfma", "gfx908=2 gfx90a=0", "v_mov_b32 v3, 0", "v_accvgpr_write_b32 a0, v3"},
    {"exec-to-mfma", "gfx908=4 gfx942=4", "v_cmpx_eq_u32 vcc, v0, v1", MFMA16},
    {"mfma-result", "gfx908=10 gfx90a=11 gfx942=7 gfx950=8", MFMA16, READ_A0},
    {"mfma-result", "gfx908=18 gfx90a=19 gfx942=11 gfx950=12", MFMA32, READ_A0},
    {"mfma-result", "gfx90a=11 gfx942=10 gfx950=10", MFMA_F32, "ds_write_b32 v0, a3"},
    {"mfma-result", "gfx908=4 gfx90a=5 gfx950=5",
     "v_mfma_f32_4x4x4f16 a[0:3], v[2:3], v[4:5], a[0:3]", READ_A0},
    {"mfma-result", "gfx942=11", "v_mfma_f32_16x16x4_4b_f16 a[0:15], v[2:3], v[4:5], 0", READ_A0},
    {"mfma-result", "gfx950=20", "v_mfma_f32_32x32x64_f8f6f4 a[0:15], v[8:15], v[4:7], 0 blgp:4", READ_A0},
    {"mfma-result", "gfx950=12",
     "v_mfma_f32_32x32x64_f8f6f4 a[0:15], v[8:11], v[4:7], 0 cbsz:4 blgp:4", READ_A0},
    {"mfma-to-factor", "gfx908=4 gfx90a=11 gfx942=7 gfx950=8",
     MFMA16, "v_mfma_f32_16x16x16f16 a[4:7], v[2:3], a[2:3], a[4:7]"},
    {"mfma-to-accumulator", "gfx908=0 gfx90a=0 gfx942=0 gfx950=0", MFMA16, MFMA16},
    {"mfma-to-accumulator", "gfx908=2 gfx90a=8 gfx942=5 gfx950=6", MFMA16, MFMA32},
    {"mfma-to-accumulator", "gfx950=6", "v_mfma_f32_16x16x32_f16 a[0:3], v[4:7], v[4:7], 0", MFMA16},
    {"mfma-to-accumulator", "gfx90a=0 gfx942=8 gfx950=0", MFMA_F32, MFMA16},
    {"mfma-result-overwritten", "gfx908=7 gfx90a=11 gfx942=7 gfx950=8", MFMA16, "v_accvgpr_write_b32 a1, v1"},
    {"mfma-accumulator-overwritten", "gfx908=5 gfx90a=7 gfx942=3",
     "v_mfma_f32_16x16x16f16 a[4:7], v[2:3], v[4:5], a[0:3]", "v_accvgpr_write_b32 a1, v1"},
    {"accvgpr-write", "gfx908=1", "v_accvgpr_write_b32 a1, v1", MFMA16},
    {"accvgpr-write", "gfx908=3 gfx90a=0", "v_accvgpr_write_b32 a0, v2", READ_A0},
    {"accvgpr-read", "gfx908=2 gfx90a=0", READ_A0, "ds_write_b32 v0, v1"},

    {"exec-to-permlane", "gfx1030=1 gfx1100=1 gfx1201=1",
     "v_cmpx_eq_u32 v0, v1\ns_nop 3", "v_permlanex16_b32 v2, v3, 0, 0", "v_mov_b32 v9, 0"},
    {"wmma-to-factor", "gfx1100=1 gfx1151=1", WMMA11 "v[0:7], v[8:15], v[16:23], v[0:7]",
     WMMA11 "v[24:31], v[8:15], v[0:7], v[24:31]", "v_nop"},
    {"wmma-to-factor", "gfx1201=1", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[16:19], v[0:7]",
     "v_wmma_f32_16x16x16_f16 v[24:31], v[4:7], v[16:19], v[24:31]", "v_nop"},
    {"transcendental", "gfx1030=0 gfx1100=6 gfx1103=6 gfx1150=0 gfx1201=0",
     "v_exp_f32 v1, v2", "v_add_f32 v3, v1, v1", "v_mov_b32 v9, 0"},
};
// clang-format on

TEST(Hazards, NeedExactlyTheirDistance) {
  for (const Distance &row : distances)
    for (StringRef need : split(row.needs, ' ')) {
      SCOPED_TRACE((row.rule + " " + need + ": " + row.first + "; " + row.second).str());
      auto [arch, count] = need.split('=');
      unsigned needed = std::stoi(count.str());
      auto hazardsWith = [&](unsigned distance) {
        return hazardsOf(arch, row.first + "\n" + repeat(row.padding, distance) + row.second);
      };
      EXPECT_EQ(hazardsWith(needed), "");
      if (!needed)
        continue;
      std::string report = hazardsWith(needed - 1);
      EXPECT_TRUE(has(report, ("hazard " + row.rule + ": ").str()));
      EXPECT_TRUE(has(report, formatv("with {0} of the {1} ", needed - 1, needed).str()));
    }
}

/// The sequence is sound, and has the hazard once the line that ends in " ; cure" is left out.
void expectCure(StringRef arch, StringRef rule, StringRef body) {
  SCOPED_TRACE(body.str());
  EXPECT_EQ(hazardsOf(arch, body), "");
  auto [before, after] = body.split(" ; cure");
  EXPECT_TRUE(has(hazardsOf(arch, before.rsplit('\n').first + after), rule));
}

TEST(Hazards, EndAtTheRightWait) {
  expectCure("gfx1100", "transcendental", R"(
      v_exp_f32 v1, v2
      s_waitcnt_depctr 0xfffe
      s_waitcnt_depctr 0x0fff ; cure
      v_add_f32 v3, v1, v1)");
  expectCure("gfx1100", "transcendental", R"(
      v_exp_f32 v1, v2
      v_exp_f32 v4, v2
      v_exp_f32 v5, v2 ; cure
      v_add_f32 v3, v1, v1)");
  expectCure("gfx1201", "salu-sgpr-write", R"(
      v_mov_b32 v1, s5
      s_mov_b32 s4, 0
      s_wait_alu 0xf1fd
      s_wait_alu 0xfffe ; cure
      s_mov_b32 s6, s4)");
  expectCure("gfx1201", "valu-sgpr-write", R"(
      v_mov_b32 v1, s4
      v_readfirstlane_b32 s4, v2
      s_wait_alu 0xfffc
      s_wait_alu 0xf1ff ; cure
      v_mov_b32 v1, s4)");
  expectCure("gfx1201", "valu-sgpr-write", R"(
      v_cndmask_b32 v1, v2, v3, vcc_lo
      v_cmp_eq_u32 vcc_lo, v0, v1
      s_wait_alu 0xf1fe
      s_wait_alu 0xfffd ; cure
      v_cndmask_b32 v1, v2, v3, vcc_lo)");
}

TEST(Hazards, OfSgprsStartWithAVectorReadOnAnyPath) {
  StringRef loop = "1: s_mov_b32 s4, 0\n s_mov_b32 s6, s4\n s_wait_alu 0\n v_mov_b32 v1, ";
  EXPECT_EQ(hazardsOf("gfx1201", loop + "s8\n s_cbranch_scc0 1b"), "");
  EXPECT_EQ(hazardsOf("gfx1201", loop + "s5"), "");
  EXPECT_TRUE(has(hazardsOf("gfx1201", loop + "s5\n s_cbranch_scc0 1b"), "salu-sgpr-write"));
}

TEST(Hazards, OfSingleInstructions) {
  StringRef fma = "v_pk_fma_f32 v[2:3], v[4:5], v[6:7], v[2:3] ";
  EXPECT_TRUE(has(hazardsOf("gfx950", fma + "op_sel:[0,1,0]"), "packed-fma"));
  EXPECT_EQ(hazardsOf("gfx950", fma + "op_sel_hi:[1,0,1]"), "");
  EXPECT_EQ(hazardsOf("gfx942", fma + "op_sel:[0,1,0]"), "");

  StringRef pair = "v_dual_mul_f32 v0, v2, v5 :: v_dual_add_f32 v1, ";
  for (StringRef arch : {"gfx1100", "gfx1150"}) {
    EXPECT_TRUE(has(hazardsOf(arch, pair + "v4, v6"), "dual-issue-parity"));
    EXPECT_TRUE(has(hazardsOf(arch, pair + "s4, v7"), "dual-issue-parity"));
    EXPECT_EQ(hazardsOf(arch, pair + "v7, v4"), "");
  }
  EXPECT_EQ(hazardsOf("gfx1201", pair + "v4, v7"), "");
}

TEST(Hazards, AreFoundOnEveryPath) {
  // The branch is always taken, and the way that no run takes is the short one.
  expectCure("gfx942", "with 3 of the 7 wait states", R"(
      s_cmp_eq_u32 0, 0
      )" MFMA16 R"(
      s_cbranch_scc1 1f
      s_nop 3 ; cure
      s_nop 0
      s_branch 2f
      1: s_nop 7
      2: )" READ_A0);
  expectCure("gfx942", "with 1 of the 7 wait states", R"(
      1:
      s_nop 5 ; cure
      )" READ_A0 R"(
      )" MFMA16 R"(
      s_cbranch_scc1 1b)");
}

TEST(Hazards, AreFoundAcrossALongBranch) {
  expectCure("gfx942", "with 4 of the 7 wait states", MFMA16 R"(
      s_nop 2 ; cure
      s_getpc_b64 s[4:5]
      1: s_add_u32 s4, s4, 2f-1b
      s_addc_u32 s5, s5, 0
      s_setpc_b64 s[4:5]
      s_nop 15
      2: )" READ_A0);
}

TEST(Hazards, CountOnlyInCodeThatMayBeReached) {
  StringRef faulty = "\n" MFMA16 "\n" READ_A0;
  EXPECT_EQ(hazardsOf("gfx942", "s_endpgm" + faulty), "");
  EXPECT_TRUE(has(hazardsOf("gfx942", "s_setpc_b64 s[4:5]" + faulty), "mfma-result"));
}

TEST(Hazards, EndWhenTheRegisterIsOverwritten) {
  expectCure("gfx90a", "sgpr-to-vmem", R"(
      v_readfirstlane_b32 s4, v0
      s_mov_b32 s4, 0 ; cure
      buffer_load_dword v1, off, s[8:11], s4)");
}

TEST(Hazards, StopARunUnlessAllowed) {
  auto runs = [&](StringRef arch, const Twine &body, AllowedHazards allowed) {
    return run(assemble(arch, body.str()), dispatchOf({}, 64), {allowed});
  };
  StringRef pair = "\nv_dual_mul_f32 v0, v2, v5 :: v_dual_add_f32 v1, v4, v6";
  using enum AllowedHazards;
  EXPECT_TRUE(fails(runs("gfx1100", pair, None), Status::Wrong, {"kernel k", "dual-issue-parity"}));
  EXPECT_TRUE(succeeds(runs("gfx1100", pair, Latent)));
  EXPECT_TRUE(fails(runs("gfx1100", "v_mov_b32 v4, 0\ns_nop 2" + pair, Latent), Status::Wrong,
                    {"dual-issue-interlock", "v_mov_b32_e32 v4, 0", "with 3 of the 4"}));
  EXPECT_TRUE(succeeds(runs("gfx1100", "v_mov_b32 v4, 0\ns_nop 3" + pair, Latent)));
  EXPECT_TRUE(succeeds(runs("gfx1100", "v_mov_b32 v4, 0\ns_delay_alu 1" + pair, Latent)));

  StringRef stalled = MFMA16 "\ns_barrier\n" READ_A0, bare = MFMA16 "\ns_nop 0\n" READ_A0;
  EXPECT_TRUE(fails(runs("gfx942", stalled, None), Status::Wrong, {"mfma-result"}));
  EXPECT_TRUE(succeeds(runs("gfx942", stalled, Latent)));
  EXPECT_TRUE(fails(runs("gfx942", bare, Latent), Status::Wrong, {"mfma-result"}));
  EXPECT_TRUE(succeeds(runs("gfx942", bare, All)));
}

} // namespace
} // namespace chert::emulator::test
