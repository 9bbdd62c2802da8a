#pragma once

#include <cstdint>

namespace chert::reference {

/// SplitMix64. Unlike the standard distributions, it is the same in every library, and quick.
class Random {
public:
  explicit Random(uint64_t seed) : state(seed) {}

  uint64_t bits() {
    uint64_t z = state += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }
  double fraction() { return double(bits() >> 11) * 0x1p-53; }

private:
  uint64_t state;
};

} // namespace chert::reference
