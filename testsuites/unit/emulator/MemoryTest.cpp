// Loads, stores and atomics reach the right bytes, in every memory.
#include "testsuites/unit/emulator/Kernels.h"

#include "llvm/Support/Memory.h"

#include <bit>
#include <numeric>

using namespace llvm;

namespace chert::emulator::test {
namespace {

using Bytes = std::vector<uint8_t>;
using Words = std::vector<uint32_t>;

Bytes counting(size_t size) {
  Bytes bytes(size);
  std::iota(bytes.begin(), bytes.end(), 1);
  return bytes;
}

/// `body` has %in, %out, the thread's number %i and the workgroup's %group.
std::string kernel(StringRef arch, const Twine &body, StringRef globals = "") {
  return compile(arch, (globals + R"(
    define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
      %i = call i32 @llvm.amdgcn.workitem.id.x()
      %group = call i32 @llvm.amdgcn.workgroup.id.x()
      %mine = getelementptr i32, ptr addrspace(1) %out, i32 %i
    )" + body + "\nret void\n}")
                           .str());
}

/// Puts a descriptor of `records` bytes of the pointer in s[`pointer`] into s[28:31].
std::string descriptor(StringRef arch, StringRef pointer, unsigned records) {
  return formatv("s_mov_b64 s[28:29], s[{0}]\n s_mov_b32 s30, {1}\n s_mov_b32 s31, {2}\n"
                 "s_mov_b32 s32, 0\n",
                 pointer, records, isRdna(arch) ? 0x31027000 : 0x27000);
}

using Memory = ChipTest;

TEST_P(Memory, MovesEveryWidthAtAnyAlignment) {
  for (auto [name, lds, registers, bytes] : {std::tuple{"byte", "8", "v4", 1U},
                                             {"short", "16", "v4", 2},
                                             {"dword", "32", "v4", 4},
                                             {"dwordx2", "64", "v[4:5]", 8},
                                             {"dwordx3", "96", "v[4:6]", 12},
                                             {"dwordx4", "128", "v[4:7]", 16}}) {
    Bytes in = counting(64 * bytes + 3), out(64 * bytes + 1);
    const char *isUnsigned = bytes < 4 ? "u" : "";
    std::string body = formatv(R"({0} v_mul_u32_u24 v0, {1}, v0
        buffer_load_{2}{3} {4}, v0, s[28:31], s32 offen offset:3
        s_waitcnt 0
        ds_write_b{5} v0, {4} offset:5
        v_mov_b32 v4, 0
        ds_read_{6}{5} {4}, v0 offset:5
        s_waitcnt 0
        global_store_{3} v0, {4}, s[22:23] offset:1)",
                               descriptor(GetParam(), "20:21", in.size()), bytes, isUnsigned, name,
                               registers, lds, bytes < 4 ? "u" : "b");
    Outcome outcome =
        run(assemble(GetParam(), body), dispatchOf({bytesOf(in), bytesOf(out)}, 64, 1, 2048));
    ASSERT_TRUE(succeeds(outcome)) << name;
    EXPECT_EQ(Bytes(out.begin() + 1, out.end()), Bytes(in.begin() + 3, in.end())) << name;
    EXPECT_EQ(outcome.statistics.globalBytesWritten, 64 * bytes);
  }
}

TEST_P(Memory, IgnoresTheStrideOfAnAccessWithoutAnIndex) {
  Words in = {1, 2, 3, 4}, out(4);
  std::string body = descriptor(GetParam(), "20:21", 12) + R"(s_or_b32 s29, s29, 0x40000
      v_lshlrev_b32 v0, 2, v0
      buffer_load_dword v1, v0, s[28:31], s32 offen
      s_waitcnt 0
      global_store_dword v0, v1, s[22:23])";
  ASSERT_TRUE(
      succeeds(run(assemble(GetParam(), body), dispatchOf({bytesOf(in), bytesOf(out)}, 4))));
  EXPECT_EQ(out, Words({1, 2, 3, 0}));
}

TEST(RegisterIndexing, MovesTheChosenOperandsUntilItIsTurnedOff) {
  Words out(3);
  std::string body = R"(v_mov_b32 v10, 10
      v_mov_b32 v11, 11
      v_mov_b32 v12, 12
      s_mov_b32 s30, 2
      s_set_gpr_idx_on s30, gpr_idx(SRC0)
      s_nop 1
      v_mov_b32 v4, v10
      s_set_gpr_idx_on s30, gpr_idx(DST)
      s_nop 1
      v_mov_b32 v3, v11
      s_set_gpr_idx_off
      s_nop 1
      v_mov_b32 v6, v10
      global_store_dwordx3 v0, v[4:6], s[22:23])";
  ASSERT_TRUE(succeeds(run(assemble("gfx942", body), dispatchOf({bytesOf(out), bytesOf(out)}, 1))));
  EXPECT_EQ(out, Words({12, 11, 10}));
}

TEST_P(Memory, ExtendsAndPlacesSmallValues) {
  Bytes in = {0x81, 0x82};
  Words out(5);
  std::string body = R"(v_mov_b32 v3, 0x11112222
      v_mov_b32 v4, v3
      global_load_sbyte v1, v0, s[20:21]
      global_load_sshort v2, v0, s[20:21]
      global_load_sbyte_d16 v3, v0, s[20:21]
      global_load_short_d16_hi v4, v0, s[20:21]
      s_waitcnt 0
      global_store_byte_d16_hi v0, v4, s[22:23] offset:16
      global_store_dword v0, v1, s[22:23]
      global_store_dwordx3 v0, v[2:4], s[22:23] offset:4)";
  ASSERT_TRUE(
      succeeds(run(assemble(GetParam(), body), dispatchOf({bytesOf(in), bytesOf(out)}, 1))));
  EXPECT_EQ(out, (Words{0xFFFFFF81, 0xFFFF8281, 0x1111FF81, 0x82812222, 0x81}));
}

TEST_P(Memory, ChecksEachWordOfABufferAccessAgainstItsRange) {
  Words in = {1, 2, 3, 4, 5, 6, 7}, out(12, 9);
  // Lane 1 straddles the end, and lane 2 is masked as the compiler masks lanes.
  std::string body = descriptor(GetParam(), "20:21", 24) + R"(v_lshlrev_b32 v1, 4, v0
      v_lshrrev_b32 v4, 1, v0
      v_lshl_or_b32 v4, v4, 31, v1
      buffer_load_dwordx4 v[4:7], v4, s[28:31], s32 offen
      s_waitcnt 0
      )" + descriptor(GetParam(), "22:23", 44) +
                     "buffer_store_dwordx4 v[4:7], v1, s[28:31], s32 offen";
  ASSERT_TRUE(
      succeeds(run(assemble(GetParam(), body), dispatchOf({bytesOf(in), bytesOf(out)}, 3))));
  EXPECT_EQ(out, (Words{1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 9}));
}

TEST_P(Memory, AddsTheScalarOffsetButDoesNotLetItDecideTheRange) {
  Words in = {1, 2, 3, 4}, out(1);
  auto load = [&](unsigned records) {
    return run(assemble(GetParam(), descriptor(GetParam(), "20:21", records) + R"(s_mov_b32 s32, 8
                   buffer_load_dword v1, off, s[28:31], s32 offset:4
                   s_waitcnt 0
                   global_store_dword v0, v1, s[22:23])"),
               dispatchOf({bytesOf(in), bytesOf(out)}, 1));
  };
  EXPECT_TRUE(succeeds(load(16)));
  EXPECT_EQ(out[0], 4U);
  EXPECT_TRUE(fails(load(8), Status::Wrong, {"scalar offset", "chips differ"}));
}

TEST_P(Memory, PairsLdsAddresses) {
  Words out(2);
  std::string body = R"(v_mov_b32 v1, 5
      v_mov_b32 v2, 6
      ds_write2st64_b32 v0, v1, v2 offset0:1 offset1:3
      ds_read2_b32 v[0:1], v0 offset0:192 offset1:64
      s_waitcnt 0
      v_mov_b32 v2, 0
      global_store_dwordx2 v2, v[0:1], s[20:21])";
  ASSERT_TRUE(succeeds(run(assemble(GetParam(), body), dispatchOf({bytesOf(out)}, 1, 1, 1024))));
  EXPECT_EQ(out, (Words{6, 5}));
}

TEST_P(Memory, KeepsAtomicsWholeAcrossWorkgroups) {
  Words in(64), out(1);
  std::string elf = kernel(GetParam(), R"(
      %at = getelementptr float, ptr addrspace(1) %in, i32 %i
      atomicrmw fadd ptr addrspace(1) %at, float 1.0 syncscope("agent") monotonic
      %old = atomicrmw add ptr addrspace(1) %out, i32 %i monotonic)");
  ASSERT_TRUE(succeeds(run(elf, dispatchOf({bytesOf(in), bytesOf(out)}, 64, 500))));
  EXPECT_EQ(in, Words(64, std::bit_cast<uint32_t>(500.0F)));
  EXPECT_EQ(out[0], 500U * 63 * 32);
}

TEST_P(Memory, ReachesScratchConstantsAndFlatAddresses) {
  Words in = {5, 6, 7, 8}, out(4);
  // Lanes 0 to 3 write and read LDS, scratch and global memory through one flat pointer.
  std::string elf =
      kernel(GetParam(), R"(
      %array = alloca [300 x i32], addrspace(5)
      %private = getelementptr i32, ptr addrspace(5) %array, i32 %i
      %global = getelementptr i32, ptr addrspace(1) %in, i32 %i
      %entry = getelementptr i32, ptr addrspace(4) @table, i32 %i
      %value = load i32, ptr addrspace(4) %entry
      store volatile i32 %value, ptr addrspace(5) %private
      store volatile i32 77, ptr addrspace(3) @shared
      %a = addrspacecast ptr addrspace(3) @shared to ptr
      %b = addrspacecast ptr addrspace(5) %private to ptr
      %c = addrspacecast ptr addrspace(1) %global to ptr
      %isFirst = icmp eq i32 %i, 0
      %isLast = icmp eq i32 %i, 3
      %ab = select i1 %isFirst, ptr %a, ptr %b
      %flat = select i1 %isLast, ptr %c, ptr %ab
      %result = load volatile i32, ptr %flat
      store i32 %result, ptr addrspace(1) %mine)",
             "@table = private addrspace(4) constant [4 x i32] [i32 1, i32 20, i32 300, i32 4]\n"
             "@shared = internal addrspace(3) global i32 poison");
  Outcome outcome = run(elf, dispatchOf({bytesOf(in), bytesOf(out)}, 4));
  ASSERT_TRUE(succeeds(outcome));
  EXPECT_EQ(out, (Words{77, 20, 300, 8}));
  EXPECT_EQ(outcome.statistics.scratchBytes, 4U * (4 + 2));
}

TEST_P(Memory, NumbersThreadsAndWorkgroupsInThreeDimensions) {
  std::string body = "%n0 = add i32 0, 0\n";
  // A thread's number among all, from the sizes that the hidden arguments give.
  for (auto [digit, axis] : enumerate(StringRef("zyxzyx")))
    body += formatv(R"(
        %at{0} = getelementptr i8, ptr addrspace(4) %hidden, i32 {3}
        %short{0} = load i16, ptr addrspace(4) %at{0}
        %size{0} = zext i16 %short{0} to i32
        %id{0} = call i32 @llvm.amdgcn.{4}.id.{2}()
        %scaled{0} = mul i32 %n{0}, %size{0}
        %n{1} = add i32 %scaled{0}, %id{0})",
                    digit, digit + 1, axis, digit < 3 ? 4 * (axis - 'x') : 12 + 2 * (axis - 'x'),
                    digit < 3 ? "workgroup" : "workitem");
  std::string elf = kernel(
      GetParam(), "%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n" + body + R"(
      %to = getelementptr i32, ptr addrspace(1) %in, i32 %n6
      store i32 %n6, ptr addrspace(1) %to)");
  Words numbers(2 * 3 * 4 * 5 * 6 * 7), expected = numbers;
  std::iota(expected.begin(), expected.end(), 0);
  Dispatch dispatch = dispatchOf({bytesOf(numbers)}, 1);
  dispatch.grid = {2, 3, 4};
  dispatch.block = {7, 5, 6};
  ASSERT_TRUE(succeeds(run(elf, dispatch)));
  EXPECT_EQ(numbers, expected);
}

TEST_P(Memory, FollowsCallsAndLongBranches) {
  Words out(1);
  std::string elf = kernel(GetParam(), R"(
      %twice = call i32 @twice(i32 21)
      %isFirst = icmp eq i32 %group, 0
      br i1 %isFirst, label %far, label %padding
    padding:
      call void asm sideeffect ".space 140000", ""()
      br label %far
    far:
      store i32 %twice, ptr addrspace(1) %in)",
                           "define internal i32 @twice(i32 %x) noinline norecurse {\n"
                           "%y = add i32 %x, %x\n ret i32 %y }");
  ASSERT_TRUE(succeeds(run(elf, dispatchOf({bytesOf(out)}, 1))));
  EXPECT_EQ(out[0], 42U);
}

TEST_P(Memory, ReachesPastFourGibibytes) {
  // Pages that are never touched cost nothing.
  constexpr size_t size = (size_t(1) << 32) + 4096;
  std::error_code error;
  sys::OwningMemoryBlock block(sys::Memory::allocateMappedMemory(
      size, nullptr, sys::Memory::MF_READ | sys::Memory::MF_WRITE, error));
  if (error)
    GTEST_SKIP() << "no room for 4 GiB of addresses: " << error.message();
  MutableArrayRef<std::byte> bytes(static_cast<std::byte *>(block.base()), size);
  std::string elf = kernel(GetParam(), R"(
      %wide = zext i32 %i to i64
      %offset = mul i64 %wide, 4294971391
      %at = getelementptr i8, ptr addrspace(1) %in, i64 %offset
      store i8 7, ptr addrspace(1) %at)");
  ASSERT_TRUE(succeeds(run(elf, dispatchOf({bytes}, 2))));
  EXPECT_EQ(bytes.back(), std::byte(7));
  EXPECT_TRUE(fails(run(elf, dispatchOf({bytes.drop_back()}, 2)), Status::Wrong,
                    {"lane 1", "offset 4294971391 of arg0"}));
}

INSTANTIATE_TEST_SUITE_P(, Memory, testing::ValuesIn(chips), chipName);

TEST(DirectLoad, FillsLdsLaneAfterLane) {
  for (auto [arch, name, bytes] :
       {std::tuple{"gfx908", "dword", 4U}, {"gfx942", "dword", 4}, {"gfx950", "dwordx4", 16}}) {
    Bytes in = counting(63 * bytes), out(64 * bytes, 1), expected(bytes);
    // Lanes read in reverse, so that lane 0 is out of range.
    std::string body = formatv(R"({0} v_xor_b32 v1, 63, v0
        v_mul_u32_u24 v1, {1}, v1
        s_mov_b32 m0, 256
        buffer_load_{2} v1, s[28:31], 0 offen lds
        s_waitcnt vmcnt(0)
        v_mul_u32_u24 v0, {1}, v0
        ds_read_b128 v[4:7], v0 offset:256
        s_waitcnt lgkmcnt(0)
        global_store_{2} v0, v[4:{3}], s[22:23])",
                               descriptor(arch, "20:21", in.size()), bytes, name, 3 + bytes / 4);
    ASSERT_TRUE(
        succeeds(run(assemble(arch, body), dispatchOf({bytesOf(in), bytesOf(out)}, 64, 1, 2048))));
    for (size_t lane = 1; lane < 64; ++lane)
      append_range(expected, ArrayRef(in).slice((63 - lane) * bytes, bytes));
    EXPECT_EQ(out, expected) << arch;
  }
}

TEST(TransposingRead, GivesEachLaneAColumn) {
  for (unsigned bits : {16, 8, 4}) {
    // Each 16 lanes read a matrix of rows of 16 elements.
    std::vector<uint64_t> in(64), out(64), expected(64);
    for (unsigned index = 0, rows = 64 / bits; index < 64 * rows; ++index) {
      uint64_t value = index * 7919 % 65521 % (1 << bits);
      in[index / rows] |= value << index % rows * bits;
      expected[index / (16 * rows) * 16 + index % 16] |= value << index / 16 % rows * bits;
    }
    std::string body = formatv(R"(v_lshlrev_b32 v0, 3, v0
        global_load_dwordx2 v[2:3], v0, s[20:21]
        s_waitcnt 0
        ds_write_b64 v0, v[2:3]
        ds_read_b64_tr_b{0} v[2:3], v0
        s_waitcnt 0
        global_store_dwordx2 v0, v[2:3], s[22:23])",
                               bits);
    ASSERT_TRUE(succeeds(
        run(assemble("gfx950", body), dispatchOf({bytesOf(in), bytesOf(out)}, 64, 1, 512))));
    EXPECT_EQ(out, expected) << bits;
  }
}

} // namespace
} // namespace chert::emulator::test
