// Dealing out tiles of uneven work, such as causal attention's, to persistent workgroups.
#pragma once

#include "dialect/tile/Access.h"

namespace chert {

struct Deal {
  int64_t workgroups, band;
};

/// The workgroups take tiles in rounds, back and forth. That evens out only if bands and rounds
/// keep in step, so this may give a narrower band and fewer workgroups than it was offered.
Deal balanceRounds(Triple extents, Deal offered);

} // namespace chert
