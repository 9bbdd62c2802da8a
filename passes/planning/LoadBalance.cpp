#include "passes/planning/LoadBalance.h"

namespace chert {

/// The work of the busiest workgroup, if each column's tiles take one step less than the last's.
/// `seats` has the work at each position in a pair of rounds, one forward and one backward.
static int64_t longestShare(Triple extents, int64_t band, int64_t workgroups) {
  std::vector<int64_t> seats(2 * workgroups);
  size_t seat = 0;
  for (int64_t batch = 0; batch < extents[0]; ++batch)
    for (int64_t top = 0; top < extents[1]; top += band)
      for (int64_t steps = extents[2]; steps > 0; --steps)
        for (int64_t row = top; row < std::min(top + band, extents[1]); ++row) {
          seats[seat] += steps + 1;
          seat = seat + 1 == seats.size() ? 0 : seat + 1;
        }
  int64_t longest = 0;
  for (auto [forth, back] : llvm::zip(seats, llvm::reverse(seats)))
    longest = std::max(longest, forth + back);
  return longest;
}

Deal balanceRounds(Triple extents, Deal offered) {
  // Over this many rounds the differences average out.
  if (extents[0] * extents[1] * extents[2] > 128 * offered.workgroups)
    return offered;
  int64_t widest = std::min(offered.band, extents[1]);
  int64_t least = INT64_MAX;
  Deal best = offered;
  for (int64_t count = offered.workgroups; 10 * count > 9 * offered.workgroups; --count)
    for (int64_t band = widest; band > std::max<int64_t>(widest - 16, 0); --band)
      if (int64_t share = longestShare(extents, band, count); share < least) {
        least = share;
        best = {count, band};
      }
  return best;
}

} // namespace chert
