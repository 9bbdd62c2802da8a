// The models of the chips' rounding, against results that rocjitsu's authors captured on the chips.
#include "targets/amdgpu/emulator/instructions/ChipRounding.h"

#include "testsuites/unit/emulator/Kernels.h"

#include <bit>
#include <cmath>
#include <vector>

namespace chert::emulator {
namespace {

std::vector<float> halves(std::vector<uint16_t> codes) {
  std::vector<float> values;
  for (uint16_t code : codes)
    values.push_back(float(std::bit_cast<_Float16>(code)));
  return values;
}

uint32_t dotOfHalves(Generation generation, std::vector<float> a, std::vector<float> b, float c) {
  return std::bit_cast<uint32_t>(ChipRounding{generation, -14, -14}.dot(a, b, c));
}

TEST(ChipRounding, Rdna3IsInexactOnSmallIntegersAndRdna4IsNot) {
  struct {
    std::vector<float> a, b;
    float c;
    uint32_t gfx1100, gfx1201;
  } captures[] = {
      {{3, 8}, {8, 4}, -1, 0x425C0001, 0x425C0000},
      {{1, 1}, {1, 1}, -2, 0x34000000, 0},
      {{-8, 8}, {8, 8}, 1, 0x3F7FFFC0, 0x3F800000},
      {{-1, 1}, {0, 1}, 0, 0x3F7FFFFF, 0x3F800000},
      {{1, 1}, {0, 1}, -0.0, 0x3F800001, 0x3F800000},
      {{0x1p-24, 0}, {-0x1p-24, 1}, 0, 0xA7880000, 0xA7800000},
      {halves({0x4D6C, 0xCD6C}), halves({0x78AF, 0x78AF}), 0, 0xBD000000, 0},
  };
  for (const auto &[a, b, c, gfx1100, gfx1201] : captures) {
    EXPECT_EQ(dotOfHalves(Generation::Rdna3, a, b, c), gfx1100);
    EXPECT_EQ(dotOfHalves(Generation::Rdna4, a, b, c), gfx1201);
  }
}

/// Captured in a wave of 64. A wave of 32 takes the same steps in another order.
TEST(ChipRounding, Rdna4AddsPairsInStepsOfFour) {
  EXPECT_EQ(dotOfHalves(Generation::Rdna4,
                        halves({0xC6E1, 0xB1EA, 0xD31D, 0x2D4F, 0x4A45, 0xD1F1, 0x3362, 0xC244,
                                0x4A75, 0x443E, 0x5623, 0x4EC3, 0x57C7, 0xB82E, 0xCF34, 0x3660}),
                        halves({0xD36C, 0xC886, 0x2F3D, 0x30A3, 0xD070, 0xB2CB, 0x4759, 0xCF27,
                                0x4ED4, 0x3C97, 0xAE37, 0xB63F, 0x35F0, 0x3A25, 0xB0D8, 0x405A}),
                        std::bit_cast<float>(0xBF6BA3B9)),
            0x43DFC44A);
}

TEST(ChipRounding, Cdna3TruncatesBesideTheLargestProduct) {
  constexpr float near1 = 1 + 0x1p-10;
  EXPECT_EQ(dotOfHalves(Generation::Cdna3, {-1024, 1024, -0.5, 1024, 3, 1, near1, -3},
                        {-near1, -1024, 1, 1024, 0.5, -0.0, 0.5, -1024}, -0x1p-10),
            0x45801380);
  EXPECT_EQ(
      dotOfHalves(Generation::Cdna3, {-1024, 3, -1024, 0.75}, {-1024, near1, 1024, near1}, -near1),
      0x402C0000);
  EXPECT_EQ(dotOfHalves(Generation::Cdna3, {1024, 1, 1, -near1}, {-1024, 1024, -1, -near1}, -near1),
            0xC97FC011);
}

TEST(ChipRounding, ReachesTheDotInstructionsWhenAsked) {
  std::string kernel = test::assemble("gfx1100", R"(
    v_mov_b32 v1, 0x48004200
    v_mov_b32 v2, 0x44004800
    v_mov_b32 v4, 0
    v_dot2_f32_f16 v3, v1, v2, -1.0
    global_store_b32 v4, v3, s[20:21])");
  for (auto [setting, expected] : {std::pair("1", 0x425C0001), {"0", 0x425C0000}}) {
    setenv("CHERT_CHIP_ROUNDING", setting, 1);
    std::vector<uint32_t> result(1);
    EXPECT_TRUE(test::succeeds(
        test::run(kernel, test::dispatchOf({test::bytesOf(result), test::bytesOf(result)}, 1))));
    EXPECT_EQ(result[0], expected);
  }
}

TEST(ChipRounding, WhoFlushesSubnormalOperands) {
  using enum Generation;
  for (Generation chip : {Cdna1, Cdna2, Cdna3, Rdna3, Rdna4}) {
    float half = ChipRounding{chip, -14, -14}.dot({0x1p-20, 0}, {4, 0}, 0);
    float bfloat = ChipRounding{chip, -126, -126}.dot({0x1p-133, 0}, {0x1p20, 0}, 0);
    EXPECT_EQ(half, chip == Cdna2 ? 0 : 0x1p-18);
    EXPECT_EQ(bfloat, chip == Cdna2 || chip == Rdna3 ? 0 : 0x1p-113);
  }
}

} // namespace
} // namespace chert::emulator
