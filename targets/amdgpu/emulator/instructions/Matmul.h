// A matrix instruction, decoded: D = A x B + C over the registers of a wave.
//
// Every operand is laid out alike. With an M x M result, the wave is G = lanes / M groups of M
// lanes. A lane's place in its group is the row of A, or the column of B and of D. The other index,
// k for A and B and the row for D, is dealt to the groups in turn, `run` values at a time.
#pragma once

#include "targets/amdgpu/emulator/Wave.h"
#include "targets/amdgpu/emulator/instructions/ChipRounding.h"

namespace chert::emulator {

constexpr unsigned maxSide = 32, maxDepth = 128;

/// The index that element `element` of each lane of group `group` has.
constexpr unsigned dealtIndex(unsigned element, unsigned group, unsigned groups, unsigned run) {
  return element / run * run * groups + group * run + element % run;
}

/// A or B.
struct Factor {
  enum class Type : uint8_t { F32, Xf32, F16, BF16, Signed, Unsigned, Table };

  /// One E8M0 scale for each block of 32 k, in a byte of the lanes of that block's group.
  struct Scale {
    std::optional<unsigned> vector;
    Uniform uniform;
    unsigned byte = 0;
  };

  Type type = Type::F32;
  unsigned bits = 32;
  /// For `Type::Table`.
  const float *values = nullptr;
  unsigned first = 0;
  /// In each lane.
  unsigned elements = 0;
  /// For each k, where its M values start once the elements are unpacked into a plane each.
  std::array<uint16_t, maxDepth> starts{};
  std::optional<Scale> scale;
  /// WMMA on 16-bit floats: whether the low and the high half of each register is negated.
  std::array<bool, 2> negates{};
};

struct Matmul {
  void operator()(Wave &wave) const;

  unsigned side = 0;
  unsigned depth = 0;
  Factor a;
  Factor b;
  /// Of C and D: I32, F32, F16 or BF16.
  Format format = Format::F32;
  unsigned destination = 0;
  /// C is these registers, or else the same `addend` everywhere.
  std::optional<unsigned> accumulator;
  Uniform addend;
  /// WMMA on floats may take C's magnitude, and then negate it. These are masks on an f32.
  uint32_t keptBits = ~0U, flippedBits = 0;
  /// Where the elements of C and D lie in a lane: `stride` bits apart, from `shift`.
  unsigned stride = 32;
  unsigned shift = 0;
  /// Which element of a lane and which group each row of D is in, as element * maxLanes + lane.
  std::array<uint16_t, maxSide> rows{};
  bool saturates = false;
  bool needsAllLanes = false;
  /// The upper half of the wave must repeat the lower half's A and B.
  bool isRepeated = false;
  /// In place of IEEE 754 multiply-adds. C and D are then f32, and there are no scales.
  std::optional<ChipRounding> rounding;
};

} // namespace chert::emulator
