// An access is served in phases, each a group of lanes. A phase takes as many passes as its
// busiest bank has different words; lanes that want the same word share it.
#include "targets/amdgpu/emulator/Banks.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace chert::emulator {
namespace {

constexpr unsigned maxBanks = 64;

struct Phases {
  unsigned banks;
  /// The groups among lanes 0 to 31, of which those of the upper half are alike; or all 64 lanes.
  SmallVector<uint64_t, 4> groups;
};

/// Runs of lanes that fill the banks once.
Phases consecutive(unsigned banks, unsigned bytes) {
  unsigned lanes = banks * 4 / std::max(std::bit_ceil(bytes), 4U);
  Phases phases{banks};
  for (unsigned first = 0; first < 32; first += lanes)
    phases.groups.push_back(maskTrailingOnes<uint64_t>(lanes) << first);
  return phases;
}

Phases phasesOf(const Isa &isa, const LdsAccess &access) {
  if (!access.isWrite && isa.banking == Banking::Cdna3 && access.bytes == 16)
    return {32, {0x00F0000F, 0x000F00F0, 0xF0000F00, 0x0F00F000}};
  if (!access.isWrite && isa.banking == Banking::Cdna4 && access.bytes == 16)
    return {64, {0x0FF0F00F, 0xF00F0FF0}};
  return consecutive(!access.isWrite && isa.banking == Banking::Cdna4 ? 64 : 32, access.bytes);
}

unsigned conflictsOf(const LdsAccess &access, uint64_t lanes, unsigned banks) {
  std::array<SmallVector<uint32_t, 4>, maxBanks> wordsByBank;
  size_t passes = 1;
  for (unsigned lane : LanesOf{lanes}) {
    uint32_t address = access.addresses[lane];
    for (uint32_t word = address / 4; word * 4 < address + access.bytes; ++word) {
      SmallVector<uint32_t, 4> &words = wordsByBank[word % banks];
      if (!is_contained(words, word))
        words.push_back(word);
      passes = std::max(passes, words.size());
    }
  }
  return passes - 1;
}

} // namespace

Passes passesOf(const Isa &isa, const LdsAccess &access) {
  Phases phases = phasesOf(isa, access);
  Passes passes;
  for (unsigned half : {0, 32})
    for (uint64_t group : phases.groups)
      if (uint64_t lanes = access.lanes & group << half; lanes && !(half && group >> 32)) {
        ++passes.least;
        passes.conflicts += conflictsOf(access, lanes, phases.banks);
      }
  return passes;
}

void countLdsAccess(Statistics &statistics, const Isa &isa, const LdsAccess &access) {
  LdsTraffic traffic{.instructions = !access.isSecond,
                     .bytes = uint64_t(access.bytes) * std::popcount(access.lanes),
                     .conflicts = passesOf(isa, access).conflicts};
  (access.isWrite ? statistics.ldsWrites : statistics.ldsReads) += traffic;
  LdsSite &site = statistics.ldsSites[access.instruction->address];
  site.instruction = access.instruction->text;
  site.traffic += traffic;
}

} // namespace chert::emulator
