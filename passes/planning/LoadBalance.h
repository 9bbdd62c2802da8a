// Assigns tiles of uneven work, such as causal attention's, to persistent workgroups.
//
// Tiles are sorted from long to short, and every other round runs backwards. Three workgroups and
// tiles of 6, 5, 4, 3, 2 and 1 steps give 6 + 1, 5 + 2 and 4 + 3.
#pragma once

#include "dialect/tile/Access.h"

namespace chert {

struct Deal {
  int64_t workgroups, band;
};

/// The work evens out only if bands of tiles line up with the rounds, so this may give a narrower
/// band and fewer workgroups than it was offered.
Deal balanceRounds(Triple extents, Deal offered);

} // namespace chert
