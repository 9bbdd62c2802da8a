// Statistics and traces.
#include "testsuites/unit/emulator/Kernels.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace chert::emulator::test {
namespace {

Statistics statisticsOf(StringRef arch, const std::string &body, unsigned workgroups = 1) {
  Outcome outcome =
      run(assemble(arch, body), dispatchOf({}, waveSizeOf(arch), workgroups, 32 << 10),
          {.statistics = true});
  EXPECT_TRUE(succeeds(outcome));
  return outcome.statistics;
}

/// For an MFMA's operand of `side` rows of 128 bytes, whose 16-byte chunks are swizzled by the bits
/// of the row under `mask` after a shift.
uint64_t conflictsOfRows(StringRef arch, unsigned side, unsigned shift, unsigned mask) {
  return statisticsOf(arch, formatv(R"(v_and_b32 v1, {0}, v0
             v_lshrrev_b32 v2, {1}, v0
             v_lshrrev_b32 v3, {2}, v1
             v_and_b32 v3, {3}, v3
             v_xor_b32 v2, v2, v3
             v_lshl_add_u32 v1, v1, 3, v2
             v_lshlrev_b32 v1, 4, v1
             ds_read_b128 v[4:7], v1)",
                                    side - 1, Log2_32(side), shift, mask))
      .ldsReads.conflicts;
}

TEST(Statistics, CountBankConflictsByEachChipsPhases) {
  // Eight phases of a 4-way or an 8-way conflict.
  EXPECT_EQ(conflictsOfRows("gfx942", 16, 0, 0), 8U * 3);
  EXPECT_EQ(conflictsOfRows("gfx942", 32, 0, 0), 8U * 7);
  EXPECT_EQ(conflictsOfRows("gfx950", 16, 0, 0), 4U * 3);
  // gfx1100 pairs the lanes as gfx942 does, and gfx1201 takes them in runs of 8.
  EXPECT_EQ(conflictsOfRows("gfx1100", 16, 0, 0), 4U * 3);
  EXPECT_EQ(conflictsOfRows("gfx1201", 16, 0, 0), 4U * 7);
  for (unsigned side : {16, 32}) {
    EXPECT_EQ(conflictsOfRows("gfx942", side, 0, 7), 0U);
    EXPECT_EQ(conflictsOfRows("gfx950", side, 1, 7), 0U);
  }
}

TEST(Statistics, CountEachLdsInstructionApart) {
  Statistics statistics = statisticsOf("gfx942", R"(v_lshlrev_b32 v1, 3, v0
      v_mov_b32 v2, 0
      ds_write_b32 v1, v0
      ds_read2_b32 v[4:5], v2 offset1:1
      s_barrier)",
                                       3);
  EXPECT_EQ(statistics.waves, 3U);
  EXPECT_EQ(statistics.instructions[unsigned(InstructionKind::Lds)], 6U);
  EXPECT_EQ(statistics.instructions[unsigned(InstructionKind::Barrier)], 3U);
  EXPECT_EQ(statistics.ldsReads.bytes, 3U * 64 * 8);
  ASSERT_EQ(statistics.ldsSites.size(), 2U);
  EXPECT_EQ(statistics.ldsSites.begin()->second.traffic.conflicts, 3U * 2);
  EXPECT_EQ(statistics.ldsSites.rbegin()->second.traffic.instructions, 3U);

  std::string text;
  raw_string_ostream os(text);
  statistics.print(os);
  EXPECT_TRUE(StringRef(text).contains("ds_write_b32 v1, v0")) << text;
  EXPECT_FALSE(StringRef(text).contains("ds_read2_b32")) << text;
}

TEST(Trace, ShowsOneWaveAndWhatItWrites) {
  std::string text;
  raw_string_ostream os(text);
  ASSERT_TRUE(
      succeeds(run(assemble("gfx1100", "s_lshl_b32 s30, s24, 8\n v_or_b32 v1, s30, v0"),
                   dispatchOf({}, 64, 4), {.trace = &os, .tracedWorkgroup = 2, .tracedWave = 1})));
  EXPECT_EQ(StringRef(text).count("s_endpgm"), 1U) << text;
  EXPECT_TRUE(StringRef(text).contains("s30 = 00000200\n")) << text;
  EXPECT_TRUE(StringRef(text).contains("v1 = 00000220 00000221")) << text;
}

} // namespace
} // namespace chert::emulator::test
