// Data-parallel primitives: a vector instruction takes its first source from other lanes.
#pragma once

#include "targets/amdgpu/emulator/Wave.h"

namespace chert::emulator {

class Dpp {
public:
  explicit Dpp(Assembly &assembly);

  /// Gives the lanes that go on to write a result.
  uint64_t move(const Lanes &from, Lanes &to, Wave &wave) const;

private:
  /// Negative where the pattern reaches outside its row or wave.
  std::array<int8_t, maxLanes> origins{};
  /// By `row_mask` and `bank_mask`.
  uint64_t enabled = 0;
  /// A lane without an origin reads 0, where otherwise it would not write.
  bool readsZero;
  bool fetchesInactive;
};

} // namespace chert::emulator
