// What loads, stores and atomics share, whichever memory they reach: the shapes of their data, and
// moving it between registers and host addresses that have already been checked.
#pragma once

#include "targets/amdgpu/emulator/Wave.h"

namespace chert::emulator {

/// What each lane moves.
struct Transfer {
  enum class Part : uint8_t { Whole, LowHalf, HighHalf };

  /// From the end of a mnemonic, such as "dwordx4", "b128", "sbyte" or "d16_hi_u8".
  static std::optional<Transfer> named(llvm::StringRef suffix);

  unsigned words() const { return (bytes + 3) / 4; }

  unsigned bytes = 0;
  bool isSigned = false;
  Part part = Part::Whole;
};

/// Where in host memory the lanes of an access go.
struct Places {
  std::array<std::byte *, maxLanes> at;
  /// Other lanes have no place: they load zeros and store nothing.
  uint64_t lanes = 0;
};

/// Writes all active lanes of the registers from `first`.
void load(Wave &wave, const Transfer &transfer, const Places &places, unsigned first);
/// Gives the lanes that changed what memory held.
uint64_t store(Wave &wave, const Transfer &transfer, const Places &places, unsigned first);

struct Atomic {
  /// From the end of a mnemonic, such as "add_f32" or "smax".
  static const Atomic *named(llvm::StringRef suffix);

  /// `data` is the first register of the operand, and `result` takes the old values if it has any.
  void run(Wave &wave, const Places &places, unsigned data, RegisterRange result) const;

  const char *names;
  unsigned bytes;
  /// `other` follows `value` in the registers; only a compare-and-swap has it.
  uint64_t (*apply)(uint64_t old, uint64_t value, uint64_t other);
};

/// The first operand, as the `count` registers that a load writes. They are left out of the
/// instruction's uses, since one load may follow another into them; `Wave::issue` checks that.
RegisterRange takeLoaded(Assembly &assembly, unsigned count);

/// Cache policies, which change no value.
void ignoreCachePolicy(Assembly &assembly);

} // namespace chert::emulator
