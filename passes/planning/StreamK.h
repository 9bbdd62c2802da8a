// How stream-K shares out a grid's work.
//
// 11 tiles on 4 units would take three rounds, and the last would leave a unit idle. Here each unit
// has one whole tile, and a quarter of the steps of the other 7. A share is then longer than a
// tile, so no tile has more than two parts.
#pragma once

#include <algorithm>
#include <cstdint>

namespace chert {

struct StreamKShares {
  StreamKShares(int64_t tiles, int64_t steps, int64_t mostUnits)
      : steps(steps), units(std::min(mostUnits, tiles * steps)),
        wholeRounds(std::max<int64_t>(tiles / units - 1, 0)),
        sharedTiles(tiles - wholeRounds * units) {}

  int64_t sharedSteps() const { return sharedTiles * steps; }
  /// The kernel finds its share in 32 bits.
  bool fits() const { return (sharedSteps() + 1) * units <= INT32_MAX; }

  int64_t steps, units, wholeRounds, sharedTiles;
};

} // namespace chert
