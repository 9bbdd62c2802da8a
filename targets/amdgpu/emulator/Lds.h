// A workgroup's LDS, and the check that its waves share it without races.
//
// Two accesses by different waves are ordered only if the first was waited for before a barrier
// that the second comes after. So every access is logged until then, and at each barrier the log
// must hold no two that overlap where one writes. No particular interleaving has to occur for a
// race to be seen. Waves may write the same value to one place, since their order cannot matter.
#pragma once

#include "targets/amdgpu/emulator/Wave.h"

namespace chert::emulator {

struct LdsAccess {
  bool touches(unsigned lane, uint32_t byte) const { return byte - addresses[lane] < bytes; }

  Lanes addresses;
  uint64_t lanes = 0;
  /// For each lane.
  uint32_t bytes = 0;
  bool isWrite = false;
  /// The other half of an instruction with two addresses.
  bool isSecond = false;
  /// The lanes of a write that did not store what was already there. Atomics commute, so none.
  uint64_t changed = 0;
  Ticket ticket;

  /// The rest is filled in by `Lds::admit`. All bytes lie from `begin` up to `end`.
  uint32_t begin = 0;
  uint32_t end = 0;
  unsigned wave = 0;
  const Instruction *instruction = nullptr;
  /// It was still in flight at a barrier.
  bool isCarried = false;
};

struct Race {
  const Instruction *access, *write;
  std::string report;
};

class Lds {
public:
  explicit Lds(uint32_t bytes);

  void reset();
  std::byte *data() { return reinterpret_cast<std::byte *>(words.data()); }

  /// Faults `wave` and gives false if the access is out of bounds, or meets a direct load that the
  /// wave has not waited for.
  bool admit(Wave &wave, LdsAccess &access);
  /// Logs an admitted access, once it has been done.
  void record(Wave &wave, const LdsAccess &access);
  /// For when every wave has reached a barrier or its end. Adds the races that there were.
  void endInterval(llvm::ArrayRef<Wave> waves, std::vector<Race> &races);

private:
  /// A load from memory straight into LDS.
  struct Fill {
    uint32_t begin;
    uint32_t end;
    unsigned wave;
    Ticket ticket;
    const Instruction *instruction;
  };

  bool checkFills(Wave &wave, const LdsAccess &access);
  void findRaces(std::vector<Race> &races);
  std::optional<Race> explain(const LdsAccess &access, unsigned lane) const;

  uint32_t size;
  std::vector<uint32_t> words;
  std::vector<LdsAccess> log;
  std::vector<Fill> fills;
  /// How much of the log each wave has taken.
  std::array<uint32_t, 32> logged{};
  /// For each byte, who wrote it. All zero outside `findRaces`.
  std::vector<uint8_t> writers;
};

} // namespace chert::emulator
