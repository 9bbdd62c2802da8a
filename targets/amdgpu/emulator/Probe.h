// Looks at one instruction's accesses while a workgroup is sampled, and may hold back their data.
#pragma once

#include "targets/amdgpu/emulator/Banks.h"
#include "targets/amdgpu/emulator/instructions/Addressing.h"

namespace chert::emulator {

/// Global memory is seen in aligned pieces of so many bytes.
constexpr uint64_t sectorBytes = 64;

class Probe {
public:
  /// Starts an instruction. Unless it `movesData`, its accesses end once they have their addresses.
  void start(bool moves) {
    movesData = moves;
    sectors.clear();
    passes = width = lanes = 0;
  }

  /// Each gives whether the access goes on.
  bool seeLds(const Isa &isa, const LdsAccess &access) {
    Passes own = passesOf(isa, access);
    passes += own.least + own.conflicts;
    width += access.bytes;
    return movesData;
  }

  bool seeGlobal(const Addresses &addresses, Request request, const Places &places) {
    width += request.bytes;
    lanes = std::popcount(places.lanes);
    for (unsigned lane : LanesOf{places.lanes}) {
      for (uint64_t byte : {addresses[lane], addresses[lane] + request.bytes - 1})
        if (sectors.empty() || sectors.back() != byte / sectorBytes)
          sectors.push_back(byte / sectorBytes);
      if (movesData && request.isWrite)
        overwritten.push_back(
            {places.at[lane], {places.at[lane], places.at[lane] + request.bytes}});
    }
    return movesData;
  }

  /// Puts back all that has been written to global memory.
  void undo() {
    for (const auto &[place, bytes] : llvm::reverse(overwritten))
      llvm::copy(bytes, place);
    overwritten.clear();
  }

  unsigned passes = 0;
  /// The bytes of a lane, and the lanes that reach global memory.
  unsigned width = 0, lanes = 0;
  /// Some may be there twice.
  llvm::SmallVector<uint64_t, 128> sectors;
  std::vector<std::pair<std::byte *, llvm::SmallVector<std::byte, 8>>> overwritten;

private:
  bool movesData = true;
};

} // namespace chert::emulator
