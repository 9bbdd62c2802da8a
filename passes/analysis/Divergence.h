// Whether the waves of a workgroup can go separate ways on a condition.
#pragma once

#include "dialect/tile/Tile.h"

namespace chert {

/// Whether each wave can follow its own vote. The vote must only steer branches that stay in
/// registers, and whose results give each wave the rows that it voted on.
bool canDiverge(tile::MayExceedOp vote);

} // namespace chert
