// Loading and launching, with good input and with bad.
#include "testsuites/unit/emulator/Kernels.h"

#include <random>

using namespace llvm;

namespace chert::emulator::test {
namespace {

constexpr StringLiteral storesItsArguments = R"(
    @shared = internal addrspace(3) global [10 x i32] poison
    define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i32 inreg %a, i64 %b) #0 {
      store volatile i32 %a, ptr addrspace(3) @shared
      %wide = zext i32 %a to i64
      %sum = add i64 %wide, %b
      store i64 %sum, ptr addrspace(1) %out
      ret void
    }
    attributes #0 = {"amdgpu-flat-work-group-size"="1,128"})";

TEST(CodeObject, DescribesItsKernels) {
  std::unique_ptr<CodeObject> object =
      cantFail(CodeObject::load(compile("gfx1151", storesItsArguments)));
  EXPECT_EQ(object->arch(), "gfx1151");
  const Kernel &kernel = cantFail(object->kernel("k"));
  ASSERT_EQ(kernel.arguments.size(), 3U);
  EXPECT_TRUE(kernel.arguments[0].isPointer);
  EXPECT_FALSE(kernel.arguments[2].isPointer);
  EXPECT_EQ(kernel.argumentBytes, 24U);
  EXPECT_EQ(kernel.staticLdsBytes, 40U);
  EXPECT_EQ(kernel.maxWorkgroupSize, 128U);
  EXPECT_EQ(kernel.waveSize, 32U);
}

TEST(CodeObject, PassesArgumentsOnEveryChip) {
  std::vector<std::string> all = chips;
  append_values(all, "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx1101",
                "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx1200");
  for (const std::string &arch : all) {
    std::string elf = compile(arch, storesItsArguments);
    std::vector<uint64_t> out(1), packed = {bufferAddress(0), 7, 50};
    Dispatch dispatch = dispatchOf({bytesOf(out)}, 1);
    append_values(dispatch.arguments, 3U, uint64_t(1) << 40);
    ASSERT_TRUE(succeeds(run(elf, dispatch))) << arch;
    EXPECT_EQ(out[0], (uint64_t(1) << 40) + 3) << arch;
    dispatch.arguments.clear();
    dispatch.packedArguments = bytesOf(packed);
    ASSERT_TRUE(succeeds(run(elf, dispatch))) << arch;
    EXPECT_EQ(out[0], 57U) << arch;
  }
}

TEST(CodeObject, RefusesIllegalLaunches) {
  std::string elf = compile("gfx942", storesItsArguments);
  std::vector<uint64_t> out(2);
  auto refuses = [&](void (*spoil)(Dispatch &), StringRef message) {
    Dispatch dispatch = dispatchOf({bytesOf(out)}, 1);
    spoil(dispatch);
    EXPECT_TRUE(fails(run(elf, dispatch), Status::BadInput, {message}));
  };
  refuses([](Dispatch &d) { d.kernel = "other"; }, "no kernel 'other'; it has: k");
  refuses([](Dispatch &d) { d.grid[1] = 0; }, "grid of 1 x 0 x 1");
  refuses([](Dispatch &d) { d.grid[2] = 1 << 16; }, "grid of 1 x 1 x 65536");
  refuses([](Dispatch &d) { d.block = {64, 3, 1}; }, "1 to 128 threads a workgroup, not 192");
  refuses([](Dispatch &d) { d.dynamicLdsBytes = 64 << 10; }, "65576 bytes of LDS");
  refuses([](Dispatch &d) { d.arguments.resize(4); }, "takes 3 arguments, not 4");
  refuses([](Dispatch &d) { d.packedArguments = d.buffers[0].bytes; }, "24 bytes of arguments");
  refuses([](Dispatch &d) { d.buffers.push_back(d.buffers[0]); }, "overlaps");
}

TEST(CodeObject, RefusesWhatItCannotLoad) {
  auto refuses = [](StringRef elf, StringRef message) {
    return fails(run(elf, dispatchOf({}, 1)), Status::BadInput, {"cannot load", message});
  };
  EXPECT_TRUE(refuses("", ""));
  EXPECT_TRUE(refuses(std::string(100, 'x'), "not an ELF file"));
  EXPECT_TRUE(refuses(compile("gfx900", storesItsArguments), "does not know"));
  std::string elf = compile("gfx942", storesItsArguments);
  for (size_t size = 0; size < elf.size(); size += 61)
    EXPECT_TRUE(refuses(StringRef(elf).take_front(size), "")) << size;
}

TEST(CodeObject, SurvivesEncodingsThatCrashLlvm) {
  for (const char *words : {"0x000182F9, 0xF73311BA", "0xE00C0F02, 0xFF048320",
                            "0xD3AC0000, 0x00020301, 0xD3AD0F00, 0x04020301"})
    for (const char *arch : {"gfx942", "gfx950"})
      EXPECT_NE(run(assemble(arch, std::string(".long ") + words), dispatchOf({}, 1)).status,
                Status::Right);
}

/// Runs a spoilt object with guards around its buffers. Each round of --gtest_repeat draws anew.
class Hostile : public ChipTest {
protected:
  void expectContained(StringRef elf) {
    constexpr size_t size = 1024;
    std::vector<uint8_t> memory(3 * size, 0x5A);
    MutableArrayRef<std::byte> middle = bytesOf(memory).slice(size, size);
    Outcome outcome =
        run(elf, dispatchOf({middle.take_front(size / 2), middle.take_back(size / 2)}, 100, 1, 512),
            {.statistics = true, .instructionBudget = 2000});
    EXPECT_NE(outcome.status, Status::Internal) << outcome.message;
    memory.erase(memory.begin() + size, memory.end() - size);
    EXPECT_EQ(memory, std::vector<uint8_t>(2 * size, 0x5A));
  }

  static inline std::mt19937 random;
};

TEST_P(Hostile, ChangedBytesDoNoHarm) {
  std::string elf = assemble(GetParam(), "ds_write_b8 v0, v0\n global_store_byte v0, v0, s[22:23]");
  for (unsigned trial = 0; trial < 200; ++trial) {
    std::string spoilt = elf;
    for (unsigned changes = 1 + random() % 8; changes; --changes)
      spoilt[random() % spoilt.size()] = char(random() % 3 ? random() : 0xFF);
    expectContained(spoilt);
  }
}

TEST_P(Hostile, RandomInstructionsDoNoHarm) {
  constexpr size_t words = 64;
  std::string elf = assemble(GetParam(), formatv(".fill {0}, 4, 0x2A2A2A2A", words).str());
  size_t start = elf.find(std::string(4 * words, '*'));
  for (unsigned trial = 0; trial < 300; ++trial) {
    // Sparse words name low registers and few modifiers, and so get further.
    for (size_t word = 0; word < words; ++word) {
      uint32_t bits = random() & (random() | (word % 2 ? 0 : 0xFFFF0000));
      std::memcpy(&elf[start + 4 * word], &bits, sizeof bits);
    }
    expectContained(elf);
  }
}

INSTANTIATE_TEST_SUITE_P(, Hostile, testing::ValuesIn(chips), chipName);

} // namespace
} // namespace chert::emulator::test
