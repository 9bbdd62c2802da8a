// How a wave's registers are numbered and stored.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

namespace chert::emulator {

constexpr unsigned maxLanes = 64;

/// One vector register. A wave of 32 leaves the upper half alone.
struct alignas(128) Lanes : std::array<uint32_t, maxLanes> {};

/// One numbering for all registers: v0 is 0, then come a0 and s0.
namespace reg {
constexpr unsigned a0 = 256;
constexpr unsigned s0 = 512;
constexpr unsigned vcc = s0 + 106;
constexpr unsigned ttmp0 = s0 + 108;
constexpr unsigned m0 = s0 + 124;
constexpr unsigned exec = s0 + 126;
constexpr unsigned scc = s0 + 128;
constexpr unsigned flatScratch = s0 + 130;
/// Takes what is written to `null`.
constexpr unsigned sink = s0 + 132;
constexpr unsigned count = s0 + 192;
/// The most registers that one operand can name.
constexpr unsigned widest = 32;

/// Such as "v3" or "exec_lo".
std::string name(unsigned index);
} // namespace reg

struct RegisterRange {
  uint16_t first = 0;
  uint16_t count = 0;

  constexpr unsigned end() const { return first + count; }
  bool operator==(const RegisterRange &) const = default;
};

class RegisterSet {
public:
  RegisterSet() = default;
  constexpr RegisterSet(RegisterRange range) { insert(range); }

  constexpr void insert(unsigned index) { words[index / 64] |= uint64_t(1) << index % 64; }
  constexpr void insert(RegisterRange range) {
    for (unsigned index = range.first; index < range.end(); ++index)
      insert(index);
  }
  void insert(const RegisterSet &other) {
    for (unsigned i = 0; i < words.size(); ++i)
      words[i] |= other.words[i];
  }
  void erase(unsigned index) { words[index / 64] &= ~(uint64_t(1) << index % 64); }
  bool contains(unsigned index) const { return words[index / 64] >> index % 64 & 1; }

  bool intersects(const RegisterSet &other) const {
    uint64_t common = 0;
    for (unsigned i = 0; i < words.size(); ++i)
      common |= words[i] & other.words[i];
    return common;
  }
  bool empty() const { return !intersects(*this); }

  RegisterSet operator|(const RegisterSet &other) const { return combine(other, std::bit_or()); }
  RegisterSet operator&(const RegisterSet &other) const { return combine(other, std::bit_and()); }
  RegisterSet operator-(const RegisterSet &other) const {
    return combine(other, [](uint64_t kept, uint64_t removed) { return kept & ~removed; });
  }

private:
  RegisterSet combine(RegisterSet other, auto operation) const {
    for (unsigned i = 0; i < words.size(); ++i)
      other.words[i] = operation(words[i], other.words[i]);
    return other;
  }

  std::array<uint64_t, reg::count / 64> words{};
};

/// What registers, LDS and scratch hold at the start: a NaN as f32, f16 and bf16, and far out of
/// range as an offset.
constexpr uint32_t junk = 0x7FF57FF5;

} // namespace chert::emulator
