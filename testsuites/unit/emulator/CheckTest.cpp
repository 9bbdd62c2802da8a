// Each check passes a working kernel, and fails it once one line is taken out or changed.
#include "testsuites/unit/emulator/Kernels.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <numeric>

using namespace llvm;

namespace chert::emulator::test {
namespace {

constexpr unsigned threads = 128;

class Checks : public ChipTest {
protected:
  Checks() { std::iota(in.begin(), in.end(), 0); }

  /// "wait vm N", "wait lds N" and "barrier" are spelt for the chip. A line may end in a label such
  /// as "; A", and the one labelled `without` is left out. v1 is four times the thread's number.
  Outcome runKernel(StringRef body, StringRef without = "none", const Options &options = {}) {
    bool isSplit = GetParam() == "gfx1201";
    std::string text = "v_lshlrev_b32 v1, 2, v0\n";
    for (StringRef line : split(body, '\n')) {
      auto [code, label] = line.trim().split(" ; ");
      if (label == without)
        continue;
      if (code.consume_front("wait vm "))
        text += isSplit ? "s_wait_loadcnt " + code.str() : "s_waitcnt vmcnt(" + code.str() + ")";
      else if (code.consume_front("wait lds "))
        text += isSplit ? "s_wait_dscnt " + code.str() : "s_waitcnt lgkmcnt(" + code.str() + ")";
      else if (code == "barrier")
        text += isSplit ? "s_barrier_signal -1\n s_barrier_wait -1" : "s_barrier";
      else
        text += code;
      text += '\n';
    }
    return run(assemble(GetParam(), text),
               dispatchOf({bytesOf(in), bytesOf(out)}, threads, workgroups, 4 * threads), options);
  }

  std::vector<uint32_t> in = std::vector<uint32_t>(threads), out = in;
  uint32_t workgroups = 1;
};

/// Threads swap values with those of another wave through LDS, and then reuse it.
constexpr StringLiteral exchange = R"(
    global_load_dword v2, v1, s[20:21]
    v_xor_b32 v3, 256, v1
    wait vm 0 ; load
    ds_write_b32 v1, v2
    wait lds 0 ; write
    barrier ; first
    ds_read_b32 v4, v3
    wait lds 0 ; read
    barrier ; second
    ds_write_b32 v1, v3
    wait lds 0
    global_store_dword v1, v4, s[22:23])";

TEST_P(Checks, PassASoundExchange) {
  ASSERT_TRUE(succeeds(runKernel(exchange)));
  for (unsigned thread = 0; thread < threads; ++thread)
    ASSERT_EQ(out[thread], thread ^ 64);
}

TEST_P(Checks, FindARegisterUsedBeforeItsLoad) {
  EXPECT_TRUE(fails(runKernel(exchange, "load"), Status::Wrong,
                    {"wave 0", "_b32 v1, v2` at 0x", "uses v2 before its load, `global_load_"}));
}

TEST_P(Checks, FindRaces) {
  for (const char *barrier : {"first", "second"})
    EXPECT_TRUE(fails(runKernel(exchange, barrier), Status::Wrong,
                      {"wave 0", "_b32 v4, v3` at 0x", "LDS address 0x100", "race", "no barrier"}));
  for (const char *wait : {"write", "read"})
    EXPECT_TRUE(fails(runKernel(exchange, wait), Status::Wrong,
                      {"race", "did not wait for its access before the barrier"}));
}

TEST_P(Checks, ReportRacesWithoutStoppingIfAsked) {
  // Run to their ends in turn, the first wave would overwrite what the second has yet to read.
  for (WaveOrder order : {WaveOrder::Ascending, WaveOrder::ByTurns}) {
    Options options;
    options.order = order;
    options.allowsRaces = true;
    Outcome outcome = runKernel(exchange, "second", options);
    ASSERT_TRUE(succeeds(outcome));
    EXPECT_EQ(outcome.statistics.races.size(), 1U);
    EXPECT_EQ(out[64], order == WaveOrder::ByTurns ? 0U : 256U);
  }
}

TEST_P(Checks, TellWritesThatRaceFromThoseThatCannot) {
  EXPECT_TRUE(succeeds(runKernel("ds_write_b8 v0, v0")));
  EXPECT_TRUE(succeeds(runKernel("v_and_b32 v2, 15, v0\n ds_write_b8 v2, v2")));
  EXPECT_TRUE(succeeds(runKernel("v_mov_b32 v2, 0\n ds_add_u32 v2, v0")));
  EXPECT_TRUE(
      fails(runKernel("v_and_b32 v2, 63, v0\n ds_write_b8 v2, v0"), Status::Wrong, {"race"}));
}

TEST_P(Checks, CountWaits) {
  constexpr StringLiteral body = R"(
      global_load_dword v2, v1, s[20:21]
      global_load_dword v3, v1, s[20:21]
      ds_read_b32 v4, v1
      ds_read_b32 v5, v1
      wait vm 1
      wait lds 1
      v_add_f32 v6, v2, v4
      wait vm 0 ; vm
      wait lds 0 ; lds
      v_add_f32 v6, v3, v5)";
  EXPECT_TRUE(succeeds(runKernel(body)));
  EXPECT_TRUE(fails(runKernel(body, "vm"), Status::Wrong, {"uses v3"}));
  EXPECT_TRUE(fails(runKernel(body, "lds"), Status::Wrong, {"uses v5"}));
}

TEST_P(Checks, KnowThatAFullCounterStalls) {
  auto useAfter = [&](StringRef load, unsigned later) {
    return runKernel(formatv("{0}\n.rept {1}\n{2}\n.endr\nv_mov_b32 v4, v2",
                             formatv(load.data(), "v2"), later, formatv(load.data(), "v3"))
                         .str());
  };
  for (auto [load, capacity] :
       {std::pair{"global_load_dword {0}, v1, s[20:21]", 63},
        std::pair{"ds_read_b32 {0}, v1", StringRef(GetParam()).starts_with("gfx9") ? 15 : 63}}) {
    EXPECT_TRUE(succeeds(useAfter(load, capacity)));
    EXPECT_TRUE(fails(useAfter(load, capacity - 1), Status::Wrong, {"uses v2"}));
  }
}

TEST_P(Checks, CountStoresWithLoadsOnlyOnCdna) {
  Outcome outcome = runKernel(R"(global_load_dword v2, v1, s[20:21]
      global_store_dword v1, v0, s[22:23]
      wait vm 1
      v_mov_b32 v3, v2)");
  EXPECT_EQ(outcome.status, isRdna(GetParam()) ? Status::Wrong : Status::Right);
}

TEST_P(Checks, TrustNoCountOfScalarLoadsButZero) {
  constexpr StringLiteral body = R"(s_load_dword s30, s[20:21], 0
      s_load_dword s31, s[20:21], 4
      s_waitcnt lgkmcnt(1)
      s_waitcnt lgkmcnt(0) ; all
      v_mov_b32 v2, s30)";
  EXPECT_TRUE(succeeds(runKernel(body)));
  EXPECT_TRUE(fails(runKernel(body, "all"), Status::Wrong, {"uses s30"}));
}

TEST_P(Checks, FindAWriteThatALoadMayOvertake) {
  std::string load = "global_load_dword v2, v1, s[20:21]\n";
  EXPECT_TRUE(succeeds(runKernel(load + load)));
  EXPECT_TRUE(fails(runKernel(load + "v_mov_b32 v2, 0"), Status::Wrong, {"uses v2"}));
  EXPECT_TRUE(fails(runKernel(load + "ds_read_b32 v2, v1"), Status::Wrong, {"uses v2"}));
}

using CdnaChecks = Checks;
INSTANTIATE_TEST_SUITE_P(, CdnaChecks, testing::Values("gfx908", "gfx90a", "gfx942", "gfx950"),
                         chipName);

TEST_P(CdnaChecks, FollowLoadsStraightIntoLds) {
  constexpr StringLiteral body = R"(
      s_mov_b32 s22, 512
      s_mov_b32 s23, 0x27000
      v_readfirstlane_b32 s30, v1
      s_mov_b32 m0, s30
      buffer_load_dword v1, s[20:23], 0 offen lds
      buffer_load_dword v2, v1, s[20:23], 0 offen
      wait vm 1 ; early
      barrier
      wait vm 0
      v_xor_b32 v3, 256, v1
      ds_read_b32 v4, v3)";
  EXPECT_TRUE(succeeds(runKernel(body)));
  EXPECT_TRUE(
      fails(runKernel(body, "early"), Status::Wrong, {"race", "offen lds`", "did not wait"}));
  std::string own = body.split("barrier").first.str() + "ds_read_b32 v4, v1";
  EXPECT_TRUE(succeeds(runKernel(own)));
  EXPECT_TRUE(fails(runKernel(own, "early"), Status::Wrong,
                    {"reads LDS address 0x0 in lane 0 before its load", "offen lds`"}));
}

TEST_P(Checks, LetHalfOfTheWavesRunOneBarrierAhead) {
  constexpr StringLiteral pingPong = R"(
      v_readfirstlane_b32 s30, v0
      s_cmp_lt_u32 s30, 64
      s_cbranch_scc1 .Lloop
      barrier
    .Lloop:
      v_and_b32 v2, 255, v1
      ds_write_b32 v2, v0
      wait lds 0
      barrier
      barrier
      s_cbranch_scc0 .Lend
      barrier ; balance
    .Lend:)";
  EXPECT_TRUE(succeeds(runKernel(pingPong)));
  EXPECT_TRUE(fails(runKernel(pingPong, "balance"), Status::Wrong,
                    {"s_barrier", "cannot complete: wave 0 ended"}));
}

TEST_P(Checks, FindAccessesOutOfBounds) {
  EXPECT_TRUE(fails(runKernel("global_store_dword v1, v0, s[22:23] offset:1"), Status::Wrong,
                    {"writes 4 bytes at address 0x20000000fd", "offset 509 of arg1"}));
  EXPECT_TRUE(fails(runKernel("global_load_dword v2, v1, s[20:21] offset:-8"), Status::Wrong,
                    {"wave 0", "lane 0", "8 bytes before arg0"}));
  EXPECT_TRUE(
      fails(runKernel("s_load_dword s30, s[20:21], 512"), Status::Wrong, {"offset 512 of arg0"}));
  EXPECT_TRUE(fails(runKernel("ds_read_b32 v2, v1 offset:4"), Status::Wrong,
                    {"LDS address 0x200", "out of bounds"}));
  EXPECT_TRUE(fails(runKernel("s_getpc_b64 s[30:31]\n global_store_byte v0, v0, s[30:31]"),
                    Status::Wrong, {"the code object", "read-only"}));
  EXPECT_TRUE(fails(runKernel("v_mov_b32 v200, 0"), Status::Wrong, {"v200", "does not allocate"}));
}

TEST_P(Checks, StopARunaway) {
  EXPECT_TRUE(fails(runKernel(".Lloop: s_branch .Lloop"), Status::Wrong, {"s_branch", "runaway"}));
  EXPECT_TRUE(
      fails(runKernel(".Lloop:\n barrier\n s_branch .Lloop", "none", {.instructionBudget = 999}),
            Status::Wrong, {"after 999 instructions"}));
}

TEST_P(Checks, ReportTheFirstWorkgroupThatFails) {
  workgroups = 1000;
  EXPECT_TRUE(fails(runKernel("s_cmp_lt_u32 s24, 400\n s_cbranch_scc1 .Lend\n s_trap 2\n .Lend:"),
                    Status::Wrong, {"workgroup (400, 0, 0)", "traps"}));
}

TEST_P(Checks, StartWithJunk) {
  for (std::string fill : {"", "v_mov_b32 v9, s50\n", "ds_read_b32 v9, v1\n wait lds 0\n"}) {
    ASSERT_TRUE(succeeds(runKernel(fill + "global_store_dword v1, v9, s[22:23]")));
    EXPECT_TRUE(std::isnan(std::bit_cast<float>(out.back()))) << fill;
  }
}

TEST_P(Checks, RefuseOnlyTheUnknownInstructionsThatAreReached) {
  EXPECT_TRUE(succeeds(runKernel("s_endpgm\n v_cubeid_f32 v0, v0, v0, v0")));
  EXPECT_TRUE(fails(runKernel("v_cubeid_f32 v0, v0, v0, v0"), Status::BadInput,
                    {"v_cubeid_f32", "not modelled"}));
  EXPECT_TRUE(fails(runKernel("buffer_load_dword v2, v1, s[20:23], s24 idxen"), Status::BadInput,
                    {"'idxen' is not modelled"}));
  EXPECT_TRUE(fails(runKernel(".long 0xffffffff"), Status::BadInput, {"not an instruction"}));
}

INSTANTIATE_TEST_SUITE_P(, Checks, testing::ValuesIn(chips), chipName);

TEST(SplitBarrier, OrdersOnlyWhatCompletedBeforeTheSignal) {
  auto runLines = [](const char *first, const char *second) {
    return run(assemble("gfx1201", formatv(R"(v_lshlrev_b32 v1, 2, v0
                   ds_store_b32 v1, v0
                   {0}
                   {1}
                   s_barrier_wait -1
                   v_xor_b32 v1, 128, v1
                   ds_load_b32 v2, v1)",
                                           first, second)
                                       .str()),
               dispatchOf({}, 64, 1, 256));
  };
  EXPECT_TRUE(succeeds(runLines("s_wait_dscnt 0", "s_barrier_signal -1")));
  EXPECT_TRUE(fails(runLines("s_barrier_signal -1", "s_wait_dscnt 0"), Status::Wrong, {"race"}));
  EXPECT_TRUE(fails(runLines("s_wait_dscnt 0", ""), Status::Wrong, {"cannot complete"}));
}

} // namespace
} // namespace chert::emulator::test
